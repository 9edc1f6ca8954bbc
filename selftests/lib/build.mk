# SPDX-License-Identifier: GPL-2.0
# The scripts here are copied beside the tests.

programs := rio-device-of
rio-device-of-srcs := device-of.c
rio-device-of-pkgs := librdmacm libibverbs
