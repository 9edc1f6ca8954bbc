#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Data that a client has taken is kept when the server will not have it just now.

. "${0%/*}/../riofs/common.sh"

setup() {
	head -c 3M /dev/urandom >"$RIO_TMP/data"
	rioctl keygen "$RIO_TMP/client.key" >/dev/null
}

# A file with 100 kB that no commit has covered, on a mount with a key.
write_with_key() {
	key=$RIO_TMP/server.key
	install -m 600 "$RIO_TMP/client.key" "$key"
	rm -rf "$RIO_EXPORT"
	mkdir -m 777 "$RIO_EXPORT"
	start_riofsd --key "$key" "$RIO_EXPORT"
	mount_riofs "key=$RIO_TMP/client.key,$path"
	agent app "$one/file" c
	does app write 0 "$(printf %0250d 1)" 400
}

has_reloaded() {
	(($(grep -c 'reloaded the keys' "$RIO_TMP/riofsd.log") > $1))
}

reload() {
	local before

	before=$(grep -c 'reloaded the keys' "$RIO_TMP/riofsd.log" || true)
	kill -HUP "$(riofsd_pid)"
	wait_for has_reloaded "$before"
}

all_has_arrived() {
	assert_eq "$(tr -cd 1 <"$RIO_EXPORT/file" | wc -c)" 400 "the pieces on the server"
	assert_eq "$(ls "$one")" file
}

data_outlasts_a_mistake_in_the_key_file() {
	write_with_key
	mark_kernel_log
	echo ro >>"$key"
	reload
	tell app fsync
	wait_for kernel_logged 'refused the connection'
	[[ $path == nopassthrough ]] || assert_fails 'Permission denied' timeout 60 ls "$one"
	install -m 600 "$RIO_TMP/client.key" "$key"
	reload
	hear app ok
	all_has_arrived
}
on_both_paths data_outlasts_a_mistake_in_the_key_file

data_outlasts_calls_that_a_refusal_cuts_off() {
	write_with_key
	agent victim "$one/file"
	freeze_server
	tell victim write 100000 x
	wait_for is_calling write
	kill -KILL "${agent_pid[victim]}"
	stop_riofsd KILL
	rm "$key"
	rioctl keygen "$key" >/dev/null
	restarting=1 start_riofsd --key "$key" "$RIO_EXPORT"
	tell app fsync
	assert_fails 'Permission denied' timeout 60 ls "$one"
	assert_fails 'Permission denied' timeout 60 ls "$one"
	is_silent app
	install -m 600 "$RIO_TMP/client.key" "$key"
	reload
	hear app ok
	all_has_arrived
}
in_the_daemon data_outlasts_calls_that_a_refusal_cuts_off

test_a_lock_call_that_a_refusal_cuts_off_fails() {
	path='' write_with_key
	does app fsync
	# A first lock has other calls to make.
	does app lock w 0 1
	freeze_server
	tell app lock w 5 1
	wait_for is_calling lock
	stop_riofsd KILL
	rm "$key"
	rioctl keygen "$key" >/dev/null
	restarting=1 start_riofsd --key "$key" "$RIO_EXPORT"
	hear app EIO EACCES
	install -m 600 "$RIO_TMP/client.key" "$key"
	reload
	wait_for -t 20 answers ok app lock w
}

data_outlasts_the_renaming_of_its_key() {
	write_with_key
	does app lock w 0 0
	sed -i '/^name/d; $a name = another' "$key"
	reload
	does app fsync
	does app write 0 "$(printf %0250d 1)"
	restart_riofsd TERM --key "$key" "$RIO_EXPORT"
	does app fsync
	does app close
	all_has_arrived
}
on_both_paths data_outlasts_the_renaming_of_its_key

# The server becomes riofsd-odd, with the settings that odd.c describes.
turn_odd() {
	mkdir -p "$RIO_TMP/odd"
	ln -sf "$(command -v riofsd-odd)" "$RIO_TMP/odd/riofsd"
	PATH=$RIO_TMP/odd:$PATH again KILL
}

# copy_later DD-ARGUMENT...: runs once start_io says so. It has its own descriptors, since
# each process that closes one waits for the file's data.
copy_later() {
	echo >>"$RIO_TMP/opened"
	read -r <"$RIO_TMP/gate"
	exec dd bs=1M iflag=fullblock status=none "$@"
}

all_have_opened() {
	(($(wc -l <"$RIO_TMP/opened") == ${#jobs[@]}))
}

# Prepares one of each kind of I/O on open files, and leaves the processes in $jobs.
open_files() {
	fresh_server
	cp "$RIO_TMP/data" "$RIO_EXPORT/old"
	cp "$RIO_TMP/data" "$RIO_EXPORT/older"
	mount_client "$one" actimeo=600
	rm -f "$RIO_TMP/gate"
	mkfifo "$RIO_TMP/gate"
	exec 3<>"$RIO_TMP/gate" 4>"$RIO_TMP/opened"
	copy_later if="$RIO_TMP/data" conv=fsync >"$one/cached" &
	jobs=($!)
	copy_later if="$RIO_TMP/data" oflag=direct >"$one/direct" &
	jobs+=($!)
	copy_later if="$RIO_TMP/data" >>"$one/appended" &
	jobs+=($!)
	copy_later of="$RIO_TMP/read" <"$one/old" &
	jobs+=($!)
	copy_later of="$RIO_TMP/read-direct" iflag=direct <"$one/older" &
	jobs+=($!)
	wait_for all_have_opened
}

start_io() {
	printf '%.0s\n' "${jobs[@]}" >&3
}

check_io() {
	local job file

	for job in "${jobs[@]}"; do
		wait "$job"
	done
	for file in "$RIO_EXPORT"/{cached,direct,appended} "$RIO_TMP"/{read,read-direct}; do
		cmp "$RIO_TMP/data" "$file"
	done
}

calls_shrink_with_the_payload_limit() {
	open_files
	# These calls are made for the old limit, and wait for a server.
	stop_riofsd TERM
	start_io
	wait_for is_calling
	ODD_PAYLOAD=32768 turn_odd
	check_io
	touch "$RIO_EXPORT"/name-{1..300}
	assert_eq "$(find "$one" -type f | wc -l)" 305 "the files listed"
	cmp "$RIO_TMP/data" "$one/cached"
}
on_both_paths calls_shrink_with_the_payload_limit

was_put_off() {
	grep -q "put off procedure $1\$" "$RIO_TMP/riofsd.log"
}

io_that_is_put_off_is_sent_again() {
	open_files
	ODD_GRACE=$RIO_TMP/grace turn_odd
	: >"$RIO_TMP/riofsd.log"
	touch "$RIO_TMP/grace"
	start_io
	truncate -s 1 "$one/short" &
	jobs+=($!)
	dd if="$one/older" iflag=direct of=/dev/null bs=1M &
	disown $!
	wait_for was_put_off 32
	wait_for was_put_off 33
	end_process $!
	rm "$RIO_TMP/grace"
	check_io
}
on_both_paths io_that_is_put_off_is_sent_again

tap_main "$@"
