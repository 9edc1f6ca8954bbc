#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rioctl doctor names the cause of each staged misconfiguration, and its remedy.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../server/testd.sh"

key=$RIO_TMP/good.key
doctor=(rioctl doctor --connect-timeout 0)

setup() {
	rioctl keygen "$key"
	start_testd --key "$key"
}

# diagnoses FINDING REMEDY COMMAND...: the first failure matches, or else the first warning.
diagnoses() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	assert_match "$(grep -m1 '^FAIL' <<<"$output" || grep -m1 '^warn' <<<"$output")" "^$1" \
		"in"$'\n'"$output"$'\n'"the finding"
	assert_match "$output" "$2" 'the advice in'
	assert_eq "$status" "$([[ $1 == FAIL* ]] && echo 1 || echo 0)" 'the status'
}

# An interface with an address and no RDMA device.
add_plain_interface() {
	ip link add plain0 up type dummy
	defer ip link delete plain0
	ip address add 203.0.113.1/24 dev plain0
}

test_a_sound_host_and_server_pass() {
	local output

	output=$("${doctor[@]}" "$RIO_ADDR" --key "$key")
	assert_match "$output" \
		"ok +route: $RIO_ADDR:$RIO_PORT is reached through $RIO_NETDEV${RIO_IBDEV:+, on $RIO_IBDEV/1}"
	assert_match "$output" 'ok +calls: 64 KiB went there and back'
	assert_match "$output" " $(has_passthrough && echo 0 || echo 1) warned, 0 failed$"
}

test_the_traffic_class_in_use_is_shown() {
	local configfs=$RIO_TMP/configfs output client default

	need_rdma
	if [[ $(<"/sys/class/infiniband/$RIO_IBDEV/ports/1/link_layer") != Ethernet ||
		$RIO_PROVIDER == siw ]]; then
		assert_match "$("${doctor[@]}" "$RIO_ADDR" --key "$key" --tos 104)" \
			'ok +tos: .* does not report its traffic class'
		return
	fi
	mkdir -p "$configfs"
	mount -t configfs none "$configfs"
	defer umount "$configfs"
	mkdir "$configfs/rdma_cm/$RIO_IBDEV"
	defer rmdir "$configfs/rdma_cm/$RIO_IBDEV"
	default=$configfs/rdma_cm/$RIO_IBDEV/ports/1/default_roce_tos
	defer eval "echo $(<"$default") >$default"
	echo 106 >"$default"

	rioctl ping "$RIO_ADDR" --key "$key" --tos 0x20 --nconnect 2 --count 2 --interval 1h \
		>"$RIO_TMP/marked" &
	client=$!
	disown "$client"
	defer eval "kill -KILL $client; wait_for has_ended $client"
	wait_for eval 'rioctl stat --json | jq -e "any(.sessions[]; .lanes_up == 2)"'
	output=$("${doctor[@]}" "$RIO_ADDR" --key "$key")
	assert_match "$output" 'ok +tos: .* class 32 \(DSCP 8\) on 2 of 2 connections'
	assert_match "$output" 'ok +tos: .* class 106 \(DSCP 26\) on 1 of 1 connections'
}

test_no_server_on_the_port() {
	diagnoses 'FAIL +server: .*:9: .*nothing listens' 'riofsd (--tcp )?--key' \
		"${doctor[@]}" "$RIO_ADDR" --port 9 --key "$key"
}

test_the_wrong_key() {
	rioctl keygen "$RIO_TMP/other.key"
	diagnoses 'FAIL +server: .*key mismatch' 'give the server this key' \
		"${doctor[@]}" "$RIO_ADDR" --key "$RIO_TMP/other.key"
}

test_no_key_for_a_server_that_needs_one() {
	diagnoses 'FAIL +server: .*key' 'add: --key FILE' "${doctor[@]}" "$RIO_ADDR"
}

test_a_key_file_that_was_cut_short() {
	head -c -5 "$key" >"$RIO_TMP/short.key"
	diagnoses 'FAIL +key: .*line 3: the secret must be 64' 'rioctl keygen' \
		"${doctor[@]}" "$RIO_ADDR" --key "$RIO_TMP/short.key"
}

test_a_mistyped_address() {
	diagnoses 'FAIL +name: .*four numbers' '' "${doctor[@]}" 192.0.2
}

