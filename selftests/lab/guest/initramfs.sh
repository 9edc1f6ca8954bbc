#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Mounts the root and this run's build products, and hands over to init.sh there.

set -e
busybox mount -t devtmpfs dev /dev
for module in /modules/*; do
	# A driver for a processor feature that is not there refuses to load.
	busybox insmod "$module" 2>/dev/null || true
done
busybox mount -t ext4 -o noatime /dev/vda /root
busybox mount -t ext4 -o ro /dev/vdb /root/rio
busybox mount -o move /dev /root/dev
exec busybox switch_root /root /rio/src/selftests/lab/guest/init.sh
