#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Locks between two clients, and across a restart. Agent a is on one mount, b on the other.

. "$(dirname "$0")/common.sh"

setup() {
	fresh_server --lease 2
	mount_client "$one" actimeo=600
	mount_client "$two" actimeo=600
}

test_record_locks_split_merge_and_conflict() {
	two_agents
	does a lock w 0 10
	does a lock w 10 10
	gets 'w 0 20' b lock-test r 15 1
	does a lock u 5 5
	does a lock r 15 5
	does b lock w 5 5
	does b lock r 15 5
	gets EAGAIN b lock r 10 1
	gets EAGAIN a lock w 15 1
	does a close
	does b lock w 0 0
}

test_flock_conflicts_with_flock_alone() {
	two_agents
	does a flock r
	does b flock r
	gets EAGAIN b flock w
	does b lock w 0 0
	does a flock u
	does b flock w
	gets EAGAIN a flock r
}

test_the_last_close_frees_an_open_files_locks_at_once() {
	local file=$one/last kind round

	agent a "$file" c
	agent b "$file"
	for ((round = 0; round < 20; round++)); do
		for kind in flock lock-ofd; do
			does a "$kind" w
			does a close
			does b "$kind" w
			does b "$kind" u
			does a open "$file"
		done
	done
}

test_a_waiter_gets_the_lock_of_a_killed_holder() {
	two_agents
	does a lock w
	tell b lock-wait w
	wait_for is_calling lock
	is_silent b
	end_process "${agent_pid[a]}"
	hear b ok
}

test_a_signal_ends_a_wait_and_leaves_no_lock() {
	two_agents
	does a lock w 0 10
	does b lock r 20 10
	tell b lock-wait w 0 30
	wait_for is_calling lock
	kill -USR1 "${agent_pid[b]}"
	hear b EINTR
	does a lock u
	wait_for answers 'r 20 10' a lock-test w
}

test_a_lock_granted_to_a_waiter_that_has_left_is_given_back() {
	two_agents
	does b lock r 20 10
	freeze_server
	defer thaw_server
	tell b lock-wait w 0 30
	wait_for is_calling lock
	kill -USR1 "${agent_pid[b]}"
	hear b EINTR
	thaw_server
	does b lock r 40 10
	gets free a lock-test r
	gets 'r 20 10' a lock-test w 0 35
}

# Gateways do not tell each other who waits, so both clients use one.
test_a_deadlock_is_refused() {
	mount_client /mnt/a
	agent a "$one/deadlock" c
	agent b /mnt/a/deadlock
	does a lock w 0 1
	does b lock w 1 1
	tell a lock-wait w 1 1
	wait_for is_calling lock
	gets EDEADLK b lock-wait w 0 1
	does b lock u
	hear a ok
}

a_lock_carries_data_between_clients() {
	mount_client /mnt/a actimeo=600
	mount_client /mnt/b actimeo=600
	echo old >"/mnt/a/$path"
	agent a "/mnt/a/$path"
	agent b "/mnt/b/$path"
	gets old b read 0
	does a lock w
	does a write 0 new,longer
	does a lock u
	does b lock r
	gets 10 b size
	gets new,longer b read 0
}
on_both_paths a_lock_carries_data_between_clients

# The first lock sees the append in the file's attributes, before its reply has come.
test_a_mount_that_hears_twice_of_its_own_write_still_notices_anothers() {
	mount_client /mnt/a nopassthrough,actimeo=600
	echo old >"$two/twice"
	agent appender /mnt/a/twice wa
	agent a /mnt/a/twice
	agent b "$two/twice"
	trace_syscall "$(riofsd_pid)" fdatasync "$((2 * RIO_SLOWDOWN))s"
	tell appender write 0 x
	wait_for grep -q fdatasync "$RIO_TMP/trace"
	does a lock r
	is_silent appender
	hear appender ok
	end_process "$tracer"
	gets old a load 3
	does a lock u
	does b write 0 new
	does b close
	does a lock r
	gets new a load 3
}

test_locks_outlive_a_restart_and_a_crash() {
	local signal

	two_agents
	agent waiter "$two/${FUNCNAME[0]}"
	does a lock w 0 10
	does a lock r 20 0
	does a lock u 3 2
	does a flock w
	tell waiter lock-wait w 0 1
	for signal in TERM KILL; do
		wait_for is_calling lock
		again "$signal" --lease 2
		gets EAGAIN b flock r
		gets 'w 5 5' b lock-test r 3 0
		gets 'r 20 0' b lock-test w 10 0
		is_silent waiter
	done
	does a fsync
	does a lock u
	hear waiter ok
}

test_the_locks_of_a_dead_client_are_freed() {
	mount_client /mnt/a
	agent a /mnt/a/dead c
	agent b "$two/dead"
	does a lock w
	tell b lock-wait w
	wait_for is_calling lock
	kill -KILL "$supervisor"
	hear b ok
}

test_a_lock_that_cannot_be_reclaimed_is_reported() {
	mount_client /mnt/a
	agent a /mnt/a/late c
	agent b "$two/late"
	does a lock w
	stop_process "$(daemon_of "$supervisor")"
	defer kill -CONT "$(daemon_of "$supervisor")"
	again KILL --lease 2 --grace 1
	does b lock-wait w
	kill -CONT "$(daemon_of "$supervisor")"
	wait_for daemon_logged /mnt/a "process ${agent_pid[a]} has lost its locks"
	gets EIO a fsync
	does a fsync
}

tap_main "$@"
