/* SPDX-License-Identifier: GPL-2.0 */
/* The structures of a client's RDMA connection. */
#ifndef _RIO_RDMA_CLIENT_PRIVATE_H
#define _RIO_RDMA_CLIENT_PRIVATE_H

#include <linux/timer.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include <rio/proto/connect.h>
#include <rio/proto/credit.h>
#include <rio/proto/tx.h>
#include <rio/trace.h>

#include "compat/compat.h"
#include "rio/bounce.h"
#include "rio/conn.h"
#include "rio/hooks.h"
#include "rio/stats.h"
#include "rio/rdma/device.h"
#include "rio/rdma/frame.h"

/* The most pages in one region: a full payload that starts inside a page. */
#define RIO_MR_PAGES_MAX	(RIO_PAYLOAD_MAX / PAGE_SIZE + 1)

/* Txs that only control frames may take. */
#define RIO_TX_RESERVE		2

/* One tx in so many can carry a large inline payload. */
#define RIO_TXS_PER_LARGE	8
/* Receives are posted in chains of up to this part of the depth. */
#define RIO_RX_BATCHES		16

/* When a new connection that has heard nothing sends a second frame. */
#define RIO_NUDGE_TIME		(HZ / 2UL)

/**
 * struct rio_rx - one receive
 * @cqe: its completion
 * @wr: its work request
 * @buf: its frame
 * @len: of the frame that has arrived
 * @frame: the same, parsed
 * @invalidated: @rkey is invalid, or will be when the frame is handled
 * @rkey: if @invalidated
 * @invalidating: the frame waits for the LOCAL_INV of @rkey
 * @inv_cqe: that one's completion
 * @node: on the list of held frames
 */
struct rio_rx {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct rio_frame_buf buf;
	u32 len;
	struct rio_frame_info frame;
	bool invalidated;
	u32 rkey;
	bool invalidating;
	struct ib_cqe inv_cqe;
	struct list_head node;
};

/* Memory for an inline payload that is too large for a tx's frame. */
struct rio_large {
	struct list_head node;
	void *data;
	u64 dma;
};

/**
 * struct rio_tx - one SEND
 * @cqe: its completion
 * @wr: its work request
 * @sges: that one's
 * @buf: its frame
 * @large: the rest of its frame, or NULL
 * @silent: the tx before it in its chain, if that one gets no completion of its own
 * @node: on the free list
 * @state: changed only by rio_tx_event()
 * @msg: until the message is reported
 * @mrs: the regions registered ahead of the SEND, until it completes
 * @id: the message's, for traces and logs
 * @posted: when, in jiffies
 * @control: may have come from the reserve
 * @held: a test has held back its completion
 */
struct rio_tx {
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sges[2];
	struct rio_frame_buf buf;
	struct rio_large *large;
	struct rio_tx *silent;
	struct list_head node;
	enum rio_tx_state state;
	struct rio_msg *msg;
	struct rio_mr *mrs[2];
	u64 id;
	unsigned long posted;
	bool control;
#ifdef CONFIG_RIO_TEST_HOOKS
	bool held;
#endif
};

/**
 * struct rio_edge - stands in for a first or last page that a region covers in part
 * @page: the region's own, on a device that bounces
 * @part: the part of the owner's page, while it is in use
 */
struct rio_edge {
	struct page *page;
	struct bio_vec part;
};

/**
 * struct rio_mr - a fast-registration memory region
 * @ibmr: the device's
 * @wr: registers it
 * @node: on the free list
 * @remote: what the peer was told of the present use
 * @index: among the connection's
 * @users: the tx that registers it, and the peer. It is free without both.
 * @id: of the message that named it
 * @tx: for an advert that is exposed
 * @offer: for an offer that is exposed
 * @sibling: the other region of the same message, while both are exposed
 * @ending: a held frame ends it
 * @edges: for its first page and its last
 * @nents: entries of @sg in use; each holds a page reference
 * @sg: the pages
 */
struct rio_mr {
	struct ib_mr *ibmr;
	struct ib_reg_wr wr;
	struct list_head node;
	struct rio_remote remote;
	u32 index;
	unsigned int users;
	u64 id;
	struct rio_tx *tx;
	struct rio_offer *offer;
	struct rio_mr *sibling;
	bool ending;
	struct rio_edge edges[2];
	unsigned int nents;
	struct scatterlist sg[RIO_MR_PAGES_MAX];
};

