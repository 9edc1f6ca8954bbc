// SPDX-License-Identifier: GPL-2.0
/* The engine's memory and its callbacks. The model's session has no key, and never ends. */
#include "host.h"

struct host host;

static struct rio_engine engine;
static struct rio_engine_session session;
static struct rio_engine_lane lane;
static struct rio_engine_slot slots[SLOTS_MAX];
static struct rio_engine_request requests[SLOTS_MAX];
static struct rio_engine_peer peers[2];
static struct rio_srv_conn conns[2] = { { .ops = &conn_ops }, { .ops = &conn_ops } };
static int nr_requests;

static struct server_slot *slot_of(const struct rio_engine_request *req)
{
	return &host.lane->server_slots[req - requests];
}

static void log_line(struct rio_engine *e, enum rio_engine_level level, const char *format, ...)
{
	(void)e, (void)level, (void)format;
	tell("the server logs a line");
}

static void count(struct rio_engine *e, enum rio_engine_counter counter, int change)
{
	(void)e, (void)change;
	coverage.counted |= 1U << counter;
}

static bool fill_random(void *buf, size_t len)
{
	memset(buf, 0x55, len);
	return true;
}

static struct rio_engine_session *find_session(struct rio_engine *e, const __u8 *id)
{
	(void)e, (void)id;
	return host.lane->epoch_changed ? NULL : &session;
}

static struct rio_engine_session *new_session(struct rio_engine_peer *peer, const __u8 *id)
{
	(void)peer, (void)id;
	session = (struct rio_engine_session) {};
	return &session;
}

static struct rio_engine_lane *new_lane(struct rio_engine_peer *peer, struct rio_engine_session *s,
					unsigned int nr_slots)
{
	(void)peer, (void)s, (void)nr_slots;
	forbid(!host.lane->epoch_changed, "the server replaces a lane that it has");
	lane = (struct rio_engine_lane) { .slots = slots };
	return &lane;
}

static struct rio_engine_request *new_request(struct rio_engine_lane *l, unsigned int service,
					      const struct rio_frame_info *frame)
{
	unsigned int index = host.about->slot;

	(void)l, (void)service, (void)frame;
	forbid(slots[index].req, "a call runs beside another in its slot");
	if (host.lacks_request)
		return NULL;
	nr_requests++;
	host.lane->server_slots[index].call = host.about->call;
	return &requests[index];
}

static void free_request(struct rio_engine_request *req)
{
	forbid(slot_of(req)->pulling, "a request is freed while its payload is being read");
	nr_requests--;
}

static int prepare(struct rio_engine_request *req)
{
	(void)req;
	return 0;
}

static void run(struct rio_engine_request *req)
{
	struct server_slot *slot = slot_of(req);
	struct call *call = &host.world->calls[slot->call];

	tell("the handler of call %u starts", slot->call);
	forbid(call->stage == SETTLED || call->stage == REQUEUED,
	       "a call runs after it has left its slot");
	forbid(call->ran && !(call->shape & IDEMPOTENT), "a call runs twice");
	forbid(slot->pulling || !req->payload != !(call->shape & ADVERT) ||
	       !req->reply != !(call->shape & OFFER), "a handler starts without its payloads");
	call->ran = true;
	slot->handler = true;
}

static void cancel(struct rio_engine_request *req)
{
	forbid(!slot_of(req)->handler, "a handler that does not run is cancelled");
}

/* Replies that were cached on an earlier connection may be beyond the limit. */
static void charge(struct rio_engine_lane *l, struct rio_payload *payload)
{
	unsigned int holders = 0;

	for (const struct rio_engine_slot *s = slots; s < slots + l->nr_slots; s++)
		holders += s->req && (s->req->payload || s->req->reply) &&
			   (s->rules.state != RIO_SLOT_CACHED ||
			    s->rules.demand != RIO_SLOT_UNASKED);
	forbid(bounds.tight_memory && holders > 1, "a lane holds more than its memory");
	payload->charged = true;
}

static __u64 charged(struct rio_engine_lane *l)
{
	__u64 bytes = 0;

	(void)l;
	for (size_t i = 0; i < ARRAY_SIZE(host.payloads); i++)
		bytes += host.payloads[i].charged ? LARGE : 0;
	return bytes;
}

static const struct rio_engine_ops ops = {
	.log = log_line,
	.count = count,
	.random = fill_random,
	.find_session = find_session,
	.new_session = new_session,
	.new_lane = new_lane,
	.new_request = new_request,
	.free_request = free_request,
	.prepare = prepare,
	.run = run,
	.cancel = cancel,
	.charge = charge,
	.charged = charged,
};

static struct rio_payload *unpack_payload(unsigned int index, bool held)
{
	host.payloads[index] = (struct rio_payload) { held, held };
	return held ? &host.payloads[index] : NULL;
}

