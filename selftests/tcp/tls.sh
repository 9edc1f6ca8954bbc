#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# TLS: what it hides, what it notices, who can demand it, and what is said when it cannot be had.

. "$(dirname "$0")/common.sh"

has_handshakes() {
	printf '6.5\n%s\n' "$(uname -r)" | sort -VC
}

need_tls() {
	has_handshakes || skip "this kernel has no handshake service"
	start_tlshd
}

# capture OPTIONS: what goes over the wire for one file.
capture() {
	local pcap=$RIO_TMP/pcap pid

	tcpdump -i lo -B 32768 -U --immediate-mode -Z root -w "$pcap" 2>"$RIO_TMP/tcpdump" &
	pid=$!
	wait_for grep -q listening "$RIO_TMP/tcpdump"
	mount_riofs "key=$key,$1"
	head -c 100K < <(yes secret-data || true) >"$one/secret-name"
	dd if="$one/secret-name" bs=100K iflag=direct status=none | grep -c secret-data
	umount_riofs
	ping -c 1 -p 656e646f66636170 127.0.0.1 >/dev/null
	wait_for grep -qa endofcap "$pcap"
	kill -INT "$pid"
	wait "$pid"
	grep '^0 packets dropped by kernel' "$RIO_TMP/tcpdump"
	assert_ge "$(stat -c %s "$pcap")" 204800 "the capture's size"
	seen=$({ grep -aoE "secret-(name|data)|$RIO_EXPORT" "$pcap" || true; } | sort -u | xargs)
}

test_a_capture_holds_no_name_and_no_data() {
	local seen

	need_tls
	serve --tls
	capture proto=tcp
	assert_eq "$seen" "$RIO_EXPORT secret-data secret-name" "what is seen without TLS"
	capture tls
	assert_eq "$seen" '' "what is seen with TLS"
}

# altered up|down
altered() {
	local before

	need_tls
	serve --tls
	rio-relay 7000 7470 "$1" 1500000 &
	defer end_process $!
	wait_for eval "ss -Hltn 'sport = 7000' | grep ."
	before=$(counter reconnects)
	mark_kernel_log
	mount_riofs "key=$key,tls,tcp_port=7000" "$one" "127.0.0.1:$RIO_EXPORT"
	round_trip "$one"
	assert_eq $(($(counter reconnects) - before)) 1 reconnects
}

test_an_altered_byte_to_the_server_ends_the_connection_and_nothing_else() {
	altered up
	grep 'TLS: .*bad record mac' "$server_log"
}

test_an_altered_byte_to_the_client_ends_the_connection_and_nothing_else() {
	altered down
	kernel_logged 'a TLS record was altered'
}

test_a_mount_outlives_its_server_and_tlshd() {
	local copier

	need_tls
	serve --tls
	mount_riofs "key=$key,tls,nconnect=2"
	uses "$one" tls
	kill "$tlshd"
	round_trip "$one"

	mark_kernel_log
	restart_riofsd KILL --tls --key "$key" "$RIO_EXPORT"
	round_trip "$one" &
	copier=$!
	wait_for kernel_logged 'TLS needs tlshd'
	start_tlshd
	wait "$copier"
	wait_for eval "! grep -E ' user +[0-9a-f]{32}' /proc/keys | grep -v ' IR'"
}

test_a_tlshd_that_hangs_holds_nothing_up() {
	need_tls
	serve --tls
	stop_process "$tlshd"
	defer kill -CONT "$tlshd"
	assert_fails '' timeout 2 rioctl ping "$RIO_ADDR" --tls --key "$key"
	reload_rio
}

test_tls_never_falls_back_to_clear_text() {
	refused 'proto=auto: TLS works only over TCP' tls,proto=auto
	refused 'proto=rdma: TLS works only over TCP' rdma,tls
	assert_fails 'TLS needs a key' mount_riofs tls
	assert_fails 'tls needs a key' riofsd --tls --no-auth /scratch
	serve --tcp
	if has_handshakes; then
		refused 'the client wants TLS, and the server runs without it' tls
	else
		refused 'this kernel has no TLS for rio' tls
	fi
}

test_what_is_missing_is_named() {
	has_handshakes || skip "this kernel has no handshake service"
	serve --tls
	refused 'TLS needs tlshd, of ktls-utils, which is not running' tls
	assert_fails 'enable --now tlshd' rioctl doctor "$RIO_ADDR" --tls --key "$key" \
		--connect-timeout 0
	start_tlshd
	rioctl keygen "$RIO_TMP/other.key"
	refused 'key mismatch' "tls,key=$RIO_TMP/other.key"
	rioctl ping "$RIO_ADDR" --tls --key "$key" --size 1M
}

test_a_key_can_require_it() {
	local key=$RIO_TMP/strict.key

	need_tls
	rioctl keygen "$key" --tls
	serve --tls
	refused 'is only for TLS' proto=tcp
	# The server does not rely on the client's copy.
	sed -i /^tls/d "$key"
	refused 'only over TLS; add the option tls' proto=tcp
	over_tcp || refused 'only over TLS' proto=rdma
	mount_riofs "key=$key,tls"
	round_trip "$one"
}

test_an_export_can_require_it_from_the_next_call_on() {
	local conf=$RIO_TMP/exports.conf

	need_tls
	rm -rf /var/lib/riofsd/* "$server_log"
	install -d -m 777 "$RIO_EXPORT"
	printf '[%s]\n' "$RIO_EXPORT" >"$conf"
	start_riofsd --tls --key "$key" --config "$conf"
	mount_riofs "key=$key,tls" "$one"
	mount_riofs "key=$key,proto=tcp" "$two"
	echo kept >"$two/note"

	printf ' TLS = Yes\r\n' >>"$conf"
	assert_match "$(riofsd --check --config "$conf" 2>&1)" 'without --tls it admits nobody'
	kill -HUP "$(riofsd_pid)"
	wait_for grep -q reloaded "$server_log"
	wait_for eval "! cat $two/note"
	assert_fails 'Permission denied' cat "$two/note"
	assert_eq "$(<"$one/note")" kept
	assert_fails 'only over TLS' mount_riofs "key=$key,proto=tcp" /mnt/three
}

test_a_way_round_an_export_that_requires_it_is_named() {
	local conf=$RIO_TMP/exports.conf

	mkdir -p "$RIO_EXPORT/secret"
	printf '[%s]\n[%s/secret]\ntls = required\n' "$RIO_EXPORT"{,} >"$conf"
	assert_match "$(riofsd --check --tls --key "$key" --config "$conf" 2>&1)" \
		"line 2: $RIO_EXPORT/secret needs TLS, but the export $RIO_EXPORT serves it without"
	sed -i '1a tls = yes' "$conf"
	assert_eq "$(riofsd --check --tls --key "$key" --config "$conf" 2>&1 | grep warning)" ''
}

tap_main "$@"
