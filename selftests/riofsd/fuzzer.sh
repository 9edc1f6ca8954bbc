#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short, seeded run of the file service's fuzzer.

. "$(dirname "$0")/../lib/lib.sh"

test_finds_nothing_and_reaches_every_procedure() {
	"$RIO_SRC/selftests/riofsd/fuzz/fuzz.sh" "$RIO_TMP/fuzz" -seed=1 -runs=500 |
		tee "$RIO_TMP/out"
	assert_eq "$(<"$RIO_TMP/out")" "procedures that succeeded: 44"
}

tap_main "$@"
