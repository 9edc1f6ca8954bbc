// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Shares of a session's memory, so that calls which hang leave room for others.
 *
 * A service says which calls may hang together, by giving them one key. Calls that
 * bring a payload and calls that want one are counted apart, since a disk can stop
 * taking writes and still be read. Each direction may hold three quarters of the
 * memory, and a key no more than its direction has left: half, while it is alone.
 *
 * Whether there is room does not depend on a call's size, or small calls could
 * starve a large one.
 */
#include <search.h>
#include <stdlib.h>

#include "rpc.h"

/* It lasts while any of its calls has no answer. */
struct rs_share {
	uint64_t key;
	bool inbound;
	unsigned int refs;
	size_t held;
};

static int compare_shares(const void *left, const void *right)
{
	const struct rs_share *a = left, *b = right;

	return a->key == b->key ? a->inbound - b->inbound : a->key < b->key ? -1 : 1;
}

static struct rs_share *share_new(struct rio_server_session *session, const struct rs_share *like)
{
	struct rs_share *share = malloc(sizeof(*share));

	if (!share)
		return NULL;
	*share = *like;
	if (tsearch(share, &session->shares, compare_shares))
		return share;
	free(share);
	return NULL;
}

/* Return: false if memory is short. A service without keys has no shares. */
bool rs_share_join(struct rs_request *req)
{
	struct rio_server_session *session = req->pub.session;
	struct rio_server *srv = session->srv;
	size_t index = req->service - srv->services;
	struct rs_share wanted = { .inbound = req->pub.payload_len > RIO_INLINE_MAX };
	void **found;

	if (!srv->share_keys[index])
		return true;
	wanted.key = srv->share_keys[index](req->service->arg, &req->pub);
	found = tfind(&wanted, &session->shares, compare_shares);
	req->share = found ? *found : share_new(session, &wanted);
	if (req->share)
		req->share->refs++;
	return req->share;
}

bool rs_share_has_room(const struct rs_request *req)
{
	const struct rio_server_session *session = req->pub.session;
	const struct rio_server_config *config = &session->srv->config;
	const struct rs_share *share = req->share;
	size_t held;

	if (!share)
		return true;
	held = session->shared[share->inbound];
	return !held || held + share->held + rs_buf_round(config->max_payload) <=
			config->session_memory / 4 * 3;
}

void rs_share_charge(struct rs_request *req, size_t bytes)
{
	if (!req->share)
		return;
	req->charged = bytes;
	req->share->held += bytes;
	req->pub.session->shared[req->share->inbound] += bytes;
}

void rs_share_leave(struct rs_request *req)
{
	struct rio_server_session *session = req->pub.session;
	struct rs_share *share = req->share;

	if (!share)
		return;
	req->share = NULL;
	share->held -= req->charged;
	session->shared[share->inbound] -= req->charged;
	if (!list_empty(&session->queued))
		list_move_tail(&session->roomy_node, &session->srv->roomy);
	if (--share->refs)
		return;
	tdelete(share, &session->shares, compare_shares);
	free(share);
}
