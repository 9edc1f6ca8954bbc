#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Several clients and several users. Only opens, never timeouts, refresh these mounts.

. "$(dirname "$0")/common.sh"

setup() {
	fresh_server
	chmod 777 "$RIO_EXPORT"
	path=nopassthrough mount_client /mnt/nopassthrough-a actimeo=600
	path=nopassthrough mount_client /mnt/nopassthrough-b actimeo=600
	has_passthrough || return 0
	path=passthrough mount_client /mnt/passthrough-a actimeo=600
	path=passthrough mount_client /mnt/passthrough-b actimeo=600
}

# Sets $a, $b and $disk to one new name, on two clients and on the server.
new_name() {
	local name=${FUNCNAME[1]}.${path:=nopassthrough}

	a=/mnt/$path-a/$name b=/mnt/$path-b/$name disk=$RIO_EXPORT/$name
}

an_open_sees_what_was_closed_elsewhere() {
	local round

	new_name
	[[ ! -e $b ]]
	for ((round = 10; round < 30; round++)); do
		echo "$round" 1<>"$a"
		assert_eq "$(<"$b")" "$round"
	done
	echo longer >>"$a"
	agent b "$b" r
	gets 10 b copy "$b.copy"
	gets 10 b size
	echo x >"$a"
	assert_eq "$(<"$b")" x
}
on_both_paths an_open_sees_what_was_closed_elsewhere

an_open_finds_the_file_that_replaced_an_open_one() {
	new_name
	echo old >"$a"
	agent reader "$b" r
	echo new >"$a.new"
	mv "$a.new" "$a"
	assert_eq "$(<"$b")" new
	gets old reader read 0
	assert_eq "$(<"/proc/${agent_pid[reader]}/fd/3")" old
}
on_both_paths an_open_finds_the_file_that_replaced_an_open_one

writers_of_one_page_keep_their_bytes() {
	new_name
	echo ...... >"$a"
	agent a "$a"
	agent b "$b"
	gets ...... a read 0
	gets ...... b read 0
	does a write 0 A
	does b write 2 B
	does a write 4 A
	does b close
	does a close
	assert_eq "$(<"$disk")" A.B.A.
}
in_the_daemon writers_of_one_page_keep_their_bytes

appends_from_two_clients_stay_whole() {
	local x y

	printf -v x 'x%.0s' {1..199}
	y=${x//x/y}
	new_name
	# An old FUSE cannot both keep an append whole and map the file.
	agent a "$a" "ca$(has_passthrough || echo w)"
	agent b "$b" wa
	tell a write 0 "$x," 50
	tell b write 0 "$y," 50
	hear a ok
	hear b ok
	assert_eq "$(tr , '\n' <"$disk" | sort | uniq -c | xargs)" "50 $x 50 $y"
}
in_the_daemon appends_from_two_clients_stay_whole

the_times_after_a_close_are_final() {
	new_name
	agent a "$a" c
	does a write 0 data
	gets 4 a size
	does a close
	assert_eq "$(stat -c '%y %z' "$a")" "$(stat -c '%y %z' "$disk")"
}
on_both_paths the_times_after_a_close_are_final

a_program_runs_without_being_readable() {
	new_name
	install -m 711 /bin/echo "$a"
	assert_eq "$(as_user 1001 env "$b" ran)" ran
	assert_fails 'Permission denied' as_user 1001 cat "$b"
}
on_both_paths a_program_runs_without_being_readable

a_write_by_another_user_clears_setuid() {
	new_name
	install -m 6777 /dev/null "$a"
	as_user 1001 sh -c "echo x 1<>$a"
	assert_eq "$(stat -c %a "$a" "$disk" | xargs)" '777 777'
}
on_both_paths a_write_by_another_user_clears_setuid

a_write_by_root_keeps_setuid_while_another_user_has_the_file_open() {
	new_name
	install -m 6777 /dev/null "$a"
	agent a "$a" w
	as_user 1001 sh -c ": <>$a"
	does a write 0 x
	does a close
	assert_eq "$(stat -c %a "$a" "$disk" | xargs)" '6777 6777'
}
on_both_paths a_write_by_root_keeps_setuid_while_another_user_has_the_file_open

a_write_clears_setuid_that_was_set_elsewhere_while_root_has_the_file_open() {
	local user

	new_name
	install -m 666 /dev/null "$a"
	chown 1001 "$a"
	as_user 1001 sh -c "exec 5<>$a; touch $a.open; until [ -e $a.go ]; do sleep 0.1; done
		echo x >&5" &
	user=$!
	wait_for test -e "$disk.open"
	agent a "$a" w
	chmod 4777 "$disk"
	touch "$disk.go"
	wait "$user"
	assert_eq "$(stat -c %a "$disk")" 777
}
on_both_paths a_write_clears_setuid_that_was_set_elsewhere_while_root_has_the_file_open

seek_data_finds_what_was_stored_in_a_mapping() {
	new_name
	truncate -s 1M "$a"
	agent a "$a"
	does a store 65536 x
	gets 65536 a seek-data 65536
}
on_both_paths seek_data_finds_what_was_stored_in_a_mapping

offsets_past_4_gib_work() {
	new_name
	agent a "$a" c
	does a write $((5 << 30)) far
	does a close
	agent b "$b" r
	gets far b read $((5 << 30))
	assert_eq "$(stat -c %s "$disk")" $(((5 << 30) + 3))
}
in_the_daemon offsets_past_4_gib_work

test_a_cached_name_does_not_open_a_private_directory() {
	new_name
	mkdir -m 700 "$a"
	echo secret >"$a/file"
	assert_fails 'Permission denied' as_user 1001 cat "$a/file"
	setfacl -m u:1001:x "$a"
	assert_eq "$(as_user 1001 cat "$a/file")" secret
	assert_fails 'Permission denied' as_user 1002 stat "$a/file"
}

test_actimeo_bounds_what_is_cached() {
	new_name
	mount_client /mnt/none noac
	mount_client /mnt/brief noleases,actimeo=0.5
	mount_client /mnt/long noleases,actimeo=600
	b=/mnt/long/${a##*/}
	: >"$a"
	[[ ! -x $b && ! -x /mnt/none/${a##*/} && ! -x /mnt/brief/${a##*/} ]]
	chmod 755 "$a"
	assert_eq "$(stat -c %a "/mnt/none/${a##*/}")" 755
	wait_for test -x "/mnt/brief/${a##*/}"
	assert_eq "$(stat -c %a "$b")" 644
}

test_names_of_any_bytes_and_special_files_arrive() {
	local long

	new_name
	printf -v long '\xff\n%0253d' 0
	mkdir "$a"
	: >"$a/$long"
	mknod "$a/device" b 259 70000
	assert_fails 'too long' touch "$a/${long}0"
	assert_eq "$(ls -b "$b")" "$(ls -b "$disk")"
	[[ -f $disk/$long ]]
	assert_eq "$(stat -c '%i %F %Hr:%Lr' "$b/device")" \
		"$(stat -c %i "$disk/device") block special file 259:70000"
}

test_a_large_directory_can_be_emptied_while_it_is_read() {
	local i

	new_name
	mkdir "$disk"
	for ((i = 0; i < 700; i++)); do
		: >"$disk/a-name-that-is-long-enough-to-need-several-batches-$i"
	done
	assert_eq "$(find "$a" -type f -size 0 | sort -u | wc -l)" 700
	perl -e 'opendir D, $ARGV[0]; unlink "$ARGV[0]/$_" while $_ = readdir D' "$b"
	rmdir "$b"
}

tap_main "$@"
