# SPDX-License-Identifier: GPL-2.0

programs := fs-shutdown powercut riofsd-odd
powercut-srcs := powercut.c story.c

riofsd-odd-srcs := odd.c ../../tools/riofsd/*.c ../../tools/riofsd/cluster/*.c
riofsd-odd-uses := librio-server librio-common
riofsd-odd-pkgs := inih libcrypto libsystemd
riofsd-odd-cflags := -I$(top)/tools/riofsd
riofsd-odd-ldlibs := -Wl,--wrap=options_parse,--wrap=dispatch_start

either-tests := changes.sh refusals.sh cuts.sh takeover.sh
changes.sh-timeout := 300
cuts.sh-timeout := 400
