# SPDX-License-Identifier: GPL-2.0
# riofsd, mounts, counters and the RDMA device. What a helper starts, it also
# undoes when the case ends.

: "${RIO_EXPORT:=/scratch/export}" "${RIO_MNT:=/mnt/rio}" "${RIO_PORT:=7471}"

# Setting this for one call addresses another server: RIOFSD=second start_riofsd ...
: "${RIOFSD:=riofsd}"

# has_ended PID: a zombie has ended, unless it has threads that have not.
has_ended() {
	local stat

	read -ra stat 2>/dev/null <"/proc/$1/stat" || return 0
	[[ ${stat[2]} == Z && ${stat[19]} == 1 ]]
}

end_process() {
	kill -KILL "$1" 2>/dev/null || true
	wait_for -t 20 has_ended "$1"
}

# A thread that waits for a disk stops before it runs again.
is_stopped() {
	! grep -hE '^State:\s[RS]' /proc/"$1"/task/*/status
}

# The signal alone leaves the process's threads a moment in which to go on.
stop_process() {
	kill -STOP "$1"
	wait_for is_stopped "$1"
}

over_tcp() {
	[[ ${RIO_PROVIDER:-} == tcp ]]
}

need_rdma() {
	! over_tcp || skip "this is about verbs"
}

# is_listening PID
is_listening() {
	if ! over_tcp; then
		[[ $(rdma resource show cm_id) =~ LISTEN[^$'\n']*" pid $1 " ]]
	else
		[[ $(ss -Hltnp) == *",pid=$1,"* ]]
	fi
}

listens_or_ended() {
	is_listening "$1" || has_ended "$1"
}

riofsd_pid() {
	cat "$RIO_TMP/$RIOFSD.pid"
}

# start_riofsd [ARGUMENT]...: returns once it listens. With no arguments it exports
# $RIO_EXPORT to anyone, root included. Its output is in $RIO_TMP/riofsd.log.
start_riofsd() {
	local log=$RIO_TMP/$RIOFSD.log pid

	mkdir -p "$RIO_EXPORT"
	(($#)) || set -- --no-auth --no-root-squash "$RIO_EXPORT"
	"${server_program:-riofsd}" "$@" >>"$log" 2>&1 &
	pid=$!
	disown "$pid"
	echo "$pid" >"$RIO_TMP/$RIOFSD.pid"
	[[ ${restarting:-} ]] || defer eval "RIOFSD=$RIOFSD stop_riofsd"
	wait_for -t 20 listens_or_ended "$pid"
	! has_ended "$pid" || fail "riofsd ended at once: $(<"$log")"
}

# stop_riofsd [SIGNAL]: returns once it is gone, even if it was stopped.
stop_riofsd() {
	local pid

	[[ -e $RIO_TMP/$RIOFSD.pid ]] || return 0
	pid=$(riofsd_pid)
	rm "$RIO_TMP/$RIOFSD.pid"
	kill -s "${1:-TERM}" "$pid" 2>/dev/null || true
	kill -s CONT "$pid" 2>/dev/null || true
	wait_for -t 20 has_ended "$pid"
}

# restart_riofsd SIGNAL [ARGUMENT]...: the new server lasts as long as the old would have.
restart_riofsd() {
	stop_riofsd "$1"
	restarting=1 start_riofsd "${@:2}"
}

# is_mounted MOUNTPOINT: does not touch the mount, which may be dead.
is_mounted() {
	grep -qF " $1 fuse.riofs " /proc/self/mounts
}

# mount_riofs [OPTIONS [MOUNTPOINT [SOURCE]]]: adds noauth, unless OPTIONS has a key.
mount_riofs() {
	local options=${1:-} mountpoint=${2:-$RIO_MNT}

	[[ ,$options == *,key=* ]] || options=noauth${options:+,$options}
	mkdir -p "$mountpoint"
	riofs "${3:-$RIO_SERVER:$RIO_EXPORT}" "$mountpoint" -o "$options" || return
	[[ ${remounting:-} ]] || defer drop_mount "$mountpoint"
}

umount_riofs() {
	umount "${1:-$RIO_MNT}"
}

# remount_riofs [OPTIONS [MOUNTPOINT [SOURCE]]]: the way to a cold cache.
remount_riofs() {
	umount_riofs "${2:-}"
	remounting=1 mount_riofs "$@"
}

drop_mount() {
	! is_mounted "$1" || umount -cf "$1" || umount -cl "$1"
}

# counter NAME: one of the module's totals. An unknown name fails.
counter() {
	rioctl stat --json | jq -e --arg name "$1" '.totals[$name] // error("no counter " + $name)'
}

# server_counter NAME: one of the counters of a server without keys.
server_counter() {
	rioctl stat "$RIO_SERVER" --no-auth --json |
		jq -e --arg name "$1" '.server[$name] // error("no counter " + $name)'
}

# For 20 ms after a program on the server has changed a file, no client keeps its data.
outlast_recent_change() {
	sleep 0.05
}

# counter_reaches NAME VALUE, for wait_for.
counter_reaches() {
	local value

	value=$(counter "$1") && echo "$1 is $value" && ((value >= $2))
}

# secret_of KEYFILE: in hexadecimal, as the tests' modules take it.
secret_of() {
	grep -oE '[0-9a-f]{64}' "$1"
}

# reload_rio [PARAMETER=VALUE]...: also zeroes the counters.
reload_rio() {
	[[ ! -d /sys/module/rio ]] || wait_for rmmod rio
	modprobe rio "$@"
}

add_rdma_device() {
	[[ -e /sys/class/infiniband/$RIO_IBDEV ]] ||
		rdma link add "$RIO_IBDEV" type "$RIO_PROVIDER" netdev "$RIO_NETDEV"
}

remove_rdma_device() {
	need_rdma
	defer add_rdma_device
	rdma link delete "$RIO_IBDEV"
}

# is_in_netlink_group PID
is_in_netlink_group() {
	find "/proc/$1/fd" -printf '%l\n' |
		grep -Ff <(awk '$4 != "00000000" { print "socket:[" $NF "]" }' /proc/net/netlink)
}

# start_tlshd [OPTION]...: the kernel's helper for TLS handshakes, until the case ends. Sets $tlshd.
start_tlshd() {
	modprobe tls
	tlshd --stderr "$@" >>"$RIO_TMP/tlshd.log" 2>&1 &
	tlshd=$!
	disown "$tlshd"
	defer eval "kill $tlshd 2>/dev/null; wait_for has_ended $tlshd"
	wait_for is_in_netlink_group "$tlshd"
}

# Passthrough came with Linux 6.9.
has_passthrough() {
	printf '6.9\n%s\n' "$(uname -r)" | sort -VC
}

# mark_kernel_log, and later kernel_log: what the kernel has said in between.
mark_kernel_log() {
	dmesg --clear
}

kernel_log() {
	dmesg --notime
}

# kernel_logged REGEX, for wait_for.
kernel_logged() {
	kernel_log | grep -E -e "$1"
}
