#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A mount outlives its daemon, and whoever made it.

. "$(dirname "$0")/../leases/common.sh"

source=$RIO_SERVER:$RIO_EXPORT

setup() {
	fresh_server
	chmod 777 "$RIO_EXPORT"
	mount_client "$two"
}

start() {
	need_takeover
	rm -rf "${RIO_EXPORT:?}"/*
	mount_client "$one" "$@"
}

# Stricter than the library's: a thread that is still in a system call could yet answer FUSE.
is_stopped() {
	! grep -h '^State:' /proc/"$1"/task/*/status | grep -v stopped
}

of_mount() {
	rioctl mounts --json | jq -r --arg point "$one" ".mounts[] | select(.mountpoint == \$point) | $1"
}

files_mappings_folders_and_locks_stay() {
	start
	mkdir "$one/home"
	cd "$one/home"
	echo 12345678 >mapped
	agent mapper mapped
	does mapper store 0 one
	agent app file c
	does app write 0 before,
	does app lock w 2 10
	does app lock r 20 5
	does app flock w
	agent keeper removed c
	does keeper write 0 kept
	rm removed

	replace_daemon KILL
	rioctl restart "$one"
	assert_eq "$(env pwd -P) $(echo *)" "$one/home file mapped"
	gets kept keeper read 0
	does mapper store 3 two
	does mapper fsync
	does app write 7 after
	does app fsync
	assert_eq "$(<"$RIO_EXPORT/home/file") $(<"$RIO_EXPORT/home/mapped")" 'before,after onetwo78'
	agent rival "$two/home/file"
	gets EAGAIN rival flock r
	does app lock u 2 4
	gets 'w 6 6' rival lock-test r 0 0

	# The locks can be reclaimed too, and still end with their file.
	cd /
	again KILL
	wait_for -t 30 answers 'r 20 5' rival lock-test w 15 0
	does app close
	does rival lock-wait w
	does rival flock-wait w
}
on_both_paths files_mappings_folders_and_locks_stay

test_data_flows_while_there_is_no_daemon() {
	need_passthrough
	start
	agent app "$one/file" c
	does app write 0 first
	echo other >"$RIO_EXPORT/other"
	agent reader "$one/other" r
	does app write 0 again
	stop_process "$supervisor"
	defer kill -CONT "$supervisor"
	end_process "$(daemon_of "$supervisor")"
	does app write 0 third
	gets other reader read 0
}

# unheard PROCEDURE TEST COMMAND...: the daemon dies after the server has done what makes the
# test true, and before it has heard of that.
unheard() {
	local daemon job

	daemon=$(daemon_of "$supervisor")
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
	"${@:3}" &
	job=$!
	wait_for is_calling "$1"
	stop_process "$daemon"
	fsfreeze -u /scratch
	wait_for eval "$2"
	replace_daemon KILL
	wait "$job"
}

test_a_change_that_was_made_is_recognized() {
	start
	touch "$one"/{old,gone,file}
	unheard rename "[[ -e $RIO_EXPORT/new ]]" mv "$one"/{old,new}
	unheard unlink "[[ ! -e $RIO_EXPORT/gone ]]" rm "$one/gone"
	unheard link "[[ -e $RIO_EXPORT/link ]]" ln "$one"/{file,link}
	assert_fails Input/output unheard mkdir "[[ -e $RIO_EXPORT/folder ]]" mkdir "$one/folder"
	daemon_logged "$one" 'the daemon died, and the server may or may not have done this: make folder'
	assert_eq "$(cd "$one" && echo *)" 'file folder link new'
}

test_an_unlock_that_was_made_is_not_taken_back() {
	local daemon

	start
	agent app "$one/file" c
	agent rival "$two/file"
	does app lock w 0 10
	daemon=$(daemon_of "$supervisor")
	defer thaw_server
	stop_process "$(riofsd_pid)"
	tell app lock u 0 5
	wait_for is_calling lock
	stop_process "$daemon"
	thaw_server
	does rival lock-wait w 0 5
	replace_daemon KILL
	hear app ok
	does app fsync
	gets 'w 5 5' rival lock-test w 0 0
}

