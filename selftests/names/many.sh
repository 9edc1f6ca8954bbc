#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a client keeps of closed files does not grow with their number.

. "$(dirname "$0")/../riofs/common.sh"

: "${MANY_FILES:=20000}"

# status_of PID FIELD
status_of() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}

setup() {
	mkdir -p "$RIO_EXPORT"
	mount -t tmpfs tmpfs "$RIO_EXPORT"
	defer umount "$RIO_EXPORT"
	for round in 1 2 3; do
		mkdir "$RIO_EXPORT/$round"
		names-probe open-each "$RIO_EXPORT/$round" "$MANY_FILES"
	done
	mkdir "$RIO_EXPORT/job"
	touch "$RIO_EXPORT/job/covered" "$RIO_TMP/cover"
	start_riofsd
}

closed_files_take_bounded_room() {
	local files peak=()

	mount_client "$one"
	mount --bind "$RIO_TMP/cover" "$one/job/covered"
	defer umount "$one/job/covered"
	files=$(host_files)
	for round in 1 2 3; do
		names-probe open-each "$one/$round" "$MANY_FILES"
		peak[round]=$(status_of "$(daemon_of "$supervisor")" VmHWM)
		echo "after $((round * MANY_FILES)) files: at most ${peak[round]} KiB in the daemon," \
			"and $(($(host_files) - files)) more open on the host"
	done
	assert_le "$(host_files)" $((files + 250)) "the count of the host's open files"
	# From the second round on, the last folder's listing is kept beside the present one's.
	assert_le "${peak[3]}" $((peak[2] * 11 / 10)) "the daemon's memory"
	grep -qF " $one/job/covered " /proc/self/mounts || fail "a mount was detached"
}
on_both_paths closed_files_take_bounded_room

tap_main "$@"
