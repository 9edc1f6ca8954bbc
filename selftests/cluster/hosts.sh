# SPDX-License-Identifier: GPL-2.0
# Gateways as if on hosts of their own. With RIO_GATEWAYS=ceph, each has its own mount of CephFS,
# over a cable that can be pulled. Otherwise they share ext4, and the fence is SIGKILL.
# shellcheck disable=SC2034 # the tests use its variables

# shellcheck source=selftests/cluster/ceph.sh
. "${BASH_SOURCE[0]%/*}/ceph.sh"

export RIO_GATEWAYS=${RIO_GATEWAYS:-ext4} RIO_SHARED=/scratch/shared
export RIO_EXPORT=$RIO_SHARED/export
gateway_program=$(realpath "${BASH_SOURCE[0]%/*}/gateway.sh")

on_ceph() {
	[[ $RIO_GATEWAYS == ceph ]]
}

fence='kill -KILL "$RIO_FENCE_PID" || true'
! on_ceph || fence='/rio/src/packaging/riofsd-fence-ceph.py store'

add_host() {
	local there=(ip -n "host$1")

	ip netns add "host$1"
	ip link add "cable$1" type veth peer name ceph netns "host$1"
	ip address add "10.0.$1.1/24" dev "cable$1"
	ip link set "cable$1" up
	"${there[@]}" address add "10.0.$1.2/24" dev ceph
	"${there[@]}" link set ceph up
	"${there[@]}" route add default via "10.0.$1.1"
	mount_ceph "/mnt/ceph-$1" "/run/netns/host$1"
	defer wait_for umount -c "/mnt/ceph-$1"
}

# start_ceph_hosts COUNT: Ceph, the tests' own mount of it and the gateways', until the test ends.
start_ceph_hosts() {
	local number

	mount --make-rshared /
	start_ceph
	mount_ceph "$RIO_SHARED"
	defer wait_for umount "$RIO_SHARED"
	for ((number = 1; number <= $1; number++)); do
		add_host "$number"
	done
}

# cable NUMBER up|down: the host's way to Ceph. Its packets vanish, and nobody is told.
cable() {
	! on_ceph || ip link set "cable$1" "$2"
}

# reboot_host NUMBER: its gateway has ended, and its mount may have been fenced.
reboot_host() {
	on_ceph || return 0
	cable "$1" up
	wait_for -t 30 umount -c "/mnt/ceph-$1"
	mount_ceph "/mnt/ceph-$1" "/run/netns/host$1"
}

fresh_cluster() {
	rm -rf "${RIO_SHARED:?}"/* /var/lib/riofsd/* "$RIO_TMP"/riofsd*.log
	install -d -m 777 "$RIO_EXPORT"
}

# at NUMBER COMMAND...: runs a helper for servers, such as stop_riofsd, on that gateway.
at() {
	RIOFSD=riofsd-$1 server_program=$gateway_program "${@:2}"
}

gateway_logged() {
	grep -E -e "$2" "$RIO_TMP/riofsd-$1.log"
}

# start_gateway NUMBER [OPTION]...: without options it has a fence, and admits anyone.
start_gateway() {
	local options=("${@:2}")

	((${#options[@]})) || options=(--no-auth --fence "$fence")
	at "$1" start_riofsd "$1" "${options[@]}" "$RIO_EXPORT"
}

address_of() {
	echo "$RIO_SERVER:$((7500 + $1))"
}

# gateway_of MOUNTPOINT: its number.
gateway_of() {
	rioctl mounts --json | jq -er --arg at "$1" \
		'.. | objects | select(.mountpoint == $at) | .peer[-1:]'
}

# kill_host NUMBER and freeze_host NUMBER: its kernel stops answering Ceph, too.
kill_host() {
	cable "$1" down
	kill -KILL "$(at "$1" riofsd_pid)"
}

freeze_host() {
	cable "$1" down
	kill -STOP "$(at "$1" riofsd_pid)"
}

# Its kernel would learn of the fence only at TCP's next try, and keep the gateway until then.
reset_host() {
	cable "$1" up
	! on_ceph || ss --net "host$1" --kill --tcp >/dev/null
	at "$1" stop_riofsd KILL
	reboot_host "$1"
}

# thaw_host NUMBER: it has been fenced meanwhile, so its gateway must end by itself.
thaw_host() {
	local pid

	pid=$(at "$1" riofsd_pid)
	cable "$1" up
	kill -CONT "$pid" 2>/dev/null || true
	wait_for -t 120 has_ended "$pid"
	reboot_host "$1"
}
