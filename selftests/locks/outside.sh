#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An export with share-locks. Agents a and b are on riofs, and "other" is outside it.

. "$(dirname "$0")/../riofs/common.sh"

conf=$RIO_TMP/exports.conf
nfs=/mnt/nfs
serving=(--no-auth --config "$conf")

# An ordinary user's agents, on an export that squashes root.
riofs-agent() {
	exec setpriv --reuid 1000 --regid 1000 --clear-groups riofs-agent
}

serve_nfs() {
	local proto=rdma,port=20049 listen=(--rdma=20049)

	! over_tcp || proto=tcp listen=()
	modprobe -a nfsd nfsv4 rpcrdma
	mount -t nfsd nfsd /proc/fs/nfsd
	defer umount /proc/fs/nfsd
	exportfs -o rw,insecure,no_subtree_check,fsid=0 "$RIO_ADDR:$RIO_EXPORT"
	defer exportfs -ua
	rpc.mountd --foreground --no-nfs-version 3 2>/dev/null &
	defer kill $!
	rpc.nfsd --no-nfs-version 3 --grace-time 10 "${listen[@]}" 4
	defer rpc.nfsd 0
	echo Y >/proc/fs/nfsd/v4_end_grace
	mkdir -p "$nfs"
	wait_for -t 30 mount -t nfs -o "vers=4.2,proto=$proto" "$RIO_SERVER:/" "$nfs"
	defer wait_for umount "$nfs"
}

setup() {
	install -d -m 777 "$RIO_EXPORT"
	printf '%s\n' "[$RIO_EXPORT]" 'Share_Locks = Yes' >"$conf"
	start_riofsd "${serving[@]}"
	mount_client "$one"
	mount_client "$two"
}

# three_agents [FOLDER]: where "other" finds the export. Sets $name.
three_agents() {
	name=$BASHPID
	agent a "$one/$name" c
	agent b "$two/$name"
	agent other "${1:-$RIO_EXPORT}/$name"
}

is_waited_for() {
	rioctl locks --json | jq -e '.. | objects | select(.waiting == true)'
}

record_locks_conflict_both_ways() {
	does a lock r 20 10
	does a lock w 0 10
	gets EAGAIN other lock r 9 1
	gets EAGAIN other lock w 29 5
	does other lock r 25 10
	does other lock w 10 10
	gets EAGAIN b lock r 19 1
	gets 'w 10 10' b lock-test r 12 1
	does a lock u 0 5
	does other lock w 0 5
	does a lock r 5 5
	does other lock r 5 5
	gets EAGAIN a lock w 5 1
	gets EAGAIN other lock w 5 1

	tell b lock-wait w 10 1
	wait_for is_waited_for
	is_silent b
	does other lock u
	hear b ok
	does a close
	tell other lock-wait w
	is_silent other
	does b lock u
	hear other ok
}

test_record_locks_conflict_with_a_program_on_the_server() {
	three_agents
	record_locks_conflict_both_ways
}

test_record_locks_conflict_with_an_nfs_client() {
	modinfo rpcrdma >/dev/null 2>&1 || skip "this kernel has no NFS"
	serve_nfs
	three_agents "$nfs"
	record_locks_conflict_both_ways
}

test_bytes_stay_locked_while_any_client_has_them() {
	three_agents
	does a lock r 0 20
	does b lock r 10 20
	does a lock u
	does other lock w 0 10
	gets 'r 10 20' other lock-test w 10 0
	does b lock u
	does other lock w
}

test_a_refused_lock_leaves_nothing_behind() {
	three_agents
	does a lock w 10 10
	does other lock w 25 1
	gets EAGAIN a lock r 0 30
	does other lock w 0 10
	gets 'w 10 10' other lock-test r 10 0
}

test_flock_conflicts_with_flock_on_the_server() {
	three_agents
	does a flock r
	does other flock r
	gets EAGAIN a flock w
	does other flock w
	tell b flock-wait r
	wait_for is_waited_for
	does other flock u
	hear b ok
	does b flock w
	gets EAGAIN other flock r
	does other lock w
	does b flock r
	does other flock r
}

test_a_waiter_keeps_nobody_out_and_can_be_interrupted() {
	local round

	three_agents
	does other lock r 0 1
	tell b lock-wait w
	wait_for is_waited_for
	for ((round = 0; round < 50; round++)); do
		does a lock r
		does a lock u
	done
	kill -USR1 "${agent_pid[b]}"
	hear b EINTR
	wait_for eval '! is_waited_for'
	does other lock w
}

lock_xids() {
	rioctl calls --json | jq -r '.. | objects | select(.procedure == "fs.LOCK") | .xid'
}

# has_lock_calls COUNT REGEX: whose xids match.
has_lock_calls() {
	(($(lock_xids | grep -cxE "$2") == $1))
}

test_a_call_that_waits_for_its_turn_can_be_cancelled() {
	local xids

	three_agents
	trace_syscall "$(riofsd_pid)" flock 100s
	tell a flock w
	wait_for grep -q flock "$RIO_TMP/trace"
	tell b flock r
	wait_for has_lock_calls 2 '.+'
	xids=$(lock_xids | paste -sd '|')
	end_process "${agent_pid[b]}"
	wait_for has_lock_calls 1 "$xids"
	end_process "$tracer"
	hear a ok
}

test_a_file_that_was_removed_can_be_locked() {
	three_agents
	rm "$one/$name"
	does a lock w
	gets EAGAIN other lock r
}

test_a_program_with_a_read_lock_can_be_run_on_the_server() {
	install /bin/true "$RIO_EXPORT/program"
	agent a "$one/program" r
	does a lock r
	"$RIO_EXPORT/program"
}

test_a_restart_keeps_locks_or_tells_who_has_lost_them() {
	three_agents
	does a lock w 0 10
	does b lock w 10 10
	stop_riofsd KILL
	does other lock w 10 1
	restarting=1 start_riofsd "${serving[@]}"
	wait_for -t 30 daemon_logged "$two" "process ${agent_pid[b]} has lost its locks"
	gets EIO b fsync
	wait_for answers 'w 0 10' other lock-test r 0 10
	does a fsync
}

has_no_descriptor() {
	! find "/proc/$(riofsd_pid)/fd" -lname "*/$name" | grep .
}

test_a_client_that_goes_leaves_no_lock_and_no_descriptor() {
	mount_client /mnt/a
	name=$BASHPID
	agent a "/mnt/a/$name" c
	agent other "$RIO_EXPORT/$name"
	does a lock w
	does a flock w
	! has_no_descriptor || fail "the server has no descriptor for the file"
	kill -KILL "$supervisor"
	does other lock-wait w
	does other flock-wait w
	wait_for has_no_descriptor
}

test_without_the_setting_nothing_conflicts() {
	echo "[$RIO_EXPORT]" >"$conf"
	kill -HUP "$(riofsd_pid)"
	wait_for grep -q 'reloaded the keys' "$RIO_TMP/riofsd.log"
	three_agents
	does a lock w
	does other lock w
}

tap_main "$@"