test_a_soft_mount_gives_up_on_an_unlock_that_it_has_inherited() {
	start soft,soft_timeout=0.1
	agent app "$one/file" c
	does app lock w
	stop_riofsd KILL
	does app lock u 0 5
	replace_daemon KILL
	does app lock u 5 5

	# Both unlocks hold, and the grace period ends before this mount does.
	again KILL
	agent rival "$two/file"
	does rival lock-wait w 0 10
}

test_waiters_go_on_waiting() {
	start
	agent holder "$two/file" c
	does holder lock w
	agent crowd "$one/file"
	does crowd crowd "$one/file" 40
	wait_for is_calling lock_wakeups
	replace_daemon KILL
	does holder close
	gets 40 crowd join
}

test_a_caller_can_be_killed_while_the_old_calls_wait() {
	local maker

	start
	[[ ! -e $one/folder ]]
	defer thaw_server
	stop_process "$(riofsd_pid)"
	mkdir "$one/folder" &
	maker=$!
	wait_for is_calling mkdir
	assert_fails 'still waiting for the server' rioctl restart "$one"
	replace_daemon KILL
	end_process "$maker"
}

test_leases_are_still_recalled() {
	local before

	need_leases
	start
	install -m 644 /dev/null "$two/file"
	before=$(server_counter lease_timeouts)
	assert_eq "$(stat -c %a "$one/file")" 644
	[[ ! -e $one/new ]]
	replace_daemon KILL
	: >"$two/new"
	[[ -e $one/new ]] || fail "the name is still taken for missing"
	mv "$two"/{file,moved}
	[[ ! -e $one/file ]] || fail "the old name is still there"
	assert_eq "$(server_counter lease_timeouts)" "$before" "the number of terms waited out"
}

test_a_failure_still_unhooks_no_name() {
	local job

	start noleases,actimeo=600,lookupcache=none,soft,soft_timeout=0.1
	mkdir "$one/job"
	env -C "$one/job" sleep 600 &
	job=$!
	defer end_process "$job"
	wait_for grep -qx sleep "/proc/$job/comm"
	replace_daemon KILL
	stop_riofsd KILL
	defer again KILL
	assert_fails Input/output stat "$one/job"
	assert_eq "$(readlink "/proc/$job/cwd")" "$one/job"
}

test_a_listing_goes_on() {
	start
	(cd "$RIO_EXPORT" && touch name-{1..300})
	perl -e 'opendir D, shift; for (1..100) { print scalar readdir D, "\n" }
		system @ARGV; print "$_\n" for readdir D' "$one" \
		sh -c "rioctl restart $one >/dev/null" >"$RIO_TMP/listed"
	assert_eq "$(grep -o 'name-[0-9]*' "$RIO_TMP/listed" | wc -l)" 300 "the number of names"
}

kill_again_and_again() {
	! has_ended "$supervisor" || return 0
	kill -SEGV "$(daemon_of "$supervisor")"
	return 1
}

test_a_daemon_that_keeps_crashing_ends_the_mount() {
	start
	wait_for -t 30 kill_again_and_again
	daemon_logged "$one" 'the daemon keeps crashing \(Segmentation fault\): 10 in a row'
	assert_fails 'not connected' stat "$one/file"
	assert_eq "$(of_mount '[.health, .pid] | @json')" '["dead",null]'
	assert_fails "the mount on $one is dead" rioctl doctor
	assert_fails 'no daemon' rioctl restart "$one"
}

# riofs itself, behind any wrapper of the lab's.
program() {
	type -Pa riofs | tail -n 1
}

