/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Devices, registered memory and connections: all that calls verbs. */
#ifndef RS_TRANSPORT_H
#define RS_TRANSPORT_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <rio/proto/connect.h>
#include <rio/proto/credit.h>
#include <rio/proto/message.h>
#include <rio/proto/server.h>
#include <rio/proto/tail.h>

#include "../server.h"

#define RS_BATCH	32	/* frames that a connection may receive in one turn */
#define RS_IDLE_MS	2000	/* what has been unused for this long is given back */
#define RS_BUF_MIN	4096
#define RS_BUF_CLASSES	9	/* powers of two, up to RIO_PAYLOAD_MAX */

struct rs_device {
	struct list_head node;
	struct rio_server *srv;
	struct ibv_context *verbs;	/* librdmacm's */
	struct ibv_device_attr attr;
	struct ibv_pd *pd;		/* holds nothing that a peer can reach */
	struct ibv_comp_channel *channel;
	struct rs_source completions, events;
	struct list_head shared_queues;
	struct list_head waiting;		/* connections in RS_CONN_WAITING */
	unsigned int nr_conns;
	unsigned int headrooms;		/* see rs_conn_accept() */
	uint64_t headroom_taken_at;
	bool iwarp;
	bool gone;
};

/* A connection's registered buffers, kept for reuse while it is busy. */
struct rs_pool {
	struct rio_server *srv;
	struct ibv_pd *pd;
	int access;
	struct list_head used, free[RS_BUF_CLASSES];
	size_t free_bytes;
};

/* Requests and transmissions hold the references. It can outlive its pool. */
struct rs_buf {
	struct list_head node;
	struct rs_pool *pool;
	struct rio_server_session *payer;
	struct ibv_mr *mr;
	void *data;
	uint64_t freed_at;
	unsigned int refs;
	unsigned int class;
};

/* One posted receive, or one that could be. */
struct rs_rx {
	struct rs_slab *slab;
	void *data;
	unsigned int era;
};

/* A shared receive queue, or the receive queue of one queue pair. */
struct rs_recvq {
	struct list_head node;
	struct rs_device *dev;
	struct ibv_pd *pd;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct list_head slabs;
	unsigned int capacity;
	unsigned int users;
	unsigned int promised;		/* the users' windows and headrooms */
	unsigned int spare;		/* kept posted beyond that */
	unsigned int posted;		/* and not yet seen to complete */
	unsigned int doubtful;		/* of those, the most that can be lost */
	unsigned int suspects;		/* of those, posted before this @era */
	unsigned int era;		/* rises when a user leaves */
};

/* A frame, with the WRITE before it if any, or a READ. Its connection owns it. */
struct rs_tx {
	struct list_head node;
	struct rio_frame_info frame;	/* no type for a READ */
	struct rio_remote region;	/* that the frame ends, or the READ reads */
	struct rs_buf *head, *payload;
	struct rs_request *reader;	/* NULL once nobody waits for the READ */
	bool posted;
	bool second;			/* the READ is repeated; see <rio/proto/tail.h> */
	union {
		union rio_rpc_header header;
		char header_bytes[RIO_HEADER_MAX];
	};
};

enum rs_conn_state {
	RS_CONN_WAITING,	/* to be accepted */
	RS_CONN_HELLO,
	RS_CONN_PROOF,
	RS_CONN_OPEN,
	RS_CONN_PARTING,	/* a REFUSE is on its way */
	RS_CONN_FAILED,		/* to be fenced on its next turn */
	RS_CONN_FENCED,		/* to be freed once its receives are back */
};

struct rs_cq {
	struct ibv_cq *cq;
	bool armed;
};

/* Freed only on its own turn in the loop, so no other code sees it vanish. */
struct rs_conn {
	struct list_head node, run_node, wait_node;
	struct rio_server *srv;
	struct rs_device *dev;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct rs_cq recv, send;
	struct rs_pool local, sinks;
	struct rs_lane *lane;		/* from the handshake to the fence */
	enum rs_conn_state state;
	uint64_t deadline;		/* of any state but RS_CONN_OPEN */
	bool proven;			/* its handshake has succeeded */
	bool receives_over;		/* the device takes no more for it */
	bool poll_failed;		/* its receives may never be seen to complete */
	char peer[RIO_ADDRESS_TEXT_MAX];
	struct rio_rpc_transcript transcript;
	struct rio_terms asked;
	uint32_t max_payload, keepalive_ms;

	struct rs_recvq *recvq;
	struct rio_credits credits;
	unsigned int window;		/* credits granted or owed */
	unsigned int window_goal, window_max;
	unsigned int headroom;
	uint64_t heard_at, pinged_at;
	uint64_t called_at;		/* the last message */
	uint64_t pressed_at;		/* @window_goal was last set */
	bool ping_due, pong_due;

	struct list_head control, ordinary, reads, posted;	/* transmissions */
	unsigned int nr_txs;
	unsigned int sq_room, read_room, read_depth, responder_depth;
	uint64_t moved_at;		/* a transmission ended, or the first began */
};

