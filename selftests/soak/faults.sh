# SPDX-License-Identifier: GPL-2.0
# The faults. Each is over when its function returns. $strength, from 0 to 999, is the
# only thing in it that varies.

declare -A servers
workers=() strength=0 number=0 netdevs=("$RIO_NETDEV" spare)

faults=(break_connections kill_riofsd stop_riofsd kill_counter freeze_servers kill_callers
	kill_callers_of_frozen_servers)
over_tcp || faults+=(remove_client_device)
faults+=(restart_kernel_server)
! has_passthrough || faults+=(kill_daemon)
over_tcp || ! has_two_guests || faults+=(remove_server_device)
! has_two_guests || faults+=(lose_packets delay_packets cut_link cut_all_links)
[[ ! ${MOVES:-} ]] || faults=(move)

# Up to two seconds, which outlasts the counter's keepalive and not the mount's. One in
# a hundred outlasts both.
linger() {
	local ms=$((strength < 990 ? 2 * strength * RIO_SLOWDOWN : 14000))

	sleep "${ms}e-3"
}

fault_break_connections() {
	echo 1 >/sys/kernel/debug/rio/break_connections
}

fault_kill_riofsd() {
	end_server riofsd KILL
	start_server riofsd
}

fault_stop_riofsd() {
	end_server riofsd TERM
	start_server riofsd
}

fault_kill_daemon() {
	kill -KILL "$(rioctl mounts --json | jq -e '.mounts[0].pid')"
}

fault_kill_counter() {
	end_server counter KILL
	start_server counter
}

# Half of the time without a drain.
fault_restart_kernel_server() {
	on_server eval "echo $((strength % 2 * strength)) >/sys/module/rio_kcounter/parameters/restart"
}

fault_freeze_servers() {
	on_server kill -STOP "${servers[@]}"
	linger
	on_server kill -CONT "${servers[@]}"
}

fault_kill_callers() {
	kill -KILL "${workers[@]}"
	replace_workers
}

fault_kill_callers_of_frozen_servers() {
	on_server kill -STOP "${servers[@]}"
	kill -KILL "${workers[@]}"
	linger
	on_server kill -CONT "${servers[@]}"
	replace_workers
}

replace_device() {
	"$@" timeout $((60 * RIO_SLOWDOWN)) rdma link delete "$RIO_IBDEV"
	"$@" add_rdma_device
}

fault_remove_client_device() {
	replace_device eval
}

fault_remove_server_device() {
	replace_device on_server
}

# lanes_are JQ-CONDITION: of the mount, and of each caller.
lanes_are() {
	rioctl stat --json | jq -ec "[.sessions[] | { label, lanes, lanes_up, tcp_lanes }] | .,
		(length == 3 and all(.lanes_up == .lanes and $1))"
}

# Odd ones take the fabric away, at one end or the other, and even ones bring it back.
fault_move() {
	if ((number % 2)); then
		fabric_side='eval'
		((strength % 2)) || fabric_side=on_server
		"$fabric_side" timeout $((60 * RIO_SLOWDOWN)) rdma link delete "$RIO_IBDEV"
		wait_for -t 60 lanes_are '.tcp_lanes == .lanes'
	else
		"$fabric_side" add_rdma_device
		wait_for -t 60 lanes_are '.tcp_lanes == 0'
	fi
}

# An interface refuses packets while its qdisc is being replaced, or is full. On rxe one
# refusal ends the queue pair that sent it, and if that is the connection manager's, the
# device never connects again. So netem is put in before any traffic, with room to spare.
netem=(root netem limit 100000)

prepare_links() {
	local netdev

	for netdev in "${netdevs[@]}"; do
		tc qdisc add dev "$netdev" "${netem[@]}"
		on_server tc qdisc add dev "$netdev" "${netem[@]}"
	done
}

dropped_packets() {
	{ tc -s -j qdisc show && on_server tc -s -j qdisc show; } |
		jq -s '[.[][] | select(.kind == "netem").drops] | add // 0'
}

# impair 'INTERFACE...' NETEM-ARGUMENT...: in one direction or the other.
impair() {
	local side=(env) netdev

	((strength % 2)) || side=(on_server)
	for netdev in $1; do
		"${side[@]}" tc qdisc change dev "$netdev" "${netem[@]}" "${@:2}"
	done
	linger
	for netdev in $1; do
		"${side[@]}" tc qdisc change dev "$netdev" "${netem[@]}"
	done
}

fault_lose_packets() {
	impair "${netdevs[*]}" loss "$((1 + strength % 20))%"
}

# With jitter, packets are also reordered.
fault_delay_packets() {
	impair "${netdevs[*]}" delay "$((10 + strength % 100))ms" 10ms
}

fault_cut_link() {
	impair "${netdevs[strength / 2 % 2]}" loss 100%
}

fault_cut_all_links() {
	impair "${netdevs[*]}" loss 100%
}
