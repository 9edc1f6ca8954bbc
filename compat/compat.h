/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that rio builds on. See compat/probes.c. */
#ifndef _RIO_COMPAT_H
#define _RIO_COMPAT_H

#include <linux/export.h>
#include <linux/fs.h>
#include <linux/timer.h>
#include <linux/uio.h>

#include "rio-probed.h"

#ifdef RIO_HAVE_HEX_H
#include <linux/hex.h>
#else
#include <linux/kernel.h>
#endif

#ifdef RIO_HAVE_PAGEVEC_H
#include <linux/pagevec.h>
#else
#include <linux/folio_batch.h>
#endif

#ifdef RIO_HAVE_NAMESPACE_TOKEN
#define EXPORT_SYMBOL_RIO(symbol)	EXPORT_SYMBOL_NS_GPL(symbol, RIO)
#else
#define EXPORT_SYMBOL_RIO(symbol)	EXPORT_SYMBOL_NS_GPL(symbol, "RIO")
#endif

#ifndef RIO_HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync	del_timer_sync
#endif

#ifndef RIO_HAVE_INODE_STATE_READ_ONCE
#define inode_state_read_once(inode)	READ_ONCE((inode)->i_state)
#endif

#ifdef RIO_HAVE_SK_USE_TASK_FRAG
#define sk_avoid_task_frag(sk)	((sk)->sk_use_task_frag = false)
#else
#define sk_avoid_task_frag(sk)	((void)(sk))	/* sk_allocation decides */
#endif

#ifndef ITER_SOURCE
#define ITER_SOURCE		WRITE
#define ITER_DEST		READ
#endif

#endif /* _RIO_COMPAT_H */
