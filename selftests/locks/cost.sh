#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cost.sh KIND:COUNT...: what many locks and many waiters cost. See cost.c, and "make bench-locks".

. "$(dirname "$0")/../riofs/common.sh"

strict_mode
ulimit -n 65536
mkdir -p "$RIO_EXPORT"
mount -t tmpfs tmpfs "$RIO_EXPORT"
defer wait_for umount "$RIO_EXPORT"
start_riofsd --no-auth --no-root-squash --max-locks 100000 "$RIO_EXPORT"
mount_client "$one"
pids=("$(daemon_of "$supervisor")" "$(riofsd_pid)")
mount_client "$two"
pids+=("$(daemon_of "$supervisor")")

for cell; do
	lock-cost "${cell%:*}" "${cell#*:}" "$one/$cell" "$two/$cell" "${pids[@]}"
done
