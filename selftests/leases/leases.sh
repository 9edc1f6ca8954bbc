#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What leases promise, and the calls that they save, for an ordinary user with default settings.

. "$(dirname "$0")/common.sh"

setup() {
	rm -rf "$RIO_EXPORT" /var/lib/riofsd/*
	start_riofsd --no-auth "$RIO_EXPORT"
	chmod 777 "$RIO_EXPORT"
	path=nopassthrough mount_client /mnt/nopassthrough-a
	path=nopassthrough mount_client /mnt/nopassthrough-b
	has_passthrough || return 0
	path=passthrough mount_client /mnt/passthrough-a
	path=passthrough mount_client /mnt/passthrough-b
}

user() {
	setpriv --reuid 1000 --regid 1000 --groups 2001,2002 env HOME=/ "$@"
}

# Sets $a, $b and $disk to one new folder, on two clients and on the server.
new_folder() {
	local name=${FUNCNAME[1]}.${path:=nopassthrough}

	need_leases
	a=/mnt/$path-a/$name b=/mnt/$path-b/$name disk=$RIO_EXPORT/$name
	user mkdir "$a"
}

# put FILE TEXT
put() {
	user sh -c 'echo "$2" >"$1"' - "$@"
}

a_file_that_is_saved_by_a_rename_is_copied_whole() {
	local round

	new_folder
	put "$a/file" 0
	for round in 1 2 3; do
		user cat "$b/file"
		put "$a/new" "$round"
		user mv --backup=simple "$a/new" "$a/file"
		user cp "$b/file" "$b/copy"
		assert_eq "$(<"$disk/copy")" "$round"
	done
}
on_both_paths a_file_that_is_saved_by_a_rename_is_copied_whole

test_a_replaced_symbolic_link_leads_to_its_new_target() {
	new_folder
	user ln -s old "$a/link"
	assert_eq "$(user readlink "$b/link")" old
	user ln -sfn new "$a/link"
	assert_eq "$(user readlink "$b/link")" new
}

test_a_name_that_was_missing_is_found_at_once() {
	new_folder
	user ls "$b"
	user test ! -e "$b/name"
	assert_le "$(calls_of user sh -c "for i in $(echo {1..50}); do [ ! -e $b/n\$i ]; done")" 20
	put "$a/name" text
	user test -e "$b/name"
	assert_eq "$(user ls "$b")" name
}

a_second_build_makes_almost_no_call() {
	local i

	new_folder
	user mkdir "$a"/include{1..8}
	for i in {1..24}; do
		put "$a/include$((i % 8 + 1))/h$i.h" "int f$i(void);"
		echo "#include <h$i.h>"
	done >"$RIO_TMP/main.c"
	user cp "$RIO_TMP/main.c" "$a"
	user gcc -E -I"$b"/include{1..8} "$b/main.c" | grep -c '^int f' | grep -x 24
	assert_le "$(calls_of user gcc -E -I"$b"/include{1..8} "$b/main.c")" 10
	put "$a/include1/h1.h" 'int first(void);'
	user gcc -E -I"$b"/include{1..8} "$b/main.c" | grep first
}
on_both_paths a_second_build_makes_almost_no_call

test_a_walk_fetches_attributes_ahead() {
	new_folder
	(cd "$disk" && touch f{1..300})
	assert_le "$(calls_of user stat "$b"/f{1..300})" 20
}

# Each folder has a READDIR, and no ACCESS before it.
test_a_small_folder_is_listed_with_its_open() {
	new_folder
	mkdir "$disk"/d{1..30}
	touch "$disk"/d{1..30}/file
	assert_le "$(calls_of user ls -R "$b")" 45
	assert_eq "$(user find "$b" -name file | wc -l)" 30
}

a_small_file_comes_with_its_open() {
	local i

	new_folder
	for i in {1..40}; do
		printf '%05000d' "$i" >"$disk/f$i"
	done
	assert_le "$(calls_of user cat "$b"/f{1..40})" 60
	assert_eq "$(user cat "$b"/f{1..40} | cksum)" "$(cat "$disk"/f{1..40} | cksum)"
}
on_both_paths a_small_file_comes_with_its_open

# Each has a CREATE and at most one CLOSE.
test_a_create_takes_no_lookup() {
	new_folder
	assert_le "$(calls_of user sh -c "for i in $(echo {1..100}); do : >$a/f\$i; done")" 230
}

# Each of the server's workers becomes the user once.
test_writing_new_files_changes_no_credentials() {
	new_folder
	trace_syscall "$(riofsd_pid)" setgroups
	user sh -c "for i in $(echo {1..100}); do echo text >$a/f\$i; done"
	kill "$tracer"
	wait "$tracer" || true
	assert_le "$(grep -c 'setgroups(' "$RIO_TMP/trace")" 40
}

a_write_on_the_server_is_seen_by_the_next_open() {
	local round

	new_folder
	echo 0 >"$disk/file"
	for round in {1..9}; do
		: <"$b/file"
		: <"$b/file"
		echo "$round" 1<>"$disk/file"
		read -r <"$b/file"
		assert_eq "$REPLY" "$round"
	done
}
on_both_paths a_write_on_the_server_is_seen_by_the_next_open

# RENEW and RECALLS do not count: on a slow host, half a term passes between two looks.
stat_is_cached() {
	echo >"$tracing/trace"
	user stat "$1" && ! grep rio_call_start "$tracing/trace" | grep -vE 'procedure=(49|50) '
}

# The server ignores its own writes, and must not ignore these with them.
test_a_write_on_the_server_recalls_the_size() {
	local fd

	new_folder
	put "$a/file" text
	exec {fd}>>"$disk/file"
	trace_event rio_call_start
	wait_for stat_is_cached "$b/file"
	echo more >&"$fd"
	wait_for -t 2 eval '(($(user stat -c %s "$b/file") == 10))'
	exec {fd}>&-
}

test_names_that_change_on_the_server_are_recalled() {
	local before

	new_folder
	put "$a/old" text
	user ls -l "$b"
	user test ! -e "$b/new"
	before=$(counter lease_recalls)
	mv "$disk/old" "$disk/new"
	wait_for counter_reaches lease_recalls $((before + 2))
	wait_for -t 2 user test -e "$b/new" -a ! -e "$b/old"
}

test_the_cache_answers_only_users_whom_the_server_lets_in() {
	new_folder
	put "$a/file" secret
	user chmod 600 "$a/file"
	user cat "$b/file" "$b/file"
	assert_fails 'Permission denied' cat "$b/file"
	user chmod 700 "$a"
	user ls -l "$b"
	assert_fails 'Permission denied' ls "$b"
	assert_fails 'Permission denied' stat "$b/missing"
}

test_a_cached_open_is_for_one_set_of_groups() {
	new_folder
	install -m 040 -o 1001 -g 2001 /etc/passwd "$disk/file"
	setpriv --groups 2001 cat "$b/file" "$b/file"
	assert_fails 'Permission denied' setpriv --groups 2002 cat "$b/file"
}

a_cached_open_keeps_a_file_that_is_removed_elsewhere() {
	new_folder
	head -c 100K /dev/zero | tr '\0' x >"$disk/file"
	: <"$b/file"
	agent b "$b/file" r
	user rm "$a/file"
	assert_eq "$(wc -c <"/proc/${agent_pid[b]}/fd/3")" 102400
}
on_both_paths a_cached_open_keeps_a_file_that_is_removed_elsewhere

# Returns when the server has looked at the file, and is about to unlink it. Sets $remover.
start_slow_unlink() {
	trace_syscall "$(riofsd_pid)" unlinkat 3s
	user rm "$1" &
	remover=$!
	wait_for grep -q unlinkat "$RIO_TMP/trace"
}

# One descriptor is the cache's, which may be evicted. The other is the pin.
test_a_file_that_is_opened_during_its_unlink_is_pinned() {
	new_folder
	echo text >"$disk/file"
	start_slow_unlink "$a/file"
	agent b "$b/file" r
	wait "$remover"
	assert_eq "$(find "/proc/$(riofsd_pid)/fd" -lname "*/${a##*/}/file (deleted)" | wc -l)" 2
}

test_a_link_that_is_made_during_an_unlink_goes_when_it_is_renamed() {
	new_folder
	user mkdir "$a"/{one,two}
	put "$a/one/file" text
	user stat "$b/one/file"
	start_slow_unlink "$a/one/file"
	user ln "$b/one/file" "$b/two/link"
	user stat "$a/two/link"
	wait "$remover"
	user mv "$b/two/link" "$b/two/moved"
	user test ! -e "$a/two/link"
}

test_a_recall_leaves_a_working_directory_in_place() {
	new_folder
	cd "$b" || return
	defer cd /
	chmod 775 "$disk"
	wait_for eval "[[ \$(stat -c %a $b) == 775 ]]"
	assert_eq "$(env pwd -P)" "$b"
}

test_two_mounts_that_change_one_folder_both_finish() {
	local root workers=()

	new_folder
	for root in "$a" "$b"; do
		user sh -ec "for i in $(echo {1..60}); do
			[ ! -e $root/missing ]; : >$root/\$\$.\$i; echo $root/* >/dev/null; done" &
		workers+=($!)
	done
	wait "${workers[0]}" "${workers[1]}"
	assert_eq "$(user find "$a" "$b" -type f | wc -l)" 240
	assert_eq "$(server_counter lease_timeouts)" 0
}

tap_main "$@"
