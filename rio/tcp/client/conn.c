// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a client's TCP connection. Every failure, from any context and at any stage,
 * only records its cause and queues the work item, which frees whatever exists by then.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "rio/transport.h"
#include "private.h"

struct workqueue_struct *rio_tcp_wq;

static void rio_tcp_teardown(struct rio_tcp_conn *conn)
{
	struct rio_conn *base = &conn->base;

	timer_delete_sync(&conn->timer);
	rio_tcp_tls_stop(conn);
	rio_socket_close(&conn->socket, true);

	rio_conn_lock(base);
	if (base->was_open) {
		rio_stat_inc(fences);
		rio_tcp_regions_fenced(conn);
		rio_tcp_send_fenced(conn);
	}
	rio_tcp_trace_state(conn, RIO_CONN_CLOSED);
	base->config.events->closed(base->config.owner, base->error, base->reason);
	rio_conn_unlock(base);

	/* Whoever could queue the work again is gone now. */
	cancel_work(&conn->work);
	rio_tcp_regions_free(conn);
	kvfree(conn->out.buf);
	kvfree(conn->in.reader.buf);
	rio_conn_release(base);
	kfree(conn);
}

static void rio_tcp_broke(struct rio_tcp_conn *conn, int err)
{
	struct rio_conn *base = &conn->base;

	rio_conn_lock(base);
	if (err == -ECONNRESET)
		rio_conn_fail(base, err, "the peer disconnected");
	else if (base->config.tls && (err == -EBADMSG || err == -EMSGSIZE || err == -EINVAL))
		rio_conn_fail(base, -ECONNRESET, "a TLS record was altered on its way");
	else if (base->config.tls && err == -EIO)
		rio_conn_fail(base, -ECONNRESET, "the peer sent a TLS alert, or another message");
	else
		rio_conn_fail(base, err == -ETIMEDOUT ? err : -ECONNRESET,
			      "the connection broke: %pe", ERR_PTR(err));
	rio_conn_unlock(base);
}

static void rio_tcp_transfer(struct rio_tcp_conn *conn)
{
	int received = rio_tcp_receive(conn);
	int sent = received < 0 ? 0 : rio_tcp_send(conn);

	/* A reply or a refusal that arrived just before a disconnect still counts. */
	if (sent < 0) {
		WRITE_ONCE(conn->socket.readable, true);
		received = rio_tcp_receive(conn);
	}
	if (received < 0 || sent < 0)
		rio_tcp_broke(conn, sent < 0 && sent != -ECONNRESET ? sent : min(received, sent));
	else if (received || sent)
		queue_work(rio_tcp_wq, &conn->work);
}

static void rio_tcp_work(struct work_struct *work)
{
	struct rio_tcp_conn *conn = container_of(work, struct rio_tcp_conn, work);
	/* Writeback may be waiting for this connection. */
	unsigned int flags = memalloc_noio_save();

	if (READ_ONCE(conn->base.failed))
		rio_tcp_teardown(conn);
	else if (conn->base.was_open)
		rio_tcp_transfer(conn);
	else
		rio_tcp_set_up(conn);
	memalloc_noio_restore(flags);
}

static void rio_tcp_timer(struct timer_list *timer)
{
	struct rio_tcp_conn *conn = container_of(timer, struct rio_tcp_conn, timer);

	rio_conn_lock(&conn->base);
	if (rio_conn_is_open(&conn->base)) {
		timer_reduce(timer, rio_keepalive_watch(&conn->base));
		/* A send may be waiting for memory. */
		queue_work(rio_tcp_wq, &conn->work);
	} else if (!timer_pending(timer)) {
		rio_tcp_set_up_expired(conn);
	}
	rio_conn_unlock(&conn->base);
}

static void rio_tcp_start(struct rio_conn *base)
{
	rio_tcp_trace_state(to_tcp_conn(base), RIO_CONN_CONNECTING);
	queue_work(rio_tcp_wq, &to_tcp_conn(base)->work);
}

static void rio_tcp_fence(struct rio_conn *base)
{
	rio_tcp_trace_state(to_tcp_conn(base), RIO_CONN_FENCING);
	queue_work(rio_tcp_wq, &to_tcp_conn(base)->work);
}

static const struct rio_conn_ops rio_tcp_conn_ops = {
	.start = rio_tcp_start,
	.fence = rio_tcp_fence,
	.queue = rio_tcp_queue,
	.push = rio_tcp_push,
	.awaits = rio_tcp_awaits,
};

static struct rio_conn *rio_tcp_conn_create(const struct rio_conn_config *config)
{
	struct rio_tcp_conn *conn = rio_step_alloc(kzalloc(sizeof(*conn), GFP_NOIO));

	if (!conn)
		return NULL;
	INIT_WORK(&conn->work, rio_tcp_work);
	timer_setup(&conn->timer, rio_tcp_timer, 0);
	init_completion(&conn->tls.done);
	INIT_LIST_HEAD(&conn->regions.free);
	INIT_LIST_HEAD(&conn->regions.pulled);
	INIT_LIST_HEAD(&conn->out.control);
	INIT_LIST_HEAD(&conn->out.ordinary);
	rio_conn_init(&conn->base, &rio_tcp_conn_ops, config);
	return &conn->base;
}

static int rio_tcp_init(void)
{
	rio_tcp_wq = alloc_workqueue("rio-tcp", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	return rio_tcp_wq ? 0 : -ENOMEM;
}

static void rio_tcp_exit(void)
{
	destroy_workqueue(rio_tcp_wq);
}

const struct rio_transport rio_tcp_transport = {
	.init = rio_tcp_init,
	.exit = rio_tcp_exit,
	.create = rio_tcp_conn_create,
};
