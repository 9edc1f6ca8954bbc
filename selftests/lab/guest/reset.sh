#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs after each test: takes down what the test left, proves that rio.ko unloads,
# and makes the guest as good as new. If it fails, the host boots another guest.

# shellcheck source=selftests/lib/lib.sh
. /rio/selftests/lib/lib.sh
strict_mode
shopt -s nullglob

jobs=/sys/fs/cgroup/jobs

end_processes() {
	echo 0 >/sys/fs/cgroup/cgroup.procs
	echo 1 >$jobs/cgroup.kill
	wait_for -t 30 grep -qx 'populated 0' $jobs/cgroup.events
}

# Mounts are listed oldest first.
unmount_all() {
	local target

	findmnt -nlo TARGET | tac | sed -En '\,^/(mnt$|(mnt|tmp|scratch)/),p' |
		while read -r target; do
			umount -cfl "$target"
		done
}

unload_modules() {
	local module

	[[ -d /sys/module/rio ]] || return 0
	for module in /sys/module/rio/holders/*; do
		wait_for rmmod "${module##*/}"
	done
	wait_for rmmod rio
}

reset_network() {
	[[ ! -d /sys/module/nf_tables && $RIO_KERNEL != debug ]] || nft flush ruleset
	printf 'qdisc del dev %s root\n' lo spare "$RIO_NETDEV" | tc -force -batch - 2>/dev/null || true
	network.sh
}

remove_second_link() {
	[[ ! -e /sys/class/infiniband/second ]] || rdma link delete second
	[[ -e /sys/class/net/spare ]] || return 0
	ip address flush spare
	ip link set spare down
}

reset_tracing() {
	local tracing=/sys/kernel/tracing

	[[ $(<$tracing/events/enable) != 0 ]] || return 0
	echo 0 >$tracing/events/enable
	: >$tracing/trace
}

fsfreeze -u /scratch 2>/dev/null || true
[[ ! ${RIO_DMA:-}${RIO_ADAPTER:-} ]] || echo 0 >/sys/module/rdma_rxe/parameters/stuck
reset_network
reset_tracing
end_processes
unmount_all
unload_modules
remove_second_link
findings.sh
find /scratch /var/lib/riofsd /tmp /mnt -mindepth 1 -maxdepth 1 -exec rm -rf {} +
chown 0:0 /scratch
chmod 755 /scratch
[[ ! -e /rio/modules/rio.ko ]] || modprobe rio
