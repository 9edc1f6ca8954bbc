# SPDX-License-Identifier: GPL-2.0
programs := rio-soak
uses := libtestd-client

tests := soak.sh
soak.sh-timeout := 300
