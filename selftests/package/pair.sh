# SPDX-License-Identifier: GPL-2.0
# What the cases with two hosts share.

# shellcheck source=selftests/lib/lib.sh
. "${BASH_SOURCE[0]%/*}/../lib/lib.sh"

server=192.0.2.2

there() {
	ssh -o HostKeyAlias=server "$server" "$@"
}

on_both() {
	bash -ec "$1"
	there "set -e; $1"
}

connect_hosts() {
	wait_for -t 60 there true
	on_both 'rdma link add rxe0 type rxe netdev eth0'
}
