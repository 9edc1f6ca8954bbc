#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No signal reaches a process that is exiting, so its waits for the server end by themselves.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/data.sh"

# Each case has its processes wait on both data paths at once.
setup() {
	paths=(nopassthrough)
	! has_passthrough || paths+=(passthrough)
	start_riofsd
	for path in "${paths[@]}"; do
		mount_riofs "$path" "/mnt/$path"
	done
}

# leave SIGNAL SECONDS PID...: with the server frozen, the signal makes them all go in time.
leave() {
	local since

	freeze_server
	since=$(now)
	kill -s "$1" "${@:3}"
	wait_for -t $(($2 + 1)) all_ended "${@:3}"
	within "$2" "$since" "from the signal to the last exit"
	thaw_server
}

test_many_files_and_mappings_share_one_wait() {
	local jobs=() checks=() steps path process name

	for path in "${paths[@]}"; do
		for process in {1..6}; do
			steps=()
			for name in "$path.$process".{1..12}; do
				steps+=("create /mnt/$path/$name" 'write 0 4k 2')
				checks+=("open $RIO_EXPORT/$name" 'read 0 4k 2')
			done
			begin "${steps[@]}" pause
			jobs+=("$job")
		done
	done
	for path in "${paths[@]}"; do
		steps=()
		for name in "$path.locked".{1..24}; do
			steps+=("create /mnt/$path/$name" lock-records 'write 0 4k 2')
			checks+=("open $RIO_EXPORT/$name" 'read 0 4k 2')
		done
		begin "${steps[@]}" pause
		jobs+=("$job")
	done
	# On the daemon's path it is FUSE that waits for a mapping's data.
	if has_passthrough; then
		steps=()
		for name in mapped.{1..12}; do
			steps+=("create /mnt/passthrough/$name" 'truncate 4k' 'map 4k' close 'store 0 4k 2')
			checks+=("open $RIO_EXPORT/$name" 'read 0 4k 2')
		done
		begin "${steps[@]}" pause
		jobs+=("$job")
	fi
	leave KILL 5 "${jobs[@]}"
	wait_for fileop "${checks[@]}"
}

test_an_exit_does_not_wait_for_ever_for_aio() {
	local jobs=() path

	for path in "${paths[@]}"; do
		: >"$RIO_EXPORT/$path"
		begin "open-direct /mnt/$path/$path" 'write 0 64k 1' fsync pause 'submit 0 64k 2' 'exit 1'
		jobs+=("$job")
	done
	leave CONT 15 "${jobs[@]}"
	for path in "${paths[@]}"; do
		fileop "open-direct /mnt/$path/$path" 'write 0 64k 3'
		fileop "open $RIO_EXPORT/$path" 'read 0 64k 3'
	done
}

# A kernel thread has no memory either. This one does a loop device's I/O.
test_a_kernel_thread_is_not_taken_for_exiting() {
	local jobs=() loops=() path loop job

	modprobe loop
	for path in "${paths[@]}"; do
		truncate -s 1M "/mnt/$path/$path.image"
		loop=$(losetup --find --show "/mnt/$path/$path.image")
		defer losetup --detach "$loop"
		loops+=("$loop")
	done
	freeze_server
	for loop in "${loops[@]}"; do
		sync "$loop" &
		jobs+=($!)
	done
	# Longer than an exiting process may wait.
	sleep 6
	thaw_server
	for job in "${jobs[@]}"; do
		wait "$job"
	done
}

tap_main "$@"
