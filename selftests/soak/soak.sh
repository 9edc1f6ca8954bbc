#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Verified file I/O and calls that must not run twice go on while faults come. SEED fixes
# the faults, their order and each worker's operations, though not how they interleave.
# The first round has each fault once. Without FAULTS it is the only one.
# With MOVES, there are that many moves between RDMA and TCP instead.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/faults.sh"

: "${SEED:=1}" "${FAULTS:=${#faults[@]}}"
FAULTS=${MOVES:-$FAULTS}
for setting in SEED FAULTS; do
	[[ ${!setting} =~ ^[1-9][0-9]{0,9}$ ]] ||
		fail "$setting=${!setting} is not a whole number above 0, of up to ten digits"
done

key=/scratch/soak.key patience=$((90 * RIO_SLOWDOWN)) addresses=$RIO_SERVER
# A worker for each file, and for each counting service: the library's and the kernel's.
files=(a b) journals=("$RIO_TMP"/{a,b,library,kernel}.journal)
ports=([2]=7472 [3]=7473) ledgers=([2]=/scratch/soak.ledger [3]=/sys/kernel/debug/rio_kcounter)
declare -A injected
exec {live}>&1

say() {
	echo "# $*" >&"$live"
}

# Sets $drawn. Bash's own generator differs between versions.
draw() {
	state=$(((state * 1103515245 + 12345) % 2147483648))
	drawn=$((state / 256 % $1))
}

start_server() {
	local command="riofsd --key $key --no-root-squash ${MOVES:+--tcp} $RIO_EXPORT"

	[[ $1 == riofsd ]] ||
		command="rio-testd --key $key --port ${ports[2]} --ledger ${ledgers[2]} --lease-ms 5000"
	[[ $1 == riofsd ]] || command+=${MOVES:+ --tcp-port ${ports[2]}}
	servers[$1]=$(on_server eval "$command >>$RIO_TMP/$1.log 2>&1 & echo \$!")
	on_server wait_for -t 30 is_listening "${servers[$1]}"
}

end_server() {
	on_server kill -s "$2" "${servers[$1]}"
	on_server wait_for -t 60 has_ended "${servers[$1]}"
}

start_workers() {
	local i

	for i in "${!journals[@]}"; do
		draw 1000000
		if [[ ${files[i]:-} ]]; then
			nice -n 19 rio-soak files "${journals[i]}" "$RIO_MNT/${files[i]}" $((drawn + 1)) &
		else
			env ${MOVES:+SOAK_TCP_PORT=${ports[i]}} nice -n 19 rio-soak calls "${journals[i]}" \
				"${addresses/,/:${ports[i]},}:${ports[i]}" "$key" $((drawn + 1)) &
		fi
		workers[i]=$!
	done
}

# reap_workers STATUS
reap_workers() {
	local pid status

	for pid in "${workers[@]}"; do
		wait_for -t 90 has_ended "$pid"
		status=0
		wait "$pid" || status=$?
		assert_eq "$status" "$1" "a worker's exit status"
	done
}

replace_workers() {
	reap_workers 137
	start_workers
}

show_state() {
	rioctl calls
	rioctl stat
	over_tcp || rdma resource show qp
	over_tcp || on_server rdma resource show qp
	ss -tni
	kernel_log | tail -n 30
	on_server tail -n 15 "$RIO_TMP"/{riofsd,counter}.log
}

await_workers() {
	local ms

	ms=$(rio-soak await "$patience" "${journals[@]}") || {
		show_state
		fail "no progress after fault $number ($fault, strength $strength) of SEED=$SEED"
	}
	((ms <= slowest)) || slowest=$ms slowest_fault=$fault
}

