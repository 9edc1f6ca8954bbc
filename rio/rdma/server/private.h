/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The structures of the transport's serving side.
 *
 * Locks nest in this order: the owner's, a connection's, its server's, a receive queue's.
 */
#ifndef _RIO_SERVER_PRIVATE_H
#define _RIO_SERVER_PRIVATE_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>
#include <rdma/rw.h>

#include <rio/proto/connect.h>
#include <rio/proto/credit.h>
#include <rio/proto/lost.h>

#include "rio/hooks.h"
#include "rio/srv_transport.h"
#include "rio/stats.h"
#include "rio/rdma/device.h"
#include "rio/rdma/frame.h"

/* Completions that are taken off a queue at a time. */
#define RIO_POLL_BATCH		16

/**
 * struct rio_rdma_server - a server's listeners and connections
 * @base: what the owner sees
 * @config: constant
 * @wq: for all their work but polling
 * @poll_wq: apart, since a teardown waits for polls
 * @lock: guards the lists, @nr_unproven and @nr_headrooms
 * @listeners: all of them
 * @conns: all of them
 * @shared: the shared receive queues
 * @nr_unproven: connections before rio_rdma_srv_proven()
 * @nr_headrooms: those of them that are on a shared queue
 * @stopping: new connections are refused
 * @extra_credits: the windows' sum beyond their minimum
 * @wait: woken when @conns becomes empty
 */
struct rio_rdma_server {
	struct rio_srv_transport base;
	struct rio_srv_transport_config config;
	struct workqueue_struct *wq;
	struct workqueue_struct *poll_wq;
	struct mutex lock;
	struct list_head listeners;
	struct list_head conns;
	struct list_head shared;
	unsigned int nr_unproven;
	unsigned int nr_headrooms;
	bool stopping;
	atomic_t extra_credits;
	wait_queue_head_t wait;
};

typedef void (*rio_rxq_done_t)(struct ib_cq *cq, struct ib_wc *wc);

/**
 * struct rio_rxq - a shared receive queue, or the receive queue of one connection
 * @node: on the server's list, if shared
 * @server: owns it
 * @users: connections; guarded by the server's lock
 * @pd: of the receives, which no peer can name
 * @srq: if shared
 * @qp: if not
 * @done: handles a receive
 * @low_water: refills a shared queue
 * @lock: guards the members below
 * @rxs: every receive that is posted, or whose completion has yet to be handled
 * @posted: their number
 * @promised: the least that it may be: windows and headroom
 * @spare: kept posted beyond that
 * @lost: receives that connections may have taken with them
 * @capacity: the device's queue holds this many
 */
struct rio_rxq {
	struct list_head node;
	struct rio_rdma_server *server;
	unsigned int users;
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct ib_qp *qp;
	rio_rxq_done_t done;
	struct work_struct low_water;
	struct mutex lock;
	struct list_head rxs;
	unsigned int posted;
	unsigned int promised;
	unsigned int spare;
	struct rio_lost lost;
	unsigned int capacity;
};

struct rio_rxq_buf {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct list_head node;
	unsigned int era;
	struct rio_frame_buf buf;
};

struct rio_span {
	struct sg_table sgt;
	struct rdma_rw_ctx ctx;
};

/**
 * struct rio_rw - the READs or WRITEs of one payload
 * @dir: set by its user
 * @nr_wrs: entries of the send queue that it takes
 * @detached: the spans are only mapped, and hold nothing of the queue pair's
 * @nr_spans: those of @spans that are mapped
 * @spans: runs of pages, in order
 */
struct rio_rw {
	enum dma_data_direction dir;
	unsigned int nr_wrs;
	bool detached;
	unsigned int nr_spans;
	struct rio_span spans[2];
};

enum rio_xfer_queue {
	RIO_XFER_CONTROL,
	RIO_XFER_READ,
	RIO_XFER_ORDINARY,
	RIO_XFER_POSTED,
	RIO_NR_XFER_QUEUES
};

/**
 * struct rio_transfer - a READ, or a frame with or without a WRITE
 * @cqe: its completion
 * @node: on one of the connection's queues
 * @queue: the one in which it waits or waited
 * @id: of a READ, for the owner
 * @silent: it is posted, and the next transfer's completion is its own too
 * @second: the READ is repeated; see <rio/proto/tail.h>
 * @remote: the region that it reads or ends
 * @pages: that it reads into or writes from
 * @len: how much of them
 * @rw: the READs or WRITEs
 * @nr_wrs: entries of the send queue that it takes, once it is prepared
 * @wr: the SEND
 * @sge: maps @frame, from then on
 * @frame_len: 0 for a READ
 * @frame: complete but for its grant
 */
