#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lock model, with mounts that move between two gateways as those crash.

. "$(dirname "$0")/common.sh"
. "$(dirname "$0")/../locks/modelling.sh"

test_no_lock_has_two_holders_unless_the_first_is_told() {
	fresh_cluster
	RIO_REBOOT=1 run_model --gateways "$gateway_program" "$RIO_EXPORT"
}

tap_main "$@"
