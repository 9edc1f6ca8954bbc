/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model as a host to rpc/engine/. A state cannot hold pointers, so for each event
 * host_enter() builds the engine's structures from one lane of the state, and
 * host_leave() checks them and packs them again.
 */
#ifndef MODEL_HOST_H
#define MODEL_HOST_H

#include "rpc/engine/engine.h"
#include "world.h"

/* Bytes in each advert and offer. */
#define LARGE	(2 * RIO_INLINE_MAX)

struct rio_payload {
	bool live, charged;
};

/* The move sets the members from @about on, to steer the engine's callbacks. */
extern struct host {
	struct world *world;
	struct lane *lane;
	struct rio_engine_peer *peer;
	struct rio_engine_lane *engine_lane;
	struct rio_srv_conn *conn;	/* the one that frames can leave on, or NULL */
	struct rio_payload payloads[2 * SLOTS_MAX];
	const struct frame *about;	/* the frame that has arrived, or NULL */
	bool lacks_request, lacks_payload;
	bool pull_has_begun;
	__u64 welcomed_to;		/* the epoch */
} host;

#define OLD_EPOCH	1

/* host.c */
void host_enter(const struct place *at);
void host_leave(void);
/* Makes a new connection, whose peer is host.peer from then on. */
void host_accept(void);

/* conn.c: the server's end of a connection. */
extern const struct rio_srv_conn_ops conn_ops;
struct rio_remote remote_of(unsigned int call, unsigned int region);

#endif /* MODEL_HOST_H */
