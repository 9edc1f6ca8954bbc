#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How long a mount pauses when its daemon is replaced. Run it with:
#   make vm CLOCK=instructions CMD='/rio/selftests/bench/takeover.sh [FILES]'

. "$(dirname "$0")/../lib/lib.sh"
strict_mode

files=${1:-100000}

mkdir -p "$RIO_EXPORT"
mount -t tmpfs -o nr_inodes=0 tmpfs "$RIO_EXPORT"
defer umount "$RIO_EXPORT"
seq "$files" | env -C "$RIO_EXPORT" xargs touch
start_riofsd
mount_riofs

# "rioctl mounts" returns once the next daemon serves.
crash="kill -KILL \$(rioctl mounts --json | jq .mounts[0].pid); rioctl mounts >/dev/null"
restart="rioctl restart $RIO_MNT >/dev/null"
echo "with $files known files, the longest open() took:"
bench-pause "$RIO_MNT" "$files" "$crash" "$crash" "$crash" "$restart" "$restart" "$restart" \
	"grep VmRSS /proc/\$(rioctl mounts --json | jq .mounts[0].pid)/status"
