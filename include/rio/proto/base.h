/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * The headers in this folder hold the protocol's rules as pure functions. The
 * module, the server library, the fuzzers and the exhaustive check all compile
 * them, so they use nothing beyond what this file provides.
 */
#ifndef _RIO_PROTO_BASE_H
#define _RIO_PROTO_BASE_H

#include <linux/types.h>
#include <asm/byteorder.h>

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#endif

#include <rio/wire.h>

#endif /* _RIO_PROTO_BASE_H */