test_no_route() {
	diagnoses 'FAIL +route: there is no route to 203.0.113.1' 'ip route add' \
		"${doctor[@]}" 203.0.113.1
}

test_a_route_that_has_no_rdma_device() {
	need_rdma
	add_plain_interface
	diagnoses 'FAIL +route: .*plain0, which has no RDMA device' 'type rxe netdev plain0' \
		"${doctor[@]}" 203.0.113.1
}

test_a_user_who_may_not_open_the_device() {
	diagnoses 'FAIL +module: .*permission denied' 'usermod -aG rio' \
		setpriv --reuid 65534 --regid 65534 --clear-groups "${doctor[@]}"
}

test_too_little_locked_memory() {
	diagnoses 'FAIL +memlock: only 64 KiB' 'ulimit -l unlimited' \
		prlimit --memlock=65536 setpriv --bounding-set -ipc_lock "${doctor[@]}"
}

# doctor_sees PATH SUBSTITUTE
doctor_sees() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -c 'mount --bind "$2" "$1" && shift 2 && exec "$@"' - "$@" "${doctor[@]}"
}

test_a_host_that_bounces_all_dma() {
	local cmdline=$RIO_TMP/cmdline word

	need_rdma
	for word in swiotlb=force swiotlb=65536,4,force; do
		echo "ro $word quiet" >"$cmdline"
		diagnoses 'warn +dma: .*swiotlb=force.*no userspace server' 'Mounts work.*swiotlb=N' \
			doctor_sees /proc/cmdline "$cmdline"
	done
	echo 'swiotlb=noforce swiotlb=65536 iommu=force -- swiotlb=force' >"$cmdline"
	assert_eq "$(doctor_sees /proc/cmdline "$cmdline" | grep -oE ' (dma|verbs):')" ' verbs:'
	for word in sev-guest tdx_guest; do
		mkdir -p "$RIO_TMP/$word/$word"
		diagnoses 'warn +dma: this is a confidential guest' 'riofsd' \
			doctor_sees /sys/class/misc "$RIO_TMP/$word"
	done
}

test_no_fuse_device() {
	mv /dev/fuse /dev/fuse.hidden
	defer mv /dev/fuse.hidden /dev/fuse
	diagnoses 'warn +fuse: cannot open /dev/fuse' 'modprobe fuse' "${doctor[@]}"
}

test_a_stopped_client() {
	local client

	rioctl ping "$RIO_ADDR" --key "$key" --count 2 --interval 1h >"$RIO_TMP/ping" &
	client=$!
	disown "$client"
	defer eval "kill -KILL $client; wait_for has_ended $client"
	wait_for grep -q 'call 1,' "$RIO_TMP/ping"
	kill -STOP "$client"
	wait_for grep -q '^State:.T' "/proc/$client/status"
	diagnoses "FAIL +sessions: rioctl \(process $client\) is stopped" "kill -CONT $client" \
		"${doctor[@]}"
}

test_no_module() {
	wait_for rmmod rio
	defer modprobe rio
	diagnoses 'FAIL +module: .*not loaded' 'modprobe rio' "${doctor[@]}"
}

test_a_small_mtu_on_roce() {
	need_rdma
	add_plain_interface
	modprobe rdma_rxe
	rdma link add rxe9 type rxe netdev plain0
	defer rdma link delete rxe9
	diagnoses 'warn +mtu: 1500 on plain0' 'ip link set plain0 mtu 9000' "${doctor[@]}"
}

# The cases from here on take the link away from the server.
test_a_link_that_is_down() {
	need_rdma
	defer network.sh
	ip link set "$RIO_NETDEV" down
	diagnoses "FAIL +port: $RIO_IBDEV/1 is DOWN" "ip link set $RIO_NETDEV up" "${doctor[@]}"
}

test_a_port_without_an_address() {
	need_rdma
	defer network.sh
	ip address flush dev "$RIO_NETDEV" scope global
	diagnoses "FAIL +address: $RIO_IBDEV/1 has no IP address" "ip address add .* $RIO_NETDEV" \
		"${doctor[@]}"
}

test_no_rdma_device() {
	need_rdma
	stop_testd KILL
	remove_rdma_device
	diagnoses 'FAIL +devices: this host has no RDMA device' 'type rxe netdev.*type siw netdev' \
		"${doctor[@]}"
}

tap_main "$@"