struct rio_transfer {
	struct ib_cqe cqe;
	struct list_head node;
	enum rio_xfer_queue queue;
	u64 id;
	bool silent;
	bool second;
	struct rio_remote remote;
	struct rio_payload *pages;
	u32 len;
	struct rio_rw rw;
	unsigned int nr_wrs;
	struct ib_send_wr wr;
	struct ib_sge sge;
	u32 frame_len;
	u64 frame[];
};

static inline char *rio_transfer_sink_end(const struct rio_transfer *xfer)
{
	const struct bio_vec *last = &xfer->pages->vec[xfer->pages->buf.nr - 1];

	return page_address(last->bv_page) + last->bv_len;
}

/**
 * struct rio_rdma_srv - one accepted connection
 * @base: what the owner sees
 * @node: on the server's list
 * @server: owns it
 * @owner: from the accepting event, unless the connection was refused before
 * @failed: set once, by whoever schedules the teardown; not locked
 * @established: the connection manager has said so; not locked
 * @work: the tick, and in the end the teardown, which frees the connection
 * @turn: polls @cq
 * @turns_over: @cq is being destroyed
 * @wcs: @turn's
 * @spent: @turn's too: the receives of this batch, which are posted again together
 * @nr_spent: their number
 * @spent_message: one of them held a message
 * @last_wqe: the device takes no more shared receives for the queue pair
 * @marker: of the teardown's last work request
 * @marked: that has completed
 * @lock: guards the members below, and is held throughout set-up
 * @id: the connection manager's
 * @bounces: its device reaches memory only through the kernel's bounce pool
 * @pd: the connection's own on iWARP, where the peer can reach the sink of a READ
 * @cq: for both queues, so the connection's completions are handled one at a time
 * @rxq: where its receives come from
 * @proven: the peer has been through the handshake
 * @parting: the connection closes once its last frame has had time to be read
 * @dozing: @work is not due for a long time
 * @deadline: of the handshake, and of parting
 * @headroom: receives held against the unproven peer
 * @credits: both directions
 * @window: credits that are granted or owed
 * @window_goal: below @window while that shrinks
 * @window_max: the most that it grows to
 * @ping_due: a ping is to be sent
 * @answer_due: the peer has pinged
 * @pinged: the silence since @heard has led to a ping, at @pinged_at
 * @pinged_at: in jiffies, like the next three
 * @heard: when the last frame arrived
 * @called: when the last message did
 * @moved: when a transfer last ended, or the first began
 * @queues: frames and READs, waiting and posted
 * @nr_transfers: their number
 * @max_transfers: the most that the peer may cause
 * @pool_full: the bounce pool had no room for the last one that was tried
 * @sq_room: free entries in the send queue
 * @read_depth: READs that may be in flight
 * @nr_reads: those that are
 */
struct rio_rdma_srv {
	struct rio_srv_conn base;
	struct list_head node;
	struct rio_rdma_server *server;
	void *owner;
	int failed;
	bool established;
	struct delayed_work work;
	struct work_struct turn;
	bool turns_over;
	struct ib_wc wcs[RIO_POLL_BATCH];
	struct rio_rxq_buf *spent[RIO_POLL_BATCH];
	unsigned int nr_spent;
	bool spent_message;
	struct completion last_wqe;
	struct ib_cqe marker;
	struct completion marked;

	struct mutex lock;
	struct rdma_cm_id *id;
	bool bounces;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct rio_rxq *rxq;
	bool proven;
	bool parting;
	bool dozing;
	unsigned long deadline;
	unsigned int headroom;

	struct rio_credits credits;
	unsigned int window;
	unsigned int window_goal;
	unsigned int window_max;
	bool ping_due;
	bool answer_due;
	bool pinged;
	unsigned long pinged_at;
	unsigned long heard;
	unsigned long called;
	unsigned long moved;

	struct list_head queues[RIO_NR_XFER_QUEUES];
	unsigned int nr_transfers;
	unsigned int max_transfers;
	bool pool_full;
	unsigned int sq_room;
	unsigned int read_depth;
	unsigned int nr_reads;
};

static inline bool rio_rdma_srv_has_failed(const struct rio_rdma_srv *conn)
{
	return READ_ONCE(conn->failed);
}

static inline bool rio_rdma_srv_is_iwarp(const struct rio_rdma_srv *conn)
{
	return rdma_protocol_iwarp(conn->id->device, conn->id->port_num);
}

