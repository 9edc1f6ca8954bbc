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
#include <linux/ratelimit.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include <rio/proto/connect.h>
#include <rio/proto/credit.h>

#include "rio/hooks.h"
#include "rio/srv_conn.h"
#include "rio/stats.h"
#include "rio/rdma/frame.h"

/* How often a connection that is in use looks at its clocks. */
#define RIO_SRV_TICK		msecs_to_jiffies(50)

/**
 * struct rio_rdma_server - a server's listeners and connections
 * @config: constant
 * @wq: for all their work
 * @log_limit: its own, so that the clients of one server cannot silence another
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
	struct rio_rdma_server_config config;
	struct workqueue_struct *wq;
	struct ratelimit_state log_limit;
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

/**
 * struct rio_rxq - a shared receive queue, or the receive queue of one connection
 * @node: on the server's list, if shared
 * @server: owns it
 * @users: connections; guarded by the server's lock
 * @pd: of the receives, which no peer can name
 * @srq: if shared
 * @qp: if not
 * @low_water: refills a shared queue
 * @lock: guards the members below
 * @rxs: every receive that is posted, or whose completion has yet to be handled
 * @posted: their number
 * @promised: the least that it may be: windows, headrooms and lost receives
 * @spare: kept posted beyond that
 * @departures: receives that connections may have taken with them
 * @capacity: the device's queue holds this many
 */
struct rio_rxq {
	struct list_head node;
	struct rio_rdma_server *server;
	unsigned int users;
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct work_struct low_water;
	struct mutex lock;
	struct list_head rxs;
	unsigned int posted;
	unsigned int promised;
	unsigned int spare;
	unsigned int departures;
	unsigned int capacity;
};

struct rio_rxq_buf {
	struct ib_cqe cqe;
	struct list_head node;
	struct rio_frame_buf buf;
};

enum rio_transfer_queue {
	RIO_TRANSFERS_CONTROL,
	RIO_TRANSFERS_READ,
	RIO_TRANSFERS_ORDINARY,
	RIO_TRANSFERS_POSTED,
	RIO_NR_TRANSFER_QUEUES
};

/**
 * struct rio_rdma_srv - one accepted connection
 * @node: on the server's list
 * @server: owns it
 * @owner: from @ops->accepting, unless the connection was refused before
 * @info: what was agreed
 * @failed: set once, by whoever schedules the teardown; not locked
 * @established: the connection manager has said so; not locked
 * @work: the tick, and in the end the teardown, which frees the connection
 * @last_wqe: the device takes no more shared receives for the queue pair
 * @marker: of the teardown's last work request
 * @marked: that has completed
 * @lock: guards the members below, and is held throughout set-up
 * @id: the connection manager's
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
 * @sq_room: free entries in the send queue
 * @read_depth: READs that may be in flight
 * @nr_reads: those that are
 */
struct rio_rdma_srv {
	struct list_head node;
	struct rio_rdma_server *server;
	void *owner;
	struct rio_rdma_srv_info info;
	int failed;
	bool established;
	struct delayed_work work;
	struct completion last_wqe;
	struct ib_cqe marker;
	struct completion marked;

	struct mutex lock;
	struct rdma_cm_id *id;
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

	struct list_head queues[RIO_NR_TRANSFER_QUEUES];
	unsigned int nr_transfers;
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

/* accept.c */
int rio_rdma_srv_request(struct rio_rdma_server *server, struct rdma_cm_id *id,
			 const struct rdma_conn_param *param);
void rio_rdma_srv_end_headroom(struct rio_rdma_srv *conn);

/* connection.c */
__printf(2, 3) void rio_rdma_srv_fail(struct rio_rdma_srv *conn, const char *fmt, ...);
void rio_rdma_srv_violation(struct rio_rdma_srv *conn, const char *cause);
void rio_rdma_srv_wc_error(struct rio_rdma_srv *conn, const struct ib_wc *wc);
void rio_rdma_srv_wake(struct rio_rdma_srv *conn);
void rio_rdma_srv_work(struct work_struct *work);

/* rxq.c */
struct rio_rxq *rio_rxq_private(struct rio_rdma_server *server, struct ib_device *device,
				unsigned int depth);
struct rio_rxq *rio_rxq_shared(struct rio_rdma_server *server, struct ib_device *device,
			       unsigned int wanted);
void rio_rxq_leave(struct rio_rxq *rxq, unsigned int lost_receives);
int rio_rxq_promise(struct rio_rxq *rxq, unsigned int count);
void rio_rxq_withdraw(struct rio_rxq *rxq, unsigned int count);
int rio_rxq_recycle(struct rio_rxq *rxq, struct rio_rxq_buf *rx, bool repost);

/* recv.c */
void rio_rdma_srv_rx_done(struct ib_cq *cq, struct ib_wc *wc);
void rio_rdma_srv_shrink(struct rio_rdma_srv *conn, unsigned int count);

/* send.c */
void rio_rdma_srv_post(struct rio_rdma_srv *conn);
void rio_rdma_srv_drop(struct rio_rdma_srv *conn, enum rio_transfer_queue queue);

#endif /* _RIO_SERVER_PRIVATE_H */
