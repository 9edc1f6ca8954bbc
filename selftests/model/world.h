/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One session: a client, a server and the frames between them. The server is
 * rpc/engine/. The client leaves every decision that it can to <rio/proto/>, and
 * otherwise follows Documentation/protocol.rst.
 *
 * A state is compared byte by byte, so whatever has lost its meaning is zeroed.
 * Members marked "witness" only serve the checks: neither side acts on them.
 */
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include <rio/proto/call.h>
#include <rio/proto/credit.h>
#include <rio/proto/message.h>
#include <rio/proto/slot.h>
#include <rio/proto/tx.h>

#include "search.h"

#define LANES_MAX	2
#define SLOTS_MAX	2
#define CALLS_MAX	4

/* The smallest connection that the module makes. */
#define DEPTH		RIO_CREDITS_MIN
#define TX_RESERVE	2
#define NR_TXS		(DEPTH + TX_RESERVE)
#define NR_MRS		(DEPTH / 2)

/* A call's shape. The first two also stand for its regions. */
#define ADVERT		1
#define OFFER		2
#define IDEMPOTENT	4
#define NR_SHAPES	8

#define SHAPE(shape)	(1 << (shape))
#define ANY_SHAPE	(SHAPE(NR_SHAPES) - 1)

/* How often each of these may still happen. */
struct faults {
	__u8 give_ups;		/* cancels and deadlines, which are alike */
	__u8 breaks;		/* of a connection */
	__u8 restarts;		/* or expiries, which lose no more */
	__u8 refusals;		/* of a payload or a call, for want of memory */
	__u8 strays;		/* replies to a slot's previous call */
	__u8 ticks;		/* the server's timers, for WAITs and for late acks */
};

/**
 * struct bounds - how much one exploration covers
 * @lanes: live connections
 * @slots: on each lane
 * @calls: in all
 * @shapes: the set from which each call takes its shape
 * @faults: in all
 * @late_completions: each of the client's send completions is a move of its own
 * @late_sends: so is each send; otherwise a side sends all it can after each move
 * @tight_memory: a lane has memory for only one large call
 */
struct bounds {
	unsigned int lanes;
	unsigned int slots;
	unsigned int calls;
	unsigned int shapes;
	struct faults faults;
	bool late_completions;
	bool late_sends;
	bool tight_memory;
};

enum frame_type { NONE, CREDIT, READ_ACK, CALL, CANCEL, FORGET, REPLY, RELEASE, WAIT };

struct frame {
	__u32 type : 4;
	__u32 grant : 3;
	__u32 slot : 1;
	__u32 seq : 5;
	__u32 call : 3;		/* whose regions these are; otherwise a witness */
	__u32 shape : 3;	/* of a CALL; in other frames, the region that ends */
	__u32 error : 4;	/* an enum rio_rpc_error; refuses in a READ_ACK */
	__u32 ran : 1;
	__u32 cached : 1;
	__u32 stray : 1;	/* witness */
	__u32 unused : 6;
};

enum stage { UNBORN, STARTED, REQUEUED, COMPLETED, SETTLED };

struct call {
	__u8 stage;
	__u8 shape;
	bool ran;		/* witness */
};

/* A call's one transmission on a connection. */
struct transmission {
	__u8 tx : 3;		/* enum rio_tx_state */
	__u8 exposed : 2;	/* regions that the server can reach */
	__u8 pinned : 2;	/* regions whose registration has not completed */
	__u8 unreported : 1;
};

struct client_slot {
	__u8 state;		/* enum rio_call_state */
	__u8 seq;
	__u8 call;
	bool posted;		/* under this sequence */
	__u8 cancel;		/* the sequence to send a CANCEL for, or 0 */
	__u8 forget;		/* the same for a FORGET */
};

/* In the lists of calls, 0 is the end, and call i is i + 1. */
#define CONTROL_TX	(CALLS_MAX + 1)

struct client_conn {
	struct rio_credits credits;
	struct frame coming[DEPTH];
	struct transmission sent[CALLS_MAX];
	__u8 queued[SLOTS_MAX + 1];
	__u8 uncompleted[NR_TXS + 1];
	bool open;
};

