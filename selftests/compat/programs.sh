#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Programs, shared libraries and modules of different ages work together.

. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/../server/testd.sh"

key=$RIO_TMP/kv.key
value=$RIO_TMP/value

setup() {
	rioctl keygen "$key" >/dev/null
	head -c 50000 /usr/bin/bash >"$value"
}

# uses_libraries AGE PROGRAM: it would find that age's, and has no copy of its own.
uses_libraries() {
	assert_match "$(on_libraries "$1" ldd "$2")" "librio[-a-z]*\.so\.0 => ${!1}/lib/" "what $2 loads"
}

# The release's own tests of librio and /dev/rio, with its own server on those libraries.
old_tests_pass_on_AGE_libraries_and_the_AGE_module() {
	use_module "$2"
	uses_libraries "$1" "$old/selftests/dev/calls"
	on_libraries "$1" from old "$old/selftests/dev/calls" >"$RIO_TMP/out" || fail "$(<"$RIO_TMP/out")"
	grep 'Totals: pass:[1-9]' "$RIO_TMP/out"
}
for_each_release old_tests_pass_on_AGE_libraries_and_the_AGE_module new new
for_each_release old_tests_pass_on_AGE_libraries_and_the_AGE_module new old
for_each_release old_tests_pass_on_AGE_libraries_and_the_AGE_module old new

old_tests_pass_on_the_AGE_server_library() {
	uses_libraries "$1" "$old/selftests/server/api"
	on_libraries "$1" "$old/selftests/server/api" >"$RIO_TMP/out" || fail "$(<"$RIO_TMP/out")"
	grep 'Totals: pass:[1-9]' "$RIO_TMP/out"
}
for_each_release old_tests_pass_on_the_AGE_server_library new
for_each_release old_tests_pass_on_the_AGE_server_library grown

old_structures_are_honoured_by_AGE_libraries_and_the_AGE_module() {
	use_module "$2"
	start_riofsd
	uses_libraries "$1" "$old/bin/rio-fenced"
	on_libraries "$1" "$old/bin/rio-fenced" "$RIO_ADDR"
}
for_each_release old_structures_are_honoured_by_AGE_libraries_and_the_AGE_module new new
for_each_release old_structures_are_honoured_by_AGE_libraries_and_the_AGE_module grown old
for_each_release old_structures_are_honoured_by_AGE_libraries_and_the_AGE_module grown grown

new_examples_run_on_old_libraries() {
	local client=("$new/compat/kv-client" "$RIO_ADDR" "$key")

	use_module old
	uses_libraries old "$new/compat/kv-server"
	uses_libraries old "$new/compat/kv-client"
	TESTD=$new/compat/kv-server on_libraries old start_testd "$key"
	on_libraries old "${client[@]}" put a <"$value"
	on_libraries old "${client[@]}" take a | cmp - "$value"
}
for_each_release new_examples_run_on_old_libraries

what_the_old_module_lacks_is_named() {
	use_module old
	start_riofsd
	rioctl ping "$RIO_ADDR" --no-auth --count 1 --tos 104 --ack-timeout 0
	assert_fails 'module cannot set the acknowledgment timeout' mount_riofs ack_timeout=18
	assert_match "$(rioctl doctor "$RIO_ADDR")" 'does not report its traffic class'
}
for_each_release what_the_old_module_lacks_is_named

# copy_through_module: the old example client copies a value on whichever server runs.
copy_through_module() {
	from old kv-client "$RIO_ADDR" "$key" put a <"$value"
	insmod "$new/compat/$release/kv_client.ko" host="$RIO_ADDR" secret="$(secret_of "$key")" \
		from=a to=b
	rmmod kv_client
	from old kv-client "$RIO_ADDR" "$key" take b | cmp - "$value"
}

old_module_sources_work_on_the_new_api() {
	use_module new
	TESTD=kv-server from old start_testd "$key"
	copy_through_module
	stop_testd
	insmod "$new/compat/$release/kv_server.ko" secret="$(secret_of "$key")"
	defer rmmod kv_server
	copy_through_module
}
for_each_release old_module_sources_work_on_the_new_api

# json_keys NAME ARGUMENT...: the path and the type of each value that rioctl prints.
json_keys() {
	rioctl "${@:2}" --json | jq -r --arg name "$1" \
		'paths as $p | "\($name) \($p | map(strings) | join(".")) \(getpath($p) | type)"'
}

# all_json_keys AGE: with a session, and a call that waits.
all_json_keys() (
	strict_mode
	use_module "$1"
	start_riofsd
	mount_client "$one"
	json_keys bench bench "$RIO_ADDR" --no-auth --count 5
	json_keys server stat "$RIO_ADDR" --no-auth
	json_keys stat stat
	freeze_server
	defer thaw_server
	stat "$one/absent" >/dev/null 2>&1 &
	wait_for is_calling
	json_keys calls calls
)

json_keys_are_kept() {
	from old all_json_keys old >"$RIO_TMP/old"
	all_json_keys new >"$RIO_TMP/new"
	grep -q '^calls .*procedure string' "$RIO_TMP/old"
	nothing_is_lost "JSON keys" "$RIO_TMP"/{old,new}
}
for_each_release json_keys_are_kept

tap_main "$@"
