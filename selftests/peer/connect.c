// SPDX-License-Identifier: GPL-2.0
/* Making and ending connections, and the private data that goes with that. */
#include <fcntl.h>
#include <netdb.h>
#include <openssl/rand.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "verbs.h"

enum {
	MAGIC = 0x216f6972,
	VERSION = 1,
	DEFAULT_CREDITS = 32,
	/* Long enough that no ping hides a lost wake-up. */
	DEFAULT_KEEPALIVE_MS = 600000,
	/* A frame beyond the credits is to be caught by a check, not by the provider. */
	SPARE_RECEIVES = 4,
	/* Its library cannot post a SEND_WITH_INV. */
	BROADCOM = 0x14e4,
};

struct peer_listener {
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	int fd;		/* of TCP, without those */
};

/* Each case is a child process. These take long to start, so do that once, before. */
__attribute__((constructor)) static void load_libraries(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	uint8_t byte;

	if (devices)
		ibv_free_device_list(devices);
	RAND_bytes(&byte, 1);
}

static struct rdma_event_channel *open_channel(void)
{
	struct rdma_event_channel *events = rdma_create_event_channel();

	peer_must(events, "rdma_create_event_channel");
	peer_must(!fcntl(events->fd, F_SETFL, O_NONBLOCK), "fcntl");
	return events;
}

static struct rdma_cm_event *next_event(struct rdma_event_channel *events, const char *what)
{
	struct rdma_cm_event *event;

	PEER_WAIT(!rdma_get_cm_event(events, &event), "%s", what);
	return event;
}

struct sockaddr_storage peer_parse_address(const char *host, unsigned int port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;
	struct sockaddr_storage addr = {};
	char service[16];

	snprintf(service, sizeof(service), "%u", port);
	if (!host || getaddrinfo(host, service, &hints, &found))
		peer_fail("'%s' is no address: run this test with 'make test'", host ?: "");
	memcpy(&addr, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return addr;
}

/* Return: the receives that @wire promises. */
unsigned int peer_put_terms(struct peer *p, uint8_t *wire, const struct peer_terms *given)
{
	struct peer_terms t = given ? *given : (struct peer_terms) {};
	unsigned int credits = t.credits ?: DEFAULT_CREDITS;
	const struct peer_terms *request = &p->theirs;
	struct ibv_device_attr device = {};

	if (p->verbs->id)
		peer_must(!ibv_query_device(p->verbs->id->verbs, &device), "ibv_query_device");
	if (device.vendor_id == BROADCOM && !t.featureless)
		t.features |= FEATURE_LOCAL_INV;
	peer_put(wire, 0, 4, t.magic ?: MAGIC);
	peer_put(wire, 4, 2, t.version ?: VERSION);
	peer_put(wire, 8, 4, t.features);
	peer_put(wire, 12, 4, t.max_payload ?: request->max_payload ?: PEER_PAYLOAD_MAX);
	peer_put(wire, 16, 2, credits);
	peer_put(wire, 18, 2, t.max_credits ?: credits);
	peer_put(wire, 20, 4, t.keepalive_ms ?: request->keepalive_ms ?: DEFAULT_KEEPALIVE_MS);
	peer_put(wire, 24, 4, t.affinity);
	return credits;
}

void peer_take_terms(struct peer *p, uint8_t *wire, const void *data, size_t len)
{
	struct peer_terms *t = &p->theirs;

	if (len < PEER_CONNECT_SIZE)
		peer_fail("only %zu bytes of private data", len);
	memcpy(wire, data, PEER_CONNECT_SIZE);
	t->magic = peer_get(wire, 0, 4);
	t->version = peer_get(wire, 4, 2);
	t->features = peer_get(wire, 8, 4);
	t->max_payload = peer_get(wire, 12, 4);
	t->credits = peer_get(wire, 16, 2);
	t->max_credits = peer_get(wire, 18, 2);
	t->keepalive_ms = peer_get(wire, 20, 4);
	t->affinity = peer_get(wire, 24, 4);
	if (t->magic != MAGIC || t->version != VERSION || t->max_payload < PEER_INLINE_MAX ||
	    t->credits < 4 || t->credits > t->max_credits || t->max_credits > 4096 ||
	    t->keepalive_ms < 100 || t->keepalive_ms > 600000)
		peer_fail("the other side's terms are out of range");
	p->credits = t->credits;
}

struct peer *peer_new(void)
{
	static unsigned int count;
	struct peer_verbs *v = calloc(1, sizeof(*v));
	struct peer *p = calloc(1, sizeof(*p));

	if (!p || !v)
		peer_fail("out of memory");
	p->verbs = v;
	v->peer = p;
	v->number = ++count;
	v->events = over_tcp() ? NULL : open_channel();
	STAILQ_INIT(&v->inbox);
	return p;
}

void peer_free(struct peer *p)
{
	struct peer_verbs *v = p->verbs;

	while (peer_peek(p))
		peer_receive(p);
	if (v->stream) {
		peer_stream_close(p);
	} else {
		peer_destroy_queues(p);
		rdma_destroy_id(v->id);
		rdma_destroy_event_channel(v->events);
	}
	free(v);
	free(p);
}

void peer_poll_events(struct peer *p)
{
	struct peer_verbs *v = p->verbs;
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(v->events, &event)) {
		enum rdma_cm_event_type type = event->event;

		rdma_ack_cm_event(event);
		peer_note("#%u    %s", v->number, rdma_event_str(type));
		if (type == RDMA_CM_EVENT_ESTABLISHED) {
			v->established = true;
		} else if (!p->closed) {
			rdma_disconnect(v->id);
			p->closed = true;
		}
	}
}

