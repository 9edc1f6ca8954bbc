// SPDX-License-Identifier: GPL-2.0
/* Which step fails, what the server holds, and the stand-ins that need no more than that. */
#include <errno.h>
#include <netdb.h>
#include <openssl/evp.h>
#include <rdma/rdma_cma.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "spy.h"

enum { PLACES_MAX = 1024, HELD_MAX = 4096 };

static struct {
	unsigned int visits;
	unsigned int count;
	const char *first;
} plan;

static struct place {
	const void *address;
	const char *function;
	unsigned int visits;
	unsigned int failures;		/* one has begun at each of the first visits */
} places[PLACES_MAX];
static unsigned int nr_places;

static struct {
	uintptr_t object;
	const char *kind;
} held[HELD_MAX];
static unsigned int nr_held;

void spy_fail_next(unsigned int visits, unsigned int count)
{
	plan = (typeof(plan)) { .visits = visits, .count = count };
	for (unsigned int i = 0; i < nr_places; i++)
		places[i].visits = 0;
}

const char *spy_stop_failing(void)
{
	plan.count = 0;
	return plan.first;
}

bool spy_has_failed(const char *function)
{
	for (unsigned int i = 0; i < nr_places; i++)
		if (places[i].failures && !strcmp(places[i].function, function))
			return true;
	return false;
}

static struct place *find_place(const char *function, const void *address)
{
	for (unsigned int i = 0; i < nr_places; i++)
		if (places[i].address == address)
			return &places[i];
	if (nr_places == PLACES_MAX)
		peer_fail("the spy knows at most %d places", PLACES_MAX);
	places[nr_places] = (struct place) { .address = address, .function = function };
	return &places[nr_places++];
}

bool spy_step_fails(const char *function, const void *address)
{
	if (!host_is_running || !plan.count)
		return false;
	if (!plan.first) {
		struct place *place = find_place(function, address);

		place->visits++;
		if (place->visits <= place->failures || place->visits > plan.visits)
			return false;
		place->failures++;
		plan.first = function;
	}
	plan.count--;
	peer_note("      spy: %s fails", function);
	errno = ENOMEM;
	return true;
}

static void hold(const char *kind, uintptr_t object)
{
	if (!host_is_running)
		return;
	if (nr_held == HELD_MAX)
		peer_fail("the server holds more than %d things", HELD_MAX);
	held[nr_held].object = object;
	held[nr_held++].kind = kind;
}

void *spy_hold(const char *kind, void *object)
{
	if (object)
		hold(kind, (uintptr_t)object);
	return object;
}

/* No address is as low as a descriptor's number. */
static int hold_fd(const char *kind, int fd)
{
	if (fd >= 0)
		hold(kind, fd);
	return fd;
}

int spy_release(uintptr_t object, int err)
{
	for (unsigned int i = 0; i < nr_held; i++) {
		if (held[i].object != object)
			continue;
		if (err)
			peer_fail("the server could not free %s: error %d", held[i].kind, err);
		held[i] = held[--nr_held];
		break;
	}
	return err;
}

void spy_expect_nothing_held(void)
{
	if (nr_held)
		peer_fail("the server has leaked %s, and %u more", held[0].kind, nr_held - 1);
}