static inline bool rs_conn_alive(const struct rs_conn *conn)
{
	return conn->state != RS_CONN_FAILED && conn->state != RS_CONN_FENCED;
}

/* Gives @conn a turn before the loop sleeps. */
static inline void rs_conn_wake(struct rs_conn *conn)
{
	if (list_empty(&conn->run_node))
		list_move_tail(&conn->run_node, &conn->srv->runnable);
}

static inline size_t rs_buf_size(const struct rs_buf *buf)
{
	return (size_t)RS_BUF_MIN << buf->class;
}

/* Upcalls: all that the transport knows of the layer above, whose types are opaque here. */
void rs_handshake_receive(struct rs_conn *conn, const union rio_rpc_header *msg);
void rs_call_receive(struct rs_conn *conn, const struct rio_frame_info *frame);
void rs_requests_advance(struct rio_server *srv);
void rs_request_pulled(struct rs_request *req);
void rs_lane_tick(struct rs_lane *lane);
void rs_lane_detach(struct rs_lane *lane);
void rs_session_refund(struct rs_buf *buf);
unsigned int rs_lane_slots(const struct rs_lane *lane);
bool rs_lane_waits_for_memory(const struct rs_lane *lane);

/* device.c */
struct rs_device *rs_device_get(struct rio_server *srv, struct ibv_context *verbs);
void rs_device_lost(struct rs_device *dev);
void rs_devices_tick(struct rio_server *srv);
void rs_devices_exit(struct rio_server *srv);

/* cm.c */
void rs_listeners_lose(struct rs_device *dev);

/* buffer.c */
void rs_pool_init(struct rs_pool *pool, struct rio_server *srv, int access);
void rs_pool_trim(struct rs_pool *pool, bool keep_one);
void rs_pool_exit(struct rs_pool *pool);
size_t rs_buf_round(size_t len);
struct rs_buf *rs_buf_get(struct rs_pool *pool, size_t len);
void rs_buf_put(struct rio_server *srv, struct rs_buf **bufp);
int rs_buf_register(struct rs_pool *pool, struct rs_buf *buf);

/* recvq.c */
struct rs_recvq *rs_recvq_private(struct rs_device *dev, struct ibv_pd *pd, unsigned int depth);
struct rs_recvq *rs_recvq_shared(struct rs_device *dev, unsigned int wanted);
void rs_recvq_leave(struct rs_recvq *q, unsigned int unpolled);
int rs_recvq_promise(struct rs_recvq *q, unsigned int count);
int rs_recvq_fill(struct rs_recvq *q);
void rs_recvq_consumed(struct rs_recvq *q, struct rs_rx *rx);
void rs_recvq_low_water(struct rs_recvq *q);
void rs_recvq_trim(struct rs_recvq *q);

/* accept.c */
void rs_conn_request(struct rio_server *srv, struct rdma_cm_id *id,
		     const struct rdma_conn_param *param);
void rs_conn_accept(struct rs_conn *conn);
void rs_conn_end_headroom(struct rs_conn *conn);

/* conn.c */
void rs_conn_turn(struct rs_conn *conn);
void rs_conn_tick(struct rs_conn *conn);
void rs_conn_close(struct rs_conn *conn);
void rs_conn_fail(struct rs_conn *conn, const char *format, ...) rs_printf(2, 3);
void rs_conn_violation(struct rs_conn *conn, const char *cause);
void rs_conn_bad_completion(struct rs_conn *conn, const struct ibv_wc *wc);
void rs_conn_refuse(struct rs_conn *conn, enum rio_refusal reason);
void rs_conn_fence(struct rs_conn *conn);

/* rx.c */
int rs_rx_poll(struct rs_conn *conn);
void rs_rx_tick(struct rs_conn *conn);
void rs_window_resize(struct rs_conn *conn, int change);

/* tx.c */
struct rs_tx *rs_tx_message(struct rs_conn *conn, uint8_t type, size_t header_len);
void rs_tx_credit(struct rs_conn *conn);
void rs_tx_ends(struct rs_tx *tx, struct rio_remote *region);
void rs_tx_ack(struct rs_conn *conn, struct rio_remote *advert);
struct rs_tx *rs_tx_read(struct rs_conn *conn, const struct rio_remote *advert,
			 struct rs_buf *sink);
void rs_tx_free(struct rs_conn *conn, struct rs_tx *tx);
void rs_tx_drop_queued(struct rs_conn *conn);
void rs_tx_reap(struct rs_conn *conn);

/* post.c */
void rs_tx_post(struct rs_conn *conn);
bool rs_tx_waits_for_room(const struct rs_conn *conn);

static inline bool rs_tx_is_read(const struct rs_tx *tx)
{
	return !tx->frame.type;
}

static inline char *rs_tx_sink_end(const struct rs_tx *tx)
{
	return (char *)tx->payload->data + tx->region.len;
}

static inline unsigned int rs_tx_nr_wrs(const struct rs_tx *tx)
{
	return tx->frame.flags & RIO_FRAME_F_WRITTEN ? 2 : 1;
}

#endif /* RS_TRANSPORT_H */
