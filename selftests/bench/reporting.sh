#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The benchmark's report, from runs whose figures are known.

. "$(dirname "$0")/../lib/lib.sh"

# runs CELL STACK RATE...
runs() {
	local rate

	for rate in "${@:3}"; do
		jq -cn --arg cell "$1" --arg stack "$2" --argjson rate "$rate" \
			'{provider: "p", clock: "instructions", kernel: "k", $cell, $stack, $rate}'
	done
}

setup() {
	out=$(mktemp -d)
	defer rm -r "$out"
	{
		runs read-4k-d1 riofs 140 900 130
		runs read-4k-d1 nfs 100 110 90 100
		runs read-1m-d4 riofs 200
		runs read-1m-d4 nfs 100
		runs read-1m-d4 nvme 150
		runs read-1m-d4 rnbd 250
		runs create riofs 50
	} >"$out/runs"
	"${0%/*}/report.sh" "$out" "$out/runs" >/dev/null
}

test_a_cell_is_its_median_and_spread() {
	grep -E '^read-4k-d1 +140 \(550%\) +100 \(20%\) +- +-$' "$out/bench.txt"
}

test_a_target_is_held_against_the_best_peer() {
	grep -E '^read-4k-d1 +riofs +nfs +1\.40 +1\.50 +MISSED$' "$out/bench.txt"
	grep -E '^read-1m-d4 +riofs +nfs +2\.00 +1\.00 +met$' "$out/bench.txt"
	grep -E '^read-1m-d4 +riofs +best peer +0\.80 +0\.95 +MISSED$' "$out/bench.txt"
}

test_nfs_is_the_better_of_its_versions() {
	local dir

	dir=$(mktemp -dp "$out")
	"${0%/*}/report.sh" "$dir" <(runs stat riofs 300; runs stat nfs 100; runs stat nfs4 200) |
		grep -E '^stat +riofs +nfs +1\.50 +2\.00 +MISSED$'
}

test_a_cell_without_its_peer_has_no_verdict() {
	assert_eq "$(jq -c '[.[0].ratios[].cell] | unique' "$out/bench.json")" \
		'["read-1m-d4","read-4k-d1"]'
}

test_bars_are_as_long_as_their_ratios() {
	assert_eq "$(grep -oP "<rect x=.* width='\K\d+" "$out/bench.svg" | xargs)" '364 520'
}

test_no_result_is_a_failure() {
	assert_fails 'there is no result' "${0%/*}/report.sh" "$(mktemp -dp "$out")" /dev/null
}

tap_main "$@"
