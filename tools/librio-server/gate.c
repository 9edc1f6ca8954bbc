// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What a program needs to take over another server's clients, and to give up its own. */
#include "server.h"

void rio_server_set_gate(struct rio_server *srv,
			 enum rio_refusal (*gate)(void *arg, struct rio_arrival *arrival),
			 void *arg)
{
	srv->gate = gate;
	srv->gate_arg = arg;
}

enum rio_refusal rs_gate_admit(struct rio_engine_peer *peer, __u64 *epoch, __u64 *note)
{
	const struct rio_rpc_hello *hello = &peer->transcript.hello;
	const struct rio_server *srv = rs_server_of(peer->engine);
	struct rio_arrival arrival = {
		.session_id = hello->session,
		.last_epoch = __le64_to_cpu(hello->epoch),
		.epoch = *epoch,
	};
	enum rio_refusal reason = srv->gate ? srv->gate(srv->gate_arg, &arrival) : RIO_REFUSE_NONE;

	*epoch = arrival.epoch ?: *epoch;
	*note = arrival.note;
	return reason;
}

uint64_t rio_server_session_epoch(const struct rio_server_session *session)
{
	return session->base.epoch;
}

uint64_t rio_server_session_note(const struct rio_server_session *session)
{
	struct rio_server *srv = rs_server_of(session->base.engine);
	uint64_t note;

	pthread_mutex_lock(&srv->lock);
	note = session->base.note;
	pthread_mutex_unlock(&srv->lock);
	return note;
}

bool rio_server_end_epoch(struct rio_server *srv, const uint8_t *session_id, uint64_t epoch)
{
	struct rio_engine_session *session;
	bool found;

	pthread_mutex_lock(&srv->lock);
	session = rs_session_find(&srv->engine, session_id);
	found = session && session->epoch == epoch;
	if (found)
		rs_session_end(rs_session_of(session), RIO_REFUSE_NONE);
	pthread_mutex_unlock(&srv->lock);
	return found;
}
