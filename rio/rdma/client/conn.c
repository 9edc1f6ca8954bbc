// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a client's RDMA connection.
 *
 * One work item does all that sleeps: the steps of set-up, and the teardown. A
 * work item never runs on two CPUs at once, so the teardown never races with
 * set-up. It frees whatever set-up has made so far. Every failure, from any
 * context and at any stage, only records its cause and schedules that work.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "rio/transport.h"
#include "private.h"

/* The peer can reach nothing any more: hand everything back. */
static void rio_conn_close(struct rio_rdma_conn *conn)
{
	rio_conn_lock(&conn->base);
	if (conn->base.was_open) {
		rio_stat_inc(fences);
		rio_rx_drained(conn);
		rio_mr_drained(conn);
		rio_send_drained(conn);
	}
	rio_rdma_enter(conn, RIO_CONN_CLOSED);
	conn->base.config.events->closed(conn->base.config.owner, conn->base.error,
					 conn->base.reason);
	rio_conn_unlock(&conn->base);
}

static void rio_conn_teardown(struct rio_rdma_conn *conn)
{
	timer_delete_sync(&conn->timer);

	/*
	 * On iWARP, disconnecting waits out a connect that has had no answer.
	 * Such a connection never exposed anything, so its owner need not wait.
	 */
	if (!conn->base.was_open)
		rio_conn_close(conn);
	rio_cm_disconnect(conn);
	rio_verbs_fence(conn);
	if (conn->base.was_open)
		rio_conn_close(conn);

	/* The id goes last: a device's removal waits for it, and for nothing else. */
	rio_verbs_destroy(conn);
	rio_hook_remove(conn);
	if (conn->id)
		rdma_destroy_id(conn->id);

	rio_conn_release(&conn->base);
	kfree(conn);
}

static void rio_conn_set_up(struct rio_rdma_conn *conn, enum rio_conn_state state)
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

	rio_conn_lock(&conn->base);
	if (err == -EOPNOTSUPP)
		rio_conn_fail(&conn->base, err,
			      "%s lacks fast registration, or its queues are too small",
			      dev_name(&conn->id->device->dev));
	else
		rio_conn_fail(&conn->base, err, "cannot %s on %s: %pe", step,
			      dev_name(&conn->id->device->dev), ERR_PTR(err));
	rio_conn_unlock(&conn->base);
}

static void rio_conn_work(struct work_struct *work)
{
	struct rio_rdma_conn *conn = container_of(work, struct rio_rdma_conn, work);
	/* Writeback may be waiting for this connection. */
	unsigned int flags = memalloc_noio_save();
	enum rio_conn_state state;
	bool queued_again;

	/*
	 * Each state is acted on once. If one was entered after this run had
	 * begun, the work is queued again, and that run takes it.
	 */
	spin_lock_bh(conn->base.config.lock);
	state = conn->state;
	queued_again = work_pending(work);
	spin_unlock_bh(conn->base.config.lock);

	if (!queued_again && state == RIO_CONN_FENCING)
		rio_conn_teardown(conn);
	else if (!queued_again)
		rio_conn_set_up(conn, state);
	memalloc_noio_restore(flags);
}

static void rio_rdma_start(struct rio_conn *base)
{
	rio_rdma_enter(to_rdma_conn(base), RIO_CONN_RESOLVING);
}

static void rio_rdma_fence(struct rio_conn *base)
{
	rio_rdma_enter(to_rdma_conn(base), RIO_CONN_FENCING);
}

static const struct rio_conn_ops rio_rdma_conn_ops = {
	.start = rio_rdma_start,
	.fence = rio_rdma_fence,
	.queue = rio_send_queue,
	.push = rio_send_push,
	.awaits = rio_send_awaits,
};

static struct rio_conn *rio_rdma_conn_create(const struct rio_conn_config *config)
{
	struct rio_rdma_conn *conn = rio_step_alloc(kzalloc(sizeof(*conn), GFP_NOIO));
	int i;

	if (!conn)
		return NULL;
	rio_conn_init(&conn->base, &rio_rdma_conn_ops, config);
	INIT_WORK(&conn->work, rio_conn_work);
	timer_setup(&conn->timer, rio_watchdog, 0);
	for (i = 0; i < RIO_NR_QUEUES; i++)
		INIT_LIST_HEAD(&conn->queues[i]);
	INIT_LIST_HEAD(&conn->held_rxs);
	INIT_LIST_HEAD(&conn->free_larges);
	INIT_LIST_HEAD(&conn->free_txs);
	INIT_LIST_HEAD(&conn->free_mrs);
	rio_hook_add(conn);
	return &conn->base;
}

static int rio_rdma_init(void)
{
	int err = rio_frame_cache_init();

	if (err)
		return err;
	err = rio_verbs_init();
	if (err)
		goto exit_frames;
	rio_conn_wq = alloc_workqueue("rio-conn", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rio_conn_wq) {
		err = -ENOMEM;
		goto exit_verbs;
	}
	rio_rdma_hooks_init();
	return 0;

exit_verbs:
	rio_verbs_exit();
exit_frames:
	rio_frame_cache_exit();
	return err;
}

static void rio_rdma_exit(void)
{
	destroy_workqueue(rio_conn_wq);
	rio_verbs_exit();
	rio_frame_cache_exit();
}

const struct rio_transport rio_rdma_transport = {
	.init = rio_rdma_init,
	.exit = rio_rdma_exit,
	.create = rio_rdma_conn_create,
};
