# SPDX-License-Identifier: GPL-2.0
# Reaching the server guest from the client. This does not use the RDMA link, so it
# works while a test drops that link's packets.

second_net=203.0.113

has_two_guests() {
	[[ $RIO_SERVER != "$RIO_ADDR" ]]
}

# Puts an RDMA device on the spare cable until the test ends. The guest's number is the
# last byte of its address.
add_second_link() {
	ip link set spare up
	ip address add "$second_net.${RIO_ADDR##*.}/24" dev spare
	[[ ! $RIO_IBDEV ]] || rdma link add second type "$RIO_PROVIDER" netdev spare
}

# cut_link INTERFACE: both ends drop what arrives. To rxe a drop on the way out is an
# error, which ends the queue pair.
cut_link() {
	local filter="table inet test { chain input { type filter hook input priority 0;
		iifname $1 drop; }; }"

	on_server nft "$filter"
	nft "$filter"
}

mend_link() {
	on_server nft delete table inet test
	nft delete table inet test
}

connect_to_server() {
	exec {server}<>/dev/tcp/198.51.100.2/7000
}

# on_server COMMAND...: runs a program or a function of this library there, and gives
# its output and status. "on_server eval 'code'" runs shell code. What it defers is
# not run: the guest is cleaned after the test. With one guest, it runs here.
on_server() {
	local server status errors

	if ! has_two_guests; then
		"$@"
		return
	fi
	connect_to_server || return
	printf '%s\0' "${*@Q}" >&"$server"
	if IFS= read -r -d '' -u "$server" status && IFS= read -r -d '' -u "$server" errors; then
		cat <&"$server"
	else
		status=255 errors="the server guest did not answer '$*'"
	fi
	exec {server}>&-
	[[ ! $errors ]] || echo "$errors" >&2
	return "$status"
}

# server_power off|on: cuts the power, or boots the server guest again. /scratch and
# /var/lib/riofsd keep what had reached the disk.
server_power() {
	local status

	has_two_guests || fail "server_power needs two guests"
	[[ $1 == on || $1 == off ]] || fail "server_power takes on or off, not '$1'"
	echo "@@lab@@ power $1" >/run/lab/output
	# Open for writing too, or the end of the previous answer could pass for this one.
	read -r status <>/run/lab/power
	((status == 0)) || fail "the server guest did not boot"
	[[ $1 == off ]] || {
		ip neighbour flush all
		wait_for on_server true
	}
}
