# SPDX-License-Identifier: GPL-2.0
archives := libpeer
pkgs := librdmacm libibverbs libcrypto
