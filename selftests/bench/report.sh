#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# report.sh FOLDER RESULTS...: writes bench.json, bench.txt and bench.svg in FOLDER,
# from the output of bench.sh, and shows the text.

set -euo pipefail

here=${0%/*}
(($# >= 2)) || {
	echo "usage: report.sh FOLDER RESULTS..." >&2
	exit 2
}
jq --slurp --from-file "$here/report.jq" "${@:2}" >"$1/bench.json"
jq --raw-output --from-file "$here/plot.jq" "$1/bench.json" >"$1/bench.svg"
jq --raw-output --from-file "$here/table.jq" "$1/bench.json" | tee "$1/bench.txt"
