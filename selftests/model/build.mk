# SPDX-License-Identifier: GPL-2.0

host-tests := check
check-srcs := *.c ../../rpc/engine/*.c
check-timeout := 300
