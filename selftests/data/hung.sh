#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Writes that hang in the server's file system leave room for the mount's other calls.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# Whether writes are waiting, and no more have come since the last look.
writes_have_piled_up() {
	local before=${writes:-0}

	writes=$(rioctl calls --json | grep -o '"fs.WRITE"' | wc -l)
	((writes >= 16 && writes == before))
}

# is_served: reads a file that the mount has not seen yet.
is_served() {
	fileop "open-ro $RIO_MNT/other" 'read 0 1m 1' &
	wait_for has_ended $!
	wait $!
}

prepare() {
	serve "$@"
	fileop "create $RIO_EXPORT/other" 'write 0 1m 1'
}

# Eighty full calls: more than the session has memory on the server, and regions on the client.
one_large_file_holds_up_no_other() {
	local writer flag=direct size

	prepare
	size=$(rioctl stat --json | jq '80 * .sessions[0].max_payload')
	truncate -s "$size" "$file"
	if [[ $path == passthrough ]]; then
		flag=noctty
		lift_dirty_limit
	fi
	hang_disk
	dd if=/dev/zero of="$file" bs="$size" count=1 conv=notrunc,fsync oflag="$flag" status=none &
	writer=$!
	wait_for -t 30 writes_have_piled_up
	is_served
	release_disk
	wait "$writer"
	assert_ge "$(stat -c %b "$stored")" $((size / 512)) "the file's blocks"
}
on_both_paths one_large_file_holds_up_no_other

# pile_up STEP...: 140 files have a write each, which is more than the session has slots.
pile_up() {
	local steps=() i

	for i in {1..140}; do
		: >"$stored$i"
		steps+=("open-direct $file$i" 'submit 0 100 2')
	done
	hang_disk
	begin pause "${steps[@]}" "$@"
	resume
	wait_for -t 30 writes_have_piled_up
}

many_small_files_hold_up_no_other() {
	prepare
	pile_up pause reap
	await_pause "$job"
	is_served
	release_disk
	resume
	finish
	fileop "open ${stored}140" 'read 0 100 2'
}

writes_that_wait_their_turn_end_with_their_process() {
	prepare
	pile_up pause
	await_pause "$job"
	kill -KILL "$job"
	wait_for -t 15 has_ended "$job"
	is_served
}

writes_that_wait_their_turn_fail_on_a_soft_mount() {
	prepare soft,soft_timeout=1
	pile_up pause reap
	await_pause "$job"
	freeze_server
	kill -KILL "$(riofsd_pid)"
	release_disk
	resume
	finish_fails 'Input/output error'
}

# make test-waits
if [[ ${RIO_LONG:-} ]]; then
	in_the_kernel many_small_files_hold_up_no_other
	in_the_kernel writes_that_wait_their_turn_end_with_their_process
	in_the_kernel writes_that_wait_their_turn_fail_on_a_soft_mount
fi

tap_main "$@"
