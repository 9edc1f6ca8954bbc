#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Data survives a lost connection and a server's death, and old never lands on new.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

break_connections() {
	local reconnects

	[[ -e /sys/kernel/debug/rio/break_connections ]] || skip "needs CONFIG_RIO_TEST_HOOKS"
	reconnects=$(counter reconnects)
	echo 1 >/sys/kernel/debug/rio/break_connections
	wait_for -t 30 counter_reaches reconnects $((reconnects + 1))
}

# The server dies when it first tries to make data stable.
die_at_commit() {
	: >"$RIO_TMP/strace"
	strace -f -e trace=fsync,fdatasync -e inject=fsync,fdatasync:signal=KILL \
		-p "$(riofsd_pid)" >"$RIO_TMP/strace" 2>&1 &
	wait_for grep -q attached "$RIO_TMP/strace"
}

# Does to the file what a loss of power would have done.
lose_unstable_data() {
	wait_for -t 30 has_ended "$(riofsd_pid)"
	assert_ge "$(stat -c %s "$stored")" 1 "what the server had taken"
	truncate -s 0 "$stored"
	restart_riofsd KILL
}

test_writes_that_the_server_lost_are_sent_again() {
	local rewritten

	serve
	rewritten=$(counter file_rewritten_bytes)
	begin "open $file" pause 'write 0 3m 2' 'write 4m 10 3' 'write 4194404 10 4' fsync
	die_at_commit
	resume
	lose_unstable_data
	finish
	assert_ge "$(counter file_rewritten_bytes)" $((rewritten + 1)) file_rewritten_bytes
	fileop "open $stored" 'read 0 3m 2' 'read 4m 10 3' 'read 4194404 10 4'
}

test_a_lost_append_fails_the_next_fsync() {
	serve
	begin "open-append $file" pause 'write 0 100 2' fsync
	die_at_commit
	resume
	lose_unstable_data
	finish_fails 'fsync: Input/output error'
	wait_for kernel_logged 'discarded 100 unwritten bytes'
	fileop "open $file" 'size 0' 'write 0 10 3' fsync
}

test_open_files_and_dirty_pages_outlive_a_killed_server() {
	serve
	fileop "open $stored" 'write 0 4m 1'
	begin "open $file" 'map 4m' 'store 0 4k 2' 'write 4k 1m 3' pause \
		'read 3m 1m 1' fsync
	stop_riofsd KILL
	watch_files
	resume
	await_sent READ
	restart_riofsd KILL
	finish
	fileop "open $stored" 'read 0 4k 2' 'read 4k 1m 3'
}

test_newer_data_stays_when_the_connection_breaks_under_a_write() {
	local resends

	serve
	begin "open-direct $file" 'write 0 1 1' pause 'submit 0 64k 2' pause \
		reap 'write 0 64k 3' close
	hang_disk
	watch_files
	resume
	await_sent WRITE
	await_pause "$job"
	resends=$(counter resends)
	break_connections
	wait_for counter_reaches resends $((resends + 1))
	resume
	! traced 'rio_file_done: .* WRITE' || fail "the write ended while the server still ran it"
	release_disk
	finish
	fileop "open $stored" 'read 0 64k 3'
}

a_server_thread_hangs() {
	grep -qs '^ext4\|percpu_rwsem' /proc/"$(riofsd_pid)"/task/*/wchan
}

# kill_in_its_write PID
kill_in_its_write() {
	wait_for -t 30 a_server_thread_hangs
	kill -KILL "$1"
	wait_for -t 30 has_ended "$1"
}

# after_a_killed_writer STEP...: these wait until the server has answered for the dead.
after_a_killed_writer() {
	local killed

	serve
	begin "open-direct $file" 'write 0 1 1' pause 'write 0 64k 2'
	killed=$job
	begin "$1 $file" pause "${@:2}"
	hang_disk
	watch_files
	resume "$killed"
	kill_in_its_write "$killed"
	resume
	wait_for -t 30 traced 'rio_file_blocked: .* unsettled=1'
	break_connections
	! traced rio_file_send:.*'(WRITE|SETATTR)' 2 || fail "a change overtook the dead one's"
	release_disk
	finish
}

test_a_direct_write_waits_for_a_killed_writers() {
	after_a_killed_writer open-direct 'write 0 64k 3'
	fileop "open $stored" 'read 0 64k 3'
}

test_writeback_waits_for_a_killed_writers() {
	after_a_killed_writer open 'write 0 64k 3' close
	fileop "open $stored" 'read 0 64k 3'
}

test_truncate_waits_for_a_killed_writer() {
	after_a_killed_writer open 'truncate 0'
	fileop "open $stored" 'size 0'
}

test_a_killed_writers_lock_outlasts_its_write() {
	serve
	mount_riofs passthrough /mnt/other
	begin "open-direct $file" lock 'write 0 1 1' pause 'write 0 64k 2'
	hang_disk
	watch_files
	resume
	kill_in_its_write "$job"
	wait_for -t 30 traced 'rio_file_blocked: .* unsettled=1'
	! flock -n 3 3</mnt/other/file || fail "the lock is free while the write may still land"
	release_disk
	fileop "open /mnt/other/file" lock 'read 0 64k 2'
}

test_io_resumes_when_the_device_returns() {
	serve
	begin "open $file" "open-direct $file" 'write 0 1 1' pause 'submit 0 1m 2' 'submit 1m 1m 3' \
		swap 'write 2m 1m 4' fsync reap
	hang_disk
	watch_files
	resume
	await_sent WRITE 3
	remove_rdma_device
	release_disk
	add_rdma_device
	finish
	fileop "open $stored" 'read 0 1m 2' 'read 1m 1m 3' 'read 2m 1m 4'
}

need_passthrough
tap_main "$@"
