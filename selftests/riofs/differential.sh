#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random operations give the same results on riofs as on ext4.
#
# FSDIFF_SEED and FSDIFF_COUNT choose another run.

. "$(dirname "$0")/common.sh"

: "${FSDIFF_SEED:=1}" "${FSDIFF_COUNT:=2000}"

describe() {
	(cd "$1" && find . \( -type d -printf '%p %M %U:%G\n' \) -o -printf '%p %M %U:%G %n %s %l\n' |
		sort && find . -type f -print0 | sort -z | xargs -0r md5sum)
}

# compare [squashed]
compare() {
	local reference=/scratch/reference

	mkdir -m 777 "$reference"
	chmod 777 "$RIO_EXPORT"
	defer rm -rf "$reference"
	fsdiff "$reference" "$one" "$FSDIFF_SEED" "$FSDIFF_COUNT" "$@"
	umount "$one"
	wait_for -t 20 has_ended "$supervisor"
	diff <(describe "$reference") <(describe "$RIO_EXPORT")
}

agrees_with_ext4() {
	fresh_server
	mount_client "$one"
	compare
}
on_both_paths agrees_with_ext4

# With cached names, root would get past directories that only the server refuses.
agrees_when_root_is_squashed() {
	rm -rf "$RIO_EXPORT" /var/lib/riofsd/*
	start_riofsd --no-auth "$RIO_EXPORT"
	mount_client "$one" noac
	compare squashed
}
on_both_paths agrees_when_root_is_squashed

tap_main "$@"
