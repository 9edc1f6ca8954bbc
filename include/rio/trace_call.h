/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints of the RPC layer. The connection is the lane's latest, and a call
 * that never had a slot has the xid 0.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rio

#if !defined(_RIO_TRACE_CALL_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RIO_TRACE_CALL_H

#include <linux/tracepoint.h>
#include <rio/client.h>
#include <rio/proto/call.h>
#include <rio/trace_names.h>

#define RIO_CALL_STATES(X)							\
	X(RIO_CALL_, FREE) X(RIO_CALL_, ACTIVE) X(RIO_CALL_, LEAVING)		\
	X(RIO_CALL_, ORPHANED)

#define RIO_CALL_EVENTS(X)							\
	X(RIO_CALL_, START) X(RIO_CALL_, REPLY) X(RIO_CALL_, GIVE_UP_UNSENT)	\
	X(RIO_CALL_, GIVE_UP_SENT) X(RIO_CALL_, GIVE_UP_EXPOSED)		\
	X(RIO_CALL_, UNEXPOSED) X(RIO_CALL_, RESUMED)				\
	X(RIO_CALL_, LOST_REPEATABLE) X(RIO_CALL_, LOST)

#define RIO_RPC_OUTCOMES(X)							\
	X(RIO_RPC_, DID_NOT_RUN) X(RIO_RPC_, MAY_HAVE_RUN) X(RIO_RPC_, RAN)

#define RIO_RPC_SESSION_STATES(X)						\
	X(RIO_RPC_, CONNECTING) X(RIO_RPC_, CONNECTED) X(RIO_RPC_, RECONNECTING) \
	X(RIO_RPC_, ENDED)

RIO_CALL_STATES(RIO_TRACE_ENUM)
RIO_CALL_EVENTS(RIO_TRACE_ENUM)
RIO_RPC_OUTCOMES(RIO_TRACE_ENUM)
RIO_RPC_SESSION_STATES(RIO_TRACE_ENUM)

TRACE_EVENT(rio_session_state,
	TP_PROTO(u32 conn, const struct rio_rpc_session_info *info),
	TP_ARGS(conn, info),
	TP_STRUCT__entry(
		__field(u64, session)
		__field(u64, epoch)
		__field(u32, conn)
		__field(u32, state)
		__field(u32, lanes_up)
		__field(int, error)
	),
	TP_fast_assign(
		__entry->session = info->id;
		__entry->epoch = info->epoch;
		__entry->conn = conn;
		__entry->state = info->state;
		__entry->lanes_up = info->lanes_up;
		__entry->error = info->error;
	),
	TP_printk("conn=%u session=%llu state=%s lanes_up=%u epoch=0x%llx error=%d", __entry->conn,
		  __entry->session, rio_trace_name(__entry->state, RIO_RPC_SESSION_STATES),
		  __entry->lanes_up, __entry->epoch, __entry->error)
);

TRACE_EVENT(rio_call_start,
	TP_PROTO(u64 session, u32 conn, const struct rio_rpc_call *call),
	TP_ARGS(session, conn, call),
	TP_STRUCT__entry(
		__field(u64, session)
		__field(u64, xid)
		__field(u32, conn)
		__field(u32, service)
		__field(u16, version)
		__field(u16, procedure)
		__field(u32, payload)
		__field(u32, reply_max)
	),
	TP_fast_assign(
		__entry->session = session;
		__entry->xid = call->xid;
		__entry->conn = conn;
		__entry->service = call->service;
		__entry->version = call->version;
		__entry->procedure = call->procedure;
		__entry->payload = call->payload.len;
		__entry->reply_max = call->reply.len;
	),
	TP_printk("conn=%u xid=0x%llx session=%llu service=%u version=%u procedure=%u payload=%u reply_max=%u",
		  __entry->conn, __entry->xid, __entry->session, __entry->service, __entry->version,
		  __entry->procedure, __entry->payload, __entry->reply_max)
);

TRACE_EVENT(rio_call_step,
	TP_PROTO(u32 conn, u64 xid, enum rio_call_state from, enum rio_call_event event,
		 enum rio_call_state to),
	TP_ARGS(conn, xid, from, event, to),
	TP_STRUCT__entry(
		__field(u64, xid)
		__field(u32, conn)
		__field(u8, from)
		__field(u8, event)
		__field(u8, to)
	),
	TP_fast_assign(
		__entry->xid = xid;
		__entry->conn = conn;
		__entry->from = from;
		__entry->event = event;
		__entry->to = to;
	),
	TP_printk("conn=%u xid=0x%llx event=%s from=%s to=%s", __entry->conn, __entry->xid,
		  rio_trace_name(__entry->event, RIO_CALL_EVENTS),
		  rio_trace_name(__entry->from, RIO_CALL_STATES),
		  rio_trace_name(__entry->to, RIO_CALL_STATES))
);

TRACE_EVENT(rio_call_end,
	TP_PROTO(u64 session, u32 conn, const struct rio_rpc_call *call),
	TP_ARGS(session, conn, call),
	TP_STRUCT__entry(
		__field(u64, session)
		__field(u64, xid)
		__field(u32, conn)
		__field(u32, service)
		__field(u16, procedure)
		__field(u8, outcome)
		__field(int, error)
		__field(u32, status)
		__field(u32, reply)
	),
	TP_fast_assign(
		__entry->session = session;
		__entry->xid = call->xid;
		__entry->conn = conn;
		__entry->service = call->service;
		__entry->procedure = call->procedure;
		__entry->error = call->error;
		__entry->outcome = call->outcome;
		__entry->status = call->status;
		__entry->reply = call->reply_len;
	),
	TP_printk("conn=%u xid=0x%llx session=%llu service=%u procedure=%u error=%d outcome=%s status=%u reply=%u",
		  __entry->conn, __entry->xid, __entry->session, __entry->service,
		  __entry->procedure, __entry->error,
		  rio_trace_name(__entry->outcome, RIO_RPC_OUTCOMES), __entry->status,
		  __entry->reply)
);

DECLARE_EVENT_CLASS(rio_xid_class,
	TP_PROTO(u32 conn, u64 xid),
	TP_ARGS(conn, xid),
	TP_STRUCT__entry(
		__field(u64, xid)
		__field(u32, conn)
	),
	TP_fast_assign(
		__entry->xid = xid;
		__entry->conn = conn;
	),
	TP_printk("conn=%u xid=0x%llx", __entry->conn, __entry->xid)
);

DEFINE_EVENT(rio_xid_class, rio_call_wait,
	TP_PROTO(u32 conn, u64 xid),
	TP_ARGS(conn, xid)
);

DEFINE_EVENT(rio_xid_class, rio_unmatched_reply,
	TP_PROTO(u32 conn, u64 xid),
	TP_ARGS(conn, xid)
);

#endif /* _RIO_TRACE_CALL_H */

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH rio
#define TRACE_INCLUDE_FILE trace_call
#include <trace/define_trace.h>
