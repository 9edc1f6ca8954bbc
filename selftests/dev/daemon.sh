#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# riofs learns from an event that a call has settled.

. "$(dirname "$0")/../riofs/common.sh"
. "$(dirname "$0")/abandoned.sh"

test_the_daemon_waits_for_abandoned_calls_without_polling() {
	fresh_server
	abandoned_calls_are_not_overtaken
	assert_eq "$(listings_by riofs)" 0 "the daemon's listings of calls"
}

tap_main "$@"
