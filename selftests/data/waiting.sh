#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every wait for an absent server can be ended, and nothing else ends it.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# start_waiters: one process in each kind of wait for a frozen server, as $waiters.
start_waiters() {
	local name

	for name in direct aio fsync read fault; do
		fileop "create $RIO_EXPORT/$name" 'write 0 64k 1'
	done
	waiters=()
	waiter "open-direct $RIO_MNT/direct" 'write 0 1 1' pause 'write 0 2m 2'
	waiter "open-direct $RIO_MNT/aio" 'write 0 1 1' pause 'submit 0 64k 2' reap
	waiter "open $RIO_MNT/fsync" 'write 0 1 1' fsync pause 'write 0 64k 2' fsync
	waiter "open $RIO_MNT/read" pause 'read 0 64k 1'
	waiter "open $RIO_MNT/fault" 'map 64k' pause 'load 0 64k 1'
	freeze_server
	watch_files
	kill -CONT "${waiters[@]}"
	await_sent WRITE 4
	await_sent READ 2
}

waiter() {
	begin "$@"
	waiters+=("$job")
}

test_killed_waiters_are_gone_within_15_seconds() {
	local killed

	serve
	start_waiters
	killed=$(now)
	kill -KILL "${waiters[@]}"
	wait_for -t 30 all_ended "${waiters[@]}"
	within 15 "$killed" "from the kill to the last exit"
	thaw_server
	wait_for -t 30 fileop "open $RIO_EXPORT/fsync" 'read 0 64k 2'
}

test_a_caught_signal_fails_no_io() {
	local pid

	serve
	start_waiters
	# io_getevents() is interruptible on any file system.
	kill -USR1 "${waiters[0]}" "${waiters[@]:2}"
	thaw_server
	for pid in "${waiters[@]}"; do
		finish "$pid"
	done
}

# give_up COMMAND...: that fails all waiters, and lets the module go.
give_up() {
	local pid

	serve
	start_waiters
	stop_riofsd KILL
	mark_kernel_log
	"$@"
	for pid in "${waiters[@]:0:4}"; do
		finish_fails 'Input/output error|connection abort|not connected' "$pid"
	done
	wait_for has_ended "${waiters[4]}"
	wait "${waiters[4]}" || assert_eq "$(kill -l $?)" BUS "the signal for the fault"
	wait_for kernel_logged 'discarded 65536 unwritten bytes of inode [0-9]+: the mount was aborted'
	drop_mount "$RIO_MNT"
	echo >"$tracing/set_event"
	reload_rio
}

# The waiters keep the mount busy, so the first attempt only aborts it.
force_unmount() {
	umount -cf "$RIO_MNT" || true
}

test_a_forced_unmount_fails_the_waiters_and_logs_the_loss() {
	give_up force_unmount
}

test_rioctl_abort_fails_the_waiters_and_logs_the_loss() {
	give_up rioctl abort "$RIO_MNT"
}

test_a_soft_mount_fails_in_time_and_works_again() {
	local direct

	serve soft,soft_timeout=1
	begin "open-direct $file" 'write 0 1 1' pause 'write 0 64k 2'
	direct=$job
	: >"$RIO_MNT/cached"
	begin "open $RIO_MNT/cached" 'write 0 64k 2' pause fsync
	stop_riofsd KILL
	kill -CONT "$direct" "$job"
	finish_fails 'write 0 64k 2: Input/output error' "$direct"
	finish_fails 'fsync: Input/output error'
	restart_riofsd KILL
	wait_for -t 30 fileop "open-direct $file" 'write 0 64k 3'
	fileop "open $stored" 'read 0 64k 3'
}

test_the_daemon_and_its_supervisor_are_killed_with_dirty_pages_and_a_mapping() {
	local daemon supervisor

	serve
	daemon=$(pgrep -nx riofs)
	begin "open $file" 'write 0 1m 2' 'map 1m' 'store 0 4k 3' pause 'store 512k 4k 4'
	supervisor=$(pgrep -nx riofs-supervise)
	kill -KILL "$supervisor" "$daemon"
	wait_for -t 30 has_ended "$supervisor"
	wait_for -t 30 has_ended "$daemon"
	fileop "open $stored" 'read 0 4k 3' 'read 4k 1020k 2'
	resume
	wait_for has_ended "$job"
	wait "$job" && fail "a store that nobody can write back succeeded"
	drop_mount "$RIO_MNT"
	reload_rio
}

need_passthrough
tap_main "$@"
