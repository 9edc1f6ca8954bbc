#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest is what the manual says it is.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/rping.sh"

test_scratch_is_an_empty_ext4() {
	assert_eq "$(findmnt -no FSTYPE /scratch)" ext4
	assert_eq "$(ls -A /scratch)" ""
}

test_there_is_no_route_out() {
	assert_eq "$(ip -4 route show default && ip -6 route show default)" ""
}

test_rdma_works_over_ipv4() {
	need_rdma
	rping_to "$RIO_SERVER"
}

test_rdma_works_over_ipv6() {
	need_rdma
	rping_to "$RIO_SERVER6"
}

test_the_device_can_go_and_come_back() {
	remove_rdma_device
	assert_eq "$(rdma link)" ""
	add_rdma_device
	rping_to "$RIO_SERVER"
}

tap_main "$@"
