# SPDX-License-Identifier: GPL-2.0
# What the tests of file data share. RIO_LONG=1 gives them their full sizes.

# One file, through the mount and where the server keeps it.
# shellcheck disable=SC2034 # for the tests
file=$RIO_MNT/file stored=$RIO_EXPORT/file
tracing=/sys/kernel/tracing
# What begin() runs fileop under.
launcher=()

need_passthrough() {
	has_passthrough || skip_all "Linux $(uname -r) has no FUSE passthrough"
}

# on_both_paths FUNCTION: makes it two cases, in which $path is the mount option.
on_both_paths() {
	in_the_kernel "$1"
	eval "test_$1_in_the_daemon() { path=nopassthrough $1; }"
}

in_the_kernel() {
	eval "test_$1_in_the_kernel() {
		has_passthrough || skip 'this kernel has no FUSE passthrough'
		path=passthrough $1
	}"
}

# serve [OPTIONS]: a server, and a mount with one empty file, by default on the kernel's path.
serve() {
	on_server start_riofsd
	defer on_server stop_riofsd
	mount_riofs "${path:-passthrough}${1:+,$1}"
	: >"$file"
}

# in_state PID STATES
in_state() {
	local stat

	read -ra stat <"/proc/$1/stat" && [[ ${stat[2]} == ["$2"] ]]
}

paused_or_ended() {
	has_ended "$1" || in_state "$1" T
}

# await_pause PID
await_pause() {
	wait_for -t 60 paused_or_ended "$1"
	! has_ended "$1" || fail "fileop ended before its pause: $(<"$RIO_TMP/fileop.$1")"
}

# begin STEP...: starts fileop as $job, and returns at its first pause.
begin() {
	(exec "${launcher[@]}" fileop "$@" 2>"$RIO_TMP/fileop.$BASHPID") &
	job=$!
	defer eval "kill -KILL $job 2>/dev/null || true"
	await_pause "$job"
}

resume() {
	kill -CONT "${1:-$job}"
}

# finish [PID]: waits for its last step, and gives its complaint and its status.
finish() {
	local pid=${1:-$job} status=0

	wait_for -t 60 has_ended "$pid"
	wait "$pid" || status=$?
	cat "$RIO_TMP/fileop.$pid"
	return "$status"
}

# finish_fails REGEX [PID]
finish_fails() {
	! finish "${2:-}" >/dev/null || fail "fileop succeeded"
	assert_match "$(<"$RIO_TMP/fileop.${2:-$job}")" "$1" "fileop's complaint"
}

still_waits() {
	! has_ended "${1:-$job}" || fail "fileop has ended: $(<"$RIO_TMP/fileop.${1:-$job}")"
}

all_ended() {
	local pid

	for pid; do
		has_ended "$pid" || return
	done
}

# A new mount has yet to earn its part of the limit, and would hold up its writers early.
lift_dirty_limit() {
	local limit

	for limit in /sys/class/bdi/rio-*/strict_limit; do
		echo 0 >"$limit"
	done
}

# The server takes writes, and they hang in its file system.
hang_disk() {
	fsfreeze -f /scratch
	defer eval 'fsfreeze -u /scratch 2>/dev/null || true'
}

release_disk() {
	fsfreeze -u /scratch
}

freeze_server() {
	stop_process "$(riofsd_pid)"
	defer eval "kill -CONT $(riofsd_pid) 2>/dev/null || true"
	wait_for in_state "$(riofsd_pid)" T
}

thaw_server() {
	kill -CONT "$(riofsd_pid)"
}

# Records the backing files' tracepoints from now on.
watch_files() {
	echo 'rio:rio_file_send rio:rio_file_done rio:rio_file_blocked' >"$tracing/set_event"
	: >"$tracing/trace"
}

# traced REGEX [TIMES]
traced() {
	(($(grep -cE -e "$1" "$tracing/trace" || true) >= ${2:-1}))
}

# await_sent PROCEDURE [TIMES]
await_sent() {
	wait_for -t 30 traced "rio_file_send: .* $1 " "${2:-1}"
}

# Milliseconds since boot.
now() {
	local uptime

	read -r uptime _ </proc/uptime
	echo $((10#${uptime/./} * 10))
}

# within SECONDS SINCE WHAT
within() {
	local took=$(($(now) - $2))

	echo "$3: $took ms"
	assert_le "$took" $(($1 * 1000 * RIO_SLOWDOWN)) "$3, in ms,"
}
