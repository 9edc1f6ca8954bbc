#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A server is replaced under its clients, and takes over the keys, the state and the handles.

. "$(dirname "$0")/common.sh"

keys=$RIO_TMP/keys
serving=(--key "$keys" --no-root-squash "$RIO_EXPORT")

make_key() {
	from old rioctl keygen "$keys/$1.key" "${@:2}" >/dev/null
}

start_afresh() {
	rm -rf "$RIO_EXPORT" "$keys" /var/lib/riofsd/*
	mkdir -p "$keys" "$RIO_EXPORT"
	make_key client
}

# begin_work NAME MOUNTPOINT: leaves locks, and data that the server has not committed.
begin_work() {
	mkdir "$2/$1"
	echo kept >"$2/$1/closed"
	agent "$1-reader" "$2/$1/closed" r
	echo 12345678 >"$2/$1/mapped"
	agent "$1-mapper" "$2/$1/mapped"
	agent "$1" "$2/$1/written" c
	does "$1" lock w 2 10
	does "$1" flock w
	does "$1" write 0 before,
	does "$1-mapper" store 0 stored
}

# end_work NAME MOUNTPOINT OTHER_MOUNTPOINT
end_work() {
	agent "$1-rival" "$3/$1/written"
	wait_for -t 30 answers 'w 2 10' "$1-rival" lock-test r 0 0
	gets EAGAIN "$1-rival" flock r
	gets kept "$1-reader" read 0
	does "$1" write 7 after
	does "$1" fsync
	does "$1-mapper" fsync
	assert_eq "$(<"$RIO_EXPORT/$1/written")" before,after
	assert_eq "$(<"$RIO_EXPORT/$1/mapped")" stored78
	does "$1" close
	does "$1-rival" lock w 0 0
	mv "$2/$1/closed" "$2/$1/renamed"
	assert_eq "$(<"$RIO_EXPORT/$1/renamed")" kept
}

AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE() {
	local options=key=$keys/client.key,actimeo=600

	use_module "$1"
	start_afresh
	from "$2" start_riofsd "${serving[@]}"
	runs_from "$2" "$(riofsd_pid)"
	from "$1" mount_riofs "$options$(! has_passthrough || echo ,passthrough)" "$one"
	from "$1" mount_riofs "$options,nopassthrough" "$two"
	begin_work kernel "$one"
	begin_work daemon "$two"

	stop_riofsd "$4"
	# Emptying the files stands for the server's memory, lost with its power.
	[[ $4 != KILL ]] || truncate -s 0 "$RIO_EXPORT"/{kernel,daemon}/written
	from "$3" restart_riofsd "$4" "${serving[@]}" "${@:5}"
	runs_from "$3" "$(riofsd_pid)"
	end_work kernel "$one" "$two"
	end_work daemon "$two" "$one"
}
for_each_release AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE old old new TERM
for_each_release AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE old old new KILL
for_each_release AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE new old new KILL
for_each_release AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE new new old TERM

the_old_server_becomes_a_gateway_under_old_clients() {
	rm -rf /scratch/cluster
	AGE_clients_go_from_the_AGE_server_to_the_AGE_after_AGE old old new TERM --cluster /scratch/cluster
}
for_each_release the_old_server_becomes_a_gateway_under_old_clients

old_keys_keep_their_limits() {
	use_module new
	start_afresh
	make_key reader --read-only --name a.reader
	make_key squashed --root-squash
	make_key elsewhere --export /scratch/elsewhere
	mkdir -p /scratch/elsewhere
	chmod 777 "$RIO_EXPORT"
	start_riofsd "${serving[@]}" /scratch/elsewhere
	mount_riofs "key=$keys/squashed.key" "$one"
	echo text >"$one/file"
	assert_eq "$(stat -c %u "$RIO_EXPORT/file")" 65534 "the owner"
	mount_riofs "key=$keys/reader.key" "$two"
	assert_eq "$(<"$two/file")" text
	assert_fails 'Read-only' touch "$two/file"
	assert_fails "$RIO_EXPORT" mount_riofs "key=$keys/elsewhere.key" /mnt/three
	mount_riofs "key=$keys/elsewhere.key" /mnt/three "$RIO_SERVER:/scratch/elsewhere"
}
for_each_release old_keys_keep_their_limits

tap_main "$@"
