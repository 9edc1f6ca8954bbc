# SPDX-License-Identifier: GPL-2.0
# What the tests of gateways share.

# shellcheck source=selftests/riofs/common.sh
. "${BASH_SOURCE[0]%/*}/../riofs/common.sh"
# shellcheck source=selftests/cluster/hosts.sh
. "${BASH_SOURCE[0]%/*}/hosts.sh"

# An ordinary user's agents, on an export that squashes root.
riofs-agent() {
	exec setpriv --reuid 1000 --regid 1000 --clear-groups riofs-agent
}

# mount_roaming MOUNTPOINT [OPTIONS]: it may use the first gateway or the second.
mount_roaming() {
	mount_client "$1" "port=7501,gateways=$(address_of 2),${2:-}"
}

# two_gateways [OPTION]...: $one is on the first, and may move. $two stays on the second.
two_gateways() {
	fresh_cluster
	start_gateway 1 "$@"
	mount_roaming "$one"
	start_gateway 2 "$@"
	mount_client "$two" port=7502
}

is_on_gateway() {
	[[ $(gateway_of "$1") == "$2" ]]
}
