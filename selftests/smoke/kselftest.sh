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

# add_interface NAME ARGUMENT OF ip-link...
add_interface() {
	ip link add name "$1" up "${@:2}"
	defer ip link delete "$1"
	ip address add 203.0.113.1/24 dev "$1"
	ip address add 2001:db8:5::1/64 dev "$1" nodad
}

test_the_device_under_a_vlan_is_found() {
	add_interface vlan5 link "$RIO_NETDEV" type vlan id 5
	# The address gets its GID a moment later.
	wait_for "${run[@]}" vlan5 --list
	assert_match "$("${run[@]}" vlan5 --list 2>&1)" "using $RIO_IBDEV, at 203.0.113.1 on vlan5"
}

test_an_interface_without_a_device_is_named() {
	add_interface plain0 type dummy
	assert_fails 'no RDMA device is on plain0' "${run[@]}" plain0
}

tap_main "$@"
