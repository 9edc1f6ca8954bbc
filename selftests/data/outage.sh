#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Between two guests, with default settings: the link goes silent, and the power fails.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

test_a_silent_link_is_noticed_and_io_resumes() {
	local since

	serve
	begin "open-direct $file" 'write 0 1 1' pause 'write 0 1m 2'
	mark_kernel_log
	cut_link "$RIO_NETDEV"
	since=$(now)
	resume
	wait_for -t 30 kernel_logged "rio: $RIO_SERVER"
	within 15 "$since" "from the cut to the log's line"
	still_waits
	mend_link
	since=$(now)
	finish
	within 5 "$since" "from the repair to the write's end"
	on_server fileop "open $stored" 'read 0 1m 2'
}

# Holds back every commit on the server, until its power goes.
hold_commits() {
	on_server rm -f "$RIO_TMP/strace"
	on_server eval "strace -f -e trace=fsync,fdatasync -p \$(riofsd_pid) \
		-e inject=fsync,fdatasync:delay_enter=600s >$RIO_TMP/strace 2>&1 &
		wait_for grep -q attached $RIO_TMP/strace"
}

# Each round leaves one file closed, one synced, and one between its writes and their commit.
test_a_power_cut_loses_nothing_that_was_acknowledged() {
	local rounds=1 round rewritten

	[[ ! ${RIO_LONG:-} ]] || rounds=20
	serve
	for ((round = 2; round < 2 + rounds; round++)); do
		rewritten=$(counter file_rewritten_bytes)
		fileop "create $RIO_MNT/closed" "write 0 1100k $round" close
		begin "create $RIO_MNT/synced" "write 0 100 $round" fsync \
			"open-direct $RIO_MNT/synced" "write 4k 8k $round" \
			"open $file" pause "write 0 2m $round" fsync
		hold_commits
		watch_files
		resume
		await_sent COMMIT
		server_power off
		server_power on
		on_server fileop "open $RIO_EXPORT/closed" "read 0 1100k $round" \
			"open $RIO_EXPORT/synced" "read 0 100 $round" "read 4k 8k $round"
		on_server start_riofsd
		finish
		assert_ge "$(counter file_rewritten_bytes)" $((rewritten + 1)) file_rewritten_bytes
		on_server fileop "open $stored" "read 0 2m $round"
	done
}

need_passthrough
tap_main "$@"
