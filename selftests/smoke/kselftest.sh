#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tests run under kselftest's own runner, with nothing from the lab's environment.

. "$(dirname "$0")/../lib/lib.sh"

run=(env -i PATH=/usr/sbin:/usr/bin "RIO_SLOWDOWN=$RIO_SLOWDOWN" "$(dirname "$0")/../adapter/run.sh")

test_the_runner_runs_a_listed_test() {
	local log=$RIO_TMP/kselftest.log

	"${run[@]}" "$RIO_NETDEV" -t rpc:lanes >"$log" || fail "$(<"$log")"
	grep -qx 'ok 1 selftests: rpc: lanes' "$log" || fail "$(<"$log")"
}

test_an_interface_without_a_device_is_named() {
	assert_fails 'no RDMA device is on lo' "${run[@]}" lo
}

tap_main "$@"
