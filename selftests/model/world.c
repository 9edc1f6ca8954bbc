// SPDX-License-Identifier: GPL-2.0
/* The session's moves, its failures, and what must hold when it comes to rest. */
#include "world.h"

_Static_assert(sizeof(struct world) <= STATE_MAX, "a state is too large");

struct bounds bounds;
struct coverage coverage;

/* The first side to close breaks the connection. The other is bound to notice. */
static enum urge may_close(const struct place *at, bool open, bool peer_open)
{
	if (!open || (peer_open && !spend(&at->world->faults.breaks)))
		return IMPOSSIBLE;
	at->lane->forget_lost = true;
	return peer_open ? OPTIONAL : PROMPT;
}

/* Also stands for the response timeout, a missed keepalive and the end of a grace. */
static enum urge fence(const struct place *at)
{
	enum urge urge = may_close(at, at->lane->client.open, at->lane->server.open);

	if (urge) {
		tell("the client fences the connection");
		client_fence(at);
	}
	return urge;
}

static enum urge disconnect(const struct place *at)
{
	enum urge urge = may_close(at, at->lane->server.open, at->lane->client.open);

	if (urge) {
		tell("the server drops the connection");
		server_detach(at);
	}
	return urge;
}

/* The handshake carries no call, so it is part of one move, but it moves credits. */
static void open_lane(struct lane *lane)
{
	struct rio_credits *client = &lane->client.credits, *server = &lane->server.credits;

	lane->client.open = true;
	lane->server.open = true;
	rio_credits_init(client, DEPTH, DEPTH, DEPTH);
	rio_credits_init(server, DEPTH, DEPTH, DEPTH);
	rio_credits_receive(server, rio_credits_spend(client));
	rio_credits_posted(server);
	rio_credits_receive(client, rio_credits_spend(server));
	rio_credits_posted(client);
}

static enum urge reconnect(const struct place *at)
{
	struct lane *lane = at->lane;

	if (lane->client.open)
		return IMPOSSIBLE;
	tell("the client connects again, to %s epoch", lane->epoch_changed ? "a new" : "the same");
	server_greet(at);
	open_lane(lane);
	client_resume(at);
	return PROMPT;
}

static enum urge restart(const struct place *at)
{
	if (at->lane != at->world->lanes || !spend(&at->world->faults.restarts))
		return IMPOSSIBLE;
	tell("the server loses the session");
	for (struct lane *lane = at->lane; lane < at->lane + bounds.lanes; lane++) {
		memset(&lane->server, 0, sizeof(lane->server));
		memset(lane->server_slots, 0, sizeof(lane->server_slots));
		lane->epoch_changed = true;
	}
	return OPTIONAL;
}

static const struct move_kind {
	enum urge (*make)(const struct place *at);
	bool for_each_slot;
	unsigned int choices;
} kinds[] = {
	{ client_start, true, NR_SHAPES },
	{ transport_send, false, 1 + SLOTS_MAX },
	{ transport_complete, false, 1 },
	{ server_receive, false, NR_ARRIVALS },
	{ server_pulled, true, 1 },
	{ server_tick, false, 1 },
	{ server_answer, true, 1 },
	{ server_send, false, 1 },
	{ client_receive, false, 1 },
	{ client_give_up, true, 1 },
	{ server_stray, true, 1 },
	{ fence, false, 1 },
	{ disconnect, false, 1 },
	{ reconnect, false, 1 },
	{ restart, false, 1 },
};

static struct move {
	enum urge (*make)(const struct place *at);
	__u8 lane, slot, choice;
} moves[LANES_MAX * ARRAY_SIZE(kinds) * SLOTS_MAX * NR_SHAPES];

static void start(void *state)
{
	struct world *world = state;

	world->faults = bounds.faults;
	for (unsigned int i = 0; i < bounds.lanes; i++)
		open_lane(&world->lanes[i]);
}

static enum urge move(void *state, unsigned int number)
{
	const struct move *m = &moves[number];
	struct world *world = state;
	struct place at = { world, &world->lanes[m->lane], m->slot, m->choice };
	enum urge urge = m->make(&at);

	if (!urge)
		return IMPOSSIBLE;
	at.choice = 0;
	while (!bounds.late_sends && (transport_send(&at) || server_send(&at)))
		;
	if (bounds.lanes > 1)
		tell("(on lane %u)", m->lane);
	return urge;
}

static void check_lane_idle(const struct lane *lane)
{
	for (unsigned int i = 0; i < bounds.slots; i++) {
		forbid(lane->client_slots[i].state, "a deadlock: a slot stays busy");
		forbid(lane->server_slots[i].regions, "the server keeps a region");
		forbid(lane->server_slots[i].state == RIO_SLOT_CACHED && !lane->forget_lost,
		       "the server keeps a reply that the client has");
	}
	for (unsigned int i = 0; i < bounds.calls; i++) {
		const struct transmission *sent = &lane->client.sent[i];

		forbid(sent->tx || sent->exposed || sent->pinned, "a tx or an MR has leaked");
	}
	forbid(lane->client.credits.avail + lane->server.credits.owed != DEPTH ||
	       lane->server.credits.avail + lane->client.credits.owed != DEPTH,
	       "a credit has leaked");
}

static void check_rest(const void *state, enum urge surest)
{
	const struct world *world = state;

	for (const struct lane *lane = world->lanes; lane < world->lanes + bounds.lanes; lane++) {
		for (unsigned int i = 0; i < bounds.slots; i++)
			forbid(lane->client_slots[i].state == RIO_CALL_LEAVING,
			       "a caller that gave up does not get its pages back at once");
		if (surest != SLOW)
			check_lane_idle(lane);
	}
	for (unsigned int i = 0; surest != SLOW && i < bounds.calls; i++)
		forbid(world->calls[i].stage != UNBORN && world->calls[i].stage != SETTLED,
		       "a deadlock: a call never ends");
}

static unsigned int list_moves(struct move *list, const struct move_kind *kind)
{
	unsigned int count = 0;

	for (unsigned int lane = 0; lane < bounds.lanes; lane++)
		for (unsigned int slot = 0; slot < (kind->for_each_slot ? bounds.slots : 1); slot++)
			for (unsigned int choice = 0; choice < kind->choices; choice++)
				list[count++] = (struct move) { kind->make, lane, slot, choice };
	return count;
}

const struct model *world_model(const struct bounds *wanted)
{
	static struct model model = { .start = start, .move = move, .check_rest = check_rest };

	bounds = *wanted;
	model.size = offsetof(struct world, lanes) + bounds.lanes * sizeof(struct lane);
	model.nr_moves = 0;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		model.nr_moves += list_moves(moves + model.nr_moves, &kinds[i]);
	return &model;
}
