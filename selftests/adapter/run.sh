#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run.sh INTERFACE [OPTION]...: kselftest's runner, with the variables that a guest has.

set -euo pipefail

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# address_of FAMILY
address_of() {
	ip -j "-$1" address show dev "$RIO_NETDEV" scope global |
		jq -er 'first(.[].addr_info[].local // empty)' ||
		die "$RIO_NETDEV has no IPv$1 address"
}

(($#)) || die "usage: ${0##*/} INTERFACE [OPTION OF run_kselftest.sh]..."
top=$(realpath "$(dirname "$0")/../..")

PATH=$top/bin:$top/selftests/bin:$PATH
RIO_NETDEV=$1
RIO_IBDEV=$(rdma -j link | jq -er --arg name "$1" 'first(.[] | select(.netdev == $name).ifname)') ||
	die "no RDMA device is on $1; see 'rdma link'"
RIO_ADDR=$(address_of 4)
RIO_ADDR6=$(address_of 6)
RIO_KERNEL=$(uname -r)
RIO_TMP=$(mktemp -d)
# To the tests, these two names stand for iWARP and for the other transports.
RIO_PROVIDER=rxe
[[ $(<"/sys/class/infiniband/$RIO_IBDEV/node_type") != *RNIC ]] || RIO_PROVIDER=siw
export RIO_NETDEV RIO_IBDEV RIO_ADDR RIO_ADDR6 RIO_KERNEL RIO_TMP RIO_PROVIDER
export RIO_SERVER=$RIO_ADDR RIO_SERVER6=$RIO_ADDR6

"$top/selftests/run_kselftest.sh" --override-timeout 1800 "${@:2}"
