#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What rioctl shows of a server, and evict.

. "$(dirname "$0")/common.sh"

test_clients_locks_evict_and_exports() {
	local holder

	serve "[$top/one]" "[$top/one key b]" 'squash = root' "[$top/two]" 'keys = a' 'read-only = yes'
	assert_eq "$(rioctl clients)" 'no clients'
	mkdir -m 777 "$top/one/dir"
	mount_as a "$top/one" "$one"
	mount_as b "$top/one/dir" "$two"
	logged "(key b) mounted $top/one/dir (read-write, squash root)"
	umask 0
	agent first "$one/dir/file" c
	agent second "$two/file"
	holder=${agent_pid[first]}
	does first lock w 10 5
	does first flock r
	tell second lock-wait w 12 0
	wait_for prints 1 clients '.clients[1].lock_waits'
	assert_eq "$(clients '.clients[] | [.id, .key, .connections, .mounts[].path, .open_files,
		.locks, .files[].path] | join(" ")')" \
		"1 a 1 $top/one 1 2 $top/one/dir/file"$'\n'"2 b 1 $top/one/dir 1 0 $top/one/dir/file"
	assert_match "$(rioctl clients -i 0)" "^client 1: $RIO_ADDR:[0-9]+, key a, 1 conn"
	assert_eq "$(locks '.locks[] | [.client, .kind, .type, .start, .end, .blocked_by[]?]')" \
		$'[1,"fcntl","write",10,14]\n[1,"flock","read",0,null]\n'"[2,\"fcntl\",\"write\",12,null,1,$holder]"
	assert_match "$(rioctl locks)" "write +12-end +waits for 1 +$top/one/dir/file"

	assert_fails 'no such client' rioctl evict 99
	assert_fails 'no such client' rioctl evict "$RIO_ADDR:1"
	assert_match "$(rioctl evict --key-name a)" '^evicted client 1: .* 2 lock\(s\)$'
	hear second ok
	logged "(key a) lost its mount of $top/one"
	ls "$one" >/dev/null
	gets EIO first fsync
	assert_eq "$(locks '[.locks[].client]')" '[2]'

	does second close
	umount "$two"
	wait_for logged_times 1 "(key b) unmounted $top/one/dir"
	assert_eq "$(rioctl evict "$RIO_ADDR" --json | jq -c '[.evicted[].id]')" '[3]'

	assert_eq "$(rioctl exports "$RIO_SERVER" --key "$keys/a.key")" \
		"$top/one (read-write, squash none)"$'\n'"$top/two (read-only, squash none)"
	assert_eq "$(rioctl exports "$RIO_SERVER" --key "$keys/b.key" --json | jq -c '.exports[] | map(.)')" \
		"[\"$top/one\",false,\"root\",65534,65534]"
}

test_calls_are_counted_and_timed() {
	local metrics reader

	serve "[$top/one]" "[$top/two]"
	mount_as a "$top/one" "$one"
	dd if=/dev/zero of="$one/file" bs=64k count=5 oflag=direct status=none
	assert_eq "$(rioctl stat --server --json | jq -c '[
		(.procedures[] | select(.procedure == "WRITE") | .calls, (.buckets | add), .total_us > 0),
		.exports[].written_bytes, .clients[].written_bytes, .server.sessions]')" \
		'[5,5,true,327680,0,327680,1]'
	metrics=$(rioctl stat --state /var/lib/riofsd --prometheus)
	assert_match "$metrics" $'\nriofsd_procedure_seconds_bucket\\{procedure="WRITE",le="\\+Inf"\\} 5\n'
	assert_match "$metrics" "riofsd_export_written_bytes_total\\{export=\"$top/one\"\\} 327680"
	assert_match "$metrics" 'riofsd_client_errors_total\{client="1",address="[^"]+",key="a"\} [0-9]'
	assert_match "$(rioctl stat --server)" $'\n +5 +0 +[0-9.]+ +<[0-9]+ +<[0-9]+ +0.0 +0.3 +WRITE\n'

	fio --name=reader --filename="$one/file" --direct=1 --rw=read --time_based --runtime=60 \
		--size=320k --thread >/dev/null &
	reader=$!
	disown "$reader"
	defer end_process "$reader"
	wait_for prints true clients '.clients[0].read_bytes > 0'
	assert_eq "$(rioctl clients --json -i 0.3 | jq -c '.clients[0].per_second | map(. > 0)')" \
		'[true,true,false]'
}

