#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How riofsd moves a file's data: on which thread, and through the page cache or past it.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# serve_with [ARGUMENT]...
serve_with() {
	start_riofsd --no-auth --no-root-squash "$@" "$RIO_EXPORT"
	mount_riofs passthrough
	defer rm -f "$stored"
}

workers_read_kib() {
	local task kib=0

	for task in "/proc/$(riofsd_pid)"/task/*; do
		[[ $(<"$task/comm") != rio-worker ]] ||
			kib=$((kib + $(sed -n 's/^rchar: //p' "$task/io") / 1024))
	done
	echo "$kib"
}

# disk_kib_for STEP...: how much the server's disk reads while fileop runs.
disk_kib_for() {
	local stat before after

	stat=/sys/dev/block/$(mountpoint -d /scratch)/stat
	read -ra before <"$stat"
	fileop "$@"
	read -ra after <"$stat"
	echo $(((after[2] - before[2]) / 2))
}

test_cached_data_is_read_without_a_worker_and_other_data_with_one() {
	local before

	serve_with
	fileop "create $stored" 'write 0 1001k 1' fsync
	outlast_recent_change
	fileop "open-direct $file" 'read 0 4k 1'
	before=$(workers_read_kib)
	fileop "open-direct $file" 'read 0 1001k 1' 'read 77 5000 1'
	cmp "$stored" <(dd if="$file" iflag=direct bs=300k status=none)
	assert_le $(($(workers_read_kib) - before)) 4 "KiB that workers read"

	dd if="$stored" iflag=nocache count=0 status=none
	fileop "open-direct $file" 'read 0 1001k 1'
	assert_ge $(($(workers_read_kib) - before)) 500 "KiB that workers read"
}

# Setting an atime can wait for the journal.
test_a_cached_read_that_sets_the_atime_is_left_to_a_worker() {
	serve_with
	fileop "create $stored" 'write 0 1m 1'
	touch -a -d @1000000000 "$stored"
	fileop "open-direct $file" 'read 0 64k 1'
	assert_ge "$(workers_read_kib)" 64 "KiB that workers read"
	assert_ge "$(stat -c %X "$stored")" 1000000001 "the atime"
}

# The kernel would start the next window on the thread that reads the last one's first page.
test_a_read_that_may_start_readahead_is_left_to_a_worker() {
	local setting

	setting=/sys/dev/block/$(mountpoint -d /scratch)/bdi/read_ahead_kb
	defer eval "echo $(<"$setting") >$setting"
	echo 1024 >"$setting"
	serve_with
	fileop "create $stored" 'write 0 4m 1' fsync
	outlast_recent_change
	fileop "open-ro $stored" 'read 0 4k 1'
	dd if="$stored" iflag=nocache bs=1M skip=1 count=0 status=none
	fileop "open-direct $file" 'read 64k 64k 1'
	assert_ge "$(workers_read_kib)" 64 "KiB that workers read"
}

test_direct_io_stays_out_of_the_servers_cache_only_if_it_asks() {
	serve_with
	: >"$file"
	fileop "open-direct $file" 'write 0 2m 1'
	assert_le "$(disk_kib_for "open-direct $file" 'read 0 2m 1')" 512 "KiB from the disk"

	umount_riofs
	restart_riofsd TERM --no-auth --no-root-squash --direct-io "$RIO_EXPORT"
	remounting=1 mount_riofs passthrough
	fileop "open-direct $file" 'write 0 2m 2'
	assert_ge "$(disk_kib_for "open-ro $stored" 'read 0 2m 2')" 2048 "KiB from the disk"
	assert_ge "$(disk_kib_for "open-direct $file" 'read 0 2m 2')" 2048 "KiB from the disk"
	assert_le "$(disk_kib_for "open-ro $file" 'read 0 2m 2')" 512 "KiB from the disk"
}

test_a_users_io_of_any_alignment_mixes_with_io_past_the_cache() {
	serve_with --direct-io
	install -o 1000 -m 600 /dev/null "$stored"
	setpriv --reuid 1000 --regid 1000 --clear-groups fileop \
		"open-direct $file" 'write 0 64k 1' 'write 100 5000 2' 'write 64k 1000 3' \
		'read 0 100 1' 'read 100 5000 2' 'read 8k 56k 1' close \
		"open $file" 'write 12k 8k 4' close \
		"open-direct $file" 'read 12k 8k 4' 'write 16k 4k 5' close
	fileop "open-ro $stored" 'read 12k 4k 4' 'read 16k 4k 5' 'read 64k 1000 3'
	cmp "$stored" <(dd if="$file" iflag=direct bs=128k status=none)
}

test_every_loop_lets_go_of_a_device_that_is_removed() {
	start_riofsd --no-auth --no-root-squash --loops 3 "$RIO_EXPORT"
	mount_riofs passthrough,nconnect=3
	defer rm -f "$stored"
	: >"$file"
	fileop "open-direct $file" 'write 0 4m 1'
	remove_rdma_device
	assert_match "$(<"$RIO_TMP/riofsd.log")" 'is gone; closing its [0-3] connections'
	add_rdma_device
	fileop "open-direct $file" 'read 0 4m 1'
	assert_eq "$(server_counter device_removals)" 1 device_removals
}

need_passthrough
tap_main "$@"
