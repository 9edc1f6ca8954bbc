# SPDX-License-Identifier: GPL-2.0
# Cases, assertions and clean-up for shell tests.

KSFT_SKIP=4
deferred=()

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$RIO_TMP/skip"
	exit "$KSFT_SKIP"
}

# assert_eq ACTUAL EXPECTED [WHAT], and the same for numbers and for a regex.
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', not '$2'"
}

assert_ge() {
	[ "$1" -ge "$2" ] || fail "${3:-value} is '$1', not at least $2"
}

assert_le() {
	[ "$1" -le "$2" ] || fail "${3:-value} is '$1', not at most $2"
}

assert_match() {
	[[ $1 =~ $2 ]] || fail "${3:-text} '$1' does not match '$2'"
}

# assert_fails REGEX COMMAND...: the command fails, and says something that matches.
assert_fails() {
	local output

	! output=$("${@:2}" 2>&1) || fail "'${*:2}' succeeded: $output"
	assert_match "$output" "$1" "the output of '${*:2}'"
}

# wait_for [-t SECONDS] COMMAND...: repeats the command until it succeeds, and fails
# with its last output after 10 seconds. A slow kernel gets longer.
wait_for() {
	local seconds=10 output=$RIO_TMP/wait_for.$BASHPID deadline

	if [[ $1 == -t ]]; then
		seconds=$2
		shift 2
	fi
	seconds=$((seconds * RIO_SLOWDOWN))
	deadline=$((SECONDS + seconds))
	until "$@" >"$output" 2>&1; do
		((SECONDS <= deadline)) || fail "waited $seconds s for '$*'. $(<"$output")"
		sleep 0.1
	done
}

# defer COMMAND...: runs the command when the case ends, last in first out. In
# setup(), it is when the last case has ended. A failure there is the case's.
defer() {
	deferred=("${*@Q}" "${deferred[@]}")
}

run_deferred() {
	local status=$? command

	trap - ERR
	set +e
	for command in "${deferred[@]}"; do
		(eval "$command") || {
			echo "clean-up failed: $command"
			status=1
		}
	done
	exit "$status"
}

# From here on a command that fails ends this shell, after its clean-up.
strict_mode() {
	deferred=()
	trap run_deferred EXIT
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
	set -eE
	shopt -s inherit_errexit
}

# Prints the names of the test_ functions, in the order of their definitions.
list_cases() (
	shopt -s extdebug
	for name in $(compgen -A function test_); do
		declare -F "$name"
	done | sort -nk2 | sed 's/^test_//; s/ .*//'
)

# The output goes through a file, because a daemon would keep a pipe open.
run_case() {
	local number=$1 name=$2 log=$RIO_TMP/case.log status

	rm -f "$RIO_TMP/skip" "$log"
	(
		strict_mode
		"test_$name"
	) >>"$log" 2>&1
	status=$?
	grep -a '' "$log" | sed 's/^/# /'

	if ((status == 0)); then
		echo "ok $number $name"
	elif ((status == KSFT_SKIP)) && [[ -e $RIO_TMP/skip ]]; then
		echo "ok $number $name # SKIP $(<"$RIO_TMP/skip")"
	else
		tail -v -n 20 "$RIO_TMP"/riofs*.log 2>/dev/null | sed 's/^/# /'
		echo "not ok $number $name"
		failures=$((failures + 1))
	fi
}

skip_all() {
	echo "1..0 # SKIP $*"
	exit "$KSFT_SKIP"
}

# tap_main [-t CASE]: runs setup(), if there is one, and then each test_ function in
# a subshell. Call it last, and never as a condition, which would turn off "set -e".
tap_main() {
	local cases name number=0 failures=0

	mapfile -t cases < <(list_cases)
	if [[ ${1:-} == -t ]]; then
		mapfile -t cases < <(list_cases | grep -xF -e "${2#test_}")
	fi

	echo "TAP version 13"
	if ((!${#cases[@]})); then
		echo "1..0"
		echo "# no case is named '${2:-}'; the cases are: $(list_cases | xargs)"
		exit "$KSFT_SKIP"
	fi
	strict_mode
	if declare -F setup >/dev/null; then
		setup
	fi
	trap - ERR
	set +e

	echo "1..${#cases[@]}"
	for name in "${cases[@]}"; do
		run_case $((++number)) "$name"
	done
	exit $((failures > 0))
}
