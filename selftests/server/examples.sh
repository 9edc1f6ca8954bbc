#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The programs of tools/examples do what they say.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/testd.sh"

key=$RIO_TMP/kv.key

setup() {
	rioctl keygen "$key" >/dev/null
}

kv() {
	kv-client "$RIO_ADDR" "$key" "$@"
}

test_values_are_stored_replaced_and_taken_once() {
	TESTD=kv-server start_testd "$key"
	head -c 500000 /usr/bin/bash >"$RIO_TMP/value"
	kv put 'a name' <<<old
	kv put 'a name' <"$RIO_TMP/value"
	kv get 'a name' | cmp - "$RIO_TMP/value"
	kv take 'a name' | cmp - "$RIO_TMP/value"
	assert_fails 'no such name' kv take 'a name'
	assert_fails 'at most [0-9]+ bytes' kv put endless </dev/zero
	stop_testd TERM
}

test_a_libuv_client_sees_its_server_die_and_return() {
	local out=$RIO_TMP/watch watcher

	TESTD=kv-server start_testd "$key"
	kv put colour <<<red
	kv-watch "$RIO_ADDR" "$key" colour >"$out" 2>&1 &
	watcher=$!
	defer kill "$watcher"
	wait_for grep -x red "$out"

	stop_testd KILL
	wait_for -t 30 grep 'the server is away' "$out"
	TESTD=kv-server start_testd "$key"
	kv put colour <<<green
	wait_for -t 30 grep -x green "$out"
}

test_a_key_whose_limits_would_be_ignored_is_refused() {
	rioctl keygen "$RIO_TMP/limited.key" --read-only >/dev/null
	assert_fails 'limited.key limits its holder' timeout 60 kv-server "$RIO_TMP/limited.key"
}

tap_main "$@"
