#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A daemon and "rioctl abort" act on their own mount, whatever has its path now.

. "$(dirname "$0")/../riofs/common.sh"

setup() {
	fresh_server
	mkdir -p "$one" "$two"
	echo hello >"$RIO_EXPORT/file"
}

end_daemon() {
	kill "$1"
	wait_for has_ended "$1"
}

# A new name is not cached, so this reaches the server. works MOUNTPOINT
works() {
	mktemp -p "$1" >/dev/null
}

# Leaves a mount that only descriptor 5 keeps alive, with $old as its daemon.
mount_and_detach() {
	mount_client "$one"
	old=$supervisor
	exec 5<"$one/file"
	umount -l "$one"
}

# Starts a mount namespace, whose files are then below $there.
new_namespace() {
	unshare --mount sleep infinity &
	holder=$!
	disown "$holder"
	defer end_process "$holder"
	wait_for grep -qx sleep "/proc/$holder/comm"
	there=/proc/$holder/root
}

in_namespace() {
	nsenter --mount --target "$holder" "$@"
}

test_sigterm_spares_the_next_mount_on_its_path() {
	mount_and_detach
	mount_client "$one" 5<&-
	end_daemon "$old"
	is_mounted "$one" || fail "the old daemon unmounted the new mount"
	works "$one"
}

test_sigterm_spares_what_covers_its_mount() {
	mount_client "$one"
	mount -t tmpfs cover "$one"
	echo kept >"$one/mine"
	end_daemon "$supervisor"
	assert_eq "$(<"$one/mine")" kept
	umount "$one"
	daemon_logged "$one" 'cannot unmount .*covers it'
}

test_sigterm_follows_a_mount_that_was_moved_and_bound() {
	local odd=$'/mnt/a b\\\n'

	mkdir "$odd"
	mount_client "$one"
	mount --move "$one" "$two"
	mount --bind "$two" "$odd"
	defer eval "umount -qcl $two ${odd@Q} || true"
	end_daemon "$supervisor"
	assert_eq "$(grep -c fuse.riofs /proc/self/mounts || true)" 0 "the number of dead mounts"
}

test_umount_f_is_noticed_on_a_mount_that_was_moved() {
	mount_client "$one"
	mount --move "$one" "$two"
	defer umount -cl "$two"
	exec 5<"$two/file"
	assert_fails busy umount -f "$two"
	wait_for has_ended "$supervisor"
	daemon_logged "$one" 'aborted with 1 files open'
}

test_abort_spares_the_path_in_other_namespaces() {
	new_namespace
	in_namespace riofs "$RIO_SERVER:$RIO_EXPORT" "$one" -o noauth
	defer in_namespace umount -c "$one"
	assert_fails 'no riofs session' rioctl abort "$one"
	mount_client "$one"
	assert_eq "$(rioctl abort "$one" | wc -l)" 1 "the number of sessions ended"
	assert_fails 'Input/output error' works "$one"
	works "$there$one"
	rioctl abort "$there$one"
	assert_fails 'Input/output error' works "$there$one"
}

test_abort_takes_the_visible_mount_before_a_detached_one() {
	mount_and_detach
	mount_client "$one" 5<&-
	assert_eq "$(rioctl abort "$one" | wc -l)" 1 "the number of sessions ended"
	assert_fails 'Input/output error' works "$one"
	assert_eq "$(cat <&5)" hello
	umount -c "$one"
	wait_for has_ended "$supervisor"
	rioctl abort "$one"
	assert_fails 'Input/output error' cat /dev/fd/5
}

test_abort_follows_a_mount_that_was_moved() {
	mount_client "$one"
	mount --move "$one" "$two"
	defer umount -c "$two"
	assert_fails 'no riofs session' rioctl abort "$one"
	works "$two"
	rioctl abort "$two"
	assert_fails 'Input/output error' works "$two"
}

# The first release's daemon leaves no record, and nor does one with another /run.
test_abort_does_not_guess_between_mounts_without_a_record() {
	mount_and_detach
	mount_client "$one" 5<&-
	rm -rf /run/riofs
	assert_fails '2 sessions.*--session' rioctl abort "$one"
	exec 5<&-
	wait_for has_ended "$old"
	works "$one"
	wait_for rioctl abort "$one"
	assert_fails 'Input/output error' works "$one"
}

tap_main "$@"
