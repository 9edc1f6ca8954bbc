#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The case of "make test-install" that follows Documentation/cluster.rst. This host has Ceph, the
# gateway gw1 and the mount. The other is gw2, and gw3 does not exist.

. "$(dirname "$0")/pair.sh"
. "$(dirname "$0")/../cluster/ceph.sh"

RIO_ADDR=192.0.2.1 ceph_auth=cephx
user=(setpriv --reuid 1000 --regid 1000 --clear-groups)

# manual ADDRESS: the lines of its examples that sed finds by that.
manual() {
	sed -En "$1 s/^  //p" /root/cluster.rst | grep .
}

set_up() {
	local lines

	start_ceph
	grep -E '^(\[global|fsid|mon host)' "$CEPH_CONF" >/etc/ceph/ceph.conf
	lines=$(manual '/^  ceph fs/,/^$/')
	bash -ec "$lines"
	unset CEPH_CONF
	manual '/^  gateway@/' >>/etc/fstab
	manual '/^  (EXPORTS|OPTIONS)=/' >>/etc/rio/riofsd.conf
	printf '192.0.2.%s gw%s\n' 1 1 2 2 3 3 >>/etc/hosts
	rioctl keygen /etc/rio/keys/client.key
	cp -p /etc/rio/{keys/,}client.key
	tar -C /etc -c ceph rio fstab hosts | there 'tar -C /etc -x; hostname gw2'
	manual '/^  gw1:/' >>/etc/fstab
	on_both 'mkdir /ceph /data; systemctl daemon-reload'
	wait_for -t 120 mount /ceph
	install -d -o 1000 /ceph/data
}

is_on() {
	rioctl mounts --json | grep -qE "\"peer\": *\"$1:"
}

there_logged() {
	there journalctl -q -u riofsd --grep "${1@Q}"
}

# still_works TEXT: through the descriptor that was locked and written to at the start.
still_works() {
	timeout 100 "${user[@]}" dd conv=fsync status=none <<<"$1" >&5
	assert_eq "$(tail -n 1 /ceph/data/file)" "$1"
	assert_fails 'failed to get lock' flock --verbose -n /ceph/data/file true
}

test_the_manuals_gateways_fail_over() {
	connect_hosts
	set_up
	defer journalctl -q -u riofsd
	there systemctl start riofsd
	mount /data
	systemctl start riofsd
	is_on "$server"
	"${user[@]}" cp -r /usr/share/common-licenses /data
	"${user[@]}" touch /data/file
	sync /data
	chmod 666 /ceph/data/file
	exec 5<>/data/file
	"${user[@]}" flock 5
	echo unwritten >&5

	# Not by taking the link down, after which rxe never connects again.
	tc qdisc add dev eth0 root netem loss 100%
	still_works 'after a fence'
	is_on "$RIO_ADDR"
	journalctl -q -u riofsd --grep 'has fenced the gateway on gw2'
	tc qdisc delete dev eth0 root

	wait_for -t 180 there_logged 'this gateway has been fenced'
	there 'set -e; systemctl stop riofsd; umount /ceph; systemctl reset-failed
		systemctl start riofsd'
	systemctl stop riofsd
	still_works 'after a drain'
	is_on "$server"
	assert_eq "$(head -n 1 /ceph/data/file)" unwritten
	diff -r /usr/share/common-licenses /data/common-licenses
	exec 5>&-
	umount /data /ceph
}

tap_main "$@"
