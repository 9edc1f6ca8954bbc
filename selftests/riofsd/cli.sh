#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# riofsd's command line and its state file.

. "$(dirname "$0")/../lib/lib.sh"

state=/var/lib/riofsd/state-7471

setup() {
	mkdir -p "$RIO_EXPORT"
	cd "$RIO_TMP" || return
	rioctl keygen a.key
	rioctl keygen b.key
}

# refuses STATUS REGEX ARGUMENT...: in one line.
refuses() {
	local output status=0

	output=$(timeout 60 riofsd "${@:3}" 2>&1) || status=$?
	assert_match "$output" "^riofsd: [^"$'\n'"]*$2[^"$'\n'"]*\$"
	assert_eq "$status" "$1" "the status after '$output'"
}

test_a_wrong_command_line_is_explained() {
	refuses 2 "no key: .*rioctl keygen" "$RIO_EXPORT"
	refuses 2 "contradict" --no-auth --key a.key "$RIO_EXPORT"
	refuses 2 "nothing to export" --no-auth
	refuses 2 "unknown option '--noauth'" --noauth "$RIO_EXPORT"
	refuses 2 "--loops takes a number from 1 to 64, not '0'" --no-auth --loops 0 "$RIO_EXPORT"
	refuses 2 "--poll takes a number from 0 to 10000, not '1ms'" --no-auth --poll 1ms "$RIO_EXPORT"
	refuses 2 "--port needs a value" --no-auth "$RIO_EXPORT" --port
	refuses 2 "1 to 65535, not '65536'" --no-auth --port 65536 "$RIO_EXPORT"
	refuses 2 "at least 4M, not '1k'" --no-auth --session-memory 1k "$RIO_EXPORT"
	assert_match "$(riofsd --help)" "^Usage: riofsd"
	assert_match "$(riofsd --version)" "^riofsd [0-9]"
}

test_what_cannot_be_served_is_explained() {
	refuses 1 'cannot export /no\\x0awhere: No such file' --no-auth $'/no\nwhere'
	refuses 1 "cannot export a.key: Not a directory" --no-auth a.key
	refuses 1 "no usable file handles" --no-auth /proc
	refuses 1 "exported twice" --no-auth "$RIO_EXPORT" "$RIO_EXPORT/."
	refuses 1 "missing.key: No such file" --key missing.key "$RIO_EXPORT"
	assert_fails "another key is named a too" riofsd --check --key a.key ./a.key "$RIO_EXPORT"
	refuses 1 "holds no \*.key file" --key "$RIO_EXPORT" "$RIO_EXPORT"
	refuses 1 "192.0.2.99" --no-auth --listen 192.0.2.99 "$RIO_EXPORT"
	refuses 1 "give the port with --port" --no-auth --listen "$RIO_ADDR:7500" "$RIO_EXPORT"
	refuses 1 "state folder a.key/x" --no-auth --state a.key/x "$RIO_EXPORT"
	(ulimit -n 100 && refuses 1 "raise it to 256" --no-auth "$RIO_EXPORT")
	[[ ! -e $state ]] || fail "a start that failed wrote the state file"
}

test_several_keys_and_addresses() {
	{ printf '\xef\xbb\xbf' && sed 's/^/ /; s/$/ \r/' b.key; } >windows.key
	start_riofsd --listen "$RIO_ADDR" --listen "[$RIO_ADDR6]" --port " 7500" \
		--key a.key windows.key "$RIO_EXPORT"
	wait_for grep -q exporting riofsd.log
	rioctl ping "$RIO_ADDR" --count 1 --port 7500 --key a.key
	rioctl ping "$RIO_ADDR6" --count 1 --port 7500 --key b.key
	assert_fails key rioctl ping "$RIO_ADDR" --count 1 --port 7500 --no-auth
}

test_a_state_file_that_cannot_be_trusted_is_left_alone() {
	start_riofsd
	wait_for test -e "$state"
	refuses 1 "another riofsd is using port 7471" --no-auth "$RIO_EXPORT"
	stop_riofsd
	assert_eq "$(stat -c %a "$state")" 600
	cp "$state" good
	defer rm "$state"

	printf '\2' | dd of="$state" bs=1 seek=8 conv=notrunc status=none
	refuses 1 "has format version 2" --no-auth "$RIO_EXPORT"
	{ head -c -1 good && tail -c 1 good | LC_ALL=C tr '\0-\377' '\1-\377\0'; } >"$state"
	refuses 1 "is damaged" --no-auth "$RIO_EXPORT"
	: >"$state"
	refuses 1 "is damaged" --no-auth "$RIO_EXPORT"
	[[ ! -s $state ]] || fail "riofsd replaced the file"

	# What a crash in the middle of a save leaves behind.
	cp good "$state"
	echo half >"$state.new"
	start_riofsd
	rioctl ping "$RIO_ADDR" --count 1 --no-auth
}

tap_main "$@"
