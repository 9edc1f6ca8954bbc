#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The client guest reaches the server guest and its power switch.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/rping.sh"

test_rdma_works_between_the_guests() {
	need_rdma
	rping_to "$RIO_SERVER"
	rping_to "$RIO_SERVER6"
}

test_commands_arrive_whole_with_the_link_down() {
	local status=0

	defer ip link set "$RIO_NETDEV" up
	ip link set "$RIO_NETDEV" down
	assert_eq "$(on_server printf '%s|' 'a  b' '$c' $'\n')" $'a  b|$c|\n|'
	assert_eq "$(on_server printenv RIO_ADDR)" "$RIO_SERVER"
	on_server exit 7 || status=$?
	assert_eq "$status" 7
}

test_a_power_cut_keeps_only_what_was_synced() {
	on_server eval 'echo kept >/scratch/synced; sync; echo lost >/scratch/cached'
	server_power off
	server_power on
	assert_eq "$(on_server eval 'cat /scratch/*')" kept
	over_tcp || on_server test -e "/sys/class/infiniband/$RIO_IBDEV"
}

tap_main "$@"
