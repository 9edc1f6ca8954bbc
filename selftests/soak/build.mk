# SPDX-License-Identifier: GPL-2.0
programs := rio-soak
rio-soak-srcs := calls.c files.c locks.c main.c names.c
uses := libtestd-client

tests := soak.sh
either-tests := daemons.sh
soak.sh-timeout := 300
daemons.sh-timeout := 300
