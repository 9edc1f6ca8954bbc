#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest's process 1. Sets the guest up, and becomes agent.sh. The kernel's command
# line gives the RIO_ and LAB_ settings.

set -eE
trap 'echo "guest set-up failed: $BASH_COMMAND"' ERR

export RIO_SRC=/rio/src HOME=/root LANG=C.UTF-8 TERM=dumb
export PATH=/rio/bin:/rio/selftests/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
PATH+=:$RIO_SRC/selftests/lab/guest
export RIO_TMP=/tmp/rio-test RIO_NETDEV=lab0 RIO_IBDEV=${RIO_PROVIDER}0
export RIO_PORT=7471
if [[ $RIO_PROVIDER == tcp ]]; then
	PATH=$RIO_SRC/selftests/lab/guest/tcp:$PATH RIO_PORT=7470 RIO_IBDEV=''
fi
export {A,UB,T}SAN_OPTIONS=log_path=/run/lab/sanitizer/report:print_stacktrace=1

host=1
[[ $LAB_ROLE == client ]] || host=2
export RIO_ADDR=192.0.2.$host RIO_ADDR6=2001:db8::$host
export RIO_SERVER=192.0.2.$LAB_GUESTS RIO_SERVER6=2001:db8::$LAB_GUESTS

mount_file_systems() {
	mount --all --fstab "$RIO_SRC/selftests/lab/guest/fstab"
	mkdir -p /run/lab /run/modprobe.d
	mkdir -m 1777 /run/lab/sanitizer /run/lock
	rm -df /scratch/lost+found /var/lib/riofsd/lost+found
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	ln -s /rio/modules/modprobe.conf /run/modprobe.d/rio.conf
	[[ ! ${LAB_SHARE:-} ]] || {
		modprobe -a 9pnet_virtio 9p
		mount -t 9p -o trans=virtio,msize=512000,cache=mmap share /share
	}
}

set_up_kernel() {
	local rdma=(rdma_ucm "${RIO_PROVIDER/rxe/rdma_rxe}") link=dummy

	((LAB_GUESTS == 1)) || link=virtio_net
	[[ $RIO_IBDEV ]] || rdma=()
	modprobe -a virtio_console fuse "${rdma[@]}" "$link"
	chmod 666 /dev/fuse
	echo "$LAB_ROLE" >/proc/sys/kernel/hostname
	echo 60 >/proc/sys/kernel/hung_task_timeout_secs
	echo 7 >/proc/sys/kernel/printk
	ulimit -l unlimited -n 65536
}

set_up_network() {
	{
		echo link set lo up
		if ((LAB_GUESTS == 1)); then
			echo link add "$RIO_NETDEV" type dummy
		else
			echo link set eth0 name "$RIO_NETDEV"
			echo link set eth1 name control up
			echo link set eth2 name spare
			echo address add "198.51.100.$host/24" dev control
		fi
	} | ip -batch -
	network.sh
	[[ $LAB_ROLE == client ]] ||
		socat TCP-LISTEN:7000,bind=198.51.100.2,fork,reuseaddr EXEC:remote.sh,nofork &
}

mount_file_systems
set_up_kernel
set_up_network
[[ ! -e /rio/modules/rio.ko ]] || modprobe rio
exec agent.sh
