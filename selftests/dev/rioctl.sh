#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rioctl's commands, against a server.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../server/testd.sh"

to=("$RIO_ADDR" --no-auth)
out=$RIO_TMP/out

setup() {
	start_testd
}

# holds JQ-CONDITION [JQ-OPTION]...: of the JSON in $out.
holds() {
	jq -e "$@" "$out" >/dev/null || fail "'$1' is not true of: $(<"$out")"
}

# in_background COMMAND...: sets $job.
in_background() {
	"$@" &
	job=$!
	disown "$job"
	defer eval "kill -KILL $job 2>/dev/null; wait_for has_ended $job"
}

calls_show() {
	rioctl calls | grep -E "$1"
}

# Starts a ping and freezes the server under it.
start_stuck_ping() {
	in_background rioctl ping "${to[@]}" --count 1000 --interval 0.1 --timeout 0 >"$out.ping" 2>&1
	wait_for grep -q 'call 1,' "$out.ping"
	defer kill -CONT "$testd"
	stop_process "$testd"
	wait_for calls_show 'diag\.ECHO +[1-9][0-9]*\.'
}

test_ping_makes_the_calls_that_it_reports() {
	local before

	before=$(testd_counter handlers_run)
	rioctl ping "${to[@]}" --count 3 --size 8k >"$out"
	assert_eq "$(grep -c "^8192 bytes from $RIO_ADDR:$RIO_PORT: call" "$out")" 3 'the replies shown'
	assert_match "$(tail -n 1 "$out")" '^3 calls, 3 replies; min [0-9.]+, p50 '
	assert_eq $(($(testd_counter handlers_run) - before)) 3 'the calls that ran'
	assert_match "$(rioctl ping "[$RIO_ADDR6]:$RIO_PORT" --no-auth -qc1)" '^1 calls, 1 replies'
}

test_ping_names_the_cause_of_a_failure() {
	assert_fails "^rioctl: $RIO_ADDR:9: .*nothing listens on this port$" \
		rioctl ping "${to[@]}" --port 9 --connect-timeout 0
	assert_fails 'key file /absent: No such file' rioctl ping "$RIO_ADDR" --key /absent
}

test_a_key_works_as_an_editor_saved_it() {
	cd "$RIO_TMP" || return
	rioctl keygen good.key
	rioctl keygen bad.key
	start_testd --key good.key --port 7472
	{ printf '\xef\xbb\xbf\r\n'; sed 's/^/  /; s/$/ \r/' good.key | head -c -2; } >saved.key
	rioctl ping "$RIO_ADDR" --port 7472 --key saved.key -qc1
	assert_fails 'key mismatch' rioctl ping "$RIO_ADDR" --port 7472 --key bad.key
}

test_bench_moves_the_bytes_that_it_reports() {
	rioctl stat --json >"$out"
	rioctl bench "${to[@]}" --count 150 --depth 140 --size 5000 --reply-size 100 --json >>"$out"
	rioctl bench "${to[@]}" --count 10 --size 0 --reply-size 64k --registered >/dev/null
	rioctl stat --json >>"$out"
	holds '. as [$a, $bench, $b] | def rise($name): $b.totals[$name] - $a.totals[$name];
		$bench.calls == 150 and $bench.latency_us.min <= $bench.latency_us.p99 and
		([rise("calls", "replies", "adverts", "offers", "sent_bytes", "received_bytes")] ==
		 [160, 160, 150, 10, 750000, 670360])' --slurp
}

test_stat_has_every_public_counter_in_each_form() {
	local name text metrics

	text=$(rioctl stat)
	metrics=$(rioctl stat --prometheus)
	for name in calls replies unmatched_replies timeouts reconnects inline_sends adverts offers \
		read_acks acks_before_completion bounced_bytes kernel_read_bytes kernel_write_bytes; do
		assert_match "$text" "  $name +[0-9]+"
		assert_match "$metrics" "TYPE rio_${name}_total counter.rio_${name}_total [0-9]+"
	done
	assert_match "$metrics" "rio_calls_total $(counter calls)"$'\n'
	assert_match "$metrics" 'TYPE rio_sessions gauge'
}

test_stat_reads_a_servers_counters() {
	local before

	before=$(testd_counter accepts)
	rioctl stat "${to[@]}" --json >"$out"
	holds ".server.accepts == $before + 1"
}

test_stat_reports_changes_and_latencies_at_intervals() {
	in_background rioctl ping "${to[@]}" --count 100000 --interval 10ms --quiet
	in_background rioctl stat --json --latency --interval 0.3 >"$out"
	wait_for -t 30 awk '/ECHO/ { count++ } END { exit count < 2 }' "$out"
	kill "$job"
	wait_for has_ended "$job"
	holds '.[1].changes.calls == .[1].totals.calls - .[0].totals.calls and .[1].seconds > 0 and
		any(.latency["diag.ECHO"] | .calls > 0 and .us.min > 0 and .us.p50 <= .us.max)' --slurp
	assert_eq "$(rioctl stat --interval 10ms --count 2 | grep -c '^in ')" 2 'the reports'
}

