# SPDX-License-Identifier: GPL-2.0
# Shows that RDMA works without rio.

# count_pings ADDRESS
count_pings() {
	on_server eval "rping -s -a $1 -C 3 >/dev/null 2>&1 & wait_for is_listening \$!"
	timeout 30 rping -c -a "$1" -C 3 -vV | grep -c '^ping data' || true
}

# rping_to ADDRESS. siw can leave a connection's first frame unread until a second
# arrives, and rping sends none.
rping_to() {
	local pings

	pings=$(count_pings "$1")
	[[ $pings != 0 || $RIO_PROVIDER != siw ]] || pings=$(count_pings "$1")
	assert_eq "$pings" 3 "the pings"
}
