#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A client and a server on different hosts.

. "$(dirname "$0")/common.sh"

checksums='find . -type f -print0 | sort -z | xargs -0 md5sum'

setup() {
	on_server start_riofsd
}

a_tree_arrives_whole() {
	local tree=/usr/include/rdma

	mount_client "$one"
	cp -r "$tree" "$one/$path"
	dd if=/bin/bash of="$one/$path.big" bs=1M oflag=direct status=none
	assert_eq "$(on_server eval "cd $RIO_EXPORT/$path && $checksums")" \
		"$(cd "$tree" && eval "$checksums")"
	mount_client "$two"
	diff -r "$tree" "$two/$path"
	cmp /bin/bash "$two/$path.big"
}
on_both_paths a_tree_arrives_whole

need_roce() {
	[[ $RIO_PROVIDER == rxe ]] || skip "this is for RoCE"
}

# On the spare cable, where the address can stay: deleting one that is in use upsets rxe.
test_the_server_sees_the_source_address() {
	local alias=$second_net.77

	on_server add_second_link
	add_second_link
	ip address add "$alias/24" dev spare
	RIO_SERVER=$second_net.${RIO_SERVER##*.} mount_client "$one" "source=$alias"
	if over_tcp; then
		assert_match "$(on_server ss -Htn)" " $alias:"
	else
		assert_match "$(on_server rdma resource show cm_id)" "dst-addr $alias:"
	fi
}

# packets CHAIN: the count of its one rule.
packets() {
	nft -j list chain inet marks "$1" | jq '.. | .packets? // empty'
}

test_packets_carry_the_traffic_class_both_ways() {
	local rule='udp dport 4791 ip dscp 26 ip ecn ect0 counter'

	need_roce
	nft "table inet marks {
		chain sent { type filter hook output priority 0; $rule; }
		chain received { type filter hook input priority 0; $rule; }
	}"
	defer nft delete table inet marks
	mount_client "$one" tos=0x6a
	# A packet holds at most 4 KiB.
	dd if=/dev/zero of="$one/marked" bs=256k count=1 oflag=direct status=none
	assert_ge "$(packets sent)" 64 "the count of marked packets sent"
	dd if="$one/marked" of=/dev/null bs=256k iflag=direct status=none
	assert_ge "$(packets received)" 64 "the count of marked packets received"
}

both_have_resent() (
	assert_ge "$(packets mount)" 100 "the mount's count of packets"
	assert_ge "$(packets ping)" 100 "rioctl's count of packets"
)

# That is a resend every 8 ms, against 0.5 s or more by default. rxe never gives up.
test_the_ack_timeout_sets_the_pace_of_resends() {
	need_roce
	mount_client "$one" ack_timeout=11,tos=32
	rioctl ping "$RIO_SERVER" --no-auth --ack-timeout 11 --tos 64 --count 1000 --interval 0.1 \
		>"$RIO_TMP/ping" 2>&1 &
	disown $!
	defer end_process $!
	wait_for grep -q 'call 1,' "$RIO_TMP/ping"
	cut_link "$RIO_NETDEV"
	stat -f "$one" >/dev/null 2>&1 &
	disown $!
	defer end_process $!
	defer mend_link
	nft "table inet marks {
		chain mount { type filter hook output priority 0; ip dscp 8 counter; }
		chain ping { type filter hook output priority 0; ip dscp 16 counter; }
	}"
	defer nft delete table inet marks
	wait_for -t 5 both_have_resent
}

tap_main "$@"
