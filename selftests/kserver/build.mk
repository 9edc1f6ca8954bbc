# SPDX-License-Identifier: GPL-2.0
tests := kserver.sh scenarios.sh
kserver.sh-timeout := 300
scenarios.sh-timeout := 600
