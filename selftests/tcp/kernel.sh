#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The scenarios here that have a real server, with the kernel's in the library's place.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../kserver/passes.sh"

test_it_takes_payloads_and_turns_strangers_away() {
	passes tcp/accepting 14
}

test_a_stream_may_be_cut_anywhere_or_trickle() {
	passes tcp/cutting 3
}

tap_main "$@"
