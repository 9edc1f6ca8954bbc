// SPDX-License-Identifier: GPL-2.0
/* A client is the file service's state for one session. */
#include <stdio.h>
#include <stdlib.h>

#include "client.h"

struct client_limits client_limits = { .opens = 65536, .locks = 8192 };

struct client *client_create(const char *peer, const char *key)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	pthread_mutex_init(&client->rights_lock, NULL);
	arc4random_buf(&client->salt, sizeof(client->salt));
	client->stamp = arc4random() | 1;
	snprintf(client->key_label, sizeof(client->key_label), "%s", key ?: "");
	snprintf(client->name, sizeof(client->name), key ? "%s (key %s)" : "%s", peer, key);
	return client;
}
