# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
libraries := librio-server
pkgs := librdmacm libibverbs libcrypto
uses := librio-common
librio-server-srcs := *.c rdma/*.c ../../rpc/engine/*.c
