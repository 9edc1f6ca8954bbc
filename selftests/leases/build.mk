# SPDX-License-Identifier: GPL-2.0
programs := leases-shuffle
leases-shuffle-srcs := shuffle.c
leases-shuffle-uses := librio-common

host-tests := hash
tests := shuffle.sh
either-tests := leases.sh holders.sh rights.sh
