#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lab.sh FOLDER: "make bench". Boots one guest for each provider and clock, and leaves
# the results and their reports in FOLDER. T, STACKS and RUNS narrow it; FS, AS and
# POLL choose the setting.

set -euo pipefail

lab=${0%/*}/../lab/lab
read -ra providers <<<"${PROVIDER:-rxe siw}"
read -ra clocks <<<"${CLOCK:-instructions wall}"
options=(--cells "${T:-}" --stacks "${STACKS:-}" --runs "${RUNS:-3}" --fs "${FS:-ext4}"
	--as "${AS:-user}" --poll "${POLL:-}")
results=()

mkdir -p "$1"
[[ ${FS:-} != [Cc]eph ]] || export PACKAGES='ceph-mon ceph-osd ceph-mds ceph-common'
export SHARE=$1 MEM=${MEM:-4096} TIMEOUT=${TIMEOUT:-7200}
for clock in "${clocks[@],,}"; do
	for provider in "${providers[@],,}"; do
		results+=("/share/$provider-$clock.jsonl")
		CLOCK=$clock PROVIDER=$provider EXCLUSIVE=$([[ $clock == wall ]] && echo 1 || echo 0) \
			CMD="/rio/selftests/bench/bench.sh both --server \$RIO_ADDR ${options[*]@Q} \
			     >${results[-1]@Q}" "$lab" vm
	done
done
CMD="/src/selftests/bench/report.sh /share ${results[*]@Q}" "$lab" run
echo "bench: bench.txt, bench.json and bench.svg are in $1"