enum rio_queue {
	RIO_QUEUE_CONTROL,
	RIO_QUEUE_SMALL,
	RIO_QUEUE_MAPPED,	/* messages that may need a region */
	RIO_NR_QUEUES
};

/**
 * struct rio_rdma_conn - one connection
 * @base: what the owner sees
 * @state: only ever advances
 * @work: does the steps of set-up that sleep, and then the teardown
 * @timer: the deadline of set-up, then keepalives and stalls
 * @routing: a route has been asked for and has not come; only the id's handler uses it
 * @id: the connection manager's; its handler may give it up while @routing
 * @dialer: the thread that calls rdma_connect()
 * @dialed: it has returned, or will not be called
 * @pd: holds this connection's regions and no others
 * @cq: for both queues
 * @qp_event: the queue pair's last asynchronous event plus one; not locked
 * @depth: receives, and txs for ordinary messages
 * @mr_page_size: the unit in which regions are registered
 * @bounces: the device reaches memory only through the kernel's bounce pool
 * @inline_max: bytes that a work request can hold itself
 * @larges: as many as there was memory for
 * @nr_larges: their number
 * @rxs: @depth of them
 * @txs: @depth plus the reserve
 * @mrs: rio_rdma_nr_mrs() of them
 * @invalidates: RIO_FEATURE_LOCAL_INV is agreed
 * @held_rxs: frames that wait for a LOCAL_INV, and those that came after them
 * @spent: a chain of the receives that are to be posted again
 * @nr_spent: their number
 * @free_larges: empty without RIO_FEATURE_LARGE_INLINE
 * @credits: both directions
 * @queues: messages that wait for a credit, a tx or a region
 * @tickets: orders messages across @queues
 * @tickets_pushed: @tickets at the last push
 * @free_txs: last in, first out
 * @nr_free_txs: their number
 * @free_mrs: first in, first out, so that an rkey returns as late as possible
 * @nr_free_mrs: their number
 * @greeted: a frame has arrived
 * @pool_full: no region is to be mapped until one ends, or the watchdog has run
 * @pool_full_since: since when the bounce pool has had room for no message, or 0
 * @next_stall: no stall is logged before this time
 * @hook_node: on the list of all connections
 * @hook_polls: slowed polls of @cq that are running
 *
 * @work owns the structure and frees it. It alone touches the members from @id
 * to @mrs until the connection is open; they are constant from then until the
 * fence. The owner's lock guards @state, the members from @invalidates to
 * @next_stall, and every tx and region.
 */
struct rio_rdma_conn {
	struct rio_conn base;
	enum rio_conn_state state;
	struct work_struct work;
	struct timer_list timer;
	bool routing;

	struct rdma_cm_id *id;
	struct task_struct *dialer;
	struct completion dialed;
	struct ib_pd *pd;
	struct ib_cq *cq;
	int qp_event;
	unsigned int depth;
	unsigned int mr_page_size;
	bool bounces;
	u32 inline_max;
	struct rio_large *larges;
	unsigned int nr_larges;
	struct rio_rx *rxs;
	struct rio_tx *txs;
	struct rio_mr **mrs;

	bool invalidates;
	struct list_head held_rxs;
	struct ib_recv_wr *spent;
	unsigned int nr_spent;
	struct list_head free_larges;
	struct rio_credits credits;
	struct list_head queues[RIO_NR_QUEUES];
	u64 tickets;
	u64 tickets_pushed;
	struct list_head free_txs;
	unsigned int nr_free_txs;
	struct list_head free_mrs;
	unsigned int nr_free_mrs;
	bool greeted;
	bool pool_full;
	unsigned long pool_full_since;
	unsigned long next_stall;
#ifdef CONFIG_RIO_TEST_HOOKS
	struct list_head hook_node;
	atomic_t hook_polls;
#endif
};

#define to_rdma_conn(conn) container_of(conn, struct rio_rdma_conn, base)

