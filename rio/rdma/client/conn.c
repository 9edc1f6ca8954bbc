// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a connection.
 *
 * One work item does all that sleeps: the steps of set-up, and the teardown. A
 * work item never runs beside itself, so the teardown finds set-up at rest,
 * and frees whatever part of it exists. Every failure, from any context and at
 * any stage, only records its cause and schedules that work.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "private.h"

static struct workqueue_struct *rio_wq;
static atomic_t rio_conn_ids;

void rio_conn_lock(struct rio_conn *conn)
	__acquires(conn->config.lock)
{
	spin_lock_bh(conn->config.lock);
}

/* Every event ends here, so whatever it released or queued is put to use. */
void rio_conn_unlock(struct rio_conn *conn)
	__releases(conn->config.lock)
{
	rio_conn_push(conn);
	conn->config.ops->flush(conn->config.owner);
	spin_unlock_bh(conn->config.lock);
}

void rio_conn_enter(struct rio_conn *conn, enum rio_conn_state state)
{
	lockdep_assert_held(conn->config.lock);
	trace_rio_conn_state(conn->info.id, &conn->config.peer, state, conn->error);
	conn->state = state;
	if (state == RIO_CONN_RESOLVING || state == RIO_CONN_ROUTED || state == RIO_CONN_FENCING)
		queue_work(rio_wq, &conn->work);
}

/**
 * rio_conn_fail() - start the fence, unless it has started
 * @conn: the connection
 * @error: a negative errno; -EPROTO if the peer broke a rule
 * @fmt: the cause
 *
 * Frames that have arrived are still delivered, except after -EPROTO.
 *
 * Context: the owner's lock.
 */
void rio_conn_fail(struct rio_conn *conn, int error, const char *fmt, ...)
{
	struct va_format vaf;
	va_list args;

	if (error == -EPROTO && !conn->distrusted) {
		conn->distrusted = true;
		rio_stat_inc(protocol_errors);
	} else if (conn->state >= RIO_CONN_FENCING) {
		return;
	}

	/* A broken rule explains more than a disconnect that overtook the frame. */
	va_start(args, fmt);
	vaf.fmt = fmt;
	vaf.va = &args;
	snprintf(conn->reason, sizeof(conn->reason), "%pISpc: %s: %pV", &conn->config.peer,
		 conn->was_open ? "closing the connection" : "cannot connect", &vaf);
	va_end(args);
	conn->error = error;
	if (conn->state < RIO_CONN_FENCING)
		rio_conn_enter(conn, RIO_CONN_FENCING);
}

/**
 * rio_conn_refused() - fail a connection that the server will not have
 * @conn: the connection
 * @reason: an enum rio_refusal, from the wire
 *
 * Context: the owner's lock.
 */
void rio_conn_refused(struct rio_conn *conn, unsigned int reason)
{
	conn->error = rio_refusal_errno(reason);
	snprintf(conn->reason, sizeof(conn->reason), "%pISpc refused the connection: %s",
		 &conn->config.peer, rio_refusal_text(reason));
	if (conn->state < RIO_CONN_FENCING)
		rio_conn_enter(conn, RIO_CONN_FENCING);
}

void rio_conn_wc_error(struct rio_conn *conn, const struct ib_wc *wc)
{
	int event = READ_ONCE(conn->qp_event);

	/* On iWARP a reject's flush can overtake the event that has its reason. */
	if (wc->status == IB_WC_WR_FLUSH_ERR && conn->state == RIO_CONN_CONNECTING)
		return;

	if (wc->status == IB_WC_LOC_LEN_ERR)
		rio_conn_fail(conn, -EPROTO, "oversized frame");
	else if (wc->status == IB_WC_RETRY_EXC_ERR)
		rio_conn_fail(conn, -ETIMEDOUT, "the peer's adapter does not answer");
	else if (wc->status != IB_WC_WR_FLUSH_ERR)
		rio_conn_fail(conn, -ECONNRESET, "%s", ib_wc_status_msg(wc->status));
	else if (event)
		rio_conn_fail(conn, -ECONNRESET, "%s", ib_event_msg(event - 1));
	else
		rio_conn_fail(conn, -ECONNRESET, "the connection broke");
}

/* The peer can reach nothing any more: hand everything back. */
static void rio_conn_close(struct rio_conn *conn)
{
	rio_conn_lock(conn);
	if (conn->was_open) {
		rio_stat_inc(fences);
		rio_mr_drained(conn);
		rio_send_drained(conn);
	}
	rio_conn_enter(conn, RIO_CONN_CLOSED);
	conn->config.ops->closed(conn->config.owner, conn->error, conn->reason);
	rio_conn_unlock(conn);
}

