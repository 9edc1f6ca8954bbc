// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Registered memory.
 *
 * Registering is slow, so buffers and receives are blocks of a few large arenas, each
 * registered once. A heap is the arenas of one protection domain and one set of rights.
 * Blocks come from the oldest arena that has room, which lets the newer ones empty.
 * A server keeps empty arenas up to a limit, so a load that resumes registers nothing.
 *
 * A block is cleared when it is given back, since another client may get it next.
 * An arena outlives its heap, unregistered, for as long as one of its blocks is in use.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "private.h"

#define UNIT		RS_PAYLOAD_MIN
#define ARENA_MAX	(16 << 20)
#define SPARE_SESSIONS	4		/* empty arenas may hold so many times session_memory */

/* An arena's size is a multiple of @step. Zero stands for a page. */
void rs_heap_init(struct rs_heap *heap, struct rs_rdma *srv, struct ibv_pd *pd, int access,
		  size_t step)
{
	*heap = (struct rs_heap){
		.srv = srv,
		.pd = pd,
		/* The device may ignore it. Nothing here looks at data before its completion. */
		.access = access | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING,
		.step = MAX(step, (size_t)getpagesize()),
	};
	INIT_LIST_HEAD(&heap->arenas);
}

static void leave_spares(struct rs_arena *arena)
{
	if (!list_empty(&arena->spare_node))
		arena->heap->srv->spare_bytes -= arena->size;
	list_del_init(&arena->spare_node);
}

static void leave_heap(struct rs_arena *arena)
{
	leave_spares(arena);
	list_del_init(&arena->node);
	arena->heap->bytes -= arena->size;
	arena->heap = NULL;
	if (arena->mr)
		ibv_dereg_mr(arena->mr);
	arena->mr = NULL;
}

static void arena_free(struct rs_arena *arena)
{
	if (arena->heap)
		leave_heap(arena);
	arena->loop->count.arena_bytes -= arena->size;
	munmap(arena->data, arena->size);
	free(arena);
}

/* Frees empty arenas down to @limit bytes, those that have been so for longest first. */
void rs_arenas_trim(struct rs_rdma *srv, uint64_t limit)
{
	struct rs_arena *arena;

	list_for_each_entry(arena, &srv->spare_arenas, spare_node) {
		if (srv->spare_bytes <= limit)
			break;
		arena_free(arena);
	}
}

/* Locked memory has run out. Other loops follow at their next tick, for a later attempt. */
void rs_arenas_shed(struct rs_rdma *srv)
{
	rs_arenas_trim(srv, 0);
	for (unsigned int i = 0; i < srv->loop->nr_loops; i++)
		if (i != srv->loop->index && !atomic_exchange(&rs_rdma_at(srv, i)->shed_due, true))
			rs_loop_ask_tick(srv->loop->all[i], srv->loop->now);
}

struct ibv_mr *rs_heap_register(struct rs_heap *heap, void *data, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(heap->pd, data, size, heap->access);
	bool had_spares = heap->srv->spare_bytes;

	heap->srv->loop->count.registrations++;
	if (mr)
		return mr;
	rs_arenas_shed(heap->srv);
	return had_spares ? ibv_reg_mr(heap->pd, data, size, heap->access) : NULL;
}

/* @arena still has its heap. */
int rs_arena_register(struct rs_arena *arena)
{
	if (!arena->mr)
		arena->mr = rs_heap_register(arena->heap, arena->data, arena->size);
	return arena->mr ? 0 : -errno;
}

static struct rs_arena *arena_new(struct rs_heap *heap, size_t size)
{
	struct rs_arena *arena = calloc(1, sizeof(*arena) + size / UNIT);

	if (!arena)
		return NULL;
	arena->data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (arena->data == MAP_FAILED) {
		free(arena);
		return NULL;
	}
	madvise(arena->data, size, MADV_HUGEPAGE);
	arena->size = size;
	arena->heap = heap;
	arena->loop = heap->srv->loop;
	INIT_LIST_HEAD(&arena->spare_node);
	list_add_tail(&arena->node, &heap->arenas);
	heap->bytes += size;
	arena->loop->count.arena_bytes += size;
	return arena;
}

/*
 * A heap grows by half. At the limit of locked memory it takes only what is needed, and
 * leaves the registration, and any complaint, to the work request that first uses it.
 */
static struct rs_arena *heap_grow(struct rs_heap *heap, size_t needed)
{
	size_t wanted = MAX(needed, MIN(heap->bytes / 2, ARENA_MAX));
	struct rs_arena *arena = arena_new(heap, roundup(wanted, heap->step));

	if (arena && !rs_arena_register(arena))
		return arena;
	if (arena)
		arena_free(arena);
	rs_arenas_trim(heap->srv, 0);
	return arena_new(heap, roundup(needed, (size_t)getpagesize()));
}

static bool arena_take(struct rs_arena *arena, struct rs_block *block, size_t alignment)
{
	size_t units = howmany(block->size, UNIT), total = arena->size / UNIT;

	for (size_t at = 0; arena->used + units <= total && at + units <= total;) {
		const bool *obstacle = memrchr(&arena->taken[at], true, units);

		if (obstacle) {
			at = roundup((size_t)(obstacle - arena->taken) + 1, alignment / UNIT);
			continue;
		}
		memset(&arena->taken[at], true, units);
		arena->used += units;
		leave_spares(arena);
		block->arena = arena;
		block->data = arena->data + at * UNIT;
		return true;
	}
	return false;
}

/* @alignment is a power of two, from 4096 to a page. Return: false if there is no memory. */
bool rs_block_take(struct rs_heap *heap, struct rs_block *block, size_t size, size_t alignment)
{
	struct rs_arena *arena;

	block->size = size;
	list_for_each_entry(arena, &heap->arenas, node)
		if (arena_take(arena, block, alignment))
			return true;
	arena = heap_grow(heap, size);
	return arena && arena_take(arena, block, alignment);
}

void rs_block_give(const struct rs_block *block)
{
	struct rs_arena *arena = block->arena;
	size_t units = howmany(block->size, UNIT);
	struct rs_rdma *srv;

	memset(block->data, 0, block->size);
	memset(&arena->taken[(block->data - arena->data) / UNIT], false, units);
	arena->used -= units;
	if (arena->used)
		return;
	if (!arena->mr) {
		arena_free(arena);
		return;
	}
	srv = arena->heap->srv;
	list_add_tail(&arena->spare_node, &srv->spare_arenas);
	srv->spare_bytes += arena->size;
	rs_arenas_trim(srv, SPARE_SESSIONS * MIN(srv->config->session_memory, UINT64_MAX / 8));
}

/* A cached reply is not to keep a whole arena in memory. */
static void drop_free_pages(struct rs_arena *arena)
{
	size_t page = getpagesize();

	for (size_t at = 0; at < arena->size; at += page)
		if (!memchr(&arena->taken[at / UNIT], true, page / UNIT))
			madvise(arena->data + at, page, MADV_DONTNEED);
}

/* @heap may be all zeros. */
void rs_heap_exit(struct rs_heap *heap)
{
	struct rs_arena *arena;

	if (!heap->srv)
		return;
	list_for_each_entry(arena, &heap->arenas, node) {
		leave_heap(arena);
		if (arena->used)
			drop_free_pages(arena);
		else
			arena_free(arena);
	}
}
