// SPDX-License-Identifier: GPL-2.0
/*
 * One file, one client that caches it, and changes by others, under the rules of
 * <rio/proto/lease.h>. The client may stop for any time, and its calls overtake each other.
 * A broken connection loses a reply, and the call runs again.
 */
#include <rio/proto/lease.h>

#include "leases.h"

#define TERM		2
#define CHANGES_MAX	3
#define NEVER		0xff

enum stage { IDLE, SENT, LOOKED, ANSWERED, REFUSED };
enum { READ, RENEW, RECALLS, NR_CALLS };

struct call {
	__u8 stage;
	__u8 asked;		/* a read's by client.events, and a renewal's by the clock */
	__u8 stamp, number;
	__u8 value, clock, granted;
};

struct change {
	enum __attribute__((packed)) { UNMADE, MADE, WAITS, RETURNED } stage;
	__u8 value, recall, deadline, since;
};

struct state {
	struct rio_term term;
	struct {
		__u8 stamp, events, recalled, cached, value;
	} client;
	struct {
		__u8 stamp, lease, clock, last, acked, deadline, term_end, unknown_end;
	} server;
	struct call calls[NR_CALLS];
	struct change changes[CHANGES_MAX];
	__u8 now, value, returned, run;
	struct lease_bounds left;
};

static struct lease_bounds bounds;

static unsigned int step(struct state *s, enum rio_lease_event event)
{
	struct rio_lease_step next = rio_lease_step(s->server.lease, event);

	s->server.lease = next.next;
	return next.actions;
}

static enum urge send(struct state *s, unsigned int kind)
{
	static const char *const names[] = { "reads", "renews", "asks for recalls" };
	struct call *c = &s->calls[kind];
	__u8 *left = kind == READ ? &s->left.reads : &s->left.renewals;

	if (c->stage != IDLE || (kind == RECALLS ? !s->client.stamp : !*left))
		return IMPOSSIBLE;
	*c = (struct call){ .stage = SENT, .stamp = s->client.stamp };
	if (kind == RECALLS) {
		c->number = s->term.done;
	} else {
		c->asked = kind == READ ? ++s->client.events : s->now;
		--*left;
	}
	tell("the client %s", names[kind]);
	return OPTIONAL;
}

static enum urge serve_read(struct state *s, struct call *c)
{
	if (c->stage == SENT) {
		c->stage = LOOKED;
		c->value = s->value;
		c->clock = s->server.clock;
		tell("the server finds version %u", c->value);
		return PROMPT;
	}
	c->stage = ANSWERED;
	c->granted = s->server.stamp &&
		     step(s, c->clock == s->server.clock ? RIO_LEASE_READ : RIO_LEASE_READ_RACED) &
		     RIO_LEASE_DO_GRANT;
	tell("the server answers, %s a lease", c->granted ? "with" : "without");
	return PROMPT;
}

static enum urge serve_renew(struct state *s, struct call *c)
{
	if (!s->server.stamp)
		s->server.unknown_end = 0;
	s->server.stamp = s->run;
	s->server.term_end = s->now + TERM;
	c->stage = ANSWERED;
	c->value = s->server.stamp;
	c->number = s->server.last;
	tell("the server renews until %u", s->server.term_end);
	return OPTIONAL;
}

static enum urge serve_recalls(struct state *s, struct call *c)
{
	if (c->number > s->server.acked) {
		s->server.acked = c->number;
		if (c->number == s->server.last)
			step(s, RIO_LEASE_ACKED);
		tell("the server hears that recall %u is done", c->number);
		return OPTIONAL;
	}
	if (s->server.last <= c->number)
		return IMPOSSIBLE;
	c->stage = ANSWERED;
	c->value = s->server.last;
	tell("the server sends recall %u", c->value);
	return OPTIONAL;
}

static enum urge serve(struct state *s, unsigned int kind)
{
	struct call *c = &s->calls[kind];

	if (c->stage != SENT && c->stage != LOOKED)
		return IMPOSSIBLE;
	if (kind == READ)
		return serve_read(s, c);
	if (c->stamp && c->stamp != s->server.stamp) {
		c->stage = REFUSED;
		tell("the server does not know the stamp");
		return OPTIONAL;
	}
	return kind == RENEW ? serve_renew(s, c) : serve_recalls(s, c);
}

static void take_renewal(struct state *s, const struct call *c)
{
	if (!s->client.stamp) {
		s->client.stamp = c->value;
		s->client.recalled = ++s->client.events;
		s->term.done = c->number;
	}
	rio_term_renewed(&s->term, c->asked, TERM, c->number);
	tell("the client's term ends at %u", (unsigned int)s->term.end);
}

static enum urge receive(struct state *s, unsigned int kind)
{
	struct call c = s->calls[kind];

	if (c.stage != ANSWERED && c.stage != REFUSED)
		return IMPOSSIBLE;
	s->calls[kind] = (struct call){};
	if (kind == READ) {
		s->client.cached = c.granted && rio_lease_may_take(c.asked, s->client.recalled);
		s->client.value = s->client.cached ? c.value : 0;
		tell("the client %s version %u", s->client.cached ? "keeps" : "sees", c.value);
	} else if (c.stamp != s->client.stamp || (kind == RENEW && c.stage == REFUSED)) {
		tell("the client ignores an answer");
	} else if (kind == RENEW) {
		take_renewal(s, &c);
	} else if (c.stage == REFUSED) {
		s->client = (typeof(s->client)){ .events = s->client.events, .recalled = NEVER };
		s->term = (struct rio_term){};
		tell("the client drops everything");
	} else {
		s->client.cached = false;
		s->client.value = 0;
		s->client.recalled = ++s->client.events;
		rio_term_recalls_done(&s->term, c.value);
		tell("the client obeys recall %u", c.value);
	}
	return OPTIONAL;
}

