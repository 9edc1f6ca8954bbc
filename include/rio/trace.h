/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracepoints of the transport. Each has the connection's id, and those about a
 * message have the id that its owner gave it, which for a call is the xid.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rio

#if !defined(_RIO_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RIO_TRACE_H

#include <linux/in6.h>
#include <linux/tracepoint.h>
#include <rdma/rdma_cm.h>
#include <rio/proto/frame.h>
#include <rio/proto/tx.h>
#include <rio/trace_names.h>

#ifndef _RIO_TRACE_CONN_STATE
#define _RIO_TRACE_CONN_STATE
enum rio_conn_state {
	RIO_CONN_NEW,
	RIO_CONN_RESOLVING,
	RIO_CONN_ROUTED,
	RIO_CONN_CONNECTING,
	RIO_CONN_OPEN,
	RIO_CONN_FENCING,	/* has failed, in any earlier state */
	RIO_CONN_CLOSED,
};
#endif

#define RIO_CONN_STATES(X)							\
	X(RIO_CONN_, NEW) X(RIO_CONN_, RESOLVING) X(RIO_CONN_, ROUTED)		\
	X(RIO_CONN_, CONNECTING) X(RIO_CONN_, OPEN) X(RIO_CONN_, FENCING)	\
	X(RIO_CONN_, CLOSED)

#define RIO_TX_STATES(X)							\
	X(RIO_TX_, FREE) X(RIO_TX_, WAIT_BOTH) X(RIO_TX_, WAIT_ACK)		\
	X(RIO_TX_, WAIT_COMPLETION)

#define RIO_TX_EVENTS(X)							\
	X(RIO_TX_, POST_INLINE) X(RIO_TX_, POST_ADVERT) X(RIO_TX_, COMPLETION)	\
	X(RIO_TX_, ACK) X(RIO_TX_, DRAINED)

#define RIO_FRAME_TYPES(X)							\
	X(RIO_FRAME_, MESSAGE) X(RIO_FRAME_, READ_ACK) X(RIO_FRAME_, CREDIT)	\
	X(RIO_FRAME_, PULL) X(RIO_FRAME_, DATA)

#define RIO_CM_EVENTS(X)							\
	X(RDMA_CM_EVENT_, ADDR_RESOLVED) X(RDMA_CM_EVENT_, ADDR_ERROR)		\
	X(RDMA_CM_EVENT_, ROUTE_RESOLVED) X(RDMA_CM_EVENT_, ROUTE_ERROR)	\
	X(RDMA_CM_EVENT_, CONNECT_ERROR) X(RDMA_CM_EVENT_, UNREACHABLE)		\
	X(RDMA_CM_EVENT_, REJECTED) X(RDMA_CM_EVENT_, ESTABLISHED)		\
	X(RDMA_CM_EVENT_, DISCONNECTED) X(RDMA_CM_EVENT_, DEVICE_REMOVAL)	\
	X(RDMA_CM_EVENT_, ADDR_CHANGE) X(RDMA_CM_EVENT_, TIMEWAIT_EXIT)

RIO_CONN_STATES(RIO_TRACE_ENUM)
RIO_TX_STATES(RIO_TRACE_ENUM)
RIO_TX_EVENTS(RIO_TRACE_ENUM)
RIO_FRAME_TYPES(RIO_TRACE_ENUM)
RIO_CM_EVENTS(RIO_TRACE_ENUM)

TRACE_EVENT(rio_conn_state,
	TP_PROTO(u32 conn, const struct sockaddr_storage *peer, enum rio_conn_state state,
		 int error),
	TP_ARGS(conn, peer, state, error),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u32, state)
		__field(int, error)
		__array(u8, peer, sizeof(struct sockaddr_in6))
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->state = state;
		__entry->error = error;
		memcpy(__entry->peer, peer, sizeof(__entry->peer));
	),
	TP_printk("conn=%u peer=%pISpc state=%s error=%d", __entry->conn, __entry->peer,
		  rio_trace_name(__entry->state, RIO_CONN_STATES), __entry->error)
);

TRACE_EVENT(rio_cm_event,
	TP_PROTO(u32 conn, enum rdma_cm_event_type event, int status),
	TP_ARGS(conn, event, status),
	TP_STRUCT__entry(
		__field(u32, conn)
		__field(u32, event)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->conn = conn;
		__entry->event = event;
		__entry->status = status;
	),
	TP_printk("conn=%u event=%s status=%d", __entry->conn,
		  rio_trace_name(__entry->event, RIO_CM_EVENTS), __entry->status)
);

