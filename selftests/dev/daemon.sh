#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# riofs learns from an event that a call has settled.

. "$(dirname "$0")/../riofs/common.sh"
. "$(dirname "$0")/abandoned.sh"

test_the_daemon_waits_for_abandoned_calls_without_polling() {
	fresh_server
	abandoned_calls_are_not_overtaken
	assert_eq "$(listings_by riofs)" 0 "the daemon's listings of calls"
}

an_abandoned_truncate_is_not_overtaken_after_its_file_is_forgotten() {
	local first second

	fresh_server
	mount_client "$one"
	echo 0123456789 >"$RIO_EXPORT/file"
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
	perl -e 'truncate shift, 1' "$one/file" &
	first=$!
	disown "$first"
	wait_for is_calling setattr
	end_process "$first"
	echo 2 >/proc/sys/vm/drop_caches

	perl -e 'truncate shift, 5 or die' "$one/file" &
	second=$!
	# Time for it to be sent too early.
	sleep 1
	assert_eq "$(calls_in_flight SETATTR)" 1 'truncates sent'
	fsfreeze -u /scratch
	wait "$second"
	assert_eq "$(stat -c %s "$RIO_EXPORT/file")" 5
}
on_both_paths an_abandoned_truncate_is_not_overtaken_after_its_file_is_forgotten

tap_main "$@"
