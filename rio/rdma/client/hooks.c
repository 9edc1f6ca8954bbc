// SPDX-License-Identifier: GPL-2.0
/*
 * The test hooks that act on a client's RDMA connections: hold_completions,
 * held_completions and slow_polls. rio/hooks.c describes them.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>

#include "private.h"

#define RIO_HOOK_POLL_MS	40

static DEFINE_MUTEX(rio_hook_mutex);	/* guards the list; taken before an owner's lock */
static LIST_HEAD(rio_hook_conns);
static irq_poll_fn *rio_hook_core_poll;
bool rio_hook_holding;

void rio_hook_add(struct rio_rdma_conn *conn)
{
	mutex_lock(&rio_hook_mutex);
	list_add_tail(&conn->hook_node, &rio_hook_conns);
	mutex_unlock(&rio_hook_mutex);
}

/* The completion queue has been freed. */
void rio_hook_remove(struct rio_rdma_conn *conn)
{
	WARN(atomic_read(&conn->hook_polls), "rio: a poll has outlived its completion queue\n");
	mutex_lock(&rio_hook_mutex);
	list_del(&conn->hook_node);
	mutex_unlock(&rio_hook_mutex);
}

/* Return: the sum of @fn over the open connections. */
static u64 rio_hook_each(unsigned int (*fn)(struct rio_rdma_conn *conn))
{
	struct rio_rdma_conn *conn;
	u64 sum = 0;

	mutex_lock(&rio_hook_mutex);
	list_for_each_entry(conn, &rio_hook_conns, hook_node) {
		rio_conn_lock(&conn->base);
		if (conn->state == RIO_CONN_OPEN)
			sum += fn(conn);
		rio_conn_unlock(&conn->base);
	}
	mutex_unlock(&rio_hook_mutex);
	return sum;
}

static unsigned int rio_hook_deliver(struct rio_rdma_conn *conn)
{
	unsigned int i;

	for (i = 0; i < rio_rdma_nr_txs(conn); i++) {
		if (conn->txs[i].held) {
			conn->txs[i].held = false;
			rio_tx_event(conn, &conn->txs[i], RIO_TX_COMPLETION, 0);
		}
	}
	return 0;
}

static unsigned int rio_hook_count(struct rio_rdma_conn *conn)
{
	unsigned int i, held = 0;

	for (i = 0; i < rio_rdma_nr_txs(conn); i++)
		held += conn->txs[i].held;
	return held;
}

/* As if the CPU were taken away while ib_core's poller rearms the queue. */
static int rio_hook_poll(struct irq_poll *iop, int budget)
{
	struct rio_rdma_conn *conn = container_of(iop, struct ib_cq, iop)->cq_context;
	int done;

	atomic_inc(&conn->hook_polls);
	done = READ_ONCE(rio_hook_core_poll)(iop, budget);
	mdelay(RIO_HOOK_POLL_MS);
	atomic_dec(&conn->hook_polls);
	return done;
}

static unsigned int rio_hook_slow(struct rio_rdma_conn *conn)
{
	struct irq_poll *iop = &conn->cq->iop;

	if (iop->poll != rio_hook_poll)
		WRITE_ONCE(rio_hook_core_poll, iop->poll);
	/* A poll on another CPU finds the function that it has to call. */
	smp_store_release(&iop->poll, rio_hook_poll);
	return 0;
}

static int rio_hold_get(void *data, u64 *value)
{
	*value = READ_ONCE(rio_hook_holding);
	return 0;
}

static int rio_hold_set(void *data, u64 value)
{
	WRITE_ONCE(rio_hook_holding, value);
	if (!value)
		rio_hook_each(rio_hook_deliver);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_hold_fops, rio_hold_get, rio_hold_set, "%llu\n");

static int rio_held_get(void *data, u64 *value)
{
	*value = rio_hook_each(rio_hook_count);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_held_fops, rio_held_get, NULL, "%llu\n");

static int rio_slow_set(void *data, u64 value)
{
	if (value)
		rio_hook_each(rio_hook_slow);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_slow_fops, NULL, rio_slow_set, "%llu\n");

void rio_rdma_hooks_init(void)
{
	debugfs_create_file_unsafe("hold_completions", 0600, rio_hook_dir, NULL, &rio_hold_fops);
	debugfs_create_file_unsafe("held_completions", 0400, rio_hook_dir, NULL, &rio_held_fops);
	debugfs_create_file_unsafe("slow_polls", 0200, rio_hook_dir, NULL, &rio_slow_fops);
}
