#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Random locks, closes, kills and crashes against a model. crashes.c has the details.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/modelling.sh"

test_no_lock_has_two_holders_unless_the_first_is_told() {
	run_model ''
}

test_the_same_holds_with_shared_locks() {
	run_model 'share-locks = yes'
}

tap_main "$@"
