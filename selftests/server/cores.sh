#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test-cores": a mount and riofsd on four processors.

. "$(dirname "$0")/../lib/lib.sh"

export=/dev/shm/export

# load SECONDS OPTION...: direct I/O by four processes of one user, each on its own processor.
load() {
	setpriv --reuid 1000 --regid 1000 --clear-groups fio --name=load --directory="$RIO_MNT" \
		--numjobs=4 --cpus_allowed=0-3 --cpus_allowed_policy=split --size=8m --direct=1 \
		--ioengine=libaio --rw=randrw --time_based --runtime="$1" "${@:2}" >/dev/null
}

serve() {
	install -d -o 1000 "$export"
	defer rm -r "$export"
	start_riofsd --no-auth "${@:2}" "$export"
	mount_riofs "$1" "$RIO_MNT" "$RIO_SERVER:$export"
}

# Prints each thread's id and its nanoseconds on a processor.
thread_times() {
	local task time

	for task in "/proc/$(riofsd_pid)"/task/*; do
		read -r time _ <"$task/schedstat"
		echo "${task##*/} $time"
	done
}

test_a_mount_and_its_server_use_the_processors_by_default() {
	serve ''
	wait_for eval "rioctl stat --json | jq -e '[.sessions[].lanes_up] == [2]'"
	assert_eq "$(cat "/proc/$(riofsd_pid)"/task/*/comm | grep -c rio-loop)" 3 "further loops"
	load 2 --bs=4k --iodepth=4
}

test_no_thread_does_most_of_the_work() {
	local shares

	serve nconnect=8 --loops 4 --poll 0
	load 1 --bs=4k --iodepth=32
	thread_times >"$RIO_TMP/before"
	load 15 --bs=4k --iodepth=32
	shares=$(thread_times | awk 'NR == FNR { was[$1] = $2; next }
				     { all += spent[$1] = $2 - was[$1] }
				     END { for (t in spent) printf "%.0f\n", 100 * spent[t] / all }' \
		"$RIO_TMP/before" - | sort -rn | head -n 5 | xargs)
	echo "the busiest threads have these percentages of the server's time: $shares"
	assert_le "${shares%% *}" 35 "the first"
}

# The windows and buffers of the first load are the most that the later ones can need.
test_a_load_that_goes_on_or_resumes_registers_nothing() {
	local before

	serve nconnect=8 --loops 4 --poll 0
	load 10 --bs=128k --iodepth=32
	before=$(server_counter registrations)
	load 10 --bs=128k --iodepth=4
	assert_eq "$(server_counter registrations)" "$before" registrations
	sleep 60
	load 10 --bs=128k --iodepth=4
	assert_eq "$(server_counter registrations)" "$before" registrations
}

tap_main "$@"
