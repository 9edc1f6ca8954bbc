# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
libraries := librio-server
pkgs := librdmacm libibverbs libssl libcrypto
uses := librio-common
librio-server-srcs := *.c rdma/*.c tcp/*.c ../../rio/tcp/stream/*.c ../../rpc/engine/*.c
