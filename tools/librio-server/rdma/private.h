/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Devices, registered memory and connections: all that calls verbs. */
#ifndef RS_RDMA_PRIVATE_H
#define RS_RDMA_PRIVATE_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <rio/proto/connect.h>
#include <rio/proto/credit.h>
#include <rio/proto/lost.h>
#include <rio/proto/poll.h>
#include <rio/proto/server.h>
#include <rio/proto/tail.h>

#include "../transport.h"
#include "common/address.h"

#define RS_BATCH	32	/* frames that a connection may receive in one turn */

_Static_assert(RIO_ADDRESS_TEXT_MAX <= RIO_PEER_NAME_MAX, "a peer's name must fit");

/*
 * The RDMA side of one loop. The first one listens, and hands each request to its loop.
 * It also takes the events of the devices, since a process has those only once.
 */
struct rs_rdma {
	struct rs_transport base;
	struct rs_loop *loop;
	struct rs_transports *all;
	const struct rio_server_config *config;
	const struct rio_srv_conn_events *events;
	void *arg;
	struct rdma_event_channel *channel;
	struct rs_source cm, nodes;
	struct list_head listeners, devices, conns, spare_txs;
	struct list_head spare_arenas;	/* that are empty, in the order of becoming so */
	uint64_t spare_bytes;
	atomic_bool shed_due;		/* another loop is out of locked memory */
	bool draining;			/* new connections are refused */
};

struct rs_heap {
	struct rs_rdma *srv;
	struct ibv_pd *pd;
	int access;
	size_t step, bytes;
	struct list_head arenas;	/* oldest first */
};

struct rs_arena {
	struct list_head node, spare_node;
	struct rs_loop *loop;
	struct rs_heap *heap;		/* NULL once that is gone */
	struct ibv_mr *mr;
	char *data;
	size_t size;
	size_t used;			/* of @taken */
	bool taken[];			/* for each 4 KiB */
};

struct rs_block {
	struct rs_arena *arena;
	char *data;
	size_t size;
};

/* A loop's part of a device. Other loops reach only the atomic members of the first loop's. */
struct rs_device {
	struct list_head node;
	struct rs_rdma *srv;
	struct rs_device *first;	/* the first loop's, which outlasts this one */
	atomic_uint users;		/* of that: other loops' parts, and requests for them */
	atomic_uint all_conns;		/* of that: on all loops */
	_Atomic uint64_t nr_events;	/* of that: asynchronous events so far */
	struct ibv_context *verbs;	/* librdmacm's */
	struct ibv_device_attr attr;
	struct ibv_pd *pd;		/* holds nothing that a peer can reach */
	/* In @pd. Receives last long, and would keep the arenas of buffers from emptying. */
	struct rs_heap buffers, receives;
	struct ibv_comp_channel *channel;
	struct ibv_cq *filler;		/* on siw; never used */
	struct rs_source completions, events;
	struct list_head shared_queues;
	struct list_head waiting;		/* connections in RS_CONN_WAITING */
	unsigned int nr_conns;
	unsigned int headrooms;		/* connections that have one; see accept.c */
	uint64_t headroom_taken_at;
	bool iwarp;
	bool invalidates;		/* a program can post a SEND_WITH_INV */
	atomic_bool gone;
};

/* A connection's buffers, kept for reuse while it is busy. */
struct rs_pool {
	struct rs_heap *heap;
	struct list_head used, free[RS_PAYLOAD_CLASSES];
	size_t free_bytes;
};

/* Requests and transmissions hold the references. It can outlive its pool. */
struct rs_buf {
	struct rio_payload base;
	struct list_head node;
	struct rs_block block;
	struct rs_pool *pool;
	struct ibv_mr *mr;		/* its own, in a pool that is not on its arena's heap */
	uint64_t freed_at;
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
	struct rs_heap *heap;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct list_head slabs;
	uint64_t born;			/* the device's nr_events, once @srq existed */
	uint32_t frame_size;
	unsigned int capacity;
	unsigned int users;
	unsigned int promised;		/* the users' windows and headrooms */
	unsigned int spare;		/* kept posted beyond that */
	unsigned int posted;		/* and not yet seen to complete */
	struct rio_lost lost;
};

