# SPDX-License-Identifier: GPL-2.0
# Shows that RDMA works without rio.

# rping_to ADDRESS
rping_to() {
	on_server eval "rping -s -a $1 -C 3 >/dev/null 2>&1 & wait_for is_listening \$!"
	assert_eq "$(timeout 60 rping -c -a "$1" -C 3 -vV | grep -c '^ping data')" 3 "the pings"
}
