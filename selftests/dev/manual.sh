#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's first programs work as they are printed. build.mk takes them from its pages.

. "$(dirname "$0")/../lib/lib.sh"
. "$(dirname "$0")/../server/testd.sh"

test_the_first_client_is_answered_by_the_first_server() {
	local key=$RIO_TMP/first.key

	rioctl keygen "$key" >/dev/null
	TESTD=manual-librio-server start_testd "$key"
	assert_eq "$(manual-librio "$RIO_ADDR" "$key")" hello "the answer"
}

tap_main "$@"
