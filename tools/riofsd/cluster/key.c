// SPDX-License-Identifier: GPL-2.0
/* Grants and reclaims are tied to a key's first name, so all gateways must know it by the same. */
#include <string.h>
#include <unistd.h>

#include "../log.h"
#include "common/key.h"
#include "private.h"

bool cluster_key_find(const char *digest, char *name)
{
	char found[RIO_KEYFILE_NAME_MAX] = "";

	if (readlinkat(cluster_fd, CLUSTER_PATH("keys/%s", digest), found, sizeof(found) - 1) <= 0)
		return false;
	memcpy(name, found, sizeof(found));
	return true;
}

void cluster_key_publish(const char *digest, char *name)
{
	int err = sys(symlinkat(name, cluster_fd, CLUSTER_PATH("keys/%s", digest))) ?:
		  cluster_sync("keys");

	if (err && !cluster_key_find(digest, name))
		say("cannot write in %s/keys: %s; give the key %s the same name on every gateway",
		    options.cluster, strerror(-err), name);
}
