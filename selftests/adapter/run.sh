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
RIO_ADDR=$(address_of 4)
# A port does not name the VLANs on top of it, nor on InfiniBand any interface.
RIO_IBDEV=$(rio-device-of "$RIO_ADDR") || die "no RDMA device is on $1; see 'rdma link'"
RIO_ADDR6=$(address_of 6)
RIO_KERNEL=$(uname -r)
RIO_TMP=$(mktemp -d)
# To the tests, these two names stand for iWARP and for the other transports.
RIO_PROVIDER=rxe
[[ $(<"/sys/class/infiniband/$RIO_IBDEV/node_type") != *RNIC ]] || RIO_PROVIDER=siw
export RIO_NETDEV RIO_IBDEV RIO_ADDR RIO_ADDR6 RIO_KERNEL RIO_TMP RIO_PROVIDER
export RIO_SERVER=$RIO_ADDR RIO_SERVER6=$RIO_ADDR6

echo "${0##*/}: using $RIO_IBDEV, at $RIO_ADDR on $RIO_NETDEV" >&2
"$top/selftests/run_kselftest.sh" --override-timeout 1800 "${@:2}"
