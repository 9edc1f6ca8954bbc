#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# scale.sh, or FILES=100000 scale.sh: a large folder, and a server with 1,024 descriptors.

. "$(dirname "$0")/../lib/lib.sh"

: "${FILES:=1200}"

setup() {
	mkdir -p "$RIO_EXPORT/large"
	cd "$RIO_TMP" || return
	seq -f 'file-%06g' "$FILES" >names
	(cd "$RIO_EXPORT/large" && xargs truncate -s 1) <names
	ulimit -n 1024
	start_riofsd
}

# listed_bytes PID COMMAND...: what the kernel lists for that process during the command.
listed_bytes() {
	perf record -q -o perf.data -e syscalls:sys_exit_getdents64 -p "$1" -- "${@:2}" >listing
	perf script -i perf.data -F trace | xargs printf '%d\n' | jq -s add
}

# An entry takes 32 bytes. A server that went back to the start for each call would
# read the folder many times over.
test_a_listing_reads_the_folder_about_once() {
	local bytes

	mount_riofs
	bytes=$(listed_bytes "$(riofsd_pid)" ls "$RIO_MNT/large")
	cmp names listing
	assert_ge "$bytes" $((32 * FILES)) "bytes listed"
	assert_le "$bytes" $((2 * 32 * FILES)) "bytes listed"
}

# The files that are read are spread evenly, and outnumber the descriptors.
test_every_file_can_be_walked() {
	mount_riofs
	assert_eq "$(find "$RIO_MNT" -type f -size 1c | wc -l)" "$FILES" "files of one byte"
	sed -n "1~$((FILES / 1200 + (FILES < 1200)))p" names >sample
	assert_eq "$(env -C "$RIO_MNT/large" xargs cat <sample | wc -c)" "$(wc -l <sample)" "bytes read"
	assert_match "$(grep 'open files' "/proc/$(riofsd_pid)/limits")" " 1024 +1024 "
}

tap_main "$@"
