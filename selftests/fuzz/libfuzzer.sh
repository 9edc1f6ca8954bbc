#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short, seeded run of each fuzzer.

. "$(dirname "$0")/../lib/lib.sh"

fuzz() {
	"$(dirname "$0")/fuzz.sh" "$1" "$RIO_TMP/$1" -seed=1 -runs=100000
}

test_frame() {
	fuzz frame
}

test_message() {
	fuzz message
}

test_connect() {
	fuzz connect
}

test_stream() {
	fuzz stream
}

tap_main "$@"
