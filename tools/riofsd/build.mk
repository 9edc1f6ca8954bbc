# SPDX-License-Identifier: GPL-2.0
programs := riofsd
riofsd-srcs := *.c cluster/*.c
uses := librio-server librio-common
pkgs := inih libcrypto libsystemd
