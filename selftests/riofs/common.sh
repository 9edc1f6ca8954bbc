# SPDX-License-Identifier: GPL-2.0
# What the tests of riofs share. Two mounts of one export are two clients: each has
# its own daemon, session and cache.
# shellcheck disable=SC2034 # the tests use its variables

. "${BASH_SOURCE[0]%/*}/../lib/lib.sh"

one=$RIO_MNT
two=/mnt/two
declare -A agent_pid agent_in agent_out

# on_both_paths FUNCTION: makes it two cases, in which $path is the mount option.
on_both_paths() {
	eval "test_$1_in_the_kernel() { need_passthrough; path=passthrough $1; }"
	in_the_daemon "$1"
}

# For what ../data checks of the kernel's path.
in_the_daemon() {
	eval "test_$1_in_the_daemon() { path=nopassthrough $1; }"
}

need_passthrough() {
	has_passthrough || skip "this kernel has no FUSE passthrough"
}

# mount_client MOUNTPOINT [OPTIONS]: sets $supervisor. The daemon logs to $RIO_TMP/riofs-NAME.log.
mount_client() {
	local log=$RIO_TMP/riofs-${1##*/}.log options=${path:-},${2:-}

	[[ $options == *,key=* ]] || options=noauth,$options
	[[ ! ${RIO_THROUGH_TWO:-} ]] || options+=,$(options_for "$1")
	[[ -d $1 ]] || mkdir -p "$1"
	riofs --foreground "$RIO_SERVER:$RIO_EXPORT" "$1" -o "$options" 2>"$log" &
	supervisor=$!
	disown "$supervisor"
	defer drop_mount "$1"
	wait_for -t 20 is_mounted "$1"
}

need_takeover() {
	has_passthrough || skip "this kernel's FUSE cannot resend requests"
}

# has_daemon SUPERVISOR [RESTARTS]: sets $serving and $restarts, if it has had at least so many.
has_daemon() {
	local record parent

	for record in /run/riofs/session-*[0-9]; do
		read -r _ _ _ _ serving parent restarts _ <"$record" || continue
		[[ $parent != "$1" ]] || ((restarts < ${2:-0})) || return 0
	done
	return 1
}

daemon_of() {
	local serving restarts

	wait_for has_daemon "$1"
	echo "$serving"
}

# replace_daemon SIGNAL: for the mount of $supervisor. Returns once the next one has taken over.
replace_daemon() {
	local serving restarts

	wait_for has_daemon "$supervisor"
	kill -s "$1" "$serving"
	wait_for -t 20 has_daemon "$supervisor" $((restarts + 1))
}

# daemon_logged MOUNTPOINT REGEX
daemon_logged() {
	grep -E -e "$2" "$RIO_TMP/riofs-${1##*/}.log"
}

# agent NAME PATH [LETTERS]: starts a process that opens the file. See agent.c.
agent() {
	local pipe=$RIO_TMP/agent.$BASHPID.$1 in out

	mkfifo "$pipe.in" "$pipe.out"
	riofs-agent <"$pipe.in" >"$pipe.out" &
	agent_pid[$1]=$!
	disown $!
	defer end_process $!
	exec {in}>"$pipe.in" {out}<"$pipe.out"
	agent_in[$1]=$in
	agent_out[$1]=$out
	does "$1" open "${@:2}"
}

# Agents a and b, one on each mount, with a file that is named for the caller.
two_agents() {
	agent a "$one/${FUNCNAME[1]}" c
	agent b "$two/${FUNCNAME[1]}"
}

# tell NAME COMMAND..., and later hear NAME ANSWER [OTHER ANSWER].
tell() {
	echo "${*:2}" >&"${agent_in[$1]}"
}

hear() {
	local answer

	read -r -t $((30 * RIO_SLOWDOWN)) -u "${agent_out[$1]}" answer ||
		fail "line ${BASH_LINENO[*]}: $1 did not answer"
	[[ ${3:-} && $answer == "$3" ]] || assert_eq "$answer" "$2" "line ${BASH_LINENO[*]}: the answer of $1"
}

# gets ANSWER NAME COMMAND...
gets() {
	tell "${@:2}"
	hear "$2" "$1"
}

does() {
	gets ok "$@"
}

# answers ANSWER NAME COMMAND...: the same, for wait_for.
answers() {
	(gets "$@")
}

is_silent() {
	! read -r -t 0 -u "${agent_out[$1]}" || fail "$1 has answered, and should still wait"
}

# is_calling [PROCEDURE]: some call, or one of that kind, is waiting for its answer. The call
# that waits for recalls counts only if it is named.
is_calling() {
	local calls

	calls=$(rioctl calls --json)
	[[ ${1:-} ]] || calls=${calls//\"fs.RECALLS\"/}
	[[ $calls =~ \"procedure\":\ *\"${1:+fs.${1^^}\"} ]]
}

# The open files of this host, less the server's: it has one for each cached open.
host_files() {
	local used _ of_server=(/proc/"$(riofsd_pid)"/fd/*)

	read -r used _ </proc/sys/fs/file-nr
	echo $((used - ${#of_server[@]}))
}

# trace_syscall PID SYSCALL [DELAY]: logs it to $RIO_TMP/trace until the case ends. Sets $tracer.
trace_syscall() {
	rm -f "$RIO_TMP"/{trace,strace}
	strace -f -e "trace=$2" ${3:+-e "inject=$2:delay_enter=$3"} -o "$RIO_TMP/trace" -p "$1" \
		2>"$RIO_TMP/strace" &
	tracer=$!
	defer end_process "$tracer"
	wait_for grep -q attached "$RIO_TMP/strace"
}

freeze_server() {
	stop_process "$(riofsd_pid)"
}

thaw_server() {
	kill -CONT "$(riofsd_pid)"
}

# as_user UID COMMAND...
as_user() {
	setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# A new, empty export with a server of its own.
fresh_server() {
	rm -rf "$RIO_EXPORT" /var/lib/riofsd/*
	start_riofsd --no-auth --no-root-squash "$@" "$RIO_EXPORT"
}

# again SIGNAL [OPTION]...: restarts that server.
again() {
	restart_riofsd "$1" --no-auth --no-root-squash "${@:2}" "$RIO_EXPORT"
}

# shellcheck source=/dev/null
[[ ! ${RIO_THROUGH_TWO:-} ]] || . "${BASH_SOURCE[0]%/*}/../cluster/two.sh"