void peer_close(struct peer *p)
{
	peer_note("#%u    closed by the test", p->verbs->number);
	LIST_REMOVE(p->verbs, node);
	if (!p->closed && p->verbs->id)
		rdma_disconnect(p->verbs->id);
	peer_free(p);
}

void peer_close_all(void)
{
	struct peer_verbs *v, *next;

	for (v = LIST_FIRST(&peer_all); v; v = next) {
		next = LIST_NEXT(v, node);
		peer_close(v->peer);
	}
}

void peer_expect_close(struct peer *p)
{
	PEER_WAIT(p->closed, "the other side to close #%u", p->verbs->number);
	peer_close(p);
}

struct peer_listener *peer_listen(const char *host, unsigned int port)
{
	struct sockaddr_storage addr = peer_parse_address(host, port);
	struct peer_listener *l = calloc(1, sizeof(*l));
	int on = 1;

	if (!l)
		peer_fail("out of memory");
	if (over_tcp()) {
		l->fd = peer_tcp_listen(host, port);
		return l;
	}
	l->events = open_channel();
	peer_must(!rdma_create_id(l->events, &l->id, NULL, RDMA_PS_TCP), "rdma_create_id");
	peer_must(!rdma_set_option(l->id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &on,
				   sizeof(on)), "rdma_set_option");
	peer_must(!rdma_bind_addr(l->id, (struct sockaddr *)&addr), "rdma_bind_addr");
	peer_must(!rdma_listen(l->id, 64), "rdma_listen");
	return l;
}

void peer_unlisten(struct peer_listener *l)
{
	if (l->id) {
		rdma_destroy_id(l->id);
		rdma_destroy_event_channel(l->events);
	} else {
		close(l->fd);
	}
	free(l);
}

/* Whether a connect request is waiting. */
bool peer_is_called(struct peer_listener *l)
{
	struct pollfd fd = { .fd = l->id ? l->events->fd : l->fd, .events = POLLIN };

	return poll(&fd, 1, 0) > 0;
}

static struct rdma_cm_event *next_request(struct peer_listener *l)
{
	struct rdma_cm_event *event = next_event(l->events, "a connect request");

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		peer_fail("a listener got %s", rdma_event_str(event->event));
	return event;
}

static struct peer *accept_verbs(struct peer_listener *l, const struct peer_terms *terms)
{
	struct rdma_cm_event *event = next_request(l);
	struct peer *p = peer_new();
	struct peer_verbs *v = p->verbs;
	struct rdma_conn_param param = {
		.private_data = p->accept,
		.private_data_len = PEER_CONNECT_SIZE,
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
	};

	v->id = event->id;
	peer_take_terms(p, p->request, event->param.conn.private_data,
			event->param.conn.private_data_len);
	rdma_ack_cm_event(event);
	peer_must(!rdma_migrate_id(v->id, v->events), "rdma_migrate_id");
	p->granted = peer_put_terms(p, p->accept, terms);
	p->plain_sends = peer_get(p->accept, 8, 4) & FEATURE_LOCAL_INV;
	peer_create_queues(p, p->granted + SPARE_RECEIVES);
	LIST_INSERT_HEAD(&peer_all, v, node);

	if (rdma_accept(v->id, &param))
		p->closed = true;
	PEER_WAIT(v->established || p->closed, "#%u to be established", v->number);
	if (v->established)
		return p;
	peer_close(p);
	return NULL;
}

struct peer *peer_try_accept(struct peer_listener *l, const struct peer_terms *terms)
{
	return l->id ? accept_verbs(l, terms) : peer_tcp_accept(l->fd, terms);
}

/* Requests that the client has given up in the meantime are passed over. */
struct peer *peer_accept(struct peer_listener *l, const struct peer_terms *terms)
{
	struct peer *p;

	do
		p = peer_try_accept(l, terms);
	while (!p);
	return p;
}