# One fault in four is followed at once by the next, which then meets the recovery.
inject_faults() {
	for ((number = 1; number <= FAULTS; number++)); do
		draw ${#faults[@]}
		fault=${faults[number <= ${#faults[@]} ? number - 1 : drawn]}
		draw $((number <= ${#faults[@]} ? 200 : 1000))
		strength=$drawn
		echo "fault $number: $fault $strength" >>"$RIO_TMP/faults"
		"fault_$fault"
		injected[$fault]=$((${injected[$fault]:-0} + 1))
		draw 2
		((drawn && number % 2 && number < FAULTS)) || await_workers
		((number % 25)) || say "$number faults survived in $SECONDS s"
	done
}

# module_is_empty [on_server]. Sessions whose goodbye was lost go when they expire.
module_is_empty() {
	"$@" rioctl stat --json | jq -ec '.gauges | ., all(. == 0)'
}

counter_is_empty() {
	on_server socat -u "ABSTRACT-CONNECT:rio-testd.${servers[counter]}" - |
		awk '$1 ~ /^(connections|sessions|requests|buffer_bytes|receive_bytes)$/ {
			print; seen++; left += $2 } END { exit left || seen != 5 }'
}

riofsd_has_no_open_file() {
	on_server ls -l "/proc/${servers[riofsd]}/fd" >"$RIO_TMP/fds" &&
		! grep "$RIO_EXPORT/" "$RIO_TMP/fds"
}

# The files are read from the server's own disk, where no client's cache can help.
audit() {
	local i result

	for i in "${!files[@]}"; do
		result=$(rio-soak audit-files "${journals[i]}" \
			<(on_server cat "$RIO_EXPORT/${files[i]}"))
		say "file ${files[i]}: $result"
	done
	# Only the ledger's start is read, and the audit says if that is missing.
	for i in "${!ledgers[@]}"; do
		result=$(rio-soak audit-calls "${journals[i]}" \
			<(on_server cat "${ledgers[i]}" || true))
		say "$(basename "${journals[i]}" .journal): $result"
	done
}

report() {
	for fault in "${faults[@]}"; do
		say "${injected[$fault]:-0} $fault"
	done
	say "$(dropped_packets) packets dropped"
	say "the slowest recovery took $slowest ms, after $slowest_fault"
	say "$(rioctl stat --json | jq -c '.totals | { reconnects, resends, sessions_lost, cancels,
		moves_to_tcp, moves_to_rdma,
		keepalive_timeouts, cancel_fences, file_rewritten_bytes, file_discarded_bytes }')"
}

show_last_faults() {
	[[ ! -e $RIO_TMP/faults ]] || tail -n 5 "$RIO_TMP/faults"
}

test_nothing_is_lost_repeated_stuck_or_leaked() {
	local state=$((SEED % 2147483648)) drawn number=0 fault=none slowest=0 slowest_fault=none
	local listen=("port=${ports[3]}" ${MOVES:+"tcp_port=${ports[3]}"})

	! over_tcp || listen=("tcp_port=${ports[3]}")
	[[ ! ${MOVES:-} ]] || need_rdma
	[[ -e /sys/kernel/debug/rio/break_connections ]] || fail "the soak needs HOOKS=1"
	say "$FAULTS faults on $RIO_PROVIDER with SEED=$SEED"
	defer show_last_faults
	rioctl keygen "$key" >/dev/null
	on_server eval "umask 077; echo '$(<"$key")' >$key"
	on_server mkdir -p "$RIO_EXPORT"
	if has_two_guests; then
		add_second_link
		on_server add_second_link
		prepare_links
		addresses+=,$second_net.2
	fi
	start_server riofsd
	start_server counter
	on_server modprobe rio_kcounter "${listen[@]}" secret="$(secret_of "$key")"
	mount_riofs "key=$key${MOVES:+,proto=auto}" "$RIO_MNT" "$addresses:$RIO_EXPORT"
	start_workers
	await_workers

	inject_faults 2> >(sed -u '/ Killed  *\(env\|nice\)/d' >&2)

	rio-soak stop "${journals[@]}"
	reap_workers 0
	umount_riofs
	report
	audit
	rm "$RIO_TMP/faults"
	assert_ge "$(counter reconnects)" 1 reconnects
	assert_eq "$(counter protocol_errors)" 0 protocol_errors
	wait_for -t 30 module_is_empty
	wait_for -t 30 module_is_empty on_server
	wait_for -t 30 counter_is_empty
	wait_for -t 30 riofsd_has_no_open_file
	end_server riofsd TERM
	end_server counter TERM
	on_server rmmod rio_kcounter
	reload_rio
}

tap_main "$@"
