#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a power cut on the server takes is not lost in silence because the daemon was replaced.

. "${0%/*}/disk.sh"

setup() {
	has_passthrough || skip_all "this kernel's FUSE cannot resend requests"
}

# Leaves writes to "f" that the server has not committed.
prepare() {
	serve_new_disk
	me touch "$RIO_EXPORT"/{f,old}
	chmod 666 "$RIO_EXPORT/f"
	sync -f "$disk"
	mount_client "$one" noleases
	agent app "$one/f"
	does app write 0 text
}

test_a_lost_rename_fails_fsync_and_the_kernel_writes_again() {
	path=passthrough prepare
	agent folder "$one" r
	me mv "$one"/{old,new}
	replace_daemon KILL
	cut_power
	[[ -e $RIO_EXPORT/old ]] || fail "the power cut lost nothing"
	gets EIO folder fsync
	does app fsync
	assert_eq "$(<"$RIO_EXPORT/f")" text
	rioctl restart "$one"
	does folder fsync
}

test_writes_whose_copies_died_with_the_daemon_fail_fsync() {
	path=nopassthrough prepare
	replace_daemon KILL
	cut_power
	[[ ! -s $RIO_EXPORT/f ]] || fail "the power cut lost nothing"
	gets EIO app fsync
	rioctl restart "$one"
	does app fsync
}

test_a_restart_commits_the_writes_first() {
	path=nopassthrough prepare
	rioctl restart "$one"
	cut_power
	does app fsync
	assert_eq "$(<"$RIO_EXPORT/f")" text
}

tap_main "$@"