/* A frame, with the WRITE before it if any, or a READ. Its connection owns it. */
struct rs_tx {
	struct list_head node;
	struct rio_frame_info frame;	/* no type for a READ */
	struct rio_remote region;	/* that the frame ends, or the READ reads */
	struct rs_buf *own;		/* the frame, or the sink of a payload that is copied */
	struct rs_buf *payload;
	uint64_t id;			/* of a READ, for the owner */
	bool ordinary;
	bool silent;			/* a later frame's completion stands for its own */
	bool second;			/* the READ is repeated; see <rio/proto/tail.h> */
	char header[RIO_HEADER_MAX];
};

enum rs_conn_state {
	RS_CONN_WAITING,	/* to be accepted */
	RS_CONN_HANDSHAKE,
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
	struct rio_srv_conn base;
	struct list_head node, wait_node;
	struct rs_task turn;
	struct rs_loop *loop;
	struct rs_rdma *srv;
	struct rs_device *dev;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct rs_cq recv, send;
	uint64_t born;			/* the device's nr_events, once its queues existed */
	struct rs_heap local_heap, sink_heap;	/* where @pd is its own */
	struct rs_pool local, sinks;
	void *owner;			/* until the fence */
	enum rs_conn_state state;
	uint64_t deadline;		/* of any state but RS_CONN_OPEN */
	bool proven;			/* its handshake has succeeded */
	bool receives_over;		/* the device takes no more for it */
	bool poll_failed;		/* its receives may never be seen to complete */
	struct rio_terms asked;
	uint32_t features, max_payload, max_inline, keepalive_ms;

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
	unsigned int nr_txs, max_txs;
	unsigned int sq_room, read_room, read_depth, responder_depth;
	uint32_t inline_max;		/* bytes that a work request can hold itself */
	uint64_t moved_at;		/* a transmission ended, or the first began */

	struct rio_poller poller;
	uint64_t polls_until_ns;	/* or 0 */
	bool arrived, sent;		/* in this turn: a message or a READ's data; a reply */
};

/* A connect request that has passed the first loop's checks, and holds its place. */
struct rs_connect {
	struct rs_task task;
	struct rs_rdma *srv;		/* that is to serve it */
	struct rs_device *first;
	struct rdma_cm_id *id;
	struct rio_connect wire;
	struct rio_terms asked;
	uint8_t initiator_depth, responder_resources;	/* from this side's point of view */
};

#define rs_rdma_of(ptr)	container_of(ptr, struct rs_rdma, base)

static inline struct rs_rdma *rs_rdma_at(const struct rs_rdma *srv, unsigned int loop)
{
	return rs_rdma_of(srv->all->of[RS_RDMA][loop]);
}

static inline bool rs_conn_alive(const struct rs_conn *conn)
{
	return conn->state != RS_CONN_FAILED && conn->state != RS_CONN_FENCED;
}

/* Gives @conn a turn before the loop sleeps. */
static inline void rs_conn_wake(struct rs_conn *conn)
{
	rs_task_wake(conn->loop, &conn->turn);
}

#define rs_conn_of(ptr)	container_of(ptr, struct rs_conn, base)
#define rs_buf_of(ptr)	container_of(ptr, struct rs_buf, base)

/* After rs_buf_register(). */
static inline uint32_t rs_buf_lkey(const struct rs_buf *buf)
{
	return (buf->mr ?: buf->block.arena->mr)->lkey;
}

static inline void rs_buf_put(struct rs_buf *buf)
{
	if (buf)
		rio_payload_put(&buf->base);
}

/* Each file calls only those that are listed before it, and cm.c comes last. */

/* fail.c */
void rs_conn_close(struct rs_conn *conn);
void rs_conn_fail(struct rs_conn *conn, const char *format, ...) __printf(2, 3);
void rs_conn_violation(struct rs_conn *conn, const char *cause);
void rs_conn_bad_completion(struct rs_conn *conn, const struct ibv_wc *wc);

/* arena.c */
void rs_heap_init(struct rs_heap *heap, struct rs_rdma *srv, struct ibv_pd *pd, int access,
		  size_t step);
