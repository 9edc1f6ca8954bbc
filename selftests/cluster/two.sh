# SPDX-License-Identifier: GPL-2.0
# Makes the tests of one server run through two gateways. A mount whose name ends in "b" or
# "two" uses the second, and any other the first.

# shellcheck source=selftests/cluster/hosts.sh
. "${BASH_SOURCE[0]%/*}/hosts.sh"

# shellcheck disable=SC2034 # the helpers for servers read it
RIOFSD=riofsd-1

options_for() {
	[[ $1 == *b || $1 == *two ]] && echo port=7502 || echo port=7501
}

start_both() {
	start_gateway 1 --no-auth --no-root-squash "$@"
	start_gateway 2 --no-auth --no-root-squash "$@"
}

fresh_server() {
	fresh_cluster
	start_both "$@"
}

again() {
	at 1 stop_riofsd "$1"
	at 2 stop_riofsd "$1"
	RIO_REBOOT=1 restarting=1 start_both "${@:2}"
}

freeze_server() {
	stop_process "$(at 1 riofsd_pid)"
	stop_process "$(at 2 riofsd_pid)"
}

thaw_server() {
	kill -CONT "$(at 1 riofsd_pid)" "$(at 2 riofsd_pid)"
}
