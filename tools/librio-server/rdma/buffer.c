// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Buffers for frames and payloads.
 *
 * A connection keeps the buffers that it has used until they have lain idle, so a busy
 * one neither searches the arenas nor clears memory. A buffer can outlive its connection,
 * and moves to the pool of the one that sends it next. If that is on another heap, the
 * buffer gets a registration of its own there, and is not kept afterwards.
 */
#include <stdlib.h>

#include "private.h"

static struct list_head *free_list(struct rs_pool *pool, uint32_t size)
{
	return &pool->free[rs_payload_class(size)];
}

/* The pool gets its heap before its first use. */
void rs_pool_init(struct rs_pool *pool)
{
	INIT_LIST_HEAD(&pool->used);
	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES; i++)
		INIT_LIST_HEAD(&pool->free[i]);
}

static bool is_at_home(const struct rs_buf *buf)
{
	return buf->pool && buf->pool->heap == buf->block.arena->heap;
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
	if (is_at_home(buf))
		return rs_arena_register(buf->block.arena);
	if (!buf->mr)
		buf->mr = rs_heap_register(pool->heap, buf->base.data, buf->base.size);
	return buf->mr ? 0 : -errno;
}

static void buf_free(struct rs_buf *buf)
{
	buf->block.arena->loop->count.buffer_bytes -= buf->base.size;
	list_del_init(&buf->node);
	buf_deregister(buf);
	rs_block_give(&buf->block);
	free(buf);
}

static void buf_release(struct rio_payload *payload)
{
	struct rs_buf *buf = rs_buf_of(payload);
	struct rs_loop *loop = buf->block.arena->loop;
	struct rs_pool *pool = buf->pool;

	loop->count.buffers--;
	if (!is_at_home(buf) ||
	    pool->free_bytes + payload->size > pool->heap->srv->config->session_memory) {
		buf_free(buf);
		return;
	}
	buf->freed_at = loop->now;
	pool->free_bytes += payload->size;
	list_move_tail(&buf->node, free_list(pool, payload->size));
}

static struct rs_buf *buf_new(struct rs_pool *pool, uint32_t size)
{
	struct rs_buf *buf = calloc(1, sizeof(*buf));
	struct rs_rdma *srv = pool->heap->srv;

	if (!buf || !rs_block_take(pool->heap, &buf->block, size, srv->config->alignment)) {
		free(buf);
		return NULL;
	}
	buf->pool = pool;
	buf->base.data = buf->block.data;
	buf->base.size = size;
	buf->base.release = buf_release;
	INIT_LIST_HEAD(&buf->node);
	srv->loop->count.buffer_bytes += size;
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
	pool->heap->srv->loop->count.buffers++;
	return buf;
}

/*
 * Return: a reference to a buffer with the first @len bytes of @payload, or NULL. That is a copy
 * if the call came over another transport.
 */
struct rs_buf *rs_buf_hold(struct rs_pool *pool, struct rio_payload *payload, uint32_t len)
{
	struct rs_buf *buf;

	if (payload->release == buf_release) {
		rio_payload_get(payload);
		return rs_buf_of(payload);
	}
	buf = rs_buf_get(pool, len);
	if (buf)
		rio_payload_write(&buf->base, payload->data, len);
	return buf;
}

void rs_pool_trim(struct rs_pool *pool)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES && pool->free_bytes; i++)
		list_for_each_entry(buf, &pool->free[i], node) {
			if (!rs_due(pool->heap->srv->loop, buf->freed_at + RS_IDLE_MS))
				break;
			pool->free_bytes -= buf->base.size;
			buf_free(buf);
		}
}

void rs_pool_exit(struct rs_pool *pool)
{
	struct rs_buf *buf;

	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES; i++)
		list_for_each_entry(buf, &pool->free[i], node)
			buf_free(buf);
	list_for_each_entry(buf, &pool->used, node) {
		buf_deregister(buf);
		list_del_init(&buf->node);
		buf->pool = NULL;
	}
}
