# SPDX-License-Identifier: GPL-2.0
programs := fsdiff riofs-agent
fsdiff-srcs := fsdiff*.c
riofs-agent-srcs := agent.c

tests := mounting.sh sharing.sh locks.sh outages.sh differential.sh
pair-tests := pair.sh

outages.sh-timeout := 400
differential.sh-timeout := 400
