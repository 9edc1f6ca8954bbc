#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An ordinary user's verified I/O, changes of names and locks go on while the mount's daemon is
# replaced TAKEOVERS times. SEED fixes how and when, and each worker's operations.

. "$(dirname "$0")/../riofs/common.sh"
. "$(dirname "$0")/workers.sh"

: "${SEED:=1}" "${TAKEOVERS:=6}"

await_workers() {
	rio-soak await $((30 * RIO_SLOWDOWN)) "${journals[@]}" >/dev/null || {
		rioctl calls
		fail "no progress after takeover $1 of SEED=$SEED"
	}
}

has_no_open_file() {
	! find "/proc/$(riofsd_pid)/fd" -lname "$RIO_EXPORT/*" | grep .
}

# survive HOW...: each is a signal, or "restart". Sets $undecided.
survive() {
	local ways=("$@") journals=() workers=() number how

	need_takeover
	RANDOM=$SEED
	rm -rf "$work" "$RIO_EXPORT"
	install -d -o "$user" "$work" "$RIO_EXPORT"
	start_riofsd --no-auth "$RIO_EXPORT"
	mount_client "$two"
	mount_client "$one"
	start_workers
	await_workers 0

	for ((number = 1; number <= TAKEOVERS; number++)); do
		how=${ways[RANDOM % $#]}
		sleep "$((RANDOM % 100))e-3"
		if [[ $how == restart ]]; then
			rioctl restart "$one" >/dev/null
		else
			replace_daemon "$how"
		fi
		# Now and then the next daemon dies while it is still mending.
		((RANDOM % 4 == 0 && number % 2 && number < TAKEOVERS)) || await_workers "$number"
		((number % 25)) || say "$number takeovers in $SECONDS s"
	done

	say "$TAKEOVERS takeovers by $* with SEED=$SEED"
	finish_workers
	undecided=$(grep -oP '\d+(?= undecided)' "$work/names.out")
	! daemon_logged "$one" 'lost|failed|cannot' || fail "the daemon has complained"

	# Nothing is left open, although the mount goes on. Opens for reading last while cached.
	find "$one" -mindepth 1 -maxdepth 1 -exec setpriv --reuid "$user" rm -r {} +
	wait_for -t 45 has_no_open_file
	wait_for eval "rioctl stat --json | jq -e '.gauges.active_files == 0'"
}

crashes_lose_nothing() {
	survive KILL KILL KILL KILL SEGV
	assert_le "$undecided" "$TAKEOVERS" "the number of undecided changes"
}
on_both_paths crashes_lose_nothing

restarts_give_no_error() {
	survive restart
	assert_eq "$undecided" 0 "the number of undecided changes"
}
on_both_paths restarts_give_no_error

tap_main "$@"
