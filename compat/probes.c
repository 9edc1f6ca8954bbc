// SPDX-License-Identifier: GPL-2.0
/*
 * Probes for what differs between kernels. Version numbers would not do, since
 * enterprise kernels backport. Kbuild compiles this file once for each PROBE_x,
 * and compat/compat.h sees RIO_HAVE_x for those that compile.
 */
#include <linux/module.h>

#ifdef PROBE_NAMESPACE_TOKEN
MODULE_IMPORT_NS(RIO);
#endif

#ifdef PROBE_TIMER_DELETE_SYNC
#include <linux/timer.h>
static_assert(sizeof(&timer_delete_sync));
#endif

#ifdef PROBE_INODE_STATE_READ_ONCE
#include <linux/fs.h>
static_assert(sizeof(&inode_state_read_once));
#endif

#ifdef PROBE_PAGEVEC_H
#include <linux/pagevec.h>
#endif

#ifdef PROBE_HEX_H
#include <linux/hex.h>
#endif

#ifdef PROBE_SK_USE_TASK_FRAG
#include <net/sock.h>
static_assert(sizeof_field(struct sock, sk_use_task_frag));
#endif
