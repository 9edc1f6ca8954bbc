# SPDX-License-Identifier: GPL-2.0
programs := lock-crashes lock-cost
lock-crashes-srcs := crashes.c actor.c model.c
lock-cost-srcs := cost.c
ranges-uses := librio-common

either-tests := order.sh crowd.sh model.sh outside.sh
host-tests := ranges
