// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Memory for payloads. A new buffer is cleared, and only its own connection reuses it, so a
 * handler that claims more than it wrote gives nothing of another client's away.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "private.h"

/* From this size on a buffer is mapped, since malloc() would keep it from the system for good. */
#define MAPPED_MIN	(256 << 10)

/* Requests and transmissions hold the references. It can outlive its pool. */
struct buffer {
	struct rio_payload base;
	struct list_head node;
	struct rs_loop *loop;
	struct rs_tcp_pool *pool;
	uint64_t freed_at;
};

void rs_tcp_pool_init(struct rs_tcp_pool *pool, const struct rs_tcp *tcp)
{
	pool->loop = tcp->loop;
	pool->config = tcp->all->config;
	INIT_LIST_HEAD(&pool->used);
	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES; i++)
		INIT_LIST_HEAD(&pool->free[i]);
}

static void buffer_free(struct buffer *buffer)
{
	buffer->loop->count.buffer_bytes -= buffer->base.size;
	list_del_init(&buffer->node);
	if (buffer->base.size >= MAPPED_MIN)
		munmap(buffer->base.data, buffer->base.size);
	else
		free(buffer->base.data);
	free(buffer);
}

static void buffer_release(struct rio_payload *payload)
{
	struct buffer *buffer = container_of(payload, struct buffer, base);
	struct rs_tcp_pool *pool = buffer->pool;

	buffer->loop->count.buffers--;
	if (!pool || pool->free_bytes + payload->size > pool->config->session_memory) {
		buffer_free(buffer);
		return;
	}
	buffer->freed_at = pool->loop->now;
	pool->free_bytes += payload->size;
	list_move_tail(&buffer->node, &pool->free[rs_payload_class(payload->size)]);
	rs_tick_at(pool->loop, buffer->freed_at + RS_IDLE_MS);
}

static void *data_new(uint32_t size, size_t alignment)
{
	void *data;

	if (size < MAPPED_MIN)
		return posix_memalign(&data, alignment, size) ? NULL : memset(data, 0, size);
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		    -1, 0);
	return data == MAP_FAILED ? NULL : data;
}

static struct buffer *buffer_new(struct rs_tcp_pool *pool, uint32_t size)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	void *data = buffer ? data_new(size, pool->config->alignment) : NULL;

	if (!data) {
		free(buffer);
		return NULL;
	}
	*buffer = (struct buffer){
		.base = { .data = data, .size = size, .release = buffer_release },
		.loop = pool->loop,
		.pool = pool,
	};
	INIT_LIST_HEAD(&buffer->node);
	pool->loop->count.buffer_bytes += size;
	return buffer;
}

struct rio_payload *rs_tcp_pool_get(struct rs_tcp_pool *pool, uint32_t len)
{
	uint32_t size = rio_payload_size(len);
	struct list_head *spare = &pool->free[rs_payload_class(size)];
	struct buffer *buffer;

	if (list_empty(spare)) {
		buffer = buffer_new(pool, size);
		if (!buffer)
			return NULL;
	} else {
		buffer = container_of(spare->prev, struct buffer, node);
		pool->free_bytes -= size;
	}
	buffer->base.refs = 1;
	list_move_tail(&buffer->node, &pool->used);
	pool->loop->count.buffers++;
	return &buffer->base;
}

void rs_tcp_pool_trim(struct rs_tcp_pool *pool)
{
	struct buffer *buffer;

	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES && pool->free_bytes; i++)
		list_for_each_entry(buffer, &pool->free[i], node) {
			if (!rs_due(pool->loop, buffer->freed_at + RS_IDLE_MS))
				break;
			pool->free_bytes -= buffer->base.size;
			buffer_free(buffer);
		}
}

void rs_tcp_pool_exit(struct rs_tcp_pool *pool)
{
	struct buffer *buffer;

	for (unsigned int i = 0; i < RS_PAYLOAD_CLASSES; i++)
		list_for_each_entry(buffer, &pool->free[i], node)
			buffer_free(buffer);
	list_for_each_entry(buffer, &pool->used, node) {
		list_del_init(&buffer->node);
		buffer->pool = NULL;
	}
}
