# SPDX-License-Identifier: GPL-2.0
# riofs holds a file's writes, and an owner's lock calls, back until an abandoned one has settled.
# daemon.sh runs this on this tree's module, and ../compat/mixes.sh on the released ones.
# shellcheck disable=SC2154 # ../riofs/common.sh sets them

tracing=/sys/kernel/tracing
ioctls=$tracing/events/syscalls/sys_enter_ioctl

# Traces RIO_DEV_ADMIN_CALLS.
trace_listings() {
	echo 'cmd == 0xb922' >"$ioctls/filter"
	defer sh -c "echo 0 >$ioctls/enable; echo 0 >$ioctls/filter"
	echo >"$tracing/trace"
	echo 1 >"$ioctls/enable"
}

# listings_by PROGRAM
listings_by() {
	grep -c "^ *$1-.*sys_ioctl" "$tracing/trace" || true
}

calls_in_flight() {
	rioctl calls --json | grep -o "\"fs\\.$1\"" | wc -l
}

# Leaves the daemon's listings of calls in the trace.
abandoned_calls_are_not_overtaken() {
	# A frozen server returns no credits, and a connection may have only one to spare.
	mount_client "$one" nopassthrough
	mount_client "$two"
	agent killed "$one/ordered" c
	agent writer "$one/ordered"
	agent locker "$two/locked" c
	does writer write 0 one
	does locker lock w 0 1
	trace_listings

	freeze_server
	defer thaw_server
	tell killed write 0 old
	wait_for is_calling write
	kill -KILL "${agent_pid[killed]}"
	tell locker lock-wait w 5 1
	wait_for is_calling lock
	kill -USR1 "${agent_pid[locker]}"
	hear locker EINTR
	# The killed writer's close needs the inode's lock, which the next write holds.
	wait_for -t 30 has_ended "${agent_pid[killed]}"
	tell writer write 0 new
	# Time for the second write, or the lock's repair, to be sent too early.
	sleep 1
	assert_eq "$(calls_in_flight WRITE) $(calls_in_flight LOCK)" '1 1' 'writes and locks sent'
	is_silent writer

	thaw_server
	hear writer ok
	does locker lock w 9 1
	assert_eq "$(head -c 3 "$RIO_EXPORT/ordered")" new
	(($(listings_by rioctl))) || fail "the trace shows no listing, not even rioctl's"
}
