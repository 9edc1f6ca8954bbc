#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A change that a power cut takes away is made again, or fails the next fsync.

. "${0%/*}/disk.sh"

# An old file "f" in a folder "d", both on the disk.
prepare() {
	serve_new_disk
	me mkdir "$RIO_EXPORT/d"
	me dd if=/dev/zero of="$RIO_EXPORT/d/f" bs=1M count=1 status=none
	echo new | me dd of="$RIO_EXPORT/d/tmp" status=none
	sync -f "$disk"
	mount_client "$one" "${1:-}"
}

a_truncation_survives() {
	prepare
	chmod 666 "$RIO_EXPORT/d/f"
	sync -f "$disk"
	agent app "$one/d/f"
	: >"$one/d/f"
	does app write 0 0123456789 100
	cut_power
	does app fsync
	does app close
	assert_eq "$(stat -c %s "$RIO_EXPORT/d/f")" 1000 "the size"
}
on_both_paths a_truncation_survives

test_each_open_of_a_folder_hears_of_a_lost_rename() {
	prepare
	agent first "$one/d" r
	agent second "$one/d" r
	me mv "$one/d/tmp" "$one/d/f"
	cut_power
	[[ -e $RIO_EXPORT/d/tmp ]] || fail "the power cut lost nothing"
	gets EIO first fsync
	gets EIO second fsync
	does first fsync
	daemon_logged "$one" 'lost.* a change'
}

test_each_kind_of_lost_change_fails_fsync() {
	local -A changes=(
		[create]=': >x' [mkdir]='mkdir x' [symlink]='ln -s f x' [link]='ln f x'
		[fifo]='mkfifo x' [unlink]='rm f' [chmod]='chmod 700 .' [times]='touch -d 2001-02-03 .'
		[moved]='mv f ../away' [arrived]='mv ../spare x')
	local kind

	prepare
	for kind in "${!changes[@]}"; do
		me cp -r "$RIO_EXPORT/d" "$RIO_EXPORT/$kind"
	done
	me touch "$RIO_EXPORT/spare"
	sync -f "$disk"
	for kind in "${!changes[@]}"; do
		me sh -c "cd $one/$kind && ${changes[$kind]}"
	done
	cut_power
	for kind in "${!changes[@]}"; do
		assert_fails 'Input/output error' me sync "$one/$kind"
	done
	me sync "$one/d"
}

# The second rename succeeds, but with the old file.
test_a_later_change_does_not_hide_a_lost_one() {
	prepare
	me touch "$RIO_EXPORT/d/spare"
	sync -f "$disk"
	me mv "$one/d/tmp" "$one/d/f"
	cut_power
	me mv "$one/d/spare" "$one/d/tmp"
	me mv "$one/d/f" "$one/d/final"
	assert_fails 'Input/output error' me sync "$one/d"
}

a_lost_mode_fails_fsync() {
	prepare
	agent app "$one/d/f" r
	me chmod 604 "$one/d/f"
	cut_power
	gets EIO app fsync
	does app fsync
}
on_both_paths a_lost_mode_fails_fsync

a_crash_that_loses_nothing_is_no_error() {
	prepare
	me sh -c "cd $one/d && mv tmp g && ln g h && rm f && mkdir x && chmod 600 g && chmod 750 . &&
		touch -d 2001-02-03 g && setfacl -m u:7:r g && : >y && chmod 4700 y && chown $user y"
	crash
	me mv "$one/d/h" "$one/d/i"
	me sync "$one/d" "$one/d/g" "$one/d/y"
}
on_both_paths a_crash_that_loses_nothing_is_no_error

test_extended_attributes_and_the_end_of_setuid_survive() {
	prepare
	chmod 4755 "$RIO_EXPORT/d/tmp"
	sync -f "$disk"
	me chown "$user" "$one/d/tmp"
	cut_power
	assert_eq "$(stat -c %a "$RIO_EXPORT/d/tmp")" 755 "the mode"
	me setfattr -n user.colour -v blue "$one/d/f"
	cut_power
	assert_eq "$(getfattr --only-values -n user.colour "$RIO_EXPORT/d/f")" blue
}

# That is also what a client without features gets.
test_dirsync_makes_each_change_stable() {
	prepare dirsync
	me mv "$one/d/tmp" "$one/d/f"
	cut_power
	assert_eq "$(<"$RIO_EXPORT/d/f")" new
	me chmod 604 "$one/d/f"
	cut_power
	assert_eq "$(stat -c %a "$RIO_EXPORT/d/f")" 604
}

sync_makes_each_write_stable() {
	prepare sync
	me chmod 666 "$one/d/f" "$one/d/tmp"
	agent app "$one/d/f"
	agent log "$one/d/tmp" wa
	does app write 0 written
	does log write 0 appended
	cut_power
	assert_eq "$(head -c 7 "$RIO_EXPORT/d/f")" written
	assert_eq "$(tail -n 1 "$RIO_EXPORT/d/tmp")" appended
}
on_both_paths sync_makes_each_write_stable

a_write_past_the_largest_file_fails() {
	local largest=$(((16 << 40) - 4096))

	prepare
	me chmod 666 "$one/d/f"
	agent app "$one/d/f"
	gets EFBIG app write $((16 << 40)) x
	gets EFBIG app write "$largest" x
	does app write $((largest - 1)) x
	does app close
	assert_eq "$(stat -c %s "$RIO_EXPORT/d/f")" "$largest"
}
on_both_paths a_write_past_the_largest_file_fails

test_a_failing_disk_does_not_disturb_another_export() {
	prepare
	mkdir -m 777 /scratch/healthy
	restart_riofsd TERM --no-auth "$RIO_EXPORT" /scratch/healthy
	RIO_EXPORT=/scratch/healthy mount_client "$two"
	agent victim "$one/d/f" r
	agent app "$two/log" wca
	does app write 0 appended
	fs-shutdown "$disk"
	gets EIO victim fsync
	does app fsync
}

tap_main "$@"
