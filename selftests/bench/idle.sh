#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an idle mount costs. Run it with: make vm CLOCK=instructions CMD=/rio/selftests/bench/idle.sh

. "$(dirname "$0")/../lib/lib.sh"
strict_mode

mounts=16 seconds=20

# All that is neither free nor a program's nor a cache, the server's queue pairs included.
kernel_kib() {
	awk '/^MemTotal:/ { n += $2 }
	     /^(MemFree|Buffers|Cached|AnonPages|SReclaimable):/ { n -= $2 }
	     FILENAME ~ /zoneinfo/ && $1 == "count:" { n -= $2 * 4 }
	     END { print n }' /proc/meminfo /proc/zoneinfo
}

busy_ms() {
	awk -v cpus="$(nproc)" '{ printf "%d\n", ($1 * cpus - $2) * 1000 }' /proc/uptime
}

use_mount() {
	mount_riofs '' "/mnt/$1"
	dd if=/dev/zero of="/mnt/$1/file" bs=1M count=4 oflag=direct status=none
}

start_riofsd
use_mount first
before=$(kernel_kib)
for ((i = 0; i < mounts; i++)); do
	use_mount "$i"
done
sleep 5
echo "kernel memory of a mount: $((($(kernel_kib) - before) / mounts)) KiB"

calls=$(counter calls) busy=$(busy_ms)
sleep $seconds
busy=$(($(busy_ms) - busy))
echo "$((mounts + 1)) idle mounts in $seconds s: $(($(counter calls) - calls)) calls," \
	"$busy ms of CPU in the whole guest"
