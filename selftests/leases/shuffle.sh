#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Seeded changes from three mounts, while connections break and the server restarts.

. "$(dirname "$0")/common.sh"

: "${SEED:=1}" "${COUNT:=400}" "${FAULTS:=4}"

break_connections() {
	if over_tcp; then
		echo 1 >/sys/kernel/debug/rio/break_connections
	else
		rdma link delete "$RIO_IBDEV"
		add_rdma_device
	fi
}

test_every_mount_sees_each_change_at_once() {
	local shuffler fault=0

	need_leases
	fresh_server
	mount_client "$one"
	mount_client "$two" nopassthrough
	mount_client /mnt/three
	leases-shuffle "$SEED" "$COUNT" "$RIO_EXPORT" "$one" "$two" /mnt/three &
	shuffler=$!
	defer end_process "$shuffler"

	while ((fault < FAULTS)); do
		wait_for -t 120 eval "has_ended $shuffler ||
			counter_reaches lease_recalls $(($(counter lease_recalls) + COUNT / FAULTS / 4))"
		! has_ended "$shuffler" || break
		case $((fault++ % 4)) in
		0 | 2) again KILL ;;
		1) break_connections ;;
		3) again TERM ;;
		esac
	done
	wait "$shuffler"
	assert_eq "$fault" "$FAULTS" "the count of faults"
}

tap_main "$@"
