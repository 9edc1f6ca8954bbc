#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The scenarios of ../rpc that have a real server, with the kernel's in the library's place.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/passes.sh"

test_the_slot_rules_hold_across_connections() {
	passes rpc/serving 20
}

test_only_a_proper_handshake_gets_in() {
	passes rpc/handshake 14 -t are_rejected_by_the_server_with_the_reason -f keys -f server
}

test_a_bad_frame_closes_one_connection() {
	passes rpc/bad_frames 15 -t frame_closes_one_connection_of_the_server \
		-t frame_closes_the_connection_of_the_server \
		-t frame_without_one_closes_the_connection_of_the_server \
		-t client_that_returns_none_is_dropped_at_a_deadline
}

test_running_out_of_anything_ends_cleanly() {
	passes rpc/limits 10 -T idle_peers_fall_silent
}

test_its_queues_back_every_grant_and_outlast_a_disconnect() {
	need_rdma
	passes rpc/queues 11 -f grants -f queues
}

test_a_client_may_speak_before_the_connection_is_established() {
	need_rdma
	[[ $RIO_PROVIDER != siw ]] || skip "on iWARP the accept is the last step"
	passes rpc/early 3 -f early_client
}

test_calls_run_once_while_connections_break() {
	passes rpc/recovery 3 -t call_that_still_runs_after_the_break_is_awaited \
		-t each_call_runs_once_while_connections_break_under_load \
		-t cached_reply_is_forgotten_once_it_has_arrived
	passes rpc/lanes 2 -t a_cpu_keeps_to_its_lane_but_for_bulk_data \
		-t each_call_runs_once_while_all_connections_break
}

test_a_cancel_frees_the_pages_of_a_stuck_call() {
	passes rpc/cancel 1 -t real_server_gives_up_the_pages_while_its_handler_is_stuck
}

tap_main "$@"