test_a_hung_disk_holds_up_no_list_and_no_other_removal() {
	local disk=$top/disk loop

	prepare "[$disk]" "[$top/one]" "[$top/two]"
	mkdir "$disk"
	modprobe -a loop dm-mod
	mke2fs -q -t ext4 -O ^has_journal -b 4096 "$top/image" 16M >/dev/null
	loop=$(losetup -f --show "$top/image")
	dmsetup create --noudevsync hung --table "0 32768 linear $loop 0"
	losetup -d "$loop"
	dmsetup mknodes
	mount /dev/mapper/hung "$disk"
	dmsetup remove --noudevsync --deferred hung
	defer umount "$disk"
	start_riofsd "${serving[@]}"
	mount_as a "$disk" "$one"
	agent holder "$one/file" c
	does holder lock w 0 1

	# The new server has the lock but no descriptor, so it must read the inode.
	restart_riofsd TERM "${serving[@]}"
	wait_for prints 1 clients '.clients[0].locks'
	sync -f "$disk"
	echo 3 >/proc/sys/vm/drop_caches
	defer dmsetup resume --noudevsync hung
	dmsetup suspend --noudevsync --nolockfs hung
	assert_eq "$(timeout $((5 * RIO_SLOWDOWN)) rioctl locks --json | jq -c '[.locks[].inode]')" '["0"]'
	dmsetup resume --noudevsync hung
	wait_for prints "$(stat -c %i "$disk/file")" locks '.locks[].inode'

	does holder close
	umount "$one"
	wait_for prints 0 clients '.clients | length'
	echo unwritten >"$disk/file"
	dmsetup suspend --noudevsync --nolockfs hung
	reload "[$top/one]" "[$top/two]"
	reload "[$top/one]"
	wait_for -t 5 logged_times 1 "no longer exporting $top/two"
	assert_eq "$(grep -c 'no longer exporting' "$server_log")" 1 'the exports that have gone'
}

# is_text TEXT: it has no control character but newlines, and is UTF-8.
is_text() {
	! LC_ALL=C.UTF-8 grep -naxv '[[:print:]]*' <<<"$1" || fail "those lines are not text"
	! grep -a '^forged' <<<"$1" || fail "a name has begun a line"
}

test_names_stay_text() {
	local odd=$'a"\\\e[2J\xff\nforged' output

	prepare
	mkdir -p "$top/$odd/$odd"
	start_riofsd "${serving[@]}" "$top/$odd"
	mount_as a "$top/$odd/$odd" "$one"
	exec 5>"$one/$odd"
	flock 5
	for output in "$(rioctl clients -f -i 0)" "$(rioctl locks)" "$(rioctl stat --server)" "$(<"$server_log")" \
		"$(rioctl exports "$RIO_SERVER" --key "$keys/a.key")"; do
		is_text "$output"
		[[ $output == *"$top"'/a"\\\x1b[2J'*'\x0aforged'* ]] || fail "the name is missing from: $output"
	done
	output=$(rioctl stat --server --prometheus)
	is_text "$output"
	[[ $output == *'{export="'$top'/a\"\\\\\\x1b[2J'*'\\x0aforged"}'* ]] || fail "no such label"
	odd=${odd/$'\xff'/$'\xef\xbf\xbd'}
	assert_eq "$(locks '.locks[].path')" "$top/$odd/$odd/$odd"
	assert_eq "$(clients '.clients[].mounts[].path')" "$top/$odd/$odd"
	exec 5>&-
}

test_it_takes_root_and_no_module() {
	local state=/scratch/state-with-a-path-that-is-longer-than-the-108-bytes-which-the-address-of-a-socket-has-room-for

	prepare "[$top/one]"
	assert_fails 'no riofsd is running' rioctl clients
	start_riofsd "${serving[@]}" --state "$state" --port 7500
	wait_for rioctl locks --state "$state"
	assert_fails 'only root' as_user 1000 rioctl clients --state "$state"
	chmod 777 "$state" "$state/admin-7500"
	assert_fails 'only root' as_user 1000 rioctl evict 1 --state "$state"

	restart_riofsd KILL "${serving[@]}"
	wait_for rmmod rio
	defer modprobe rio
	assert_eq "$(rioctl locks)" 'no locks'
	assert_match "$(rioctl stat)" 'procedures:'
	assert_match "$(rioctl doctor)" 'ok +riofsd: .* serves 1 export.*ok +module: .*does not need it'
	stop_riofsd
	assert_fails 'FAIL +riofsd: no riofsd is running' rioctl doctor
}

tap_main "$@"
