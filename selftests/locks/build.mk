# SPDX-License-Identifier: GPL-2.0
uses := librio-common

tests := order.sh crowd.sh
host-tests := ranges
