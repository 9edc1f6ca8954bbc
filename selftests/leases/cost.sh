#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cost.sh [frozen] [shared] [holders] [files]: what leases cost. Run it with "make bench-leases".

. "$(dirname "$0")/common.sh"

strict_mode
RIO_EXPORT=/run/leases-cost

user() {
	setpriv --reuid 1000 --regid 1000 --groups 2001,2002 "$@"
}

# us_each COUNT COMMAND...: prints the command's microseconds, divided by COUNT.
us_each() {
	local start=${EPOCHREALTIME/[.,]/}

	"${@:2}" >/dev/null
	echo $(((${EPOCHREALTIME/[.,]/} - start) / $1))
}

peak_mib() {
	awk '$1 == "VmHWM:" { printf "%d", $2 / 1024 }' "/proc/$1/status"
}

serve() {
	mount --mkdir /dev/ram0 "$RIO_EXPORT"
	defer wait_for -t 60 umount "$RIO_EXPORT"
	chmod 777 "$RIO_EXPORT"
	start_riofsd --no-auth "$RIO_EXPORT"
}

measure_frozen() (
	strict_mode
	serve
	mount_client "$one"
	mount_client "$two"
	user touch "$one/frozen"
	user stat "$two/frozen" >/dev/null
	stop_process "$(daemon_of "$supervisor")"
	defer kill -CONT "$(daemon_of "$supervisor")"
	echo "frozen holder: a change takes $(us_each 1000 user chmod 600 "$one/frozen") ms," \
		"the next $(us_each 1000 user chmod 644 "$one/frozen") ms"
)

change_from_both() {
	local root workers=()

	for root in "$one" "$two"; do
		user perl -e 'for (1 .. 1000) {
			open(F, ">", "$ARGV[0]/$$.$_") && close(F) && !-e "$ARGV[0]/missing" or die;
			$_ % 2 or unlink("$ARGV[0]/$$.$_") or die }' "$root/$1" &
		workers+=($!)
	done
	wait "${workers[0]}" && wait "${workers[1]}"
}

measure_shared() {
	local options calls folder

	user perl -e 1
	for options in {,,}{leases,noleases}; do (
		strict_mode
		serve
		mount_client "$one" "$options"
		mount_client "$two" "$options"
		user mkdir "$one/$BASHPID"
		folder=$BASHPID
		calls=$(counter calls)
		echo "two mounts in one folder, $options: $(us_each 2000 change_from_both "$folder")" \
			"us for each file, $(($(counter calls) - calls)) calls," \
			"$(server_counter lease_recalls) recalls"
	) done
}

# Pauses keep the folder from being found too busy for a lease.
measure_holders() (
	local count mounted=0 round times

	strict_mode
	serve
	mount_client "$one"
	user mkdir "$one/held"
	for count in 0 10 50 100; do
		for (( ; mounted < count; mounted++)); do
			mount_client "/mnt/holder$mounted"
		done
		times=()
		for round in {1..3}; do
			sleep 1
			((!count)) || user ls -d /mnt/holder*/held/missing 2>/dev/null || true
			times+=("$(user perl -MTime::HiRes=time -e 'stat $ARGV[0]; $t = time;
				mkdir "$ARGV[0]/$$" or die; print int((time - $t) * 1e6)' "$one/held")")
		done
		echo "$count holders: mkdir takes ${times[*]} us in rounds 1 to $round"
	done
)

measure_files() {
	local count

	for count in 10000 100000; do (
		local work line=''

		strict_mode
		serve
		for work in create stat inspect unlink; do
			mount_client "$one"
			line+=" $work $(us_each "$count" user bench-files "$work" "$one/$count" "$count")"
			line+=" us ($(peak_mib "$(daemon_of "$supervisor")") MiB),"
			umount "$one"
		done
		echo "$count files:$line riofsd $(peak_mib "$(riofsd_pid)") MiB"
	) done
}

modprobe brd rd_nr=1 rd_size=$((2 << 20))
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 -N 262144 /dev/ram0
(($#)) || set -- frozen shared holders files
for part; do
	"measure_$part"
done
