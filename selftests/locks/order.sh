#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A lock call that is late, refused or unheard takes no lock from anyone.

. "$(dirname "$0")/../riofs/common.sh"

setup() {
	fresh_server --max-locks 3
	mount_client "$one" actimeo=600
	first_daemon=$(daemon_of "$supervisor")
	mount_client "$two" actimeo=600
}

# at_once NAME COMMAND...: with no pause between the commands.
at_once() {
	local command

	tell "$1" "$(printf '%s\n' "${@:2}")"
	for command in "${@:2}"; do
		hear "$1" ok
	done
}

# The unlock at the last close waits for the data. On one processor, and with nothing in
# between, the next open gets the same struct file, whose address is the owner's id in FUSE.
a_late_unlock_spares_the_next_opens_lock() {
	local file=/mnt/a/$path kind

	mount_client /mnt/a actimeo=600
	agent a "$file" c
	agent b "$two/$path"
	taskset -p 1 "${agent_pid[a]}" >/dev/null
	at_once a swap "open $file r"
	for kind in flock flock lock-ofd lock-ofd; do
		at_once a "reopen $file r" "$kind-wait r 0 10" swap 'fill 8' swap \
			"reopen $file r" "$kind-wait r 0 5" swap fsync swap
		wait_for answers free b lock-test w 5 5
		wait_for eval '! is_calling'
		gets EAGAIN b "$kind" w
		does a "$kind" u
	done
}
on_both_paths a_late_unlock_spares_the_next_opens_lock

test_an_unlock_that_would_pass_the_limit_changes_nothing() {
	agent a "$one/limit" c
	agent b "$two/limit"
	does a lock w 0 5
	does a lock w 10 5
	does a lock w 20 5
	gets ENOLCK a lock u 12 1
	gets ENOLCK a lock r 12 1
	gets 'w 0 5' b lock-test r 0 5
	gets 'w 10 5' b lock-test r 12 1
	does a fsync
	does a lock u 0 5
	does a lock u 12 1
	gets 'w 13 2' b lock-test r 12 5
}

calling_thread() {
	local task

	for task in /proc/"$first_daemon"/task/*; do
		[[ $(<"$task/comm") == riofs-recalls ]] || ! grep -q rio_file_call "$task/stack" ||
			echo "${task##*/}"
	done | grep .
}

# unheard COMMAND...: the server does it for a, whose daemon does not hear until crash_and_hear.
unheard() {
	freeze_server
	tell a "$@"
	wait_for is_calling lock
	thread=$(calling_thread)
	does b hold "$thread"
	thaw_server
}

crash_and_hear() {
	again KILL --max-locks 3
	stat -f "$one" "$two" >/dev/null
	does b let-go "$thread"
	hear a "$1"
}

test_what_was_given_up_just_before_a_crash_is_not_reclaimed() {
	defer thaw_server
	agent a "$one/unheard" c
	agent b "$two/unheard"

	does a lock w
	unheard lock u
	does b lock-wait w
	crash_and_hear ok
	gets EAGAIN a lock r
	does a fsync
	does b fsync
	does b lock u

	does a lock w
	unheard lock r
	does b lock-wait r
	crash_and_hear ok
	gets EAGAIN a lock w
	does a fsync
	does b fsync
}

test_a_downgrade_that_a_crash_cuts_off_is_whole_or_undone() {
	agent a "$one/cut" c
	agent b "$two/cut"
	does a lock w 0 10
	does b lock w 10 1
	freeze_server
	tell a lock r 5 10
	wait_for is_calling lock
	again KILL --max-locks 3
	hear a EAGAIN
	does a fsync
	gets 'w 0 10' b lock-test r 5 1
}

test_a_lock_that_was_lost_before_its_unlock_is_reported() {
	agent a "$one/lost" c
	does a lock w
	freeze_server
	tell a lock u
	wait_for is_calling lock
	again KILL --grace 0
	hear a ok
	gets EIO a fsync
	does a fsync
}

tap_main "$@"