test_calls_names_what_is_stuck_and_abort_ends_it() {
	local id

	assert_eq "$(rioctl calls)" 'no call is in flight'
	start_stuck_ping
	rioctl calls --json >"$out"
	holds '.calls | length == 1 and .[0].payload_len == 64 and .[0].awaits != ""'
	assert_match "$(rioctl stat --prometheus)" \
		"rio_session_calls\{session=\"[0-9]+\",label=\"rioctl\",peer=\"$RIO_ADDR:$RIO_PORT\"\} 1"

	id=$(jq '.calls[0].session' "$out")
	assert_fails 'no session' rioctl abort --session $((id + 1))
	assert_fails "no riofs session was mounted on '/tmp'" rioctl abort /tmp
	rioctl abort --session "$id"
	wait_for grep 'the session has ended' "$out.ping"
}

test_abort_finds_a_mount_by_any_path_without_its_daemon() {
	local odd=$'/mnt/a "b"\\\n\xff' daemon

	start_riofsd --no-auth --port 7473 "$RIO_EXPORT"
	mkdir "$odd"
	riofs "$RIO_ADDR:$RIO_EXPORT" "$odd" -o noauth,port=7473
	defer umount -cf "$odd"
	rioctl stat --json >"$out"
	holds '.sessions[-1].label == "/mnt/a \"b\"\\\n\ufffd"'
	rioctl stat --prometheus | grep -F 'label="/mnt/a \"b\"\\\\\\x0a\\xff"'

	daemon=$(pgrep -nx riofs)
	defer kill -CONT "$daemon"
	stop_process "$daemon"
	wait_for calls_show "riofs \(process $daemon\) is stopped"
	ln -s "$odd" /mnt/link
	assert_match "$(cd /mnt && timeout 60 rioctl abort link/)" '^ended session'
	rioctl stat --json >"$out"
	holds '.sessions[-1].state == "ended"'
}

test_trace_shows_each_calls_timeline() {
	local step steps=(queued replied ended)

	over_tcp || steps+=(posted acked completed)
	rioctl trace -- rioctl ping "${to[@]}" -qc2 --size 8k >"$out"
	assert_eq "$(grep -cE '^[0-9.]+ xid=0x[0-9a-f]+ conn=[0-9]+ diag.ECHO$' "$out")" 2 timelines
	for step in "${steps[@]}"; do
		assert_eq "$(grep -cE "^ +\+[0-9]+ us  $step " "$out")" 2 "the steps '$step'"
	done
	assert_fails '' rioctl trace -- false
	assert_eq "$(ls /sys/kernel/tracing/instances)" '' 'what is left in tracefs'
}

test_trace_shows_a_reply_that_beats_its_send_completion() {
	local hold=/sys/kernel/debug/rio/hold_completions

	need_rdma
	[[ -e $hold ]] || skip "the module has no test hooks"
	defer eval "echo 0 >$hold"
	echo 1 >"$hold"
	in_background rioctl trace -- rioctl ping "${to[@]}" -c2 -i1h --size 8k >"$out"
	wait_for grep -q 'call 1,' "$out"
	echo 0 >"$hold"
	wait_for grep -q ' completed ' "$out"
	kill "$job"
	wait_for has_ended "$job"
	cat "$out"
	assert_eq "$(grep -oE ' us  (posted|acked|replied|ended|completed)' "$out" | cut -c6- | xargs)" \
		'posted acked replied ended completed' 'the order'
}

test_trace_cmd_and_perf_see_the_events() {
	cd "$RIO_TMP"
	trace-cmd record -q -e rio:rio_call_end rioctl ping "${to[@]}" -qc3 >/dev/null
	assert_eq "$(trace-cmd report | grep -cE 'rio_call_end: +conn=[0-9]+ xid=0x')" 3 "trace-cmd's"
	perf stat -x, -a -e rio:rio_call_end -o "$out" rioctl ping "${to[@]}" -qc3 >/dev/null
	assert_match "$(tail -n 1 "$out")" '^3,,rio:rio_call_end'
}

test_trace_sends_every_event_to_the_kernel_log() {
	mark_kernel_log
	rioctl trace --dmesg -- rioctl ping "${to[@]}" -qc12 >/dev/null
	assert_eq "$(kernel_log | grep -cE '^rio_call_end: conn=[0-9]+ xid=0x')" 12 'the calls logged'
}

tap_main "$@"
