#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make bench-cluster": what a call costs one gateway on CephFS, alone and beside three others.
# Each of those has a client that holds a lock. Times are microseconds for one operation.

export RIO_GATEWAYS=ceph
. "$(dirname "$0")/common.sh"

count=300 runs=3
declare -A costs

work_read() { dd if=data of=/dev/null iflag=direct bs=4k count=$count status=none; }
work_write() { dd if=/dev/zero of=data oflag=direct conv=notrunc bs=4k count=$count status=none; }
work_append() { dd if=/dev/zero of=log oflag=append conv=notrunc bs=100 count=$count status=none; }
work_create() { bench-files create files $count; }
work_open() { bench-files inspect files $count; }
work_remove() { bench-files unlink files $count && rm -r files; }
work_lock() { perl -e 'open F, "data"; flock F, 2 and flock F, 8 or die for 1 .. shift' $count; }
works=(read write append create open remove lock)

# Nanoseconds that the first gateway's threads have run, in the kernel's client of Ceph too.
gateway_ns() {
	cat /proc/"$(at 1 riofsd_pid)"/task/*/schedstat | awk '{ ns += $1 } END { printf "%.0f", ns }'
}

# measure GATEWAYS
measure() {
	local work run start ns

	for ((run = 0; run < runs; run++)); do
		for work in "${works[@]}"; do
			ns=$(gateway_ns) start=${EPOCHREALTIME/[.,]/}
			as_user 1000 env -C "$one" count=$count bash -c "$(declare -f "work_$work")
				work_$work" >/dev/null
			costs[$work time $1]+=" $(((${EPOCHREALTIME/[.,]/} - start) / count))"
			costs[$work cpu $1]+=" $((($(gateway_ns) - ns) / count / 1000))"
		done
	done
	ns=$(gateway_ns)
	sleep 10
	costs[idle cpu $1]=$((($(gateway_ns) - ns) / 10000))
}

join() {
	start_gateway "$1"
	mount_client "/mnt/at-$1" "port=$((7500 + $1))"
	agent "holder$1" "/mnt/at-$1/held" c
	does "holder$1" lock w "$1" 1
}

median() {
	xargs -n 1 <<<"${costs[$*]}" | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# compare WORK cpu|time
compare() {
	awk -v a="$(median "$@" 1)" -v b="$(median "$@" 4)" 'BEGIN { printf "%8d %8d %6.2f", a, b, b / a }'
}

strict_mode
start_ceph_hosts 4
fresh_cluster
join 1
mount_client "$one" port=7501
as_user 1000 dd if=/dev/zero of="$one/data" bs=4k count=$count status=none
measure 1
for gateway in 2 3 4; do
	join $gateway
done
measure 4

printf '%-8s %24s %24s\n' '' "the gateway's processor" 'elapsed' gateways '1        4  ratio' \
	'1        4  ratio'
for work in "${works[@]}"; do
	printf '%-8s %s %s\n' "$work" "$(compare "$work" cpu)" "$(compare "$work" time)"
done
printf '%-8s %s (each second)\n' idle "$(compare idle cpu)"