/* A struct rio_engine_slot and its request, packed, and what the host knows of them. */
struct server_slot {
	__u8 seq, state, demand, ran;	/* a struct rio_slot */
	__u8 request : 3;	/* its state plus one, or 0 for none */
	__u8 shape : 3;
	__u8 holds : 2;		/* the payloads that it has memory for */
	__u8 regions : 2;	/* of the newest transmission, and not yet ended */
	__u8 job : 1;		/* it has no answer yet */
	__u8 pulling : 1;	/* the transport is reading its advert */
	__u8 handler : 1;	/* its handler runs */
	__u8 unused : 3;
	__u8 call;		/* witness */
	__u8 padding;
};

/* How a frame reaches the server. Those after the second are faults. */
enum arrival {
	PLAINLY, BEFORE_ITS_PULL, WITH_NO_REQUEST, WITH_NO_PAYLOAD, ADVERT_REFUSED, NR_ARRIVALS
};

struct server_conn {
	struct rio_credits credits;
	struct frame coming[DEPTH];
	struct frame control[3 * SLOTS_MAX];
	struct frame replies[SLOTS_MAX + 1];
	bool open;
};

/* A new connection replaces the old at once at either end, so a lane has room for one. */
struct lane {
	struct client_conn client;
	struct client_slot client_slots[SLOTS_MAX];
	struct server_conn server;
	struct server_slot server_slots[SLOTS_MAX];
	bool epoch_changed;	/* since the client's last WELCOME */
	bool forget_lost;	/* witness */
};

struct world {
	struct faults faults;
	struct call calls[CALLS_MAX];
	struct lane lanes[LANES_MAX];
};

/* Where a move happens. */
struct place {
	struct world *world;
	struct lane *lane;
	unsigned int slot;
	unsigned int choice;
};

/* The rules that some exploration has used. */
struct coverage {
	bool tx[RIO_TX_NR_STATES][RIO_TX_NR_EVENTS];
	bool call[RIO_CALL_NR_STATES][RIO_CALL_NR_EVENTS];
	unsigned int counted;	/* a bit for each of the engine's counters */
	bool withdrawal;
};

extern struct bounds bounds;
extern struct coverage coverage;

/* world.c */
const struct model *world_model(const struct bounds *wanted);

static inline bool spend(__u8 *budget)
{
	if (!*budget)
		return false;
	--*budget;
	return true;
}

/* wire.c */
void enqueue_frame(struct frame *queue, size_t room, struct frame frame);
struct frame dequeue_frame(struct frame *queue, size_t room);
#define enqueue(queue, frame)	enqueue_frame(queue, ARRAY_SIZE(queue), frame)
#define dequeue(queue)		dequeue_frame(queue, ARRAY_SIZE(queue))
void send_to_server(struct lane *lane, struct frame frame);
void send_to_client(struct lane *lane, struct frame frame);
struct frame receive(const char *who, struct rio_credits *credits, struct frame coming[DEPTH]);
__u64 frame_xid(struct frame frame);

/* transport.c */
void transport_queue(struct lane *lane, unsigned int call);
void transport_withdraw(struct lane *lane, unsigned int call);
void transport_end_region(struct lane *lane, struct frame frame);
void transport_drain(struct lane *lane);
enum urge transport_send(const struct place *at);
enum urge transport_complete(const struct place *at);

/* client.c */
struct frame client_call_frame(struct world *world, struct lane *lane, unsigned int call);
enum urge client_start(const struct place *at);
enum urge client_give_up(const struct place *at);
enum urge client_receive(const struct place *at);
void client_fence(const struct place *at);
void client_resume(const struct place *at);

/* server.c */
enum urge server_send(const struct place *at);
enum urge server_receive(const struct place *at);
enum urge server_tick(const struct place *at);
enum urge server_pulled(const struct place *at);
enum urge server_answer(const struct place *at);
enum urge server_stray(const struct place *at);
void server_detach(const struct place *at);
void server_greet(const struct place *at);

#endif /* MODEL_WORLD_H */
