#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make demo": copies real files to riofs and back, and shows which way they went.

# shellcheck source=selftests/lib/lib.sh
. /rio/selftests/lib/lib.sh
strict_mode

folders=(/usr/include/linux /usr/include/c++)
big=$((64 << 20))

step() {
	printf '\n== %s\n' "$*"
}

# checksums FOLDER
checksums() {
	(cd "$1" && find . -type f -print0 | sort -z | xargs -0 md5sum)
}

step "Serving $RIO_EXPORT and mounting it over $RIO_PROVIDER"
options=$(has_passthrough && echo passthrough || echo nopassthrough)
on_server start_riofsd
mount_riofs "$options"
findmnt "$RIO_MNT"

mkdir /tmp/files
cp -r "${folders[@]}" /tmp/files
files=$(find /tmp/files -type f | wc -l)
assert_ge "$files" 1000 "the number of files"
small=$(find /tmp/files -type f -printf '%s\n' | jq -s add)
# A file of up to 16 KiB comes with its first open, which is the daemon's call.
with_open=$(find /tmp/files -type f -size -17k -printf '%s\n' | jq -s add)
head -c "$big" < <(tar -cC /usr/lib . 2>/dev/null || true) >/tmp/files/big
assert_eq "$(stat -c %s /tmp/files/big)" "$big" "the large file's size"

step "Copying $files files from /usr, through the page cache"
cp -r /tmp/files/*/ "$RIO_MNT"

step "Copying a file of 64 MiB, with direct I/O"
bounced=$(counter bounced_bytes)
dd if=/tmp/files/big of="$RIO_MNT/big" bs=1M oflag=direct conv=fsync status=none
dd if="$RIO_MNT/big" bs=1M iflag=direct status=none | cmp - /tmp/files/big
bounced=$(($(counter bounced_bytes) - bounced))

step "Remounting, and comparing checksums"
remount_riofs "$options"
checksums /tmp/files >/tmp/original.md5
checksums "$RIO_MNT" | diff /tmp/original.md5 -
echo "all $((files + 1)) files match"

step Counters
rioctl stat

step Result
if [[ $options == passthrough ]]; then
	assert_ge "$(counter kernel_write_bytes)" $((small + big)) kernel_write_bytes
	assert_ge "$(counter kernel_read_bytes)" $((small - with_open + 2 * big)) kernel_read_bytes
	assert_eq "$bounced" 0 "bounced_bytes during aligned direct I/O"
	echo "All $((small + big)) bytes went from FUSE straight into rio.ko."
	echo "They came back the same way, but for $with_open in small files that came with their opens."
	echo "Direct I/O bounced none of them."
else
	echo "Linux $(uname -r) has no FUSE passthrough, so the daemon carried the data."
fi