static void rio_conn_teardown(struct rio_conn *conn)
{
	rio_hook_remove(conn);
	timer_delete_sync(&conn->timer);

	/*
	 * On iWARP, disconnecting waits out a connect that has had no answer.
	 * Such a connection never exposed anything, so its owner need not wait.
	 */
	if (!conn->was_open)
		rio_conn_close(conn);
	rio_cm_disconnect(conn);
	if (conn->id && conn->id->qp)
		ib_drain_qp(conn->id->qp);
	if (conn->was_open)
		rio_conn_close(conn);

	/* The id goes last: a device's removal waits for it, and for nothing else. */
	rio_verbs_destroy(conn);
	if (conn->id)
		rdma_destroy_id(conn->id);

	rio_stat_dec(connections);
	spin_lock_bh(conn->config.lock);
	conn->config.ops->released(conn->config.owner);
	spin_unlock_bh(conn->config.lock);
	kfree(conn);
}

static void rio_conn_set_up(struct rio_conn *conn, enum rio_conn_state state)
{
	const char *step = "create a queue pair";
	int err;

	if (state == RIO_CONN_RESOLVING) {
		rio_cm_resolve(conn);
		return;
	}
	err = rio_verbs_create(conn);
	if (!err) {
		step = "start connecting";
		err = rio_cm_connect(conn);
	}
	if (!err)
		return;

	rio_conn_lock(conn);
	if (err == -EOPNOTSUPP)
		rio_conn_fail(conn, err, "%s lacks fast registration, or its queues are too small",
			      dev_name(&conn->id->device->dev));
	else
		rio_conn_fail(conn, err, "cannot %s on %s: %pe", step,
			      dev_name(&conn->id->device->dev), ERR_PTR(err));
	rio_conn_unlock(conn);
}

static void rio_conn_work(struct work_struct *work)
{
	struct rio_conn *conn = container_of(work, struct rio_conn, work);
	/* Writeback may be waiting for this connection. */
	unsigned int flags = memalloc_noio_save();
	enum rio_conn_state state;
	bool queued_again;

	/*
	 * Each state is acted on once. If one was entered after this run had
	 * begun, the work is queued again, and that run takes it.
	 */
	spin_lock_bh(conn->config.lock);
	state = conn->state;
	queued_again = work_pending(work);
	spin_unlock_bh(conn->config.lock);

	if (!queued_again && state == RIO_CONN_FENCING)
		rio_conn_teardown(conn);
	else if (!queued_again)
		rio_conn_set_up(conn, state);
	memalloc_noio_restore(flags);
}

/**
 * rio_conn_create() - allocate a connection
 * @config: copied
 *
 * Context: may sleep.
 * Return: the connection, which does nothing until rio_conn_start(), or NULL.
 */
struct rio_conn *rio_conn_create(const struct rio_conn_config *config)
{
	struct rio_conn *conn = rio_step_alloc(kzalloc(sizeof(*conn), GFP_NOIO));
	int i;

	if (!conn)
		return NULL;
	conn->config = *config;
	conn->info.id = atomic_inc_return(&rio_conn_ids);
	INIT_WORK(&conn->work, rio_conn_work);
	timer_setup(&conn->timer, rio_watchdog, 0);
	for (i = 0; i < RIO_NR_QUEUES; i++)
		INIT_LIST_HEAD(&conn->queues[i]);
	INIT_LIST_HEAD(&conn->free_txs);
	INIT_LIST_HEAD(&conn->free_mrs);
	rio_stat_inc(connections);
	rio_hook_add(conn);
	return conn;
}

/**
 * rio_conn_start() - start connecting
 * @conn: a new connection
 *
 * Whatever happens, the owner's closed and released callbacks follow in the end.
 *
 * Context: the owner's lock.
 */
void rio_conn_start(struct rio_conn *conn)
{
	rio_conn_enter(conn, RIO_CONN_RESOLVING);
}

const struct rio_conn_info *rio_conn_info(const struct rio_conn *conn)
{
	return &conn->info;
}

bool rio_conn_is_open(const struct rio_conn *conn)
{
	return conn->state == RIO_CONN_OPEN;
}

int __init rio_transport_init(void)
{
	int err = rio_frame_cache_init();

	if (err)
		return err;
	err = rio_verbs_init();
	if (err)
		goto exit_frames;
	rio_wq = alloc_workqueue("rio-conn", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rio_wq) {
		err = -ENOMEM;
		goto exit_verbs;
	}
	rio_hooks_init();
	rio_rdma_hooks_init();
	return 0;

exit_verbs:
	rio_verbs_exit();
exit_frames:
	rio_frame_cache_exit();
	return err;
}

void rio_transport_exit(void)
{
	rio_hooks_exit();
	destroy_workqueue(rio_wq);
	rio_verbs_exit();
	rio_frame_cache_exit();
}
