#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# More processes wait for locks than a session has long calls. Agent a holds what they want.

. "$(dirname "$0")/../riofs/common.sh"

setup() {
	fresh_server
	mount_client "$two" actimeo=600
	mount_client "$one" actimeo=600
}

gather() {
	file=${FUNCNAME[1]}
	agent a "$one/$file" c
	agent b "$two/$file"
	agent many "$one/$file"
	does a lock w 0 1
	does many crowd "$one/$file" 70
	wait_for is_calling lock
}

reads_of_the_daemon() {
	sed -n 's/^syscr: //p' "/proc/$(daemon_of "$supervisor")/io"
}

# Nothing is asserted of speed: the daemon has a second in which to do nothing.
daemon_rests() {
	local before

	before=$(reads_of_the_daemon)
	sleep 1
	assert_le $(($(reads_of_the_daemon) - before)) 10 "the daemon's reads"
}

test_those_who_wait_cost_nothing() {
	gather
	wait_for eval '(daemon_rests)'
}

test_a_free_lock_is_given_at_once() {
	gather
	does a lock-wait w 5 1
	does a lock u
	gets 70 many join
}

# waits NAME COMMAND...: returns once the server knows of it.
waits() {
	tell "$@"
	wait_for grep -q request_wait_answer "/proc/${agent_pid[$1]}/stack"
	stat -f "$one" >/dev/null
	is_silent "$1"
}

test_a_wait_behind_the_crowd_ends_in_every_way() {
	gather
	agent late "$one/$file"
	does b lock w 10 3
	does late lock w 20 1

	waits late lock-wait w 10 1
	does b lock u 10 1
	hear late ok

	waits late lock-wait w 11 1
	kill -USR1 "${agent_pid[late]}"
	hear late EINTR
	does b lock u 11 1
	wait_for answers free b lock-test w 11 1

	waits late lock-wait w 12 1
	gets EDEADLK b lock-wait w 20 1
	again KILL
	does b lock u
	hear late ok

	end_process "${agent_pid[many]}"
	does a lock u
	does b lock-wait w 0 1
	wait_for eval '! is_calling'
}

tap_main "$@"
