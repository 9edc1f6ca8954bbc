#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A mount goes from one gateway to another. Agent a is on that mount, and b on the second gateway.

. "$(dirname "$0")/common.sh"

# The agent a has locks and unwritten data, and "waiter" wants one of those locks.
hold_things() {
	agent a "$one/file" c
	agent b "$two/file"
	agent waiter "$two/file"
	does a lock w 0 10
	does a lock r 20 0
	does a flock w
	does a write 0 unwritten
	tell waiter lock-wait w 0 1
	wait_for is_calling lock
}

things_are_kept() {
	does a fsync
	assert_eq "$(gateway_of "$one")" 2 "the mount's gateway"
	gets 'w 0 10' b lock-test r 3 0
	gets 'r 20 0' b lock-test w 10 0
	gets EAGAIN b flock r
	is_silent waiter
	does a write 10 more
	does a close
	hear waiter ok
	assert_eq "$(tr '\0' . <"$RIO_EXPORT/file")" unwritten.more
}

a_mount_leaves_a_dead_gateway_with_its_files_and_locks() {
	local before

	two_gateways
	hold_things
	agent removed "$one/removed" c
	does removed write 0 data
	does removed fsync
	as_user 1000 rm "$one/removed"
	before=$(counter failovers)
	kill_host 1
	defer reset_host 1
	gets EAGAIN b lock r 0 1
	things_are_kept
	gateway_logged 2 'has fenced the gateway on .*, port 7501'
	assert_eq "$(counter failovers)" $((before + 1)) "the count of failovers"
	gets ESTALE removed lock w
}
on_both_paths a_mount_leaves_a_dead_gateway_with_its_files_and_locks

# One write is in the frozen host's cache, and the other waits for its gateway.
test_a_frozen_gateway_applies_no_old_write() {
	two_gateways
	agent a "$one/file" cd
	does a write 0 old
	freeze_host 1
	defer reset_host 1
	tell a write 3 old
	wait_for is_calling write
	hear a ok
	assert_eq "$(gateway_of "$one")" 2 "the mount's gateway"
	does a write 0 newnew
	does a fsync
	! on_ceph || fence_is_thorough
	thaw_host 1
	! on_ceph || gateway_logged 1 'this gateway has been fenced'
	assert_eq "$(<"$RIO_EXPORT/file")" newnew
}

# It outlasts this year, and the MDS has made its other clients wait for the OSDs to know of it.
fence_is_thorough() {
	assert_ge "$(ceph osd blocklist ls --format json 2>/dev/null |
		jq -s '[.[][].until[:4] | tonumber] | max')" \
		$(($(date +%Y) + 9)) "the year in which the fence ends"
	assert_eq "$(ceph tell mds.store:0 status 2>/dev/null | jq '.osdmap_epoch - .osdmap_epoch_barrier')" 0 \
		"how far the MDS's barrier is behind"
}

# Ceph would take the new size on trust, since no other host has the file.
test_a_size_that_was_synced_outlives_the_host() {
	two_gateways
	agent a "$one/file" c
	does a write 0 data
	does a fsync
	cable 1 down
	tell a truncate 100
	tell a fsync
	sleep 1
	kill_host 1
	defer reset_host 1
	hear a ok
	hear a ok
	assert_eq "$(stat -c %s "$RIO_EXPORT/file")" 100 "the size"
}

test_a_drained_gateway_needs_no_fence_and_nothing_is_written_again() {
	local before

	two_gateways --no-auth
	hold_things
	# An append reaches the gateway at once, and a new verifier would fail its fsync().
	agent appender "$one/log" ca
	does appender write 0 unstable
	before=$(counter file_rewritten_bytes)
	at 1 stop_riofsd
	things_are_kept
	does appender fsync
	assert_eq "$(counter file_rewritten_bytes)" "$before" "what was written again"
	assert_eq "$(find "$RIO_SHARED/cluster/running" -type l | wc -l)" 1 "the number of runs"
}

