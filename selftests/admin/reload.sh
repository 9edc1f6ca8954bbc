#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Exports come, change and go under real mounts. ../riofsd/rights.c has each right.

. "$(dirname "$0")/common.sh"

# Writes and checks files as an ordinary user, and counts its rounds, until told to stop.
work_in() {
	# shellcheck disable=SC2016 # that shell expands them
	as_user 1000 bash -ec 'for ((n = 0; ; n++)); do
		echo "round $n" >"$1/new$((n % 8))"
		[[ $(<"$1/new$((n % 8))") == "round $n" ]]
		[[ ! -e $2 ]] || break
	done; echo "$n"' - "$1" /tmp/stop-working >"$RIO_TMP/rounds"
}

test_other_clients_notice_nothing() {
	local steady=("[$top/one]") worker recalls

	serve "${steady[@]}"
	mkdir "$top/disk"
	mount -t tmpfs disk "$top/disk"
	defer eval "umount -q $top/disk || true"
	mount_as a "$top/one" "$one"
	agent holder "$one/held" c
	does holder lock w 0 1
	rm "$one/held"
	rm -f /tmp/stop-working
	defer touch /tmp/stop-working
	work_in "$one" &
	worker=$!
	wait_for test -e "$top/one/new7"
	recalls=$(rioctl stat --server --json | jq .server.lease_recalls)

	assert_fails 'does not export' mount_as b "$top/disk" "$two"
	reload "${steady[@]}" "[$top/two]" "[$top/disk]"
	reload "${steady[@]}" "[$top/disk]" "[$top/missing]" "[$top/one key b]" 'read-only = yes'
	assert_eq "$(rioctl stat --server --json | jq .server.lease_recalls)" "$recalls" 'the recalls'

	mount_as b "$top/disk" "$two"
	agent other "$two/file" c
	does other write 0 first
	does other fsync
	does other lock w 0 1
	reload "${steady[@]}" "[$top/disk]" 'read-only = yes'
	assert_fails Read-only touch "$two/new"
	gets first other read 0
	assert_fails busy umount "$top/disk"
	reload "${steady[@]}"
	assert_fails Stale ls "$two"
	wait_for umount "$top/disk"

	touch /tmp/stop-working
	wait "$worker"
	assert_ge "$(<"$RIO_TMP/rounds")" 16 'the rounds of work'
	does holder write 0 kept
	does holder fsync
	assert_eq "$(locks '.locks[] | [.client, .key, .removed]')" '[1,"a",true]'
	assert_eq "$(grep -c 'key a).* mount' "$server_log")" 1 "the lines on that client's mount"
}

# A change must not have to wait out the term of a session that the server has ended.
test_a_client_that_loses_its_subfolder_holds_up_nobody() {
	prepare "[$top]" "[$top key b]" 'subfolder = one'
	echo first >"$top/one/file"
	start_riofsd "${serving[@]}"
	mount_as a "$top" "$one"
	mount_as b "$top/one" "$two"
	outlast_recent_change
	cat "$two/file" "$two/file" >/dev/null
	assert_ge "$(clients '.clients[1].leases')" 1 'its leases'
	reload "[$top]" 'keys = a'
	wait_for logged_times 1 'lost its mount'
	echo second >"$one/one/file"
	assert_eq "$(rioctl stat --server --json | jq .server.lease_timeouts)" 0 'the terms waited out'
	assert_fails Stale cat "$two/file"
}

test_a_restriction_reaches_what_a_client_has_cached() {
	serve "[$top/one]"
	(umask 077 && echo secret >"$top/one/file")
	mount_as a "$top/one" "$one"
	outlast_recent_change
	cat "$one/file" "$one/file" >/dev/null
	assert_ge "$(clients '.clients[0].leases')" 1 'its leases'
	reload "[$top/one]" 'squash = root'
	assert_fails 'Permission denied' cat "$one/file"
	reload "[$top/one]"
	assert_eq "$(<"$one/file")" secret
}

test_a_mistake_costs_its_clients_only_a_wait() {
	serve "[$top/one]" "[$top/two]"
	mount_as a "$top/one" "$one"
	mount_as b "$top/two" "$two"
	agent writer "$one/file" c
	does writer lock w 0 1
	does writer write 0 kept
	reload "[$top/one]" 'read-olny = yes' "[$top/two]"
	logged "$conf, line 2: read-olny: there is no such setting"
	tell writer fsync
	wait_for logged_times 1 'waits for an export'
	echo served >"$two/file"
	is_silent writer
	assert_eq "$(clients '[.clients[].mounts[].access]')" '["waiting","read-write"]'
	assert_match "$(rioctl doctor || true)" 'warn +riofsd: it found 1 mistake'

	reload 'no heading' "[$top/one]"
	logged 'stays in force'
	echo still >>"$two/file"
	reload "[$top/one]" "[$top/two]"
	hear writer ok
	assert_eq "$(<"$top/one/file") $(locks '.locks | length')" 'kept 1'
}

test_a_start_leaves_out_what_a_reload_would_and_its_clients_wait() {
	local disk=$top/disk

	prepare "[$top/one]" "[$disk/data]"
	mkdir "$disk" "$top/aside"
	mount -t tmpfs disk "$top/aside"
	defer eval "umount -q $disk $top/aside || true"
	mkdir "$top/aside/data"
	mount --bind "$top/aside" "$disk"
	start_riofsd "${serving[@]}"
	mount_as a "$disk/data" "$one"
	agent writer "$one/file" c
	does writer write 0 kept

	stop_riofsd
	umount "$disk"
	echo nonsense >"$keys/bad.key"
	defer rm "$keys/bad.key"
	restarting=1 start_riofsd "${serving[@]}"
	tell writer fsync
	mount_as b "$top/one" "$two"
	wait_for logged_times 1 'waits for an export'
	reload
	assert_eq "$(grep -c 'bad.key, line 1' "$server_log") $(grep -c 'line 2: cannot export' "$server_log")" '2 2'
	is_silent writer

	mount --bind "$top/aside" "$disk"
	reload
	hear writer ok
	assert_eq "$(<"$disk/data/file")" kept
}

test_a_misspelt_folder_removes_no_export() {
	serve "[$top/one]" "[$top/two]" "[$top/missing]"
	mount_as a "$top/one" "$one"
	agent writer "$one/file" c
	does writer write 0 kept
	reload "[$top/one]" "[$top/missing]"
	wait_for logged_times 1 "no longer exporting $top/two"

	reload "[$top/oen]" "[$top/two]"
	reload
	assert_eq "$(clients '[.clients[].mounts[].access]')" '["waiting"]'
	restart_riofsd TERM "${serving[@]}"
	tell writer fsync
	wait_for logged_times 1 'waits for an export'
	reload "[$top/one]"
	hear writer ok
	assert_eq "$(<"$top/one/file")" kept
}

tap_main "$@"
