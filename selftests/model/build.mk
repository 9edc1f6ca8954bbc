# SPDX-License-Identifier: GPL-2.0

host-tests := check
check-timeout := 300
