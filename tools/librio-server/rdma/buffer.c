// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Buffers for frames and payloads.
 *
 * Registering memory is slow, so a connection keeps the buffers that it has used,
 * still registered, until they have lain idle. A buffer is registered when a work
 * request first needs it. One that outlives its connection loses its registration,
 * and moves to the pool of the connection that sends it next.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "private.h"

static unsigned int class_of(size_t len)
{
	unsigned int class = 0;

	while ((size_t)RS_BUF_MIN << class < len)
		class++;
	return class;
}

size_t rs_buf_round(size_t len)
{
	return (size_t)RS_BUF_MIN << class_of(len);
}

void rs_pool_init(struct rs_pool *pool, struct rio_server *srv, int access)
{
	pool->srv = srv;
	pool->access = access;
	INIT_LIST_HEAD(&pool->used);
	for (unsigned int i = 0; i < RS_BUF_CLASSES; i++)
		INIT_LIST_HEAD(&pool->free[i]);
}

static void buf_deregister(struct rs_buf *buf)
{
	if (buf->mr)
		ibv_dereg_mr(buf->mr);
	buf->mr = NULL;
}

int rs_buf_register(struct rs_pool *pool, struct rs_buf *buf)
{
	if (buf->pool != pool) {
		buf_deregister(buf);
		buf->pool = pool;
		list_move_tail(&buf->node, &pool->used);
	}
	if (buf->mr)
		return 0;
	pool->srv->count.registrations++;
	buf->mr = ibv_reg_mr(pool->pd, buf->data, rs_buf_size(buf), pool->access);
	return buf->mr ? 0 : -errno;
}

/* Mapped, not allocated: pinned pages hold nothing else, and freed ones leave. */
static struct rs_buf *buf_new(struct rs_pool *pool, unsigned int class)
{
	struct rs_buf *buf = calloc(1, sizeof(*buf));

	if (!buf)
		return NULL;
	buf->pool = pool;
	buf->class = class;
	buf->data = mmap(NULL, rs_buf_size(buf), PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buf->data == MAP_FAILED) {
		free(buf);
		return NULL;
	}
	INIT_LIST_HEAD(&buf->node);
	pool->srv->count.buffer_bytes += rs_buf_size(buf);
	return buf;
}

static void buf_free(struct rio_server *srv, struct rs_buf *buf)
{
	srv->count.buffer_bytes -= rs_buf_size(buf);
	list_del_init(&buf->node);
	buf_deregister(buf);
	munmap(buf->data, rs_buf_size(buf));
	free(buf);
}

struct rs_buf *rs_buf_get(struct rs_pool *pool, size_t len)
{
	unsigned int class = class_of(len);
	struct rs_buf *buf;

	if (list_empty(&pool->free[class])) {
		buf = buf_new(pool, class);
		if (!buf)
			return NULL;
	} else {
		/* The newest is warm, and leaves the oldest to age. */
		buf = container_of(pool->free[class].prev, struct rs_buf, node);
		pool->free_bytes -= rs_buf_size(buf);
	}
	buf->refs = 1;
	list_move_tail(&buf->node, &pool->used);
	pool->srv->count.buffers++;
	return buf;
}

/* Drops the reference at @bufp, if there is one. */
void rs_buf_put(struct rio_server *srv, struct rs_buf **bufp)
{
	struct rs_buf *buf = *bufp;
	struct rs_pool *pool;

	*bufp = NULL;
	if (!buf || --buf->refs)
		return;
	srv->count.buffers--;
	if (buf->payer)
		rs_session_refund(buf);
	pool = buf->pool;
	if (!pool || pool->free_bytes + rs_buf_size(buf) > srv->config.session_memory) {
		buf_free(srv, buf);
		return;
	}
	buf->freed_at = srv->now;
	pool->free_bytes += rs_buf_size(buf);
	list_move_tail(&buf->node, &pool->free[buf->class]);
}

/* @keep_one leaves a smallest buffer, so that keepalives register nothing. */
void rs_pool_trim(struct rs_pool *pool, bool keep_one)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_BUF_CLASSES && pool->free_bytes; i++)
		list_for_each_entry(buf, &pool->free[i], node) {
			if ((keep_one && !i && buf->node.next == &pool->free[i]) ||
			    !rs_due(pool->srv, buf->freed_at + RS_IDLE_MS))
				break;
			pool->free_bytes -= rs_buf_size(buf);
			buf_free(pool->srv, buf);
		}
}

void rs_pool_exit(struct rs_pool *pool)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_BUF_CLASSES; i++)
		list_for_each_entry(buf, &pool->free[i], node)
			buf_free(pool->srv, buf);
	list_for_each_entry(buf, &pool->used, node) {
		buf_deregister(buf);
		list_del_init(&buf->node);
		buf->pool = NULL;
	}
}
