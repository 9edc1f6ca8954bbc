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

static struct list_head *free_list(struct rs_pool *pool, uint32_t size)
{
	return &pool->free[__builtin_ctz(size / RS_PAYLOAD_MIN)];
}

void rs_pool_init(struct rs_pool *pool, struct rs_rdma *srv, int access)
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
	pool->srv->loop->count.registrations++;
	buf->mr = ibv_reg_mr(pool->pd, buf->base.data, buf->base.size, pool->access);
	return buf->mr ? 0 : -errno;
}

static void buf_free(struct rs_buf *buf)
{
	buf->loop->count.buffer_bytes -= buf->base.size;
	list_del_init(&buf->node);
	buf_deregister(buf);
	munmap(buf->base.data, buf->base.size);
	free(buf);
}

static void buf_release(struct rio_payload *payload)
{
	struct rs_buf *buf = rs_buf_of(payload);
	struct rs_pool *pool = buf->pool;

	buf->loop->count.buffers--;
	if (!pool || pool->free_bytes + payload->size > pool->srv->config->session_memory) {
		buf_free(buf);
		return;
	}
	buf->freed_at = buf->loop->now;
	pool->free_bytes += payload->size;
	list_move_tail(&buf->node, free_list(pool, payload->size));
}

/* Mapped, not allocated: pinned pages hold nothing else, and freed ones leave. */
static struct rs_buf *buf_new(struct rs_pool *pool, uint32_t size)
{
	struct rs_buf *buf = calloc(1, sizeof(*buf));

	if (!buf)
		return NULL;
	buf->pool = pool;
	buf->loop = pool->srv->loop;
	buf->base.size = size;
	buf->base.release = buf_release;
	buf->base.data = mmap(NULL, buf->base.size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buf->base.data == MAP_FAILED) {
		free(buf);
		return NULL;
	}
	INIT_LIST_HEAD(&buf->node);
	pool->srv->loop->count.buffer_bytes += buf->base.size;
	return buf;
}

struct rs_buf *rs_buf_get(struct rs_pool *pool, uint32_t len)
{
	uint32_t size = rio_payload_size(len);
	struct list_head *spare = free_list(pool, size);
	struct rs_buf *buf;

	if (list_empty(spare)) {
		buf = buf_new(pool, size);
		if (!buf)
			return NULL;
	} else {
		/* The newest is warm, and leaves the oldest to age. */
		buf = container_of(spare->prev, struct rs_buf, node);
		pool->free_bytes -= buf->base.size;
	}
	buf->base.refs = 1;
	list_move_tail(&buf->node, &pool->used);
	pool->srv->loop->count.buffers++;
	return buf;
}

/* @keep_one leaves a smallest buffer, so that keepalives register nothing. */
void rs_pool_trim(struct rs_pool *pool, bool keep_one)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_BUF_CLASSES && pool->free_bytes; i++)
		list_for_each_entry(buf, &pool->free[i], node) {
			if ((keep_one && !i && buf->node.next == &pool->free[i]) ||
			    !rs_due(pool->srv->loop, buf->freed_at + RS_IDLE_MS))
				break;
			pool->free_bytes -= buf->base.size;
			buf_free(buf);
		}
}

void rs_pool_exit(struct rs_pool *pool)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_BUF_CLASSES; i++)
		list_for_each_entry(buf, &pool->free[i], node)
			buf_free(buf);
	list_for_each_entry(buf, &pool->used, node) {
		buf_deregister(buf);
		list_del_init(&buf->node);
		buf->pool = NULL;
	}
}
