#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Shows what a guest is waiting for, after a timeout.

shopt -s nullglob

echo w >/proc/sysrq-trigger
for log in "$RIO_TMP"/*.log; do
	tail -v -n 40 "$log"
done
# Reading a command line would wait for the task's memory lock.
ps -N --ppid 2 -p 1,2 -o pid,ppid,stat,wchan:24,comm
while read -r task; do
	echo "$task ($(<"/proc/$task/comm")):"
	head -n 8 "/proc/$task/stack"
done </sys/fs/cgroup/jobs/cgroup.threads
