# SPDX-License-Identifier: GPL-2.0
# File data: every kind of I/O, several clients, and what goes wrong on the way.

programs := fileop
fileop-ldlibs := -laio
fileop-cflags := -Wno-unused-parameter

tests := fio.sh files.sh restart.sh waiting.sh space.sh hung.sh
either-tests := serving.sh times.sh dying.sh postponed.sh
pair-tests := outage.sh
fio.sh-timeout := 600
files.sh-timeout := 300
restart.sh-timeout := 300
waiting.sh-timeout := 400
space.sh-timeout := 400
outage.sh-timeout := 400
