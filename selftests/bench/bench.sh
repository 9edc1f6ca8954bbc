#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The benchmark, for a guest or for two real hosts. Results go to standard output,
# one line of JSON for each run; report.sh makes tables of them.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../cluster/ceph.sh"
. "$(dirname "$0")/stacks.sh"
. "$(dirname "$0")/data.sh"
. "$(dirname "$0")/workloads.sh"

usage="usage: bench.sh serve   --server ADDRESS --client ADDRESS --key FILE [OPTION]...
       bench.sh measure --server ADDRESS --key FILE [OPTION]...
       bench.sh both    --server ADDRESS [OPTION]...
  --cells 'PATTERN...'  only cells whose names contain one of these
  --stacks 'NAME...'    only these of: ${!classes[*]}
  --runs N              of each cell (3)
  --scale N             lengthen the runs of fio and of calls; try 100 on real adapters (1)
  --provider NAME       a label for the results
  --poll MICROSECONDS   for riofsd and rio.ko, in the place of their defaults
  --fs ext4|tmpfs|ceph  what the server exports; ext4 and Ceph lie in its memory (ext4)
  --as user|root        who works on the files; root is squashed unless it does (user)"

server='' client='' key='' cells='' stacks='' runs=3 scale=1 fs=ext4 as=user poll=''
provider=${RIO_PROVIDER:-hardware} clock=${RIO_CLOCK:-wall}

parse_options() {
	while (($#)); do
		[[ $1 =~ ^--(server|client|key|cells|stacks|runs|scale|provider|fs|as|poll)$ &&
			$# -ge 2 ]] ||
			fail "bench.sh: '$1' is no option, or lacks its value"$'\n'"$usage"
		printf -v "${1#--}" %s "$2"
		shift 2
	done
	[[ $server =~ ^[0-9.]+$ ]] || fail "bench.sh: --server takes the server's IPv4 address"
	[[ $runs$scale$provider =~ ^[0-9]+[[:alnum:]_.-]+$ && $runs -ge 1 && $scale -ge 1 ]] ||
		fail "bench.sh: --runs and --scale take numbers from 1, and --provider one word"
	[[ $poll =~ ^[0-9]*$ ]] || fail "bench.sh: --poll takes a number of microseconds"
	fs=${fs,,} as=${as,,}
	[[ $fs =~ ^(ext4|tmpfs|ceph)$ && $as =~ ^(user|root)$ ]] ||
		fail "bench.sh: --fs takes ext4, tmpfs or ceph, and --as user or root"
	labels="\"provider\": \"$provider\", \"clock\": \"$clock\", \"kernel\": \"$(uname -r)\""
	labels+=", \"setting\": \"$as on $fs${poll:+, polling for $poll us}\""
	worker=(env "HOME=/" setpriv --reuid 1000 --regid 1000 --groups '2001,2002')
	[[ $as == user ]] || worker=(env "HOME=/")
}

# cells_of STACK: the chosen lines of "cells" that apply, as NAME TOOL COUNT ARGUMENT...
cells_of() {
	awk -v patterns="$cells" -v classes=" ${classes[$1]} " -v clock="${clock:0:1}" '
		/^#/ || !index(classes, " " $3 " ") { next }
		{
			wanted = patterns == "" && index($2, clock)
			for (i = split(patterns, pattern, " "); i; i--)
				wanted = wanted || index($1, pattern[i])
			$2 = $3 = ""
		}
		wanted' "${0%/*}/cells"
}

# Keeps the stacks that have a cell to measure, and can run here.
choose_stacks() {
	local stack wanted

	read -ra wanted <<<"$stacks"
	[[ $stacks ]] || wanted=(riofs{,-daemon,-nconnect,-tls} nfs{,4,-tls} nvme rnbd
		kernel-{api,server} librio verbs)
	chosen=()
	for stack in "${wanted[@]}"; do
		[[ ${classes[$stack]:-} ]] || fail "bench.sh: '$stack' is not one of: ${!classes[*]}"
		[[ $(cells_of "$stack") ]] || continue
		[[ $stack != riofs-nconnect || $stacks || $clock == wall ]] || continue
		if [[ ${needs[$stack]:-} ]] && ! "can_attach_$stack"; then
			echo "bench: $stack is left out: it needs ${needs[$stack]}" >&2
			continue
		fi
		chosen+=("$stack")
	done
	((${#chosen[@]})) || fail "bench.sh: no cell matches '$cells' on these stacks"
}

serve() {
	local -A started
	local stack

	make_data
	for stack in "${chosen[@]}"; do
		[[ ${started[${servers[$stack]}]:-} ]] || "serve_${servers[$stack]}"
		started[${servers[$stack]}]=1
	done
}

measure_stack() (
	strict_mode
	stack=$1
	attach "$stack"
	defer detach "$stack"
	while read -r -u 3 -a cell; do
		for ((run = 1; run <= runs; run++)); do
			"tool_${cell[1]}" "${cell[0]}" "${cell[@]:2}"
		done
	done 3< <(cells_of "$stack")
	run_fio_jobs
)

measure() {
	local stack poll_us=/sys/module/rio/parameters/poll_us

	mkdir -p "$mountpoint"
	if [[ $poll ]]; then
		defer eval "echo $(<$poll_us) >$poll_us"
		echo "$poll" >$poll_us
	fi
	for stack in "${chosen[@]}"; do
		echo "bench: measuring $stack on $provider, by the $clock clock" >&2
		measure_stack "$stack"
	done
}

[[ ${1:-} =~ ^(serve|measure|both)$ ]] || fail "$usage"
parse_options "${@:2}"
strict_mode
if [[ $1 == both ]]; then
	client=$server key=$RIO_TMP/bench-$$.key
	rioctl keygen "$key"
	defer rm "$key"
fi
choose_stacks
[[ $key && ($client || $1 == measure) ]] || fail "$usage"

[[ $1 == measure ]] || serve
if [[ $1 == serve ]]; then
	echo "bench: serving; press Ctrl-C when the client is done" >&2
	sleep infinity
else
	measure
fi
