# SPDX-License-Identifier: GPL-2.0
tests := kserver.sh
kserver.sh-timeout := 300
