#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Files that were removed while open outlive a restart. fd-store stands in for systemd.

. "$(dirname "$0")/common.sh"

# supervise FILES [OPTION]...: a server whose store has room for so many.
supervise() {
	prepare "[$top/one]"
	FDSTORE=$(($1 + 1)) fd-store "$RIO_TMP/riofsd.pid" riofsd "${serving[@]}" "${@:2}" >>"$server_log" 2>&1 &
	manager=$!
	disown "$manager"
	defer eval "end_process $manager; stop_riofsd KILL"
	wait_for logged_times 1 exporting
	mount_as a "$top/one" "$one"
}

restart() {
	local starts

	starts=$(grep -c exporting "$server_log")
	kill -TERM "$(riofsd_pid)"
	wait_for -t 20 logged_times $((starts + 1)) exporting
}

# opens NAME: an agent with its own name in an open file of that name.
opens() {
	agent "$1" "$one/$1" c
	does "$1" write 0 "$1"
	does "$1" fsync
}

# The descriptors of removed files, in the server and in the store.
removed_files() {
	find "/proc/$(riofsd_pid)/fd" "/proc/$manager/fd" -lname '*(deleted)' | wc -l
}

test_a_removed_file_lasts_until_it_is_closed() {
	local name

	supervise 8
	for name in early local late; do
		opens "$name"
	done
	rm "$one/early" "$top/one/local"
	restart
	logged 'took over 2 of 2'
	rm "$one/late"
	restart
	logged 'took over 3 of 3'
	for name in early local late; do
		does "$name" write 8 more
		does "$name" fsync
		assert_eq "$(dd if="/proc/${agent_pid[$name]}/fd/3" iflag=direct status=none | tr -d '\0')" \
			"${name}more"
		does "$name" close
	done
	wait_for prints 0 removed_files
}

test_a_removed_file_outlasts_a_mistake_in_its_export() {
	supervise 8 --drain 1
	opens kept
	rm "$one/kept"
	mount -t tmpfs other "$top/two"
	defer umount -l "$top/two"
	configure "[$top/one]" 'read-olny = no' "[$top/two]"
	restart
	restart
	logged_times 2 'handed 1 file' || fail 'the file was not passed on'
	reload "[$top/one]"
	does kept write 4 more
	does kept fsync
	does kept close
	wait_for prints 0 removed_files
}

test_a_file_is_open_before_its_client_is_back() {
	local daemon

	supervise 8 --no-leases --drain 1
	mkdir -p "$two"
	riofs --foreground "$RIO_SERVER:$top/one" "$two" -o "key=$keys/b.key" &
	supervisor=$!
	disown "$supervisor"
	defer drop_mount "$two"
	wait_for -t 20 is_mounted "$two"
	agent slow "$two/slow" c
	daemon=$(daemon_of "$supervisor")
	stop_process "$daemon"
	defer kill -CONT "$daemon"
	restart
	rm "$one/slow"
	! logged_times 1 '(key b) resumed' || fail 'the client is back too early'
	kill -CONT "$daemon"
	does slow write 4 more
	does slow fsync
}

test_the_limit_is_kept_and_named() {
	supervise 1
	opens first
	opens second
	rm "$one/first" "$one/second"
	restart
	logged '1 open(s) of removed files end here, since the service manager keeps 1 files'
	logged 'took over 1 of 1'
}

test_a_client_that_never_comes_back_leaves_nothing() {
	supervise 8 --lease 2
	opens gone
	rm "$one/gone"
	freeze_server
	rioctl abort "$one"
	kill -TERM "$(riofsd_pid)"
	thaw_server
	wait_for -t 20 logged_times 2 exporting
	wait_for prints 0 removed_files
}

tap_main "$@"
