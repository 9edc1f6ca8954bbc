#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# [SEED=1] [CUTS=5] cuts.sh: power cuts at random points of a workload. See powercut.c.

. "${0%/*}/disk.sh"

what_was_vouched_for_survives() {
	local line

	serve_new_disk
	mount_client "$one"
	coproc powercut "${SEED:-1}" "${CUTS:-5}" "$one" "$RIO_EXPORT"
	# Bash closes these when the program ends, perhaps before its last line is read.
	exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
	program=$COPROC_PID
	while read -r -u 3 line; do
		if [[ $line == cut ]]; then
			cut_power 3<&- 4>&-
			echo >&4
		else
			echo "$line"
		fi
	done
	wait "$program"
}
on_both_paths what_was_vouched_for_survives

tap_main "$@"
