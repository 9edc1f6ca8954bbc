# SPDX-License-Identifier: GPL-2.0
programs := names-held names-probe
names-held-srcs := held.c
names-probe-srcs := probe.c

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
programs += names-list32
names-list32-srcs := list32.c
names-list32-cflags := -m32 -U_FILE_OFFSET_BITS -fno-sanitize=all
names-list32-ldlibs := -m32 -fno-sanitize=all
endif

either-tests := names.sh