void peer_reject(struct peer_listener *l, enum peer_refusal reason)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	uint8_t wire[8];

	peer_put(wire, 0, 4, MAGIC);
	peer_put(wire, 4, 2, VERSION);
	peer_put(wire, 6, 2, reason);
	if (!l->id)
		return peer_tcp_reject(l->fd, wire);
	event = next_request(l);
	id = event->id;
	rdma_ack_cm_event(event);
	/* This fails if the client has given up, which the test finds out itself. */
	rdma_reject(id, wire, sizeof(wire));
	rdma_destroy_id(id);
}

static void expect_event(struct peer_verbs *v, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = next_event(v->events, rdma_event_str(type));

	if (event->event != type)
		peer_fail("got %s instead of %s", rdma_event_str(event->event),
			  rdma_event_str(type));
	rdma_ack_cm_event(event);
}

static void find_route(struct peer_verbs *v, const char *host, unsigned int port)
{
	struct sockaddr_storage addr = peer_parse_address(host, port);

	peer_must(!rdma_create_id(v->events, &v->id, NULL, RDMA_PS_TCP), "rdma_create_id");
	peer_must(!rdma_resolve_addr(v->id, NULL, (struct sockaddr *)&addr, PEER_PATIENCE_MS),
		  "rdma_resolve_addr");
	expect_event(v, RDMA_CM_EVENT_ADDR_RESOLVED);
	peer_must(!rdma_resolve_route(v->id, PEER_PATIENCE_MS), "rdma_resolve_route");
	expect_event(v, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static unsigned int reason_of(const struct rdma_cm_event *event)
{
	const uint8_t *wire = event->param.conn.private_data;

	if (event->event != RDMA_CM_EVENT_REJECTED || event->param.conn.private_data_len < 8 ||
	    peer_get(wire, 0, 4) != MAGIC || peer_get(wire, 4, 2) != VERSION)
		peer_fail("connecting gave %s, status %d, with no reason of rio's",
			  rdma_event_str(event->event), event->status);
	return peer_get(wire, 6, 2);
}

static void send_request(struct peer *p, const char *host, unsigned int port,
			 const struct peer_terms *terms)
{
	struct rdma_conn_param param = {
		.private_data = p->request,
		.private_data_len = PEER_CONNECT_SIZE,
		.responder_resources = 16,
		.retry_count = 7,
	};

	find_route(p->verbs, host, port);
	p->granted = peer_put_terms(p, p->request, terms);
	peer_create_queues(p, p->granted + SPARE_RECEIVES);
	peer_must(!rdma_connect(p->verbs->id, &param), "rdma_connect");
}

static struct peer *await_answer(struct peer *p, enum rdma_cm_event_type accepted,
				 unsigned int *reason)
{
	struct rdma_cm_event *event = next_event(p->verbs->events, "an accept or a reject");

	if (event->event != accepted) {
		if (!reason)
			peer_fail("the server rejected us with reason %u", reason_of(event));
		*reason = reason_of(event);
		rdma_ack_cm_event(event);
		peer_free(p);
		return NULL;
	}
	peer_take_terms(p, p->accept, event->param.conn.private_data,
			event->param.conn.private_data_len);
	rdma_ack_cm_event(event);
	LIST_INSERT_HEAD(&peer_all, p->verbs, node);
	return p;
}

struct peer *peer_connect(const char *host, unsigned int port, const struct peer_terms *terms,
			  unsigned int *reason)
{
	struct peer *p;

	if (over_tcp())
		return peer_tcp_connect(host, port, terms, reason);
	p = peer_new();
	send_request(p, host, port, terms);
	return await_answer(p, RDMA_CM_EVENT_ESTABLISHED, reason);
}

struct peer *peer_connect_sharing(const char *host, unsigned int port)
{
	struct peer *p = peer_new();

	p->verbs->wants_srq = true;
	send_request(p, host, port, NULL);
	return await_answer(p, RDMA_CM_EVENT_ESTABLISHED, NULL);
}

static void move_qp(struct rdma_cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	peer_must(!rdma_init_qp_attr(id, &attr, &mask), "rdma_init_qp_attr");
	peer_must(!ibv_modify_qp(id->qp, &attr, mask), "ibv_modify_qp");
}

/* librdmacm leaves the last step to its caller if it sees no queue pair on the id. */
struct peer *peer_connect_halfway(const char *host, unsigned int port)
{
	struct peer *p = peer_new();
	struct rdma_cm_id *id;
	struct ibv_qp *qp;

	send_request(p, host, port, NULL);
	id = p->verbs->id;
	qp = id->qp;
	id->qp = NULL;
	await_answer(p, RDMA_CM_EVENT_CONNECT_RESPONSE, NULL);
	id->qp = qp;
	move_qp(id, IBV_QPS_INIT);
	move_qp(id, IBV_QPS_RTR);
	move_qp(id, IBV_QPS_RTS);
	return p;
}

void peer_establish(struct peer *p)
{
	struct rdma_cm_id *id = p->verbs->id;
	struct ibv_qp *qp = id->qp;

	id->qp = NULL;
	peer_must(!rdma_establish(id), "rdma_establish");
	id->qp = qp;
}
