#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the exported file system must not show through: its subvolumes, and the
# server's own descriptors.

. "$(dirname "$0")/../riofs/common.sh"

volume=/mnt/btrfs
program=$RIO_EXPORT/program

setup() {
	mkdir -p "$volume" "$RIO_EXPORT"
	modprobe -a loop btrfs
	truncate -s 32M /tmp/image
	mkfs.btrfs -q --mixed /tmp/image
	mount -o loop /tmp/image "$volume"
	defer umount "$volume"
	btrfs -q subvolume create "$volume/a" "$volume/b"
	mkdir "$volume/dir" "$volume/a/dir" "$volume/b/dir"
	echo 1 >"$volume/a/file"
	echo 2 >"$volume/b/file"
	ln "$volume/b/file" "$volume/b/dir/link"
	btrfs -q subvolume snapshot "$volume/a" "$volume/b/snapshot"
	serve
	mount_client "$two"
}

serve() {
	start_riofsd --no-auth --no-root-squash "$RIO_EXPORT" "$volume"
}

numbers() {
	find "$one" ! -name link -printf '%i %p\n' | sort
}

listing_agrees_with_stat() {
	assert_eq "$(list-inodes "$1")" "$(cd "$1" && list-inodes . | cut -d' ' -f2 | xargs stat -c '%i %n')" \
		"the listing of $1"
}

test_subvolumes_have_inode_numbers_of_their_own() {
	local before

	RIO_EXPORT=$volume mount_client "$one"
	assert_fails differ diff -q "$one/a/file" "$one/b/file"
	before=$(numbers)
	assert_eq "$(cut -d' ' -f1 <<<"$before" | uniq | wc -l)" 11 "the count of numbers in $before"
	[[ $one/b/file -ef $one/b/dir/link ]]
	assert_eq "$(stat -c %i "$one/dir")" "$(stat -c %i "$volume/dir")"
	listing_agrees_with_stat "$one/b"

	# Each of these has its attributes from another kind of reply.
	chmod 600 "$one/a/file"
	mv "$one/b/dir/link" "$one/b/link"
	mv "$one/b/link" "$one/b/dir/link"
	assert_eq "$(stat -c '%i %n' "$one"/{a/file,b/dir} | grep -cxF "$before")" 2
	umount "$one"

	again KILL "$volume"
	RIO_EXPORT=$volume mount_client "$one" noac
	assert_eq "$(numbers)" "$before" "after a restart, the numbers"
	listing_agrees_with_stat "$one/b"
	listing_agrees_with_stat "$one/b/snapshot"
}

# hold MOUNTPOINT MODE: an agent has the program open for reading there.
hold() {
	mount_client "$one"
	rm -f "$program"
	install -m "$2" /bin/false "$program"
	agent reader "$1/program" r
}

runs_after_another_client_rewrote_it() {
	hold "$two" 644
	cat /bin/true >"$one/program"
	chmod +x "$program"
	wait_for -t 3 "$program"
}
on_both_paths runs_after_another_client_rewrote_it

runs_after_the_readers_own_mount_rewrote_it() {
	hold "$one" 755
	cat /bin/true >"$one/program"
	wait_for -t 3 "$program"
}
on_both_paths runs_after_the_readers_own_mount_rewrote_it

# The second has the first's device number, inode numbers and times.
test_a_snapshot_that_is_taken_again_can_be_read() {
	RIO_EXPORT=$volume mount_client "$one" noac
	for _ in 1 2; do
		btrfs -q subvolume snapshot "$volume/a" "$volume/daily"
		cmp "$one/daily/file" "$volume/a/file"
		btrfs -q subvolume delete "$volume/daily"
	done
}

test_a_reader_keeps_a_removed_file_when_its_writer_goes() {
	hold "$two" 755
	exec 6>"$one/program"
	rm "$program"
	printf text >&6
	exec 6>&-
	umount "$one"
	wait_for has_ended "$supervisor"
	gets text reader read 0
}

tap_main "$@"
