#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The disk under an export stays while it is served, and is missed when it is gone.

. "$(dirname "$0")/../riofs/common.sh"

disk=$'/mnt/my disk\n\\'
list=/var/lib/riofsd/mounts-7471

setup() {
	modprobe loop
	mke2fs -q -t ext4 /tmp/image 8M >/dev/null
	mkdir -p "$disk/data" "$RIO_EXPORT"
}

mount_disk() {
	mount -o loop /tmp/image "$disk"
	mkdir -p "$disk/data"
}

with_disk() {
	rm -f /var/lib/riofsd/*
	mount_disk
	defer eval "umount -q ${disk@Q} || true"
}

# refuses REGEX FOLDER...
refuses() {
	assert_fails "^riofsd: $1" timeout $((5 * RIO_SLOWDOWN)) riofsd --no-auth "${@:2}"
}

test_an_exported_disk_is_busy() {
	with_disk
	start_riofsd --no-auth "$disk/data"
	assert_fails busy umount "$disk"
	stop_riofsd
	umount "$disk"
}

# systemd gives the service such a namespace.
test_it_is_busy_from_outside_the_servers_namespace() {
	local server

	mount --bind /mnt /mnt
	defer umount /mnt
	mount --make-shared /mnt
	with_disk
	unshare --mount --propagation slave riofsd --no-auth "$disk" &
	server=$!
	disown "$server"
	defer end_process "$server"
	wait_for is_listening "$server"
	assert_fails busy umount "$disk"
}

test_a_bare_mount_point_is_not_exported() {
	with_disk
	start_riofsd --no-auth --no-root-squash "$disk/data"
	mount_riofs '' "$one" "$RIO_SERVER:$disk/data"
	echo kept >"$one/file"
	stop_riofsd KILL
	umount "$disk"
	refuses "cannot export .*/data: nothing is mounted on .*$list" "$disk/data"
	refuses 'cannot export .*nothing is mounted' --check "$RIO_EXPORT" "$disk"

	mount_disk
	restart_riofsd KILL --no-auth --no-root-squash "$disk/data"
	echo more >>"$one/file"
	assert_eq "$(xargs <"$disk/data/file")" 'kept more'
}

test_a_disk_is_remembered_until_its_line_is_removed() {
	with_disk
	start_riofsd --no-auth "$disk"
	restart_riofsd TERM
	stop_riofsd
	umount "$disk"
	refuses 'cannot export .*nothing is mounted' "$disk"
	sed -i '/my.*disk/d' "$list"
	start_riofsd --no-auth "$disk"
}

tap_main "$@"
