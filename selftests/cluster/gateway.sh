#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# gateway.sh NUMBER OPTION...: becomes that gateway's riofsd. On CephFS it finds a mount of
# its own at $RIO_SHARED, which with RIO_REBOOT is a new one.

set -eu

command=(riofsd --port $((7500 + $1)) --cluster "${RIO_SHARED:?}/cluster" "${@:2}")
[[ ${RIO_GATEWAYS:?} == ceph ]] || exec "${command[@]}"
[[ ! ${RIO_REBOOT:-} ]] || bash -euc '. "${0%/*}/common.sh"; reboot_host "$1"' "$0" "$1"
exec unshare --mount --propagation slave sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' \
	- "/mnt/ceph-$1" "$RIO_SHARED" "${command[@]}"
