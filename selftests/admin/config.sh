#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The file of exports, as riofsd --check reads it.

. "$(dirname "$0")/../lib/lib.sh"

setup() {
	t=$RIO_TMP/top
	mkdir "$t"
	mount -t tmpfs top "$t"
	defer umount -l "$t"
	cd "$t" || return
	mkdir -p one/sub two 'old data' keys
	rioctl keygen keys/a.key
	rioctl keygen keys/b.key
	plain='any key, read-write, squash root to 65534:65534'
}

check() {
	riofsd --check --state state --config conf "$@"
}

# finds LINE REGEX TEXT...: that mistake alone, which costs no other export.
finds() {
	local status=0

	printf '%s\n' "${@:3}" "[$t/two]" >conf
	check --key keys >out 2>err || status=$?
	assert_match "$(<err)" "^riofsd: $t/conf, line $1: [^"$'\n'"]*$2[^"$'\n'"]*\$"
	assert_eq "$status" 1 'the status'
}

# leaves_out ARGUMENT...: the same, and nothing else is exported.
leaves_out() {
	finds "$@"
	assert_eq "$(<out)" "$t/two: $plain"
}

refuses_all() {
	finds "$@"
	assert_eq "$(<out)" ''
}

test_a_key_inherits_what_it_does_not_set() {
	cat >conf <<-END
		[$t/one key b]
		subfolder = sub
		read-only = no
		addresses = any
		[$t/one]
		read-only = yes
		squash = all
		anon-uid = 7
		anon-gid = 8
		addresses = 192.0.2.7, 10.0.0.0/8
		addresses = 2001:db8::/64
		keys = a
		[$t/two]
	END
	assert_eq "$(check --key keys)" "$(cat <<-END
		$t/one: keys a, read-only, squash all to 7:8, from 192.0.2.7 10.0.0.0/8 2001:db8::/64
		$t/one/sub: key b, read-write, squash all to 7:8, from any
		$t/two: $plain
	END
	)"
}

test_the_flags_stand_beside_the_file() {
	printf '%s\n' "[$t/one]" 'read-only = no' 'squash = root' >conf
	assert_eq "$(check --read-only --no-root-squash two)" \
		"$t/two: any key, read-only, squash none"$'\n'"$t/one: ${plain/read-write/read-only}"
}

test_it_is_read_as_people_type_it() {
	local expected="$t/old data: key a, read-only, squash none, from 10.1.0.0/16"

	printf '\xef\xbb\xbf# %0300d\r\n\r\n  [ Export "%s/old data/" ] ; why\r\n' 0 "$t" >conf
	printf '\tRoot_Squash : OFF # why\r\n\tKEYS="b"\r["%s/old data" KEY=a]\n' "$t" >>conf
	printf "    Read Only = 'Yes' ; why\n    address = 10.1.0.0/16," >>conf
	assert_eq "$(check | tail -n 1)" "$expected"
}

test_a_long_heading_is_not_cut_short() {
	local long

	long=$t/$(printf 'x%.0s' {1..100})
	mkdir "$long"{1,2}
	printf '%s\n' "[${long}1]" "[${long}2]" 'read-only = yes' >conf
	assert_eq "$(check)" "${long}1: $plain"$'\n'"${long}2: ${plain/read-write/read-only}"
}

test_a_mistake_is_named_and_its_export_left_out() {
	leaves_out 2 'read-olny: there is no such setting' "[$t/one]" 'read-olny = yes'
	leaves_out 2 "'setting = value'" "[$t/one]" 'read-only'
	leaves_out 2 'yes or no' "[$t/one]" 'read-only = ro'
	leaves_out 2 'no-break space' "[$t/one]" $'read-only =\xc2\xa0yes'
	leaves_out 2 'no value' "[$t/one]" 'keys ='
	leaves_out 3 'set that already' "[$t/one]" 'squash = all' 'root-squash = no'
	leaves_out 2 'none, root or all' "[$t/one]" 'squash = yes'
	leaves_out 2 'from 0 to 4294967294' "[$t/one]" 'anon-uid = -2'
	leaves_out 2 'host names' "[$t/one]" 'addresses = 10.0.0.1 node7'
	leaves_out 2 'host names' "[$t/one]" 'addresses = 10.0.0.0/33'
	leaves_out 2 'host names' "[$t/one]" 'addresses = [2001:db8::1]'
	leaves_out 2 'quote is not closed' "[$t/one]" 'subfolder = "sub'
	leaves_out 2 "'\\.\\.'" "[$t/one]" 'subfolder = sub/../..'
	leaves_out 2 'holds up to [0-9]+ bytes' "[$t/one]" "keys = $(printf 'a %.0s' {1..3000})"
	leaves_out 2 'in quotes' "[$t/one]" "[$t/one kye a]" 'read-only = yes'
	leaves_out 1 "lacks its ']'" "[$t/one"
	leaves_out 2 'exported twice' "[$t/one]" "[$t/one/]"
	leaves_out 2 'exported twice' "[$t/one]" "[$t/two/../one]"
	leaves_out 1 'needs a section' "[$t/one key a]"
	leaves_out 1 'No such file' "[$t/gone]" "[$t/gone key a]"
	leaves_out 1 'nothing is mounted' "[$t/one]" 'mount-point = yes' "[$t/one key a]"
	ln -s ../two one/link
	leaves_out 1 'symbolic link' "[$t/one]" 'subfolder = link'
}

