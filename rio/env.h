/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* The few helpers of the kernel's that shared code uses, and their likes for a program. */
#ifndef _RIO_ENV_H
#define _RIO_ENV_H

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/uio.h>
#else
#include <sys/param.h>
#include <sys/uio.h>

#include "common/compiler.h"
#include "common/list.h"

#define kvec				iovec
#define READ_ONCE(value)		__atomic_load_n(&(value), __ATOMIC_RELAXED)
#define WRITE_ONCE(value, to)		__atomic_store_n(&(value), to, __ATOMIC_RELAXED)
#define min(a, b)			MIN(a, b)
#define max(a, b)			MAX(a, b)
#define array_index_nospec(index, size)	((index) < (size) ? (index) : 0)
#endif

#endif /* _RIO_ENV_H */