void rs_heap_exit(struct rs_heap *heap);
struct ibv_mr *rs_heap_register(struct rs_heap *heap, void *data, size_t size);
void rs_arenas_trim(struct rs_rdma *srv, uint64_t limit);
void rs_arenas_shed(struct rs_rdma *srv);
int rs_arena_register(struct rs_arena *arena);
bool rs_block_take(struct rs_heap *heap, struct rs_block *block, size_t size, size_t alignment);
void rs_block_give(const struct rs_block *block);

/* buffer.c */
void rs_pool_init(struct rs_pool *pool);
void rs_pool_trim(struct rs_pool *pool);
void rs_pool_exit(struct rs_pool *pool);
struct rs_buf *rs_buf_get(struct rs_pool *pool, uint32_t len);
struct rs_buf *rs_buf_hold(struct rs_pool *pool, struct rio_payload *payload, uint32_t len);
int rs_buf_register(struct rs_pool *pool, struct rs_buf *buf);

/* recvq.c */
struct rs_recvq *rs_recvq_private(struct rs_device *dev, struct rs_heap *heap, unsigned int depth,
				  uint32_t frame_size);
struct rs_recvq *rs_recvq_shared(struct rs_device *dev, unsigned int wanted);
void rs_recvq_leave(struct rs_recvq *q, unsigned int unpolled);
int rs_recvq_promise(struct rs_recvq *q, unsigned int count);
int rs_recvq_fill(struct rs_recvq *q);
void rs_recvq_consumed(struct rs_recvq *q, struct rs_rx *rx);
void rs_recvq_low_water(struct rs_recvq *q);
void rs_recvq_trim(struct rs_recvq *q);

/* tx.c */
void rs_tx_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg);
void rs_tx_ack(struct rio_srv_conn *base, struct rio_remote *advert);
void rs_tx_pull(struct rio_srv_conn *base, __u64 id, const struct rio_remote *advert,
		struct rio_payload *payload);
bool rs_tx_withdraw(struct rio_srv_conn *base, __u64 id);
void rs_tx_credit(struct rs_conn *conn);
void rs_tx_free(struct rs_conn *conn, struct rs_tx *tx);
void rs_tx_drop_queued(struct rs_conn *conn);
void rs_tx_reap(struct rs_conn *conn);

/* post.c */
void rs_tx_post(struct rs_conn *conn);
bool rs_tx_waits_for_room(const struct rs_conn *conn);

/* rx.c */
int rs_rx_poll(struct rs_conn *conn);
void rs_rx_tick(struct rs_conn *conn);
void rs_window_resize(struct rs_conn *conn, int change);

/* accept.c */
void rs_reject(struct rs_rdma *srv, struct rdma_cm_id *id, enum rio_refusal reason, int error);
void rs_conn_agree(struct rs_conn *conn, const struct rs_connect *req);
void rs_conn_accept(struct rs_conn *conn);
void rs_conn_end_headroom(struct rs_conn *conn);

/* events.c */
void rs_device_lost(struct rs_device *dev);
void rs_completions_ready(void *arg);
void rs_events_ready(void *arg);
int rs_watch_nodes(struct rs_rdma *srv);

/* device.c */
struct rs_device *rs_device_get(struct rs_rdma *srv, struct ibv_context *verbs,
				struct rs_device *first);
void rs_devices_tick(struct rs_rdma *srv);
void rs_devices_exit(struct rs_rdma *srv);

/* conn.c */
int rs_conn_create(const struct rs_connect *req);
void rs_conn_tick(struct rs_conn *conn);

/* connect.c */
void rs_connect_request(struct rs_rdma *srv, struct rdma_cm_id *id,
			const struct rdma_conn_param *param);

static inline bool rs_tx_is_read(const struct rs_tx *tx)
{
	return !tx->frame.type;
}

static inline struct rs_buf *rs_tx_sink(const struct rs_tx *tx)
{
	return tx->own ?: tx->payload;
}

static inline char *rs_tx_sink_end(const struct rs_tx *tx)
{
	return (char *)rs_tx_sink(tx)->base.data + tx->region.len;
}

static inline unsigned int rs_tx_nr_wrs(const struct rs_tx *tx)
{
	return tx->frame.flags & RIO_FRAME_F_WRITTEN ? 2 : 1;
}

#endif /* RS_RDMA_PRIVATE_H */
