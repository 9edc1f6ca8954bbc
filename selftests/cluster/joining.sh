#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Gateways that run side by side, how they come to, and how mounts find them.

. "$(dirname "$0")/common.sh"

test_record_locks_conflict() {
	two_gateways
	two_agents
	does a lock r 20 10
	does a lock w 0 20
	gets 'w 0 20' b lock-test r 15 1
	does a lock u 5 5
	does a lock r 15 5
	does b lock w 5 5
	does b lock r 15 15
	gets EAGAIN b lock r 10 1
	gets EAGAIN a lock w 15 1
	tell b lock-wait w
	is_silent b
	does a close
	hear b ok
}

test_appends_through_both_stay_whole() {
	two_gateways
	agent a "$one/log" cwa
	agent b "$two/log" wa
	tell a write 0 first, 100
	tell b write 0 other, 100
	hear a ok
	hear b ok
	assert_eq "$(tr , '\n' <"$RIO_EXPORT/log" | sort | uniq -c | xargs)" '100 first 100 other'
}

test_no_lease_is_granted() {
	local before

	before=$(counter lease_renewals)
	two_gateways
	as_user 1000 touch "$one/file"
	cat "$one/file" "$two/file"
	assert_eq "$(rioctl clients --port 7501 --json | jq '[.. | .leases? | numbers] | add')" 0
	assert_eq "$(counter lease_renewals)" "$before" "the count of renewals"
}

