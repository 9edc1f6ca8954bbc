// SPDX-License-Identifier: GPL-2.0
/* A client is the file service's state for one session. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "clock.h"
#include "export.h"

struct client_limits client_limits = { .opens = 65536, .locks = 8192 };

struct client *client_create_stand_in(void)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	client->refs = 1;
	pthread_mutex_init(&client->lock, NULL);
	arc4random_buf(&client->salt, sizeof(client->salt));
	stpcpy(client->name, "a client of the last run");
	return client;
}

struct client *client_create(struct rio_server_session *session)
{
	const char *peer = rio_server_session_peer(session), *key = rio_server_session_key(session);
	struct client *client = client_create_stand_in();

	if (!client)
		return NULL;
	client->session = session;
	client->since_ns = now_ns();
	memcpy(client->session_id, rio_server_session_id(session), sizeof(client->session_id));
	client->epoch = rio_server_session_epoch(session);
	client->verifier = rio_server_session_note(session);
	snprintf(client->peer, sizeof(client->peer), "%s", peer);
	client->stamp = arc4random() | 1;
	snprintf(client->key_label, sizeof(client->key_label), "%s", key ?: "");
	snprintf(client->name, sizeof(client->name), key ? "%s (key %s)" : "%s", peer, key);
	return client;
}

void client_put(struct client *client)
{
	struct use *use;

	if (--client->refs)
		return;
	while ((use = SLIST_FIRST(&client->uses))) {
		SLIST_REMOVE_HEAD(&client->uses, entry);
		export_put(use->export);
		free(use->mounted);
		free(use);
	}
	free(client);
}
