#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The shell library reports a failure as a failure.

. "$(dirname "$0")/../lib/lib.sh"

# run_script CODE [ARGUMENT]...: runs a test made of CODE, and prints its status too.
run_script() {
	RIO_TMP=$RIO_TMP/inner bash -c ". ${0%/*}/../lib/lib.sh; $1; tap_main \"\$@\"" inner "${@:2}" ||
		echo "status $?"
}

test_a_failed_command_ends_only_its_case() {
	local output

	output=$(run_script 'test_a() { false | cat; echo reached; }; test_b() { true; }')
	assert_match "$output" $'\nnot ok 1 a\nok 2 b\nstatus 1$'
	[[ $output != *reached* ]]
}

test_each_assertion_can_fail() {
	local check

	for check in 'assert_eq 1 2' 'assert_ge 1 2' 'assert_ge "" 0' 'assert_le 2 1' \
		'assert_match a b' 'assert_fails . echo x' 'assert_fails x false' \
		'wait_for -t 0 false' 'defer false' 'exit 4'; do
		assert_match "$(run_script "test_a() { $check; }")" 'not ok 1 a' "$check"
	done
}

test_clean_up_runs_backwards_after_a_failure() {
	assert_match "$(run_script 'test_a() { defer echo 1; defer echo "2  3"; fail no; }')" \
		$'# no\n# 2  3\n# 1\nnot ok'
}

test_what_setup_defers_runs_once_at_the_end() {
	assert_match "$(run_script 'setup() { defer echo end; }; test_a() { :; }')" \
		$'1..1\nok 1 a\nend$'
}

test_a_failed_setup_runs_no_case() {
	assert_match "$(run_script 'setup() { false; :; }; test_a() { :; }' 2>&1)" \
		$'from: false\nstatus 1$'
}

test_a_skip_has_its_reason() {
	assert_match "$(run_script 'test_a() { skip no disk; }')" 'ok 1 a # SKIP no disk$'
}

test_one_case_can_be_chosen() {
	assert_match "$(run_script 'test_a() { false; }; test_b() { :; }' -t b)" $'1..1\nok 1 b$'
}

tap_main "$@"