static inline struct rio_rdma_srv *to_rdma_srv(struct rio_srv_conn *base)
{
	return container_of(base, struct rio_rdma_srv, base);
}

/* Each file calls only those that are listed before it. */

/* fail.c */
__printf(2, 3) void rio_rdma_server_warn(struct rio_rdma_server *server, const char *fmt, ...);
void rio_rdma_srv_wake(struct rio_rdma_srv *conn);
void rio_rdma_srv_close(struct rio_rdma_srv *conn);
__printf(2, 3) void rio_rdma_srv_fail(struct rio_rdma_srv *conn, const char *fmt, ...);
void rio_rdma_srv_violation(struct rio_rdma_srv *conn, const char *cause);
void rio_rdma_srv_wc_error(struct rio_rdma_srv *conn, const struct ib_wc *wc);

/* rxq.c */
struct rio_rxq *rio_rxq_private(struct rio_rdma_server *server, struct ib_device *device,
				unsigned int depth, rio_rxq_done_t done);
struct rio_rxq *rio_rxq_shared(struct rio_rdma_server *server, struct ib_device *device,
			       unsigned int wanted, rio_rxq_done_t done);
void rio_rxq_leave(struct rio_rxq *rxq, unsigned int lost_receives);
int rio_rxq_promise(struct rio_rxq *rxq, unsigned int count);
void rio_rxq_withdraw(struct rio_rxq *rxq, unsigned int count);
int rio_rxq_recycle(struct rio_rxq *rxq, struct rio_rxq_buf **rxs, unsigned int count, bool repost);

/* rw.c */
int rio_rw_prepare(struct rio_rdma_srv *conn, struct rio_rw *rw, const struct rio_payload *pages,
		   u32 len, const struct rio_remote *remote);
struct ib_send_wr *rio_rw_chain(struct rio_rdma_srv *conn, struct rio_rw *rw, struct ib_cqe *cqe,
				struct ib_send_wr *next);
void rio_rw_detach(struct rio_rdma_srv *conn, struct rio_rw *rw);
void rio_rw_release(struct rio_rdma_srv *conn, struct rio_rw *rw);
u32 rio_rw_max_payload(const struct rio_rdma_srv *conn);

/* send.c */
struct rio_transfer *rio_transfer_new(struct rio_rdma_srv *conn, enum rio_xfer_queue queue,
				      struct rio_frame_info *f);
struct rio_transfer *rio_transfer_before(struct rio_rdma_srv *conn, struct rio_transfer *xfer);
void rio_transfer_unprepare(struct rio_rdma_srv *conn, struct rio_transfer *xfer);
void rio_rdma_srv_send(struct rio_srv_conn *base, const struct rio_srv_msg *msg);
void rio_rdma_srv_ack(struct rio_srv_conn *base, struct rio_remote *advert);
void rio_rdma_srv_pull(struct rio_srv_conn *base, u64 id, const struct rio_remote *advert,
		       struct rio_payload *pages);
bool rio_rdma_srv_withdraw(struct rio_srv_conn *base, u64 id);
bool rio_rdma_srv_congested(struct rio_srv_conn *base);
void rio_rdma_srv_detach(struct rio_rdma_srv *conn);
void rio_rdma_srv_drop(struct rio_rdma_srv *conn, enum rio_xfer_queue queue);

/* post.c */
void rio_rdma_srv_post(struct rio_rdma_srv *conn);
void rio_rdma_srv_push(struct rio_srv_conn *base);

/* recv.c */
void rio_rdma_srv_replace(struct rio_rdma_srv *conn);
int rio_rdma_srv_join_rxq(struct rio_rdma_srv *conn);
void rio_rdma_srv_end_headroom(struct rio_rdma_srv *conn);
void rio_rdma_srv_shrink(struct rio_rdma_srv *conn, unsigned int count);

/* poll.c */
void rio_rdma_srv_turn(struct work_struct *work);
int rio_rdma_srv_create_cq(struct rio_rdma_srv *conn, unsigned int size);
void rio_rdma_srv_empty_cq(struct rio_rdma_srv *conn);
void rio_rdma_srv_destroy_cq(struct rio_rdma_srv *conn);

/* conn.c */
extern const struct rio_srv_conn_ops rio_rdma_srv_ops;
void rio_rdma_srv_work(struct work_struct *work);

/* accept.c */
int rio_rdma_srv_request(struct rio_rdma_server *server, struct rdma_cm_id *id,
			 const struct rdma_conn_param *param);

#endif /* _RIO_SERVER_PRIVATE_H */
