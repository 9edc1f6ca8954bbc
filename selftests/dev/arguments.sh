#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rioctl's arguments and keygen, none of which needs the module.

. "$(dirname "$0")/../lib/lib.sh"

commands=(ping bench stat calls trace abort keygen doctor)

# misuse REGEX ARGUMENT...: one line that matches, and status 2.
misuse() {
	local output status=0

	output=$(rioctl "${@:2}" 2>&1) || status=$?
	assert_eq "$status" 2 "the status of 'rioctl ${*:2}'"
	assert_match "$output" "^rioctl: [^"$'\n'"]*$1[^"$'\n'"]*$"
}

enter_new_folder() {
	cd "$(mktemp -d)" || return
	defer rm -r "$PWD"
}

test_every_command_is_listed_and_has_help() {
	local command

	for command in "${commands[@]}"; do
		assert_match "$(rioctl --help)" "  $command "
		assert_match "$(rioctl "${command^^}" --help)" "^Usage: rioctl $command "
		assert_eq "$(rioctl help "$command")" "$(rioctl "$command" -h)"
	done
	assert_match "$(rioctl --version)" '^rioctl [0-9]+\.[0-9]+'
	assert_fails Usage rioctl
}

test_a_mistake_gets_one_line_that_names_it() {
	local host=192.0.2.1

	misuse "no command 'pong'" pong
	misuse 'needs a HOST' ping --no-auth
	misuse "'b' is one argument too many" ping "$host" b
	misuse 'give --key FILE, or --no-auth' ping "$host"
	misuse 'exclude each other' ping "$host" --key k --no-auth
	misuse "'--cuont' is unknown" ping "$host" --cuont=1
	misuse 'no option -z' ping "$host" -z
	misuse '--count needs a value' ping "$host" --count
	misuse '--no-auth takes no value' ping "$host" --no-auth=no
	misuse '--port was given twice' ping "$host" --port 1 -p 2
	misuse "--count takes a whole number from 1 to .*, not '0'" ping "$host" --count 0
	misuse "from 1 to 65535, not '65536'" bench "$host" --port 65536
	misuse "0 to 1048576 bytes.*not '2M'" bench "$host" --size 2M
	misuse "--interval takes a time from 10 ms.*not 'soon'" stat --interval soon
	misuse 'exclude each other' stat --json --prometheus
	misuse 'needs --interval' stat --count 2
	misuse 'either a MOUNTPOINT or --session' abort
	misuse 'needs a FILE' keygen
}

test_what_was_typed_cannot_forge_a_line() {
	misuse 'a\\x0arioctl: \\x1b' $'a\nrioctl: \e[2J'
}

test_output_that_cannot_be_written_is_a_failure() {
	assert_fails 'No space left' eval 'rioctl --help >/dev/full'
}

test_keygen_makes_a_private_key_that_is_new_each_time() {
	enter_new_folder
	umask 0
	assert_eq "$(rioctl keygen 'my host.key' 2>&1)" '' 'the output'
	rioctl keygen other
	assert_eq "$(stat -c %a other)" 600 'the mode'
	grep -qx 'name = my_host' 'my host.key'
	assert_eq "$(grep -Ehx 'secret = [0-9a-f]{64}' ./* | sort -u | wc -l)" 2 'different secrets'
}

test_keygen_writes_the_limits() {
	enter_new_folder
	rioctl keygen k --name backup --export /a --export '/b c' --read-only --root-squash
	assert_eq "$(grep -v '^#\|^secret' k | tr '\n' '|')" \
		'name = backup|export = "/a"|export = "/b c"|read-only = yes|root-squash = yes|'
}

test_keygen_overwrites_nothing_and_leaves_nothing_when_it_fails() {
	enter_new_folder
	echo precious >k
	ln -s elsewhere link
	assert_fails 'never overwritten' rioctl keygen k
	assert_fails 'never overwritten' rioctl keygen link
	assert_fails 'No such file' rioctl keygen no/k
	assert_fails 'absolute path' rioctl keygen new --export relative
	assert_fails 'line break' rioctl keygen new --export $'/a\nread-only = no'
	misuse '--name takes' keygen new --name 'a b'
	assert_eq "$(echo ./*) $(<k)" './k ./link precious'
}

tap_main "$@"