static enum urge lose_reply(struct state *s, unsigned int kind)
{
	struct call *c = &s->calls[kind];

	if (!s->left.breaks || c->stage != ANSWERED)
		return IMPOSSIBLE;
	s->left.breaks--;
	c->stage = SENT;
	tell("the connection breaks, and call %u is sent again", kind);
	return OPTIONAL;
}

static void recall(struct state *s, struct change *c)
{
	unsigned int actions = step(s, RIO_LEASE_CHANGED);

	s->server.clock++;
	if (actions & RIO_LEASE_DO_RECALL) {
		s->server.last++;
		s->server.deadline = s->server.term_end;
	}
	c->stage = WAITS;
	c->since = s->now;
	c->recall = actions & RIO_LEASE_DO_WAIT ? s->server.last : 0;
	c->deadline = c->recall ? s->server.deadline : 0;
	tell("the change to version %u waits for recall %u", c->value, c->recall);
}

static bool is_held_back(const struct state *s, const struct change *c)
{
	return (c->recall > s->server.acked && rio_term_runs(c->deadline, s->now)) ||
	       rio_term_runs(s->server.unknown_end, s->now);
}

static enum urge change(struct state *s, unsigned int i)
{
	struct change *c = &s->changes[i];

	if (c->stage == UNMADE && i == s->value && i < bounds.changes) {
		*c = (struct change){ .stage = MADE, .value = ++s->value };
		tell("version %u is made", c->value);
		return OPTIONAL;
	}
	if (c->stage == MADE) {
		recall(s, c);
		return PROMPT;
	}
	if (c->stage != WAITS || is_held_back(s, c))
		return IMPOSSIBLE;
	tell("the change to version %u returns", c->value);
	s->returned = c->value > s->returned ? c->value : s->returned;
	*c = (struct change){ .stage = RETURNED };
	return PROMPT;
}

/* Only the end of the term survives. Calls and changes without an answer are repeated. */
static enum urge restart(struct state *s)
{
	__u8 end = s->server.term_end;

	if (!s->left.restarts)
		return IMPOSSIBLE;
	s->left.restarts--;
	s->run++;
	s->server = (typeof(s->server)){
		.unknown_end = end > s->server.unknown_end ? end : s->server.unknown_end,
	};
	if (s->calls[READ].stage == LOOKED)
		s->calls[READ].stage = SENT;
	for (struct change *c = s->changes; c < s->changes + CHANGES_MAX; c++)
		if (c->stage == WAITS)
			*c = (struct change){ .stage = MADE, .value = c->value };
	tell("the server restarts");
	return OPTIONAL;
}

/* Time passes freely up to the bound, and after that while a change waits for it. */
static enum urge tick(struct state *s)
{
	bool needed = false;

	for (const struct change *c = s->changes; c < s->changes + CHANGES_MAX; c++) {
		if (c->stage != WAITS || !is_held_back(s, c))
			continue;
		forbid(s->now >= c->since + TERM, "a change waits for more than a term");
		needed = true;
	}
	if (!needed && s->now >= bounds.ticks)
		return IMPOSSIBLE;
	tell("the clock moves to %u", s->now + 1);
	s->now++;
	return needed ? SLOW : OPTIONAL;
}

static enum urge try_move(struct state *s, unsigned int number)
{
	static enum urge (*const of_calls[])(struct state *, unsigned int) = {
		send, serve, receive, lose_reply,
	};

	if (number < ARRAY_SIZE(of_calls) * NR_CALLS)
		return of_calls[number / NR_CALLS](s, number % NR_CALLS);
	number -= ARRAY_SIZE(of_calls) * NR_CALLS;
	if (number < CHANGES_MAX)
		return change(s, number);
	return number == CHANGES_MAX ? restart(s) : tick(s);
}

static enum urge move(void *state, unsigned int number)
{
	struct state *s = state;
	enum urge urge = try_move(s, number);

	forbid(s->client.cached && rio_term_runs(s->term.end, s->now) &&
	       s->client.value < s->returned, "the client trusts what a change has replaced");
	return urge;
}

static void check_rest(const void *state, enum urge surest)
{
	const struct state *s = state;

	for (int i = 0; i < CHANGES_MAX; i++)
		forbid(surest < SLOW && s->changes[i].stage == WAITS, "a change never returns");
}

static void start(void *state)
{
	struct state *s = state;

	s->left = bounds;
	s->run = 1;
	s->client.recalled = NEVER;
}

const struct model *leases_model(const struct lease_bounds *chosen)
{
	static const struct model model = {
		.size = sizeof(struct state),
		.nr_moves = 4 * NR_CALLS + CHANGES_MAX + 2,
		.start = start,
		.move = move,
		.check_rest = check_rest,
	};

	bounds = *chosen;
	return &model;
}
