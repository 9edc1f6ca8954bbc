#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A riofsd goes on serving while others fill its listener with connections that lead nowhere.

. "$(dirname "$0")/common.sh"

request='rio!\1\0\0\0\0\0\0\0\0\0\20\0\4\0\4\0\350\3\0\0\1\0\0\0\0\0\0\0'

# crowd COUNT BYTES: each connection sends those, and stays until the case ends.
crowd() {
	local i fd

	for ((i = 0; i < $1; i++)); do
		exec {fd}<>"/dev/tcp/$RIO_ADDR/7470"
		# shellcheck disable=SC2059 # it has escapes
		printf "$2" >&"$fd"
	done
}

sockets() {
	find "/proc/$(riofsd_pid)/fd" -lname 'socket:*' | wc -l
}

test_clients_come_and_work_beside_a_crowd() {
	serve --tls
	mount_riofs "key=$key,proto=tcp" "$one"
	(crowd 400 'GET / HTTP/1.1')
	crowd 400 ''
	crowd 400 "$request"
	crowd 100 "$request$request"
	assert_le "$(sockets)" 680 "the server's sockets"
	mount_riofs "key=$key,proto=tcp,connect_timeout=0" "$two"
	round_trip "$one"
	round_trip "$two"
	grep 'lines suppressed' "$server_log"
	wait_for -t 30 eval '(($(sockets) < 20))'
}

test_a_server_that_is_out_of_descriptors_still_takes_a_client() {
	ulimit -n 2048
	serve --tcp --loops 1
	prlimit --pid "$(riofsd_pid)" --nofile=100
	crowd 300 ''
	rioctl ping "$RIO_ADDR" --proto tcp --key "$key" --count 1 --connect-timeout 0
}

test_a_crowd_does_not_delay_a_stop() {
	serve --tcp --drain 600
	crowd 5 ''
	crowd 5 "$request"
	stop_riofsd
	! grep 'no handshake' "$server_log" || fail "the server has waited for strangers"
}

tap_main "$@"
