#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How a server and a mount come to use TCP, and how a mount moves between it and RDMA.

. "$(dirname "$0")/common.sh"

without_rdma() {
	over_tcp || remove_rdma_device
	# Without a device, a server's listener is TCP's.
	RIO_PROVIDER=tcp "$@"
}

test_tcp_is_off_unless_it_is_asked_for() {
	need_rdma
	serve
	refused 'nothing listens.*with --tcp' proto=tcp
	assert_eq "$(ss -Hltn 'sport = 7470')" ''
}

test_one_server_serves_both_kinds_at_once() {
	need_rdma
	serve --tcp
	mount_riofs "key=$key" "$one"
	mount_riofs "key=$key, Proto = TCP" "$two"
	uses "$one" rdma
	uses "$two" tcp
	round_trip "$two"
	echo seen >"$one/shared"
	assert_eq "$(<"$two/shared")" seen
	flock "$one/shared" bash -c "! flock -n $two/shared true"
}

test_a_host_without_rdma_serves_and_mounts() {
	mkdir -p "$RIO_EXPORT"
	without_rdma assert_fails 'no RDMA device.*add --tcp' timeout 20 riofsd --key "$key" "$RIO_EXPORT"
	RIO_PROVIDER=tcp serve --tcp
	reload_rio
	refused 'no RDMA device.*proto=tcp' ''
	assert_fails 'use --proto tcp' rioctl ping "$RIO_ADDR" --key "$key" --connect-timeout 0
	mount_riofs "key=$key,proto=auto"
	round_trip "$one"
	rioctl doctor "$RIO_ADDR" --key "$key" --proto tcp
	assert_match "$(rioctl exports "$RIO_ADDR" --key "$key" --proto tcp)" "$RIO_EXPORT"
}

test_ports_addresses_and_classes_are_as_given() {
	serve --tcp-port 7000
	mount_riofs "key=$key,tcp,tcp_port=7000,tos=32,source=$RIO_ADDR" "$one" "127.0.0.1:$RIO_EXPORT"
	assert_match "$(ss -Htn --tos 'dport = 7000')" "$RIO_ADDR:[0-9]+ +127.0.0.1:7000 +tos:0x20"
	mount_riofs "key=$key,proto=tcp6,port=7000,nconnect=2" "$two" "[$RIO_ADDR6]:$RIO_EXPORT"
	round_trip "$two"
	riofs "[$RIO_ADDR6]:$RIO_EXPORT" "$two" -o remount,ro
	assert_fails 'tls cannot be changed' riofs "[$RIO_ADDR6]:$RIO_EXPORT" "$two" -o remount,tls
}

test_a_mistake_is_named() {
	refused 'proto=udp: the protocol must be rdma, tcp or auto' proto=udp
	refused 'no effect on RDMA' tcp_port=7000
	refused 'tcp_port must be a number' proto=tcp,tcp_port=65536
	refused "source address is not one of this host's" proto=tcp,source=192.0.2.77
	serve --tcp
	assert_fails 'TCP on 0.0.0.0:7470: the port is in use' \
		riofsd --tcp --port 7000 --key "$key" "$RIO_EXPORT"
}

test_a_mount_moves_to_tcp_with_its_calls_and_back() {
	local to_tcp to_rdma copier

	need_rdma
	serve --tcp
	to_tcp=$(counter moves_to_tcp) to_rdma=$(counter moves_to_rdma)
	mark_kernel_log
	mount_riofs "key=$key,proto=auto"
	uses "$one" rdma
	agent a "$one/locked" c
	does a lock w

	freeze_server
	round_trip "$one" &
	copier=$!
	wait_for is_calling
	# The removal of siw's device waits for the server, before the module hears of it.
	echo 1 >/sys/kernel/debug/rio/break_connections
	rdma link delete "$RIO_IBDEV" &
	defer eval "wait_for has_ended $!; add_rdma_device"
	wait_for kernel_logged 'closing the connection'
	thaw_server
	wait "$copier"
	wait $!
	wait_for uses "$one" tcp
	kernel_logged ':7470: lane 0 has moved to TCP'

	add_rdma_device
	wait_for -t 30 uses "$one" rdma
	kernel_logged ':7471: lane 0 has moved back to RDMA'
	round_trip "$one"
	does a fsync
	assert_match "$(rioctl locks)" locked
	assert_eq "$(($(counter moves_to_tcp) - to_tcp)) $(($(counter moves_to_rdma) - to_rdma))" '1 1'
}

test_another_service_on_the_port_for_tcp_does_not_end_a_session() {
	local client

	need_rdma
	serve
	socat TCP-LISTEN:7470,fork,reuseaddr SYSTEM:'echo 220 ready; sleep 1' &
	defer end_process $!
	mark_kernel_log
	rioctl ping "$RIO_ADDR" --key "$key" --proto auto --count 2 --interval 1s --timeout 600 \
		>"$RIO_TMP/ping" &
	client=$!
	wait_for grep -q 'call 1,' "$RIO_TMP/ping"
	stop_riofsd
	wait_for kernel_logged ':7470.*magic'
	serve
	wait "$client"
}

test_a_mount_uses_the_network_namespace_that_made_it() {
	serve --tcp
	ip netns add far
	defer ip netns delete far
	ip link add near type veth peer name far netns far
	ip address add 203.0.113.9/30 dev near
	ip link set near up
	printf '%s\n' 'address add 203.0.113.10/30 dev far' 'link set far up' | ip -n far -batch -
	mkdir -p "$one"
	nsenter --net=/run/netns/far riofs "203.0.113.9:$RIO_EXPORT" "$one" -o "key=$key,proto=tcp"
	defer drop_mount "$one"
	round_trip "$one"
	assert_match "$(rioctl clients --interval 0)" '203\.0\.113\.10'
	# The next connection is made by a thread of the kernel's.
	restart_riofsd KILL --tcp --key "$key" "$RIO_EXPORT"
	round_trip "$one"
}

tap_main "$@"
