#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# power.sh, or CUTS=20 power.sh: the server's guest loses power in the middle of writes.

. "$(dirname "$0")/../lib/lib.sh"

: "${CUTS:=1}"
ways=(close fsync direct dsync)
chunk=$((96 << 10))

# The contents of piece number $1, which are like no other piece's.
piece() {
	dd if=source iflag=skip_bytes skip="$1" bs="$chunk" count=1 status=none
}

# write_piece WAY NUMBER: returns once the piece is promised to be on the disk.
write_piece() {
	local file=$RIO_MNT/$1 options=("bs=$chunk" iflag=fullblock status=none)

	case $1 in
	close) piece "$2" | dd of="$file/$2" "${options[@]}" ;;
	fsync) piece "$2" | dd of="$file" seek="$2" conv=notrunc,fsync "${options[@]}" ;;
	direct) piece "$2" | dd of="$file" seek="$2" conv=notrunc oflag=direct "${options[@]}" ;;
	dsync) piece "$2" | dd of="$file" seek="$2" conv=notrunc oflag=dsync "${options[@]}" ;;
	esac
}

read_piece() {
	if [[ $1 == close ]]; then
		cat "$RIO_MNT/$1/$2"
	else
		dd if="$RIO_MNT/$1" skip="$2" bs="$chunk" count=1 iflag=fullblock status=none
	fi
}

# Pieces are never written twice, so a later write cannot hide a loss.
writer() {
	local number

	for ((number = 0; ; number++)); do
		[[ ! -e stop ]] || return 0
		if write_piece "$1" "$number"; then
			echo "$1 $number" >>promised
		else
			echo "$1 $number" >>refused
		fi
	done
}

has_promised() {
	(($(wc -l <promised) >= $1))
}

cut_power() {
	wait_for -t 120 has_promised $(($(wc -l <promised) + 6 + RANDOM % 8))
	server_power off
	server_power on
	on_server start_riofsd
}

test_what_was_promised_survives() {
	local way number cut writers=()

	cd "$RIO_TMP" || return
	head -c $((2 * chunk)) /dev/urandom >source
	touch promised refused
	on_server start_riofsd
	mount_riofs
	mkdir "$RIO_MNT/close"
	touch "$RIO_MNT"/{fsync,direct,dsync}
	on_server sync

	for way in "${ways[@]}"; do
		writer "$way" &
		writers+=($!)
	done
	RANDOM=1
	for ((cut = 0; cut < CUTS; cut++)); do
		cut_power
	done
	touch stop
	wait "${writers[@]}"

	remount_riofs
	while read -r way number; do
		cmp <(piece "$number") <(read_piece "$way" "$number") || fail "lost $way $number"
	done <promised
	echo "$CUTS cuts: $(wc -l <promised) pieces promised and found, $(wc -l <refused) refused"
	# Only a file that was being created may go down with the server.
	assert_eq "$(grep -v ^close refused)" "" "refused writes"
	assert_le "$(wc -l <refused)" "$CUTS" "refused files"
}

tap_main "$@"
