#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The server guest's end of on_server(). Reads a command, and answers with its
# status, its error output and its output, with a NUL after the first two. Output
# goes through files, so that a daemon left behind does not hold the connection.

echo 0 >/sys/fs/cgroup/jobs/cgroup.procs
IFS= read -r -d '' command
out=/run/lab/remote.$$

(
	# shellcheck source=selftests/lib/lib.sh
	. /rio/selftests/lib/lib.sh
	set -e
	eval "$command"
) </dev/null >"$out.1" 2>"$out.2"
printf '%s\0' $? "$(<"$out.2")"
cat "$out.1"
rm "$out".[12]
