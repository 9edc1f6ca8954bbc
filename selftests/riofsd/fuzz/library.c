// SPDX-License-Identifier: GPL-2.0
/* The parts of librio-server that have nothing to do here. */
#include "fuzz.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

const char *rio_server_session_peer(const struct rio_server_session *session)
{
	return "the fuzzer";
}

const char *rio_server_session_key(const struct rio_server_session *session)
{
	return NULL;
}

const uint8_t *rio_server_session_id(const struct rio_server_session *session)
{
	static const uint8_t id[RIO_RPC_SESSION_ID_SIZE];

	return id;
}

uint64_t rio_server_session_epoch(const struct rio_server_session *session)
{
	return 1;
}

uint64_t rio_server_session_note(const struct rio_server_session *session)
{
	return 0;
}

bool rio_server_end_epoch(struct rio_server *server, const uint8_t *session_id, uint64_t epoch)
{
	abort();
}

void rio_server_set_gate(struct rio_server *server,
			 enum rio_refusal (*gate)(void *arg, struct rio_arrival *arrival),
			 void *arg)
{
	abort();
}

bool rio_request_encrypted(const struct rio_request *req)
{
	return false;
}

const struct sockaddr *rio_request_address(const struct rio_request *req)
{
	static const struct sockaddr_in address = { .sin_family = AF_INET };

	return (const struct sockaddr *)&address;
}

void rio_server_session_close(struct rio_server_session *session)
{
	abort();
}

void rio_server_sessions(struct rio_server *server,
			 void (*visit)(void *arg, struct rio_server_session *session), void *arg)
{
}

int rio_server_set_keys(struct rio_server *server, const struct rio_server_key *keys, size_t count)
{
	return 0;
}

int rio_server_watch(struct rio_server *server, int fd, void (*ready)(void *arg), void *arg)
{
	return 0;
}

int rio_server_unwatch(struct rio_server *server, int fd)
{
	return 0;
}
