#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel server, with the module as its client.

. "$(dirname "$0")/../lib/lib.sh"

parameters=/sys/module/rio_ktestd/parameters

gauge_is() {
	local value

	value=$(rioctl stat --json | jq -e --arg name "$1" '.gauges[$name]')
	test "$value" "$2" "$3" || ! echo "$1 is $value, not $2 $3"
}

stop_server() {
	local name

	[[ ! -d $parameters ]] || rmmod rio_ktestd
	for name in connections sessions requests pages receives shared_queues; do
		gauge_is "server_$name" -eq 0
	done
}

load_server() {
	modprobe rio_ktestd port="$RIO_PORT" tcp="$(over_tcp && echo 1 || echo 0)" "$@"
}

start_server() {
	load_server "$@"
	defer stop_server
}

ping() {
	rioctl ping "$RIO_ADDR" --count 2 "$@"
}

# Calls with both regions, many at once.
load=(rioctl bench "$RIO_ADDR" --no-auth --depth 16 --size 20000 --reply-size 20000)

makes_progress() {
	wait_for -t 30 counter_reaches replies $(($(counter replies) + 50))
}

# Sets $client to its process id.
start_load() {
	"${load[@]}" --duration 600 --timeout 600 &
	client=$!
	disown "$client"
	defer kill -KILL "$client"
	makes_progress
}

echoes_every_size() {
	local size largest=1048576

	[[ ${RIO_ADAPTER:-} != cxgb4 ]] || largest=524288
	for size in 0 1 4096 4097 65537 "$largest"; do
		ping --no-auth --size "$size"
	done
	rioctl bench "$RIO_ADDR" --no-auth --count 60 --depth 30 --size 100000 --reply-size 0
	rioctl bench "$RIO_ADDR" --no-auth --count 60 --depth 30 --size 0 --reply-size 100000
}

test_payloads_of_every_size_come_back_through_a_shared_queue() {
	start_server
	echoes_every_size
}

test_and_through_private_queues_at_the_smallest_depth() {
	start_server no_shared_receives=1 depth=4
	echoes_every_size
}

test_calls_wait_for_memory_and_all_complete() {
	local before

	before=$(counter server_memory_waits)
	start_server lane_memory=65536
	"${load[@]}" --count 100
	assert_ge "$(counter server_memory_waits)" $((before + 1)) "server_memory_waits"
}

test_only_a_present_key_is_let_in() {
	local first=$RIO_TMP/first.key second=$RIO_TMP/second.key

	rioctl keygen "$first" >/dev/null
	rioctl keygen "$second" >/dev/null
	start_server keys="$(secret_of "$first")"
	ping --key "$first" --size 10000
	assert_fails 'key mismatch' ping --key "$second"
	assert_fails 'needs a key' ping --no-auth
	secret_of "$second" >"$parameters/keys"
	ping --key "$second"
	assert_fails 'key mismatch' ping --key "$first"
}

test_the_service_unloads_under_load_and_its_clients_resume() {
	start_server
	start_load
	for _ in 1 2; do
		over_tcp || [[ ${RIO_ADAPTER:-} == irdma ]] || gauge_is server_shared_queues -eq 1
		stop_server
		load_server
		makes_progress
	done
}

test_an_idle_client_gives_its_credits_back() {
	need_rdma
	start_server no_shared_receives=1
	start_load
	gauge_is server_receives -gt 4
	kill -STOP "$client"
	wait_for -t 60 gauge_is server_receives -eq 4
}

test_the_device_goes_under_load_and_the_address_is_taken_up_again() {
	need_rdma
	start_server address="$RIO_ADDR"
	start_load
	remove_rdma_device
	add_rdma_device
	makes_progress
}

test_each_step_of_its_start_fails_in_turn() {
	local step=0 hook=/sys/kernel/debug/rio/fail_step

	defer eval "echo 0 >$hook"
	defer stop_server
	until echo $((++step)) >"$hook" && load_server 2>"$RIO_TMP/error"; do
		assert_match "$(<"$RIO_TMP/error")" 'Cannot allocate memory'
		stop_server
	done
	assert_ge "$(<"$hook")" 1 "what is left of the countdown"
	assert_ge "$step" 8 "the number of steps"
}

test_the_example_modules_work_with_the_example_program() {
	local key=$RIO_TMP/kv.key value=$RIO_TMP/value

	need_rdma
	rioctl keygen "$key" >/dev/null
	head -c 50000 /usr/bin/bash >"$value"
	modprobe kv_server secret="$(secret_of "$key")"
	defer rmmod kv_server
	kv-client "$RIO_ADDR" "$key" put a <"$value"
	modprobe kv_client host="$RIO_ADDR" secret="$(secret_of "$key")" from=a to=b
	rmmod kv_client
	kv-client "$RIO_ADDR" "$key" take b | cmp - "$value"
	assert_fails 'no such name' kv-client "$RIO_ADDR" "$key" get b
}

test_a_modules_secret_is_exactly_64_digits() {
	local digits wrong

	digits=$(printf 'aB%.0s' {1..32})
	for wrong in '' "${digits:1}" "${digits}0" "x${digits:1}"; do
		assert_fails 'Invalid argument' modprobe kv_server secret="$wrong"
	done
	modprobe kv_server secret="$digits"$'\r'
	rmmod kv_server
}

tap_main "$@"
