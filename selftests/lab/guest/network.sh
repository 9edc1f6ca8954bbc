#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Puts the guest's link, addresses and RDMA device in their first state.

set -e
ip -batch - <<EOF
link set $RIO_NETDEV mtu 9000 up
address replace $RIO_ADDR/24 dev $RIO_NETDEV
address replace $RIO_ADDR6/64 dev $RIO_NETDEV nodad
EOF
[[ ! $RIO_IBDEV || -e /sys/class/infiniband/$RIO_IBDEV ]] ||
	rdma link add "$RIO_IBDEV" type "$RIO_PROVIDER" netdev "$RIO_NETDEV"
