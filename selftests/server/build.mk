# SPDX-License-Identifier: GPL-2.0
programs := rio-testd
rio-testd-srcs := testd/*.c
rio-testd-uses := librio-server librio-common
rio-testd-pkgs := liburing

archives := libtestd
libtestd-srcs := spawn.c
