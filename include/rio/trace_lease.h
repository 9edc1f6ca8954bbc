/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoint of leases, which riofs keeps and reports. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rio

#if !defined(_RIO_TRACE_LEASE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RIO_TRACE_LEASE_H

#include <linux/tracepoint.h>
#include <rio/dev.h>
#include <rio/fs.h>

TRACE_DEFINE_ENUM(RIO_DEV_LEASE_RENEWED);
TRACE_DEFINE_ENUM(RIO_DEV_LEASE_RECALLED);
TRACE_DEFINE_ENUM(RIO_DEV_LEASE_DROPPED_ALL);

/* It is traced in the context of the daemon that reports it. */
TRACE_EVENT(rio_lease,
	TP_PROTO(u32 event, u64 ino, u32 leases),
	TP_ARGS(event, ino, leases),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u32, event)
		__field(u32, leases)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->event = event;
		__entry->leases = leases;
	),
	TP_printk("%s ino=%llu leases=%s",
		  __print_symbolic(__entry->event,
				   { RIO_DEV_LEASE_RENEWED, "renewed" },
				   { RIO_DEV_LEASE_RECALLED, "recalled" },
				   { RIO_DEV_LEASE_DROPPED_ALL, "dropped-all" }),
		  __entry->ino,
		  __print_flags(__entry->leases, "|",
				{ RIO_FS_LEASE_NAMES, "NAMES" },
				{ RIO_FS_LEASE_META, "META" },
				{ RIO_FS_LEASE_CONTENT, "CONTENT" }))
);

#endif /* _RIO_TRACE_LEASE_H */

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH rio
#define TRACE_INCLUDE_FILE trace_lease
#include <trace/define_trace.h>
