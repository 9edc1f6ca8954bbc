#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# findings.sh [--leaks]
# Prints what the sanitizers, and on request kmemleak, have found. Fails if anything.

shopt -s nullglob
kmemleak=/sys/kernel/debug/kmemleak
status=0

for report in /run/lab/sanitizer/*; do
	cat "$report"
	rm "$report"
	status=1
done

# kmemleak reports an object that is five seconds old and was the same in two scans.
if [[ ${1:-} == --leaks && -e $kmemleak ]]; then
	echo scan >"$kmemleak" && sleep 5 && echo scan >"$kmemleak" || status=1
	! grep '' "$kmemleak" || status=1
fi
exit "$status"
