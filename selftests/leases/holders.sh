#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Holders that are frozen, killed or without leases, and servers that restart.

. "$(dirname "$0")/common.sh"

# start [SERVER OPTION]...: $two, whose daemon is $holder, has cached the mode 644 of "file".
start() {
	need_leases
	fresh_server "$@"
	mount_client "$one" noleases
	mount_client "$two"
	holder=$(daemon_of "$supervisor")
	install -m 644 /dev/null "$one/file"
	assert_eq "$(stat -c %a "$two/file")" 644
}

freeze_holder() {
	stop_process "$holder"
	defer kill -CONT "$holder"
}

server_logged() {
	grep -E -e "$1" "$RIO_TMP/riofsd.log"
}

# What the frozen mount still trusts it would answer by itself.
holder_trusts_nothing() {
	local looker

	stat -c %a "$two/file" >"$RIO_TMP/mode" &
	looker=$!
	wait_for eval "has_ended $looker || grep -q request_wait_answer /proc/$looker/stack"
	kill -CONT "$holder"
	wait "$looker"
	assert_eq "$(<"$RIO_TMP/mode")" 600 "the mode that the holder shows"
}

test_a_frozen_holder_delays_one_change_until_it_trusts_nothing() {
	start --lease 4
	freeze_holder
	chmod 640 "$one/file"
	chmod 600 "$one/file"
	holder_trusts_nothing
	server_logged "a change has waited [0-9]+ ms for $RIO_ADDR.* lease on inode $(stat -c %i "$one/file")"
	assert_eq "$(server_counter lease_waits) $(server_counter lease_timeouts)" '1 1'
}

test_a_restarted_server_waits_for_a_frozen_holder() {
	start
	freeze_holder
	again KILL
	chmod 600 "$one/file"
	holder_trusts_nothing
}

test_a_planned_restart_leaves_no_term_to_wait_for() {
	start
	: >"$RIO_TMP/riofsd.log"
	again TERM
	chmod 600 "$one/file"
	assert_eq "$(stat -c %a "$two/file")" 600
	! server_logged 'changes wait' || fail "the server has waited"
}

test_a_holder_that_is_killed_delays_nobody() {
	start
	end_process "$supervisor"
	wait_for has_ended "$holder"
	chmod 600 "$one/file"
	assert_eq "$(server_counter lease_timeouts)" 0
}

is_expiring_a_name() {
	grep -q fuse_reverse_inval_entry /proc/"$holder"/task/*/stack
}

# Sets $maker, whose mkdir() has the lock that the daemon waits for.
get_stuck_expiring_a_name() {
	start
	[[ ! -e $two/missing ]]
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
	mkdir "$two/folder" &
	maker=$!
	wait_for is_calling mkdir
	# The server then takes everything back, and the mkdir() has the root's lock.
	kill -TERM "$(riofsd_pid)"
	wait_for is_expiring_a_name
}

test_a_daemon_that_crashes_while_it_expires_a_name_is_replaced() {
	need_takeover
	get_stuck_expiring_a_name
	replace_daemon ABRT
	end_process "$maker"
	wait_for has_ended "$holder"
}

test_a_daemon_that_ends_while_it_expires_a_name_leaves_no_waiter() {
	get_stuck_expiring_a_name
	kill -TERM "$holder"
	wait_for has_ended "$maker"
	wait_for has_ended "$holder"
}

test_a_change_of_keys_recalls_everything() {
	local key=$RIO_TMP/holders.key

	need_leases
	rioctl keygen "$key"
	defer rm "$key"
	start_riofsd --key "$key" --no-root-squash "$RIO_EXPORT"
	mount_riofs "key=$key"
	install -m 600 /etc/passwd "$one/private"
	cat "$one/private" "$one/private" >/dev/null
	echo root-squash >>"$key"
	kill -HUP "$(riofsd_pid)"
	wait_for -t 3 eval "! cat $one/private"
}

test_an_idle_mount_leaves_no_call_waiting() {
	start --lease 1
	wait_for eval '! is_calling recalls'
	chmod 600 "$one/file"
	assert_eq "$(stat -c %a "$two/file")" 600
}

looks_and_is_calling() {
	stat "$two/file" >/dev/null && is_calling recalls
}

test_a_mount_gets_a_term_once_the_file_of_terms_can_be_written() {
	local terms=/var/lib/riofsd/terms-7471 mode

	need_leases
	fresh_server
	mkdir "$terms"
	defer rm -rf "$terms"
	mount_client "$one" noleases
	mount_client "$two"
	: >"$one/file"
	# Each change queues a recall, and each look after a pause tries to renew.
	for mode in 600 640 644; do
		stat "$two/file" >/dev/null
		chmod "$mode" "$one/file" &
		sleep 1.2
		stat "$two/file" >/dev/null
		wait $!
	done
	server_logged 'cannot write .*terms'
	rmdir "$terms"
	wait_for looks_and_is_calling
}

test_an_open_that_outlasts_the_term_can_be_recalled() {
	start --lease 1
	echo text >"$one/file"
	trace_syscall "$(riofsd_pid)" fcntl 1s
	: <"$two/file"
	wait_for is_calling recalls
}

test_a_server_without_leases_grants_none() {
	start --no-leases
	[[ ! -e $two/new ]]
	: >"$RIO_EXPORT/new"
	[[ -e $two/new ]]
	assert_eq "$(server_counter leases)" 0
}

test_a_recall_is_counted_and_traced() {
	start
	echo >"$tracing/trace"
	trace_event rio_lease
	chmod 600 "$one/file"
	grep "rio_lease: recalled ino=$(stat -c %i "$one/file") leases=META|CONTENT" "$tracing/trace"
	assert_eq "$(server_counter lease_recalls)" 1
}

a_clock_that_steps_back_hides_no_write() {
	fresh_server --no-leases
	mount_client "$one"
	defer date -s '+1 second'
	echo one >"$RIO_EXPORT/file"
	sleep 0.1
	read -r <"$one/file"
	date -s '-1 second'
	echo two 1<>"$RIO_EXPORT/file"
	read -r <"$one/file"
	assert_eq "$REPLY" two
}
on_both_paths a_clock_that_steps_back_hides_no_write

# With inodes of 128 bytes, ext4 keeps whole seconds.
two_writes_within_one_tick_are_both_seen() {
	local round

	modprobe loop
	truncate -s 16M "$RIO_TMP/coarse.img"
	defer rm "$RIO_TMP/coarse.img"
	mkfs.ext4 -q -I 128 "$RIO_TMP/coarse.img"
	mount --mkdir -o loop "$RIO_TMP/coarse.img" /mnt/coarse
	defer wait_for umount /mnt/coarse
	start_riofsd --no-auth --no-leases --state "$RIO_TMP/coarse" /mnt/coarse
	RIO_EXPORT=/mnt/coarse mount_client "$one"
	for round in {1..9}; do
		echo "$round" 1<>/mnt/coarse/file
		read -r <"$one/file"
		assert_eq "$REPLY" "$round"
	done
}
on_both_paths two_writes_within_one_tick_are_both_seen

tap_main "$@"