test_mounts_spread_over_the_gateways() {
	local used=() i

	two_gateways
	for ((i = 0; i < 40 && ${#used[@]} < 2; i++)); do
		mount_roaming /mnt/a
		used[$(gateway_of /mnt/a)]=1
		umount /mnt/a
	done
	assert_eq "${!used[*]}" '1 2' "the gateways in use"
}

test_a_list_of_gateways_is_read_as_people_type_it() {
	local list two_at dead=$RIO_SERVER:7509 source=$RIO_SERVER:$RIO_EXPORT

	fresh_cluster
	start_gateway 2
	two_at=$(address_of 2)
	for list in "$dead+$two_at" "$dead,$two_at,soft" "\"$dead, $two_at\"" " $dead ; $two_at "$'\r' \
		"$dead/$two_at" "$two_at,$two_at,"; do
		mount_riofs "port=7501,Gateways=$list"
		assert_eq "$(gateway_of "$one")" "$([[ $list == */* ]] && echo 9 || echo 2)"
		riofs "$source" "$one" -o "remount,ro,gateways=$list"
		assert_fails 'gateways cannot be changed' riofs "$source" "$one" -o "remount,gateways=$dead"
		umount_riofs
	done
	assert_fails 'gateways needs a list' mount_riofs gateways=
	assert_fails "bad address '10.1'" mount_riofs gateways=10.1
	assert_fails "unknown option 'b'" mount_riofs gateways=a,soft,b
	assert_fails "unknown option 'sofft'" mount_riofs gateways=a+b,sofft
	assert_fails 'at most 32 gateways' mount_riofs "gateways=$(seq -s + -f "$RIO_SERVER:%g" 32)"
	assert_fails 'at most 8 addresses' mount_riofs "gateways=$(seq -s / -f "$RIO_SERVER:%g" 9)"
}

test_a_server_outside_the_cluster_gets_no_mount() {
	mark_kernel_log
	fresh_cluster
	start_gateway 1
	mount_roaming "$one"
	start_riofsd --no-auth --port 7502 "$RIO_EXPORT"
	agent a "$one/file" c
	at 1 stop_riofsd
	wait_for kernel_logged 'not in one cluster with'
	restarting=1 start_gateway 1
	does a write 0 data
	does a fsync
	assert_eq "$(gateway_of "$one")" 1 "the mount's gateway"
}

test_a_key_may_have_another_name_on_each_gateway() {
	fresh_cluster
	rm -f "$RIO_TMP"/*.key
	rioctl keygen "$RIO_TMP/old.key" >/dev/null
	sed '/^name/s/old/new/' "$RIO_TMP/old.key" | install -m 600 /dev/stdin "$RIO_TMP/new.key"
	start_gateway 1 --key "$RIO_TMP/old.key"
	mount_roaming "$one" "key=$RIO_TMP/old.key"
	start_gateway 2 --key "$RIO_TMP/new.key"
	agent a "$one/file" c
	does a lock w
	at 1 stop_riofsd
	does a write 0 data
	does a fsync
	gateway_logged 2 'key new'
}

test_one_gateway_with_a_wrong_key_is_passed_over() {
	local both i

	fresh_cluster
	rm -f "$RIO_TMP"/*.key
	rioctl keygen "$RIO_TMP/right.key" >/dev/null
	rioctl keygen "$RIO_TMP/wrong.key" >/dev/null
	start_gateway 1 --key "$RIO_TMP/right.key"
	start_gateway 2 --key "$RIO_TMP/wrong.key"
	both=port=7501,gateways=$(address_of 2)
	for ((i = 0; i < 8; i++)); do
		mount_riofs "$both,key=$RIO_TMP/right.key"
		umount_riofs
	done
	assert_fails 'the server needs a key' mount_riofs "$both"
}

test_a_single_server_becomes_a_gateway_under_its_clients() {
	local before

	fresh_cluster
	at 1 eval 'server_program=riofsd start_riofsd --no-auth --port 7501 "$RIO_EXPORT"'
	! on_ceph || gateway_logged 1 'warning: .* is on a cluster file system'
	mount_roaming "$one"
	agent a "$one/file" c
	does a lock w
	does a write 0 data
	before=$(counter sessions_lost)
	at 1 stop_riofsd
	restarting=1 start_gateway 1
	start_gateway 2
	mount_client "$two" port=7502
	agent b "$two/file"
	gets EAGAIN b lock r
	does a fsync
	assert_eq "$(counter sessions_lost)" $((before + 1)) "the count of lost sessions"
	at 1 stop_riofsd
	gets EAGAIN b lock r
	does a write 4 more
	does a close
	assert_eq "$(<"$two/file")" datamore
}

test_the_cluster_folder_is_closed_to_clients() {
	fresh_cluster
	RIO_EXPORT=$RIO_SHARED start_gateway 1 --no-auth --no-root-squash
	RIO_EXPORT=$RIO_SHARED mount_client "$one" port=7501
	assert_eq "$(stat -c %a "$one/cluster")" 700
	assert_fails 'Permission denied' cat "$one/cluster/cluster"
	assert_fails 'Permission denied' cat "$one/cluster/alive"
	assert_fails 'Permission denied' chmod 777 "$one/cluster"
	assert_fails 'does not allow' mount_riofs port=7501 "$two" "$RIO_SERVER:$RIO_SHARED/cluster/running"
}

# refused REGEX [OPTION]...
refused() {
	assert_fails "$1" timeout 20 "$gateway_program" 1 --no-auth "${@:2}" "$RIO_EXPORT"
}

# Only CephFS can orphan a lock.
! on_ceph || test_a_mount_that_may_have_an_orphaned_lock_is_not_used_again() {
	two_gateways
	two_agents
	does a lock w 0 1
	cable 1 down
	defer cable 1 up
	tell a lock w 5 1
	wait_for grep -q ceph_lock_message /proc/"$(at 1 riofsd_pid)"/task/*/stack
	kill -KILL "$(at 1 riofsd_pid)"
	cable 1 up
	at 1 stop_riofsd KILL
	refused 'was killed while it asked for a lock'
	RIO_REBOOT=1 restarting=1 start_gateway 1
	hear a ok
	does a close
	does b lock w
}

test_mistakes_in_the_set_up_are_named() {
	local folder=$RIO_SHARED/cluster

	fresh_cluster
	assert_fails 'no effect without --cluster' riofsd --no-auth --fence true "$RIO_EXPORT"
	assert_fails 'cannot use /no/such as the cluster folder' \
		riofsd --no-auth --cluster /no/such "$RIO_EXPORT"
	assert_fails 'not on the file system of the cluster folder' \
		riofsd --check --cluster "$RIO_TMP/cluster" "$RIO_EXPORT"
	refused 'needs a command' --fence ' '
	refused 'at most 30 seconds' --drain 31
	install -d -o 1000 "$folder"
	refused 'belongs to user 1000'
	chown 0 "$folder"
	touch "$folder/precious"
	refused 'Directory not empty'
	rm "$folder/precious"

	start_gateway 2
	start_riofsd --no-auth --port 7501 "$RIO_EXPORT"
	stop_riofsd
	refused 'state-7501 is of a server that is not in the cluster'
	rm /var/lib/riofsd/state-7501
	sed -i 's/version 1/version 2/' "$folder/cluster"
	refused 'has format version 2, and this riofsd reads version 1'
	echo 'riofsd cluster, version 1' >"$folder/cluster"
	refused 'is damaged'
}

tap_main "$@"
