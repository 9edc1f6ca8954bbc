# SPDX-License-Identifier: GPL-2.0
# Running rio-testd from a shell test, which has sourced lib.sh.

# start_testd [OPTION]...: returns once it listens, by default to anyone. It is killed
# when the case ends. Sets $testd to its process id; its output is in $RIO_TMP/testd.log.
# TESTD names another program to run.
start_testd() {
	local log=$RIO_TMP/testd.log

	(($#)) || set -- --no-auth
	"${TESTD:-rio-testd}" "$@" >>"$log" 2>&1 &
	testd=$!
	disown "$testd"
	defer stop_testd KILL "$testd"
	wait_for -t 20 listens_or_ended "$testd"
	! has_ended "$testd" || fail "the server ended at once: $(<"$log")"
}

# stop_testd [SIGNAL [PID]]
stop_testd() {
	local pid=${2:-$testd}

	kill -s "${1:-TERM}" "$pid" 2>/dev/null || true
	kill -s CONT "$pid" 2>/dev/null || true
	wait_for -t 20 has_ended "$pid"
}

testd_counters() {
	socat -u "ABSTRACT-CONNECT:rio-testd.$testd" -
}

# testd_counter NAME: an unknown name fails.
testd_counter() {
	testd_counters | awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }'
}