test_a_mistake_for_one_key_leaves_out_only_that() {
	finds 3 'yes or no' "[$t/one]" "[$t/one key a]" 'read-only = maybe'
	assert_eq "$(<out)" "$t/one: $plain"$'\n'"$t/two: $plain"
	finds 2 'no key named c' "[$t/one]" "[$t/one key c]"
}

test_a_mistake_that_has_no_export_refuses_the_file() {
	refuses_all 1 'before the first heading' 'read-only = yes'
	refuses_all 2 'absolute path' "[$t/one]" '[one key a]' 'read-only = yes'
	echo "[$t/one]" | iconv -t UTF-16 >conf
	assert_fails 'UTF-16' check
	head -c 2M /dev/zero | tr '\0' '\n' >conf
	assert_fails 'larger than 1 MiB' check
	rm conf
	assert_fails 'cannot read .*No such file' check
}

test_a_heading_that_may_be_of_any_export_refuses_the_file() {
	refuses_all 2 "'setting = value'" "[$t/one]" "$t/two key a]" 'read-only = yes'
	refuses_all 2 'no such setting' "[$t/one]" "$t/two key=a]" 'read-only = yes'
	refuses_all 2 "'setting = value'" "[$t/one]" "x[$t/two key a]" 'read-only = yes'
	refuses_all 1 'in quotes' "[$t/twokey a]" 'read-only = yes'
	refuses_all 2 'in quotes' "[\"$t/old data\"]" "[$t/old data key a]" 'read-only = yes'
	refuses_all 3 'in quotes' "[$t/one]" "[\"$t/one more\"]" "[$t/one more key a]"
}

test_two_sections_for_one_folder_get_a_warning() {
	printf '%s\n' "[$t/one]" 'subfolder = sub' 'read-only = yes' "[$t/one/sub]" >conf
	assert_match "$(check 2>&1)" "warning: .*lines 1 and 4 .* $t/one/sub .* line 4 counts"
	printf '%s\n' "[$t/one]" "[$t/one key a]" 'subfolder = sub' 'read-only = yes' "[$t/one/sub]" >conf
	assert_eq "$(check 2>&1 >/dev/null)" ''
}

test_an_empty_file_gets_a_warning() {
	: >conf
	assert_match "$(check 2>&1)" 'names no folder'
}

test_the_number_of_exports_is_limited() {
	mkdir -p many/{1..257}
	printf "[$t/many/%d]\\n" {1..257} >conf
	assert_fails "line 257: .*the limit is 256" check
	assert_eq "$(check 2>/dev/null | wc -l)" 256
}

test_a_hidden_mount_is_named() {
	mount -t tmpfs hidden one/sub
	defer umount one/sub
	echo "[$t/one]" >conf
	assert_match "$(check 2>&1)" "warning: the export $t/one hides what is mounted on $t/one/sub"
	printf '%s\n' "[$t/one/sub]" 'mount-point = yes' >>conf
	assert_eq "$(check 2>&1)" "$t/one: $plain"$'\n'"$t/one/sub: $plain, mount point"
}

test_a_key_file_that_asks_for_root_is_told_why_not() {
	{ cat keys/a.key && echo 'root-squash = no'; } >root.key
	echo "[$t/one]" >conf
	assert_match "$(check --key root.key 2>&1)" "can only take rights away.*\\[$t/one key a\\]"
	printf '%s\n' "[$t/one key a]" 'squash = none' >>conf
	assert_eq "$(check --key root.key 2>&1 >/dev/null)" ''
}

test_only_an_exports_own_section_can_share_locks() {
	finds 3 "export's own section" "[$t/one]" "[$t/one key a]" 'share-locks = yes'
	printf '%s\n' "[$t/one]" 'Share Locks = on' >conf
	assert_eq "$(check --key keys)" "$t/one: $plain, shares locks"
}

tap_main "$@"
