#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lab's queue for guests, on slots of its own.

. "$(dirname "$0")/../lib/lib.sh"

# A run that wants both slots. It waits for the other run before it shows its ticket,
# and dawdles after each slot that it tries, which is the worst that a scheduler can do.
run_of_two() {
	local EXCLUSIVE=0

	shopt -s nullglob
	# shellcheck source=selftests/lab/slots.sh
	. "$RIO_SRC/selftests/lab/slots.sh"
	slot_dir=$RIO_TMP/slots slot_count=2
	# shellcheck disable=SC2317 # these stand in for what take_slots calls
	{
		say() { :; }
		mv() {
			touch "$RIO_TMP/arrived-$name"
			wait_for test -e "$RIO_TMP/arrived-a" -a -e "$RIO_TMP/arrived-b"
			command mv "$@"
		}
		flock() { command flock "$@" && sleep 0.2; }
	}
	take_slots 2
	release_slots
	touch "$RIO_TMP/served-$name"
}

test_two_runs_that_start_together_both_get_their_guests() {
	local name

	for name in a b; do
		run_of_two &
		defer eval "kill $! 2>/dev/null || true"
	done
	wait_for test -e "$RIO_TMP/served-a" -a -e "$RIO_TMP/served-b"
}

tap_main "$@"
