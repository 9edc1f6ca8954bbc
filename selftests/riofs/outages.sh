#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The server restarts, freezes or is gone for good.

. "$(dirname "$0")/common.sh"

disk=$RIO_EXPORT/file

# start [OPTIONS]: agent a has a file open, with data that is not committed.
start() {
	fresh_server
	mount_client "$one" "actimeo=600,${1:-}"
	agent a "$one/file" c
	does a write 0 data
}

nothing_is_left() {
	umount "$one"
	wait_for -t 20 has_ended "$supervisor"
	reload_rio
}

io_goes_on_across_restarts() {
	local signal writer

	start
	head -c 6M /dev/urandom >/tmp/data
	mkfifo /tmp/pipe
	defer rm /tmp/pipe /tmp/data
	dd if=/tmp/pipe of="$one/copy" bs=64k iflag=fullblock oflag=direct status=none &
	writer=$!
	for signal in 0:TERM 1:KILL 2:KILL; do
		dd if=/tmp/data bs=2M skip="${signal%:*}" count=1 status=none
		again "${signal#*:}" >&2
	done >/tmp/pipe
	wait "$writer"
	cmp /tmp/data "$one/copy"
	cmp /tmp/data "$RIO_EXPORT/copy"
	does a close
	assert_eq "$(<"$disk")" data
}
on_both_paths io_goes_on_across_restarts

# Emptying the file stands for the server's memory, lost with its power.
writes_that_a_crash_lost_are_sent_again() {
	start
	does a write 2 TA,more
	assert_eq "$(<"$disk")" daTA,more
	stop_riofsd KILL
	: >"$disk"
	again KILL
	does a fsync
	assert_eq "$(<"$disk")" daTA,more
}
in_the_daemon writes_that_a_crash_lost_are_sent_again

a_copy_has_what_the_server_had_lost_of_its_source() {
	start
	stop_riofsd KILL
	: >"$disk"
	again KILL
	gets 4 a copy "$one/copy"
	assert_eq "$(<"$RIO_EXPORT/copy")" data
}
on_both_paths a_copy_has_what_the_server_had_lost_of_its_source

a_crash_brings_nothing_back_from_under_a_released_lock() {
	start
	mount_client "$two"
	agent b "$two/file"
	does a lock w
	does a write 0 old,
	does a lock u
	does b lock w
	does b write 0 new,
	does b close
	again KILL
	does a fsync
	assert_eq "$(<"$disk")" new,
}
on_both_paths a_crash_brings_nothing_back_from_under_a_released_lock

# The lock is granted, and the revalidation then waits for the unwritten data.
test_a_lock_call_that_fails_leaves_no_lock() {
	need_passthrough
	start soft,soft_timeout=1
	mount_client "$two"
	agent b "$two/file"
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
	does a write 0 more
	tell a lock w
	wait_for answers 'w 0 0' b lock-test w
	wait_for is_calling write
	freeze_server
	kill -KILL "$(riofsd_pid)"
	fsfreeze -u /scratch
	hear a EIO
	again KILL
	wait_for answers ok b lock w
}

a_hard_mount_waits_through_signals() {
	start
	stop_riofsd KILL
	tell a fsync
	wait_for is_calling
	kill -USR1 "${agent_pid[a]}"
	stop_process "$(daemon_of "$supervisor")"
	kill -CONT "$(daemon_of "$supervisor")"
	again KILL
	hear a ok
	assert_eq "$(<"$disk")" data
}
on_both_paths a_hard_mount_waits_through_signals

a_soft_mount_fails_and_recovers() {
	start soft,soft_timeout=1
	stop_riofsd KILL
	gets EIO a fsync
	assert_fails 'Input/output error' stat "$one/other"
	again KILL
	wait_for eval "echo back >$one/other"
	assert_eq "$(<"$RIO_EXPORT/other")" back
}
in_the_daemon a_soft_mount_fails_and_recovers

# FUSE tells the daemon of the first signal alone.
waiters_can_be_killed_while_the_server_is_frozen() {
	local lister

	start
	freeze_server
	defer thaw_server
	stat "$one/other" &
	lister=$!
	wait_for is_calling lookup
	tell a fsync
	wait_for grep -q request_wait_answer "/proc/${agent_pid[a]}/stack"
	kill -USR1 "${agent_pid[a]}"
	kill -TERM "$lister"
	wait_for -t 15 has_ended "$lister"
	is_silent a
	kill -KILL "${agent_pid[a]}"
	wait_for -t 15 has_ended "${agent_pid[a]}"
	thaw_server
	wait_for grep -qx data "$disk"
}
on_both_paths waiters_can_be_killed_while_the_server_is_frozen

# with_a_waiter COMMAND...: runs it while the server is gone and a reader waits.
with_a_waiter() {
	start
	truncate -s 1M "$RIO_EXPORT/other"
	agent reader "$one/other" r
	stop_riofsd KILL
	tell reader read 0
	wait_for is_calling
	"$@"
}

unmount_by_force() {
	assert_fails busy umount -f "$one"
	# FUSE chooses the errno of a cached read: the first on Linux 6.12, the second on 7.3.
	hear reader ENOTCONN EIO
}

umount_f_fails_the_waiters() {
	with_a_waiter unmount_by_force
	end_process "${agent_pid[a]}"
	end_process "${agent_pid[reader]}"
	daemon_logged "$one" 'aborted with 2 files open'
	nothing_is_left
}
in_the_daemon umount_f_fails_the_waiters

rioctl_abort_fails_the_waiters() {
	with_a_waiter rioctl abort "$one"
	hear reader EIO
	gets EIO a close
	does reader close
	wait_for daemon_logged "$one" '4 written bytes of a file may be lost'
	nothing_is_left
}
in_the_daemon rioctl_abort_fails_the_waiters

# crash_under PROCEDURE DONE COMMAND...: the server dies with the command's call
# unanswered. DONE is shell code for what it did to the export before that.
crash_under() {
	local command

	# A frozen disk lets lookups through, and holds the change.
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
	"${@:3}" 2>/tmp/errors &
	command=$!
	wait_for is_calling "$1"
	freeze_server
	kill -KILL "$(riofsd_pid)"
	fsfreeze -u /scratch
	stop_riofsd KILL
	(cd "$RIO_EXPORT" && eval "$2")
	again KILL
	wait "$command"
}

test_calls_that_may_have_run_are_worked_out() {
	start
	does a close
	crash_under rename '[[ -e moved ]] || mv file moved' mv "$one/file" "$one/moved"
	crash_under rename '[[ -e moved ]] || mv again moved' mv "$one/moved" "$one/again"
	assert_eq "$(ls "$RIO_EXPORT")" again
	crash_under unlink ': >newer; mv newer again' rm "$one/again"
	assert_eq "$(ls "$RIO_EXPORT")" again
	crash_under mkdir 'rm -df dir' mkdir "$one/dir"
	[[ -d $RIO_EXPORT/dir ]]
}

test_a_mkdir_that_anyone_may_have_made_fails() {
	start
	! crash_under mkdir 'mkdir -p dir' mkdir "$one/dir" || fail "mkdir succeeded"
	grep 'Input/output error' /tmp/errors
	daemon_logged "$one" 'may or may not have done this: make dir'
}

tap_main "$@"
