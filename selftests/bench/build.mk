# SPDX-License-Identifier: GPL-2.0
# "make bench". Documentation/performance.rst has the method.

programs := bench-files bench-pause
bench-pause-srcs := pause.c
bench-files-srcs := files.c
bench-files-uses := librio-common
files := cells report.jq table.jq plot.jq
host-tests := reporting.sh
