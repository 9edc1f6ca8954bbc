#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the client of two guests. Leaves in /share a capture of a mount's life and of a
# refused key, with what the module counted and traced meanwhile.

. "$(dirname "$0")/../lib/lib.sh"
strict_mode

out=/share/$RIO_PROVIDER key=/scratch/right.key

rioctl keygen "$key" >/dev/null
rioctl keygen /scratch/wrong.key >/dev/null
on_server eval "umask 077; echo '$(<"$key")' >$key"
on_server start_riofsd --key "$key" --no-root-squash "$RIO_EXPORT"

tcpdump -i "$RIO_NETDEV" -B 65536 -U --immediate-mode -Z root -w "$out.pcap" 2>"$RIO_TMP/tcpdump" &
wait_for grep -q listening "$RIO_TMP/tcpdump"
echo 1 >/sys/kernel/tracing/events/rio/rio_call_start/enable

mount_riofs "key=$key"
mkdir "$RIO_MNT/folder"
for size in 1001 4096 65536; do
	dd if=/dev/urandom of="$RIO_MNT/file" bs="$size" count=1 oflag=direct status=none
	dd if="$RIO_MNT/file" of=/dev/null bs="$size" count=1 iflag=direct status=none
done
umount_riofs
wait_for eval 'rioctl stat --json | jq -e ".gauges | all(. == 0)"'
rioctl ping "$RIO_SERVER" --key /scratch/wrong.key && fail "a wrong key was accepted"

ping -c 1 -p 656e646f66636170 "$RIO_SERVER" >/dev/null
wait_for grep -qa endofcap "$out.pcap"
kill -INT $!
wait $!
grep -q '^0 packets dropped by kernel' "$RIO_TMP/tcpdump" || fail "$(<"$RIO_TMP/tcpdump")"
rioctl stat --json >"$out.json"
cat /sys/kernel/tracing/trace >"$out.trace"
