#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Writeback that the server has no memory for is sent again, whoever waits for it.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# limit_server BYTES|unlimited
limit_server() {
	prlimit --pid "$(riofsd_pid)" --as="$1:"
}

has_no_spare_buffer() {
	rioctl stat "$RIO_SERVER" --no-auth --json | jq -e '.server.buffer_bytes | ., . < 262144'
}

# Leaves the server too little address space for a buffer of 1 MiB.
starve_server() {
	local kib

	! over_tcp || wait_for has_no_spare_buffer
	kib=$(awk '/^VmSize/ { print $2 }' "/proc/$(riofsd_pid)/status")
	limit_server $(((kib + 512) << 10))
}

# await_sleep PID: until it waits in the module. There is no time for wait_for's pauses.
await_sleep() {
	local deadline=$((SECONDS + 10 * RIO_SLOWDOWN))

	until [[ $(<"/proc/$1/stack") == *rio_drain* ]]; do
		((SECONDS <= deadline)) || fail "process $1 is elsewhere: $(<"/proc/$1/stack")"
	done
}

# work_is_in FUNCTION: a file's background work is.
work_is_in() {
	local stacks

	mapfile -t stacks < <(grep -ls rio_inode_work /proc/[0-9]*/stack)
	grep "$1" /dev/null "${stacks[@]}"
}

# The work finds the mapping stale and clean, and waits up to a second for a read. The
# write starts meanwhile, so that dropping the cache then waits for it without a limit.
test_the_files_own_work_may_wait_for_a_postponed_write() {
	local mapper reader writer refused

	[[ ${RIO_ADAPTER:-} != cxgb4 ]] || skip "cxgb4 carries no payload of 1 MiB"
	serve actimeo=600
	lift_dirty_limit
	fileop "create $stored" 'write 0 1m 1'
	begin "open $file" 'map 1m' 'load 0 1m 1' pause 'store 0 1m 2' msync
	mapper=$job
	begin "open-direct $file" pause 'read 0 1 1'
	reader=$job
	begin "open-direct $file" 'write 2m 1 3' pause 'submit 0 1 2' reap
	writer=$job
	starve_server
	refused=$(counter failed_calls)
	freeze_server
	watch_files
	resume "$reader"
	await_sent READ
	resume "$writer"
	await_sleep "$writer"
	resume "$mapper"
	await_sleep "$mapper"
	thaw_server

	wait_for work_is_in invalidate_inode_pages2_range
	wait_for counter_reaches failed_calls $((refused + 1))
	limit_server unlimited
	wait_for all_ended "$mapper" "$reader" "$writer"
	finish "$mapper"
	finish "$writer"
	fileop "open $stored" 'read 0 1m 2'
}

need_passthrough
tap_main "$@"