/* Every timer of the request is due at time 1, which only a tick reaches. */
static void unpack_request(unsigned int index, const struct server_slot *slot)
{
	struct rio_engine_request *req = &requests[index];

	memset(req, 0, offsetof(struct rio_engine_request, answer.results));
	req->lane = &lane;
	req->state = slot->request - 1;
	req->xid = rio_xid(0, index, slot->seq);
	req->idempotent = slot->shape & IDEMPOTENT;
	req->payload_len = slot->shape & ADVERT ? LARGE : 0;
	req->reply_max = slot->shape & OFFER ? LARGE : 0;
	req->cost = req->payload_len + req->reply_max;
	req->payload = unpack_payload(2 * index, slot->holds & ADVERT);
	req->reply = unpack_payload(2 * index + 1, slot->holds & OFFER);
	req->newest.reply_max = req->reply_max;
	if (slot->regions & ADVERT)
		req->newest.advert = remote_of(slot->call, ADVERT);
	if (slot->regions & OFFER)
		req->newest.offer = remote_of(slot->call, OFFER);
	req->ack_at = 1;
	req->wait_at = 1;
	INIT_LIST_HEAD(&req->node);
	INIT_LIST_HEAD(&req->queue_node);
	if (req->state == RIO_REQUEST_CACHED)
		rio_engine_set_answer(req, slot->call, NULL, 0, req->reply_max);
	else
		list_add_tail(&req->node, &lane.active);
	if (req->state == RIO_REQUEST_QUEUED)
		list_add_tail(&req->queue_node, &lane.queued);
	slots[index].req = req;
	nr_requests++;
}

void host_enter(const struct place *at)
{
	host = (struct host) {
		.world = at->world,
		.lane = at->lane,
		.peer = &peers[0],
		.engine_lane = &lane,
		.conn = at->lane->server.open ? &conns[0] : NULL,
	};
	engine.ops = &ops;
	engine.no_auth = true;
	engine.slots = bounds.slots;
	engine.max_sessions = 1;
	engine.services[0].nr_procedures = 1;
	engine.nr_services = 1;
	engine.nr_sessions = !at->lane->epoch_changed;
	session.engine = &engine;
	session.epoch = OLD_EPOCH;
	session.lanes[0] = &lane;
	lane = (struct rio_engine_lane) {
		.memory_limit = bounds.tight_memory ? LARGE : sizeof(host.payloads) * LARGE,
		.slots = slots,
		.due = 1,
		.engine = &engine,
		.session = &session,
		.nr_slots = bounds.slots,
		.conn = host.conn,
		.opened = true,
		.generation = 1,
		.wait_ms = 1,
	};
	INIT_LIST_HEAD(&lane.active);
	INIT_LIST_HEAD(&lane.queued);
	peers[0].engine = &engine;
	peers[0].conn = &conns[0];
	peers[0].lane = &lane;

	nr_requests = 0;
	for (unsigned int i = 0; i < bounds.slots; i++) {
		const struct server_slot *slot = &at->lane->server_slots[i];

		slots[i] = (struct rio_engine_slot) {
			.rules = { slot->seq, slot->state, slot->demand, slot->ran },
		};
		if (slot->request)
			unpack_request(i, slot);
	}
}

void host_accept(void)
{
	peers[1] = (struct rio_engine_peer) { .engine = &engine, .conn = &conns[1] };
	host.peer = &peers[1];
}

/* What the state has no room for must be as unpack_request() will make it. */
static void check_request(const struct rio_engine_request *req)
{
	bool cached = req->state == RIO_REQUEST_CACHED;

	forbid(list_empty(&req->node) != cached ||
	       list_empty(&req->queue_node) == (req->state == RIO_REQUEST_QUEUED),
	       "a request is on the wrong lists");
	forbid(slot_of(req)->handler != (req->state == RIO_REQUEST_RUNNING),
	       "a request's state belies its handler");
	forbid(req->cost != req->payload_len + req->reply_max ||
	       (req->payload && !req->payload->charged) || (req->reply && !req->reply->charged),
	       "a payload is not charged to its lane");
	forbid(cached && (req->answer.error || req->answer.status != slot_of(req)->call ||
			  req->answer.reply_len != req->reply_max),
	       "the server keeps another answer than the handler's");
}

static void pack_slot(const struct rio_engine_slot *from, struct server_slot *slot)
{
	const struct rio_engine_request *req = from->req;
	bool cached = req && req->state == RIO_REQUEST_CACHED;

	*slot = (struct server_slot) {
		.seq = from->rules.seq,
		.state = from->rules.state,
		.demand = from->rules.demand,
		.ran = from->rules.ran,
		.job = req && !cached,
		.call = req ? slot->call : 0,
		.pulling = slot->pulling,
		.handler = slot->handler,
	};
	forbid(rio_slot_busy(&from->rules) != slot->job || (slot->handler && !slot->job) ||
	       (slot->state == RIO_SLOT_CACHED) != cached, "a slot's state belies its request");
	if (!req)
		return;
	check_request(req);
	slot->request = req->state + 1;
	slot->shape = (req->payload_len && !cached ? ADVERT : 0) | (req->reply_max ? OFFER : 0) |
		      (req->idempotent ? IDEMPOTENT : 0);
	slot->holds = (req->payload ? ADVERT : 0) | (req->reply ? OFFER : 0);
	slot->regions = (req->newest.advert.len ? ADVERT : 0) | (req->newest.offer.len ? OFFER : 0);
}

void host_leave(void)
{
	int nr_payloads = 0;

	host.about = NULL;
	while (rio_engine_advance(&lane))
		;
	forbid(lane.conn != host.conn, "a lane has lost track of its connection");
	for (unsigned int i = 0; i < bounds.slots; i++) {
		struct server_slot *slot = &host.lane->server_slots[i];

		pack_slot(&slots[i], slot);
		nr_requests -= !!slot->request;
		nr_payloads += __builtin_popcount(slot->holds);
	}
	forbid(nr_requests, "the server leaks a request");
	forbid(charged(&lane) != (__u64)nr_payloads * LARGE, "the server leaks a payload");
}