test_a_gateway_that_restarts_needs_no_fence() {
	two_gateways --no-auth
	hold_things
	at 1 stop_riofsd KILL
	wait_for kernel_logged 'waits for the session.s last gateway'
	restarting=1 start_gateway 1 --no-auth
	wait_for -t 20 is_on_gateway "$one" 2
	things_are_kept
}

test_a_gateway_gives_up_a_client_that_cannot_reach_it() {
	fresh_cluster
	start_gateway 1 --no-auth --tcp-port 7601
	mount_client "$one" "proto=tcp,tcp_port=7601,gateways=$RIO_SERVER:7602"
	start_gateway 2 --no-auth --tcp-port 7602
	mount_client "$two" proto=tcp,tcp_port=7602
	mount_client /mnt/stays proto=tcp,tcp_port=7601,source=127.0.0.1
	hold_things
	agent stays /mnt/stays/file
	tell stays lock-wait w 5 1
	nft "table inet test { chain input { type filter hook input priority 0;
		ip saddr $RIO_ADDR tcp dport 7601 drop; }; }"
	defer nft delete table inet test
	wait_for -t 30 is_on_gateway "$one" 2
	does a fsync
	is_silent stays
	things_are_kept
	hear stays ok
	gateway_logged 1 'went to another gateway'
}

# nothing_fails_over COMPLAINT OPTION...
nothing_fails_over() {
	mark_kernel_log
	two_gateways --no-auth "${@:2}"
	agent a "$one/file" c
	does a lock w
	does a write 0 data
	stop_process "$(at 1 riofsd_pid)"
	tell a fsync
	wait_for -t 40 gateway_logged 2 "cannot take clients from the gateway on .*, port 7501: $1"
	wait_for kernel_logged 'does not answer, and has not been fenced'
	is_silent a
	kill -CONT "$(at 1 riofsd_pid)"
	hear a ok
	agent b "$two/file"
	gets EAGAIN b lock r
	gets data b read 0
}

test_without_a_fence_nothing_fails_over() {
	nothing_fails_over 'this one has no --fence'
}

test_nor_with_a_fence_that_fails() {
	nothing_fails_over 'the command has ended with status 3' --fence 'exit 3'
}

test_nor_with_a_fence_that_does_nothing() {
	nothing_fails_over 'the command has succeeded, but' --fence true
}

test_a_holder_that_comes_too_late_is_told() {
	local daemon

	fresh_cluster
	start_gateway 1 --no-auth --grace 1
	mount_roaming "$one"
	daemon=$(daemon_of "$supervisor")
	start_gateway 2 --no-auth --grace 1
	mount_client "$two" port=7502
	agent a "$one/file" c
	agent b "$two/file"
	does a lock w
	stop_process "$daemon"
	defer kill -CONT "$daemon"
	at 1 stop_riofsd
	does b lock-wait w
	does b lock u
	kill -CONT "$daemon"
	wait_for daemon_logged "$one" "process ${agent_pid[a]} has lost its locks"
	gets EIO a fsync
}

# Two threads of chores, and the one that looks for a grace period.
three_threads_list() {
	(($(grep -o 'getdents64(' "$RIO_TMP/trace" | wc -l) >= 3))
}

nobody_is_awaited() {
	[[ ! $(ls "$RIO_SHARED/cluster/awaited") ]]
}

test_a_lock_is_found_that_comes_back_during_the_test() {
	local daemon

	fresh_cluster
	start_gateway 1 --no-auth
	mount_roaming "$one"
	daemon=$(daemon_of "$supervisor")
	start_gateway 2 --no-auth
	start_gateway 3 --no-auth
	mount_client /mnt/three port=7503
	agent a "$one/file" c
	agent b /mnt/three/file
	does a lock w 0 10
	stop_process "$daemon"
	defer kill -CONT "$daemon"
	at 1 stop_riofsd
	trace_syscall "$(at 3 riofsd_pid)" getdents64 600s
	tell b lock-test r 3 0
	wait_for three_threads_list
	kill -CONT "$daemon"
	wait_for -t 30 nobody_is_awaited
	end_process "$tracer"
	hear b 'w 0 10'
}

tap_main "$@"
