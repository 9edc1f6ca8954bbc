#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Verified I/O, changes of names and locks go on through FAULTS faults of three gateways. Each
# hits one that a mount is using. SEED fixes the faults, and each worker's operations.

. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/../soak/workers.sh"

: "${SEED:=1}" "${FAULTS:=4}"
limit_s=$((30 * RIO_SLOWDOWN))

# Each fault has a function that causes it, and one that leaves the host ready for a new gateway.
cause_kill() { kill_host "$1"; }
mend_kill() { reset_host "$1"; }
cause_freeze() { freeze_host "$1"; }
mend_freeze() { thaw_host "$1"; }
cause_drain() { kill -TERM "$(at "$1" riofsd_pid)"; }
mend_drain() { wait_for -t 30 has_ended "$(at "$1" riofsd_pid)"; }

has_left() {
	! is_on_gateway "$one" "$1" && ! is_on_gateway "$two" "$1"
}

# suffer FAULT GATEWAY: sets $pause_ms to the time until every worker has gone on elsewhere.
suffer() {
	local start=${EPOCHREALTIME/[.,]/}

	"cause_$1" "$2"
	wait_for -t 90 has_left "$2"
	rio-soak await 90 "${journals[@]}" >/dev/null || fail "$(rioctl calls)"
	pause_ms=$(((${EPOCHREALTIME/[.,]/} - start) / 1000))
	"mend_$1" "$2"
	restarting=1 start_gateway "$2"
}

test_faults_of_gateways_lose_nothing() {
	local faults=(kill freeze drain) mounts=("$one" "$two") journals=() workers=()
	local -A counts=() longest=()
	local number fault gateway pause_ms mount

	RANDOM=$SEED
	rm -rf "$work"
	install -d -o "$user" "$work"
	fresh_cluster
	for gateway in 1 2 3; do
		start_gateway "$gateway"
	done
	for mount in "${mounts[@]}"; do
		mount_client "$mount" "port=7501,gateways=$(address_of 2)+$(address_of 3)"
	done
	start_workers
	rio-soak await 90 "${journals[@]}" >/dev/null

	for ((number = 1; number <= FAULTS; number++)); do
		fault=${faults[(number + SEED) % 3]} mount=${mounts[RANDOM % 3 / 2]}
		gateway=$(gateway_of "$mount")
		sleep "$((RANDOM % 1000))e-3"
		suffer "$fault" "$gateway"
		say "$number: $fault of gateway $gateway, pause $pause_ms ms"
		counts[$fault]=$((${counts[$fault]:-0} + 1))
		((pause_ms <= ${longest[$fault]:-0})) || longest[$fault]=$pause_ms
	done

	finish_workers
	for mount in "${mounts[@]}"; do
		! daemon_logged "$mount" 'lost its locks' || fail "a lock was lost"
	done
	for fault in "${!counts[@]}"; do
		say "$fault: ${counts[$fault]} times, longest pause ${longest[$fault]} ms"
		assert_le "${longest[$fault]}" $((limit_s * 1000)) "the longest pause after a $fault"
	done
}

tap_main "$@"