/* The memory regions of a connection of @depth. A message takes two at most. */
static inline unsigned int rio_rdma_nr_mrs(unsigned int depth)
{
	return depth / 2;
}

static inline unsigned int rio_rdma_nr_txs(const struct rio_rdma_conn *conn)
{
	return conn->depth + RIO_TX_RESERVE;
}

/* state.c */
extern struct workqueue_struct *rio_conn_wq;
void rio_rdma_enter(struct rio_rdma_conn *conn, enum rio_conn_state state);
void rio_rdma_wc_error(struct rio_rdma_conn *conn, const struct ib_wc *wc);

/* cm.c */
void rio_cm_resolve(struct rio_rdma_conn *conn);
int rio_cm_connect(struct rio_rdma_conn *conn);
void rio_cm_disconnect(struct rio_rdma_conn *conn);

/* watchdog.c */
void rio_watchdog(struct timer_list *timer);

/* verbs.c */
int rio_verbs_create(struct rio_rdma_conn *conn);
void rio_verbs_fence(struct rio_rdma_conn *conn);
void rio_verbs_destroy(struct rio_rdma_conn *conn);
int rio_verbs_init(void);
void rio_verbs_exit(void);

/* map.c */
int rio_mr_map(struct rio_rdma_conn *conn, struct rio_mr *mr, const struct rio_buf *buf,
	       enum dma_data_direction dir);
void rio_mr_unmap(struct rio_rdma_conn *conn, struct rio_mr *mr, enum dma_data_direction dir);
int rio_edges_alloc(struct rio_mr *mr);
void rio_edges_free(struct rio_mr *mr);

/* mr.c */
struct rio_mr *rio_mr_expose(struct rio_rdma_conn *conn, u64 id, const struct rio_buf *buf,
			     struct rio_offer *offer);
struct rio_mr *rio_mr_find(struct rio_rdma_conn *conn, u64 addr);
void rio_mr_conceal(struct rio_rdma_conn *conn, struct rio_mr *mr);
void rio_mr_put(struct rio_rdma_conn *conn, struct rio_mr *mr);
void rio_mr_drained(struct rio_rdma_conn *conn);

/* large.c */
void rio_larges_create(struct rio_rdma_conn *conn);
void rio_larges_destroy(struct rio_rdma_conn *conn);
void rio_larges_enable(struct rio_rdma_conn *conn);
void rio_large_attach(struct rio_rdma_conn *conn, struct rio_tx *tx, const struct rio_buf *payload);
void rio_large_detach(struct rio_rdma_conn *conn, struct rio_tx *tx);

/* tx.c */
struct rio_tx *rio_tx_get(struct rio_rdma_conn *conn, struct rio_msg *msg);
void rio_tx_event(struct rio_rdma_conn *conn, struct rio_tx *tx, enum rio_tx_event event,
		  int error);
void rio_tx_done(struct ib_cq *cq, struct ib_wc *wc);

/* send.c */
int rio_send_queue(struct rio_conn *base, struct rio_msg *msg);
void rio_send_push(struct rio_conn *base);
const char *rio_send_awaits(const struct rio_conn *base, const struct rio_msg *msg);
void rio_send_drained(struct rio_rdma_conn *conn);

/* recv.c */
void rio_rx_done(struct ib_cq *cq, struct ib_wc *wc);
void rio_rx_drained(struct rio_rdma_conn *conn);

/* hooks.c */
#ifdef CONFIG_RIO_TEST_HOOKS
extern bool rio_hook_holding;

static inline bool rio_hook_hold(struct rio_tx *tx)
{
	tx->held = READ_ONCE(rio_hook_holding) && !tx->control;
	return tx->held;
}

void rio_hook_add(struct rio_rdma_conn *conn);
void rio_hook_remove(struct rio_rdma_conn *conn);
void rio_rdma_hooks_init(void);
#else
static inline bool rio_hook_hold(struct rio_tx *tx) { return false; }
static inline void rio_hook_add(struct rio_rdma_conn *conn) {}
static inline void rio_hook_remove(struct rio_rdma_conn *conn) {}
static inline void rio_rdma_hooks_init(void) {}
#endif

#endif /* _RIO_RDMA_CLIENT_PRIVATE_H */