WRAP(void *, malloc, size_t size)
{
	return FAILS(malloc) ? NULL : spy_hold("memory", __real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
	return FAILS(calloc) ? NULL : spy_hold("memory", __real_calloc(count, size));
}

WRAP(void, free, void *memory)
{
	if (memory)
		spy_release((uintptr_t)memory, 0);
	__real_free(memory);
}

WRAP(void *, mmap64, void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	void *pages = FAILS(mmap) ? MAP_FAILED : __real_mmap64(addr, len, prot, flags, fd, offset);

	return pages == MAP_FAILED ? pages : spy_hold("a mapping", pages);
}

WRAP(int, munmap, void *addr, size_t len)
{
	return spy_release((uintptr_t)addr, __real_munmap(addr, len));
}

WRAP(void *, tsearch, const void *key, void **root, int (*compare)(const void *, const void *))
{
	return FAILS(tsearch) ? NULL : __real_tsearch(key, root, compare);
}

WRAP(int, epoll_create1, int flags)
{
	return FAILS(epoll_create1) ? -1 : hold_fd("an epoll set", __real_epoll_create1(flags));
}

WRAP(int, epoll_ctl, int set, int op, int fd, struct epoll_event *event)
{
	return op == EPOLL_CTL_ADD && FAILS(epoll_ctl) ? -1 : __real_epoll_ctl(set, op, fd, event);
}

WRAP(int, timerfd_create, int clock, int flags)
{
	return FAILS(timerfd_create) ? -1 : hold_fd("a timer", __real_timerfd_create(clock, flags));
}

WRAP(int, eventfd, unsigned int count, int flags)
{
	return FAILS(eventfd) ? -1 : hold_fd("an eventfd", __real_eventfd(count, flags));
}

WRAP(int, inotify_init1, int flags)
{
	return FAILS(inotify_init1) ? -1 : hold_fd("an inotify set", __real_inotify_init1(flags));
}

WRAP(int, inotify_add_watch, int fd, const char *path, uint32_t mask)
{
	return FAILS(inotify_add_watch) ? -1 : __real_inotify_add_watch(fd, path, mask);
}

WRAP(int, close, int fd)
{
	return spy_release(fd, __real_close(fd));
}

WRAP(int, getaddrinfo, const char *host, const char *service, const struct addrinfo *hints,
     struct addrinfo **found)
{
	int err = FAILS(getaddrinfo) ? EAI_MEMORY : __real_getaddrinfo(host, service, hints, found);

	if (!err)
		spy_hold("a list of addresses", *found);
	return err;
}

WRAP(void, freeaddrinfo, struct addrinfo *list)
{
	spy_release((uintptr_t)list, 0);
	__real_freeaddrinfo(list);
}

WRAP(int, RAND_bytes, unsigned char *buf, int len)
{
	return FAILS(RAND_bytes) ? 0 : __real_RAND_bytes(buf, len);
}

WRAP(unsigned char *, HMAC, const EVP_MD *md, const void *key, int key_len,
     const unsigned char *data, size_t len, unsigned char *mac, unsigned int *mac_len)
{
	return FAILS(HMAC) ? NULL : __real_HMAC(md, key, key_len, data, len, mac, mac_len);
}

WRAP(struct rdma_event_channel *, rdma_create_event_channel, void)
{
	return FAILS(rdma_create_event_channel) ? NULL :
	       spy_hold("an event channel", __real_rdma_create_event_channel());
}

WRAP(void, rdma_destroy_event_channel, struct rdma_event_channel *channel)
{
	spy_release((uintptr_t)channel, 0);
	__real_rdma_destroy_event_channel(channel);
}

WRAP(int, rdma_create_id, struct rdma_event_channel *channel, struct rdma_cm_id **id,
     void *context, enum rdma_port_space space)
{
	int err = FAILS(rdma_create_id) ? -1 : __real_rdma_create_id(channel, id, context, space);

	if (!err)
		spy_hold("a listener's id", *id);
	return err;
}

WRAP(int, rdma_destroy_id, struct rdma_cm_id *id)
{
	return spy_release((uintptr_t)id, __real_rdma_destroy_id(id));
}

WRAP(int, rdma_set_option, struct rdma_cm_id *id, int level, int name, void *value, size_t len)
{
	return FAILS(rdma_set_option) ? -1 : __real_rdma_set_option(id, level, name, value, len);
}

WRAP(int, rdma_bind_addr, struct rdma_cm_id *id, struct sockaddr *addr)
{
	return FAILS(rdma_bind_addr) ? -1 : __real_rdma_bind_addr(id, addr);
}

WRAP(int, rdma_listen, struct rdma_cm_id *id, int backlog)
{
	return FAILS(rdma_listen) ? -1 : __real_rdma_listen(id, backlog);
}

WRAP(int, rdma_get_cm_event, struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	int err = FAILS(rdma_get_cm_event) ? -1 : __real_rdma_get_cm_event(channel, event);

	if (!err && (*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		spy_hold("a connection's id", (*event)->id);
	return err;
}

WRAP(int, rdma_reject, struct rdma_cm_id *id, const void *data, uint8_t len)
{
	return FAILS(rdma_reject) ? -1 : __real_rdma_reject(id, data, len);
}

WRAP(struct ibv_pd *, ibv_alloc_pd, struct ibv_context *verbs)
{
	return FAILS(ibv_alloc_pd) ? NULL :
	       spy_hold("a protection domain", __real_ibv_alloc_pd(verbs));
}

WRAP(int, ibv_dealloc_pd, struct ibv_pd *pd)
{
	return spy_release((uintptr_t)pd, __real_ibv_dealloc_pd(pd));
}

WRAP(struct ibv_comp_channel *, ibv_create_comp_channel, struct ibv_context *verbs)
{
	return FAILS(ibv_create_comp_channel) ? NULL :
	       spy_hold("a completion channel", __real_ibv_create_comp_channel(verbs));
}

WRAP(int, ibv_destroy_comp_channel, struct ibv_comp_channel *channel)
{
	return spy_release((uintptr_t)channel, __real_ibv_destroy_comp_channel(channel));
}

WRAP(int, ibv_get_cq_event, struct ibv_comp_channel *channel, struct ibv_cq **cq, void **context)
{
	return FAILS(ibv_get_cq_event) ? -1 : __real_ibv_get_cq_event(channel, cq, context);
}

WRAP(struct ibv_mr *, ibv_reg_mr, struct ibv_pd *pd, void *addr, size_t len, int access)
{
	return FAILS(ibv_reg_mr) ? NULL :
	       spy_hold("a memory region", __real_ibv_reg_mr(pd, addr, len, access));
}

/* ibv_reg_mr() comes here unless its access flags are a constant. */
WRAP(struct ibv_mr *, ibv_reg_mr_iova2, struct ibv_pd *pd, void *addr, size_t len, uint64_t iova,
     unsigned int access)
{
	return FAILS(ibv_reg_mr) ? NULL :
	       spy_hold("a memory region", __real_ibv_reg_mr_iova2(pd, addr, len, iova, access));
}

WRAP(int, ibv_dereg_mr, struct ibv_mr *mr)
{
	return spy_release((uintptr_t)mr, __real_ibv_dereg_mr(mr));
}
