#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Running out: of the server's space, of its disk's attention, and of the client's memory.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

test_a_full_disk_reaches_the_writer() {
	mkdir -p "$RIO_EXPORT"
	mount -t tmpfs -o size=1m tmpfs "$RIO_EXPORT"
	defer umount "$RIO_EXPORT"
	defer rm /var/lib/riofsd/mounts-7471
	serve
	fallocate -l 1m "$RIO_EXPORT/filler"
	# If the flusher has failed before the write returns, the write tells.
	assert_fails '(fsync|write.*): No space left' fileop "open $file" 'write 0 1 2' fsync
	truncate -s -4k "$RIO_EXPORT/filler"
	fileop "open $file" 'write 0 1 2' fsync
	assert_fails '(close|write.*): No space left' fileop "open $file" 'write 8k 1 2' close
	rm "$RIO_EXPORT/filler"
	assert_fails 'No space left' fileop "open $file" 'write 0 2m 2' close
	assert_fails 'No space left' fileop "open-sync $file" 'write 4m 64k 2'
	assert_fails 'No space left' fileop "open-direct $file" 'write 4m 64k 2'
	cmp "$file" "$stored"
}

test_a_hung_disk_holds_up_only_its_writers_and_is_logged() {
	local stall=/sys/module/rio/parameters/stall_ms

	serve
	fileop "create $RIO_EXPORT/other" 'write 0 1m 1'
	defer eval "echo $(<"$stall") >$stall"
	echo 500 >"$stall"
	begin "open-direct $file" 'write 0 1 1' pause 'write 0 64k 2'
	hang_disk
	mark_kernel_log
	resume
	wait_for -t 30 kernel_logged "rio: $RIO_SERVER.*xid"
	fileop "open-ro $RIO_MNT/other" 'read 0 1m 1'
	still_waits
	release_disk
	finish
}

# With little address space to spare, the server has room only for what its first arena holds.
test_writeback_outlasts_a_servers_lack_of_memory() {
	local failed kib

	serve
	lift_dirty_limit
	begin "open $file" 'write 0 1 1' fsync pause 'write 0 8m 2' fsync
	failed=$(counter failed_calls)
	kib=$(awk '/^VmSize/ { print $2 }' "/proc/$(riofsd_pid)/status")
	prlimit --pid "$(riofsd_pid)" --as=$(((kib + 256) << 10)):
	resume
	wait_for -t 30 counter_reaches failed_calls $((failed + 1))
	prlimit --pid "$(riofsd_pid)" --as=unlimited:
	finish
	fileop "open $stored" 'read 0 8m 2'
}

# print_mib COUNT: from a source that no page cache holds.
print_mib() {
	exec dd if=/dev/zero bs=1M count="$1" conv=fsync status=none
}

ended_or_syncs() {
	has_ended "$1" || grep rio_drain "/proc/$1/stack"
}

# While the disk hangs, the writer's cgroup fills with pages that cannot be freed.
test_a_file_four_times_its_writers_memory_limit() {
	local cgroup=/sys/fs/cgroup/writer writer

	serve
	# A mount that has written nothing yet would have a dirty limit of nothing.
	echo 30 | tee /sys/class/bdi/rio-*/min_ratio >/dev/null
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir "$cgroup"
	defer wait_for rmdir "$cgroup"
	echo 12M >"$cgroup/memory.max"
	(echo 0 >"$cgroup/cgroup.procs" && kill -STOP "$BASHPID" && print_mib 48) >"$file" &
	writer=$!
	wait_for in_state "$writer" T
	hang_disk
	resume "$writer"
	wait_for -t 30 ended_or_syncs "$writer"
	assert_match "$(<"$cgroup/memory.events")" $'\nmax [1-9]' "how often the limit was met"
	release_disk
	wait "$writer"
	assert_eq "$(stat -c %s "$stored")" $((48 << 20)) "the size"
}

# make vm MEM=256 CMD='RIO_LONG=1 /rio/selftests/data/space.sh'
if [[ ${RIO_LONG:-} ]]; then
	test_a_file_four_times_the_memory() {
		local mib

		mib=$(awk '/^MemTotal/ { print int($2 / 256) }' /proc/meminfo)
		serve
		(print_mib "$mib" >"$file")
		assert_eq "$(stat -c %s "$stored")" $((mib << 20)) "the size"
	}
fi

need_passthrough
tap_main "$@"
