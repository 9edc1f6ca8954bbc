# SPDX-License-Identifier: GPL-2.0
programs := rio-soak
rio-soak-srcs := calls.c files.c main.c
uses := libtestd-client

tests := soak.sh
soak.sh-timeout := 300
