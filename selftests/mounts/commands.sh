#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What mount(8), umount(8) and df(1) do with a mount.

. "$(dirname "$0")/helpers.sh"

setup() {
	fresh_server
	mkdir -p "$RIO_EXPORT/below"
	prepare_helpers noauth
}

unmounts() {
	timeout -s KILL $((8 * RIO_SLOWDOWN)) umount "$1" || fail "umount did not return"
	wait_for has_ended "$supervisor"
}

umount_returns_when_the_server_is_dead() {
	mount_client "$one"
	stop_riofsd KILL
	defer again KILL
	unmounts "$one"
}
on_both_paths umount_returns_when_the_server_is_dead

test_umount_returns_when_the_server_is_silent() {
	mount_client "$one"
	freeze_server
	defer thaw_server
	unmounts "$one/"
}

test_df_has_the_last_figures_while_the_server_is_away() {
	local before after

	mount_client "$one"
	before=$(stat -fc %d "$one")
	touch "$RIO_EXPORT/new"
	after=$(stat -fc %d "$one")
	assert_eq "$after" $((before - 1)) "the number of free inodes"
	stop_riofsd KILL
	defer again KILL
	assert_eq "$(timeout -s KILL $((8 * RIO_SLOWDOWN)) stat -fc %d "$one")" "$after"
}

test_df_fails_on_a_soft_mount_whose_time_is_up() {
	mount_client "$one" soft,soft_timeout=0.2
	stop_riofsd KILL
	defer again KILL
	assert_fails 'Input/output error' stat "$one/other"
	assert_fails 'Input/output error' stat -f "$one"
	unmounts "$one"
}

test_what_is_mounted_is_not_mounted_again() {
	local status=0

	mount_with_helpers
	defer drop_mount "$one"
	mount --fstab /tmp/fstab "$one" 2>/tmp/errors || status=$?
	assert_eq "$(grep -c fuse.riofs /proc/self/mounts)" 1 "the number of mounts"
	assert_eq "$status $(</tmp/errors)" "32 riofs: $source is already mounted on $one"
	mount --fstab /tmp/fstab --all
	riofs "$source/below" "$one" -o noauth
	assert_eq "$(grep -c fuse.riofs /proc/self/mounts)" 2 "the number of mounts"
}

test_a_dead_mount_in_the_way_is_named() {
	mount_client "$one"
	end_process "$supervisor"
	assert_fails 'a dead mount is there' riofs "$source" "$one" -o noauth
}

test_atime_is_the_servers_and_strictatime_says_so() {
	echo text >"$RIO_EXPORT/file"
	touch -a -d 2001-01-01 "$RIO_EXPORT/file"
	mount_client "$one" strictatime,noac
	cat "$one/file" >/dev/null
	assert_ge "$(stat -c %X "$one/file")" "$(stat -c %Y "$one/file")" atime
	assert_eq "$(stat -c %x "$one/file")" "$(stat -c %x "$RIO_EXPORT/file")" atime
	daemon_logged "$one" 'strictatime has no effect'
}

tap_main "$@"