TRACE_EVENT(rio_msg_queue,
	TP_PROTO(u32 conn, u64 xid, u32 payload, u32 offer),
	TP_ARGS(conn, xid, payload, offer),
	TP_STRUCT__entry(
		__field(u64, xid)
		__field(u32, conn)
		__field(u32, payload)
		__field(u32, offer)
	),
	TP_fast_assign(
		__entry->xid = xid;
		__entry->conn = conn;
		__entry->payload = payload;
		__entry->offer = offer;
	),
	TP_printk("conn=%u xid=0x%llx payload=%u offer=%u", __entry->conn, __entry->xid,
		  __entry->payload, __entry->offer)
);

TRACE_EVENT(rio_tx,
	TP_PROTO(u32 conn, u64 xid, enum rio_tx_state from, enum rio_tx_event event,
		 enum rio_tx_state to),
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
		  rio_trace_name(__entry->event, RIO_TX_EVENTS),
		  rio_trace_name(__entry->from, RIO_TX_STATES),
		  rio_trace_name(__entry->to, RIO_TX_STATES))
);

DECLARE_EVENT_CLASS(rio_mr_class,
	TP_PROTO(u32 conn, u64 xid, const struct rio_remote *remote, bool offer),
	TP_ARGS(conn, xid, remote, offer),
	TP_STRUCT__entry(
		__field(u64, xid)
		__field(u64, addr)
		__field(u32, conn)
		__field(u32, rkey)
		__field(u32, len)
		__field(bool, offer)
	),
	TP_fast_assign(
		__entry->xid = xid;
		__entry->addr = remote->addr;
		__entry->conn = conn;
		__entry->rkey = remote->rkey;
		__entry->len = remote->len;
		__entry->offer = offer;
	),
	TP_printk("conn=%u xid=0x%llx use=%s addr=0x%llx rkey=0x%x len=%u", __entry->conn,
		  __entry->xid, __entry->offer ? "offer" : "advert", __entry->addr, __entry->rkey,
		  __entry->len)
);

DEFINE_EVENT(rio_mr_class, rio_mr_expose,
	TP_PROTO(u32 conn, u64 xid, const struct rio_remote *remote, bool offer),
	TP_ARGS(conn, xid, remote, offer)
);

DEFINE_EVENT(rio_mr_class, rio_mr_conceal,
	TP_PROTO(u32 conn, u64 xid, const struct rio_remote *remote, bool offer),
	TP_ARGS(conn, xid, remote, offer)
);

DECLARE_EVENT_CLASS(rio_frame_class,
	TP_PROTO(u32 conn, u64 xid, const struct rio_frame_info *frame),
	TP_ARGS(conn, xid, frame),
	TP_STRUCT__entry(
		__field(u64, xid)
		__field(u32, conn)
		__field(u32, payload)
		__field(u16, credits)
		__field(u8, type)
		__field(u8, flags)
	),
	TP_fast_assign(
		__entry->xid = xid;
		__entry->conn = conn;
		__entry->payload = frame->payload_len;
		__entry->credits = frame->credits;
		__entry->type = frame->type;
		__entry->flags = frame->flags;
	),
	TP_printk("conn=%u xid=0x%llx type=%s flags=%s credits=%u payload=%u", __entry->conn,
		  __entry->xid, rio_trace_name(__entry->type, RIO_FRAME_TYPES),
		  __print_flags(__entry->flags, "|",
				{ RIO_FRAME_F_ADVERT, "ADVERT" }, { RIO_FRAME_F_OFFER, "OFFER" },
				{ RIO_FRAME_F_ENDS, "ENDS" }, { RIO_FRAME_F_WRITTEN, "WRITTEN" },
				{ RIO_FRAME_F_PING, "PING" }, { RIO_FRAME_F_FOLLOWS, "FOLLOWS" }),
		  __entry->credits, __entry->payload)
);

DEFINE_EVENT(rio_frame_class, rio_frame_send,
	TP_PROTO(u32 conn, u64 xid, const struct rio_frame_info *frame),
	TP_ARGS(conn, xid, frame)
);

/* The xid is that of the region which the frame ends, or 0. */
DEFINE_EVENT(rio_frame_class, rio_frame_recv,
	TP_PROTO(u32 conn, u64 xid, const struct rio_frame_info *frame),
	TP_ARGS(conn, xid, frame)
);

#endif /* _RIO_TRACE_H */

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH rio
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
