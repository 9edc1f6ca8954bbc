#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the host's commands in a guest; ../guest.sh has the protocol.

finish() {
	echo "@@lab@@ $1"
}

# Whatever a job starts stays in one cgroup, where reset.sh finds it.
job() {
	(echo 0 >/sys/fs/cgroup/jobs/cgroup.procs && exec env --default-signal bash -c "$1")
	finish $?
}

mkdir -p /run/lab /sys/fs/cgroup/jobs
cd || exit

# A port can be opened only once, so everything writes to it through a pipe.
port=(/dev/vport*p1)
mkfifo /run/lab/output /run/lab/power
exec 3<>"${port[0]}" 4<>/run/lab/output
cat <&4 >&3 &
exec >&4 2>&4 4>&-

finish 0
while read -r -u 3 quoted; do
	eval "eval $quoted" </dev/null 3>&- &
done