test_a_restart_runs_the_installed_program_if_that_works() {
	local bin=$RIO_TMP/bin proto=rdma

	! over_tcp || proto=tcp
	mkdir -p "$bin"
	cp "$(program)" "$bin/riofs"
	LD_LIBRARY_PATH=$(dirname "$(realpath "$(program)")")/../lib PATH=$bin:$PATH \
		start "proto=$proto"
	agent app "$one/file" c
	cp "$bin"/{riofs,new}
	mv "$bin"/{new,riofs}
	assert_match "$(readlink "/proc/$(of_mount .pid)/exe")" deleted
	assert_match "$(rioctl restart --all)" "$one: process [0-9]+ has taken over"
	assert_eq "$(readlink "/proc/$(of_mount .pid)/exe")" "$bin/riofs"

	cp --remove-destination /bin/false "$bin/riofs"
	assert_fails 'the earlier one runs again' rioctl restart "$one"
	replace_daemon KILL
	does app write 0 text

	cp --remove-destination "$(program)" "$bin/riofs"
	rioctl restart "$one"
	for _ in {1..5}; do
		replace_daemon SEGV
	done
	daemon_logged "$one" 'keeps crashing; going back'
	does app close
}

test_a_restart_replaces_a_daemon_that_is_stuck() {
	start
	stop_process "$(daemon_of "$supervisor")"
	assert_eq "$(of_mount .health)" stuck
	assert_match "$(rioctl restart "$one" 2>&1)" 'does not answer; killing it.*has taken over'
	assert_eq "$(of_mount .health)" ok
}

test_mounts_shows_what_there_is_to_know() {
	start soft,acregmin=1,nconnect=2,noexec
	assert_eq "$(of_mount '[.source, .health, .pid, .lanes, .replaceable] | @tsv' | xargs)" \
		"$source ok $(daemon_of "$supervisor") 2 true"
	assert_match "$(of_mount .options)" 'noexec.*nconnect=2.*soft_timeout=30,acregmin=1,acdirmin=3'
	assert_match "$(rioctl mounts)" "$one from $source: ok.*data path  *(passthrough|daemon)"
	assert_fails root as_user 1000 rioctl restart "$one"
	assert_fails 'not mounted' rioctl restart /tmp
	assert_fails 'is for the supervisor' "$(program)" --resume
	stop_riofsd KILL
	defer again KILL
	wait_for eval "[[ \$(of_mount .health) == reconnecting ]]"
}

# in_a_group COMMAND...
in_a_group() {
	mkdir -p /tmp/groups "$one"
	mount -t cgroup2 none /tmp/groups
	defer umount /tmp/groups
	mkdir /tmp/groups/login
	defer wait_for rmdir /tmp/groups/login
	defer drop_mount "$one"
	sh -c 'echo 0 >/tmp/groups/login/cgroup.procs && eval "$@"' - "$@"
}

test_a_mount_leaves_its_makers_control_group() {
	local pid

	in_a_group riofs "$source" "$one" -o noauth
	echo 1 >/tmp/groups/login/cgroup.kill
	echo text >"$one/file"
	for pid in $(of_mount '.pid, .supervisor_pid'); do
		assert_eq "$(<"/proc/$pid/oom_score_adj") $(<"/proc/$pid/cgroup")" '-1000 0::/'
	done
	kill "$pid"
	wait_for eval "! is_mounted $one"
}

test_a_mount_in_the_foreground_stays_in_it() {
	in_a_group "riofs --foreground $source $one -o noauth &"
	wait_for is_mounted "$one"
	assert_eq "$(<"/proc/$(of_mount .pid)/cgroup")" 0::/login
	kill "$(of_mount .pid)"
	wait_for eval "! is_mounted $one"
}

test_a_daemon_goes_on_without_its_supervisor() {
	mount_riofs
	end_process "$(of_mount .supervisor_pid)"
	echo text >"$one/file"
	assert_eq "$(of_mount .health)" unsupervised
	assert_fails 'cannot replace' rioctl restart "$one"
}

tap_main "$@"
