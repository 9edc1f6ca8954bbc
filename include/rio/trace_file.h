/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints of the backing files. Each has the server's inode number, and
 * those about a finished call have its xid, which leads to the layers below.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rio

#if !defined(_RIO_TRACE_FILE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RIO_TRACE_FILE_H

#include <linux/tracepoint.h>
#include <rio/client.h>
#include <rio/fs.h>

TRACE_DEFINE_ENUM(RIO_FS_SETATTR);
TRACE_DEFINE_ENUM(RIO_FS_READ);
TRACE_DEFINE_ENUM(RIO_FS_WRITE);
TRACE_DEFINE_ENUM(RIO_FS_APPEND);
TRACE_DEFINE_ENUM(RIO_FS_COMMIT);
TRACE_DEFINE_ENUM(RIO_FS_FSETATTR);
TRACE_DEFINE_ENUM(RIO_FS_FALLOCATE);
TRACE_DEFINE_ENUM(RIO_FS_COPY);

#define rio_show_file_procedure(procedure)			\
	__print_symbolic(procedure,				\
			 { RIO_FS_SETATTR, "SETATTR" },		\
			 { RIO_FS_READ, "READ" },		\
			 { RIO_FS_WRITE, "WRITE" },		\
			 { RIO_FS_APPEND, "APPEND" },		\
			 { RIO_FS_COMMIT, "COMMIT" },		\
			 { RIO_FS_FSETATTR, "FSETATTR" },	\
			 { RIO_FS_FALLOCATE, "FALLOCATE" },	\
			 { RIO_FS_COPY, "COPY" })

TRACE_EVENT(rio_file_send,
	TP_PROTO(u64 ino, const struct rio_rpc_call *call, const struct rio_fs_io_args *io),
	TP_ARGS(ino, call, io),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u64, offset)
		__field(u32, count)
		__field(u16, procedure)
		__field(bool, stable)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->offset = io ? le64_to_cpu(io->offset) : 0;
		__entry->count = io ? le32_to_cpu(io->count) : 0;
		__entry->procedure = call->procedure;
		__entry->stable = io && io->flags;
	),
	TP_printk("ino=%llu %s offset=%llu count=%u stable=%d", __entry->ino,
		  rio_show_file_procedure(__entry->procedure), __entry->offset, __entry->count,
		  __entry->stable)
);

DECLARE_EVENT_CLASS(rio_file_call,
	TP_PROTO(u64 ino, const struct rio_rpc_call *call, u32 count, int error),
	TP_ARGS(ino, call, count, error),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u64, xid)
		__field(u32, count)
		__field(int, error)
		__field(u16, procedure)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->xid = call->xid;
		__entry->count = count;
		__entry->error = error;
		__entry->procedure = call->procedure;
	),
	TP_printk("ino=%llu xid=%#llx %s count=%u error=%d", __entry->ino, __entry->xid,
		  rio_show_file_procedure(__entry->procedure), __entry->count, __entry->error)
);

DEFINE_EVENT(rio_file_call, rio_file_done,
	TP_PROTO(u64 ino, const struct rio_rpc_call *call, u32 count, int error),
	TP_ARGS(ino, call, count, error)
);

/* The server has answered for a change that its caller gave up. */
DEFINE_EVENT(rio_file_call, rio_file_settled,
	TP_PROTO(u64 ino, const struct rio_rpc_call *call, u32 count, int error),
	TP_ARGS(ino, call, count, error)
);

DECLARE_EVENT_CLASS(rio_file_range,
	TP_PROTO(u64 ino, u64 offset, u64 count, int error),
	TP_ARGS(ino, offset, count, error),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u64, offset)
		__field(u64, count)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->offset = offset;
		__entry->count = count;
		__entry->error = error;
	),
	TP_printk("ino=%llu offset=%llu count=%llu error=%d", __entry->ino, __entry->offset,
		  __entry->count, __entry->error)
);

/* The server may have lost a write, whose bytes are dirty again. */
DEFINE_EVENT(rio_file_range, rio_file_rewrite,
	TP_PROTO(u64 ino, u64 offset, u64 count, int error),
	TP_ARGS(ino, offset, count, error)
);

DEFINE_EVENT(rio_file_range, rio_file_discard,
	TP_PROTO(u64 ino, u64 offset, u64 count, int error),
	TP_ARGS(ino, offset, count, error)
);

/* A change waits for a truncate or the like, or for @unsettled given-up ones. */
TRACE_EVENT(rio_file_blocked,
	TP_PROTO(u64 ino, unsigned int unsettled),
	TP_ARGS(ino, unsettled),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(unsigned int, unsettled)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->unsettled = unsettled;
	),
	TP_printk("ino=%llu unsettled=%u", __entry->ino, __entry->unsettled)
);

TRACE_EVENT(rio_file_foreign_change,
	TP_PROTO(u64 ino, u64 expected, u64 found),
	TP_ARGS(ino, expected, found),
	TP_STRUCT__entry(
		__field(u64, ino)
		__field(u64, expected)
		__field(u64, found)
	),
	TP_fast_assign(
		__entry->ino = ino;
		__entry->expected = expected;
		__entry->found = found;
	),
	TP_printk("ino=%llu expected=%#llx found=%#llx", __entry->ino, __entry->expected,
		  __entry->found)
);

#endif /* _RIO_TRACE_FILE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH rio
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace_file
#include <trace/define_trace.h>
