#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every kind of I/O gives back what was written, on both data paths.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

setup() {
	start_riofsd
}

# jobs_for KIND OPTION...: one job for each size of block, from 1 byte to 4 MiB.
jobs_for() {
	local blocks=2 number=0 shape

	# Only a file of 32 blocks lets the largest reach a depth of 32.
	[[ ! ${RIO_LONG:-} ]] || blocks=32
	[[ ${RIO_LONG:-} || $* == *iodepth=32* ]] || blocks=1
	for shape in 'size=80 bs=${TINY_BS} verify=${TINY_VERIFY} ${TINY_PATTERN}=0x5a' \
		'size=163960 bs=4099' 'size=160k bs=4k' 'size=280004 bs=70001' \
		"size=$((blocks * 4))m bs=4m"; do
		printf '%s\n' "[$1-$((++number))]" "${@:2}" "${shape// /$'\n'}"
	done
}

run_fio() {
	fio --thread --directory="$RIO_MNT" --rw=randwrite --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --fallocate=none --disk_util=0 --gtod_reduce=1 \
		--clocksource=clock_gettime --output="$RIO_TMP/fio.out" "$@" "$RIO_TMP/jobs" ||
		fail "$(<"$RIO_TMP/fio.out")"
}

# Prints the bytes that took the kernel's path: read, and written.
kernel_bytes() {
	rioctl stat --json | jq -r '.totals | "\(.kernel_read_bytes) \(.kernel_write_bytes)"'
}

# verify PATH: runs the jobs on standard input, and checks again with a cold cache.
verify() {
	local size read written read_before written_before

	[[ $1 == nopassthrough ]] || has_passthrough || skip "no FUSE passthrough"
	cat >"$RIO_TMP/jobs"
	defer find "$RIO_EXPORT" -type f -delete
	read -r read_before written_before < <(kernel_bytes)
	mount_riofs "$1"
	# fio verifies no block as small as a byte, so it checks those as one.
	TINY_BS=1 TINY_VERIFY=0 TINY_PATTERN=buffer_pattern run_fio --do_verify=0
	remount_riofs "$1"
	TINY_BS=80 TINY_VERIFY=pattern TINY_PATTERN=verify_pattern run_fio --verify_only

	size=$(du -sb --apparent-size "$RIO_EXPORT"/* | awk '{ sum += $1 } END { print sum }')
	read -r read written < <(kernel_bytes)
	if [[ $1 == passthrough ]]; then
		assert_ge $((read - read_before)) "$size" "what the kernel read"
		assert_ge $((written - written_before)) "$size" "what the kernel wrote"
	else
		assert_eq "$read $written" "$read_before $written_before" "what the kernel moved"
	fi
}

direct_jobs() {
	jobs_for sync direct=1 ioengine=psync
	jobs_for aio direct=1 ioengine=libaio iodepth=32
	[[ ! ${RIO_LONG:-} ]] || jobs_for aio1 direct=1 ioengine=libaio iodepth=1
}

cached_jobs() {
	jobs_for sync ioengine=psync
	jobs_for uring ioengine=io_uring iodepth=32
	jobs_for mmap ioengine=mmap
}

test_direct_io_in_the_kernel() {
	local bounced

	bounced=$(counter bounced_bytes)
	verify passthrough < <(direct_jobs)
	assert_eq "$(counter bounced_bytes)" "$bounced" bounced_bytes
}

test_buffered_mapped_and_spliced_io_in_the_kernel() {
	verify passthrough < <(cached_jobs && jobs_for splice ioengine=splice)
}

test_direct_io_in_the_daemon() {
	verify nopassthrough < <(direct_jobs)
}

test_buffered_and_mapped_io_in_the_daemon() {
	verify nopassthrough < <(cached_jobs)
}

tap_main "$@"
