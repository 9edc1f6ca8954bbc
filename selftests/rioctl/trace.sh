#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How "rioctl trace" reads the kernel's trace, and what it leaves there.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../server/testd.sh"

to=("$RIO_ADDR" --no-auth)
out=$RIO_TMP/out
instances=/sys/kernel/tracing/instances

setup() {
	start_testd
}

# start_tracer [OPTION]...: sets $tracer, and returns once it traces.
start_tracer() {
	: >"$out.err"
	rioctl trace "$@" >"$out" 2>"$out.err" &
	tracer=$!
	disown "$tracer"
	defer eval "kill -KILL $tracer 2>/dev/null; wait_for has_ended $tracer"
	wait_for grep -q 'press Ctrl-C' "$out.err"
}

stop_tracer() {
	kill -s "$1" "$tracer"
	wait_for has_ended "$tracer"
}

test_events_read_as_the_kernel_prints_them() {
	local own=$instances/reference flags='ADVERT|OFFER|FOLLOWS' text

	mkdir "$own"
	defer rmdir "$own"
	echo 1 >"$own/events/rio/enable"
	start_tracer --events
	rioctl ping "${to[@]}" -qc1
	rioctl ping "${to[@]}" -qc1 --size 64k
	assert_fails '' rioctl ping "${to[@]}" -qc1 --port 9 --timeout 1
	stop_tracer TERM
	over_tcp || flags='ADVERT|OFFER'
	for text in "peer=$RIO_ADDR:" ' error=-' ' flags= ' " flags=$flags " ' use=offer '; do
		grep -qF -- "$text" "$out" || fail "no event has '$text': $(<"$out")"
	done
	sed -n 's/.*[0-9]: rio_/rio_/p' "$own/trace" >"$out.kernel"
	assert_eq "$(cut -d' ' -f2- "$out" | grep -vxFf "$out.kernel" || true)" '' 'the lines that differ'
}

test_the_events_of_all_cpus_come_in_order() {
	rioctl trace --events -- rioctl bench "${to[@]}" --count 500 >"$out.all"
	grep -aoE '[0-9]+\.[0-9]{6} rio_.*' "$out.all" >"$out"
	assert_ge "$(grep -c ' rio_call_end: ' "$out")" 500 'the calls that ended'
	sort -c -s -n -k1,1 "$out"
}

test_lost_events_are_reported() {
	start_tracer --events
	kill -STOP "$tracer"
	echo 8 >"$instances/rioctl-$tracer/buffer_size_kb"
	rioctl bench "${to[@]}" --count 500
	kill -CONT "$tracer"
	wait_for grep -E 'the trace has a gap: CPU:[0-9]+ \[LOST ([0-9]+ )?EVENTS\]' "$out.err"
	stop_tracer TERM
}

test_no_instance_is_left_behind() {
	start_tracer
	stop_tracer HUP
	assert_eq "$(ls "$instances")" '' 'the instances after a signal'

	start_tracer
	stop_tracer KILL
	assert_eq "$(ls "$instances")" "rioctl-$tracer" 'the instances after SIGKILL'
	rioctl trace -- sh -c "sleep 60 & echo \$! >$out"
	defer kill "$(<"$out")"
	assert_eq "$(ls "$instances")" '' "the instances while the command's child runs"
}

test_errors_say_what_to_do() {
	assert_fails 'run as root' setpriv --reuid 65534 --regid 65534 --clear-groups rioctl trace -t1
	assert_fails 'tracefs is not mounted' \
		unshare -m sh -c 'umount -a -l -t tracefs,debugfs && rioctl trace -t1'
	assert_fails 'the rio module is not loaded' \
		unshare -m sh -c 'mount -t tmpfs none /sys/kernel/tracing/events && rioctl trace -t1'
}

tap_main "$@"
