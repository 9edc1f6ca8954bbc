# SPDX-License-Identifier: GPL-2.0
programs := riofsd
uses := librio-server librio-common
pkgs := inih libcrypto libsystemd
