// SPDX-License-Identifier: GPL-2.0
/*
 * An export is served until its last reference has gone. The policy holds one, and so does each
 * session that has used it and each descriptor that was opened through it. A call holds none: its
 * session outlives it. One of this file's threads then syncs the export and lets its disk go.
 */
#include <errno.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/container.h"
#include "disks.h"
#include "log.h"
#include "options.h"
#include "serving.h"
#include "stable.h"
#include "watch.h"

#define THREADS_MAX		128U	/* in a pool */
#define RETIRERS_MAX		16	/* the exports of one disk get a quarter of them */
#define FILES_PER_EXPORT	24
#define FILES_PER_WORKER	12	/* it needs up to four, and workers get a third of all */

static unsigned int max_files = 1 << 20, nr_loops;
static const unsigned char *state_secret;
static struct pool *retirer;

void serving_set_limit(unsigned int files)
{
	max_files = files;
}

int serving_check_room(unsigned int count, char *why, size_t why_size)
{
	unsigned int least = FILES_MIN + FILES_PER_EXPORT * (count - 1);

	if (count > EXPORTS_MAX)
		snprintf(why, why_size, "too many exports and subfolders: the limit is %d",
			 EXPORTS_MAX);
	else if (max_files < least)
		snprintf(why, why_size,
			 "a limit of %u descriptors is too low; raise it to %u or more with ulimit -n",
			 max_files, least);
	else
		return 0;
	return -1;
}

int serving_init(const unsigned char *secret, unsigned int loops)
{
	state_secret = secret;
	nr_loops = loops;
	if (chdir("/proc/self/fd"))
		return fail("cannot enter /proc/self/fd: %m; mount /proc");
	retirer = pool_create(RETIRERS_MAX);
	return retirer ? 0 : fail("cannot start a thread: %m");
}

/*
 * An export's id and key depend on its path and its root folder, and not on its
 * place in the configuration. Handles go stale if another folder takes the path.
 */
static bool derive_key(struct export *export)
{
	unsigned char digest[EVP_MAX_MD_SIZE], path_key[EVP_MAX_MD_SIZE];
	unsigned int len;

	if (!HMAC(EVP_sha256(), state_secret, SECRET_SIZE, (unsigned char *)export->real_path,
		  strlen(export->real_path), path_key, &len) ||
	    !HMAC(EVP_sha256(), path_key, (int)len, export->root.bytes, FID_MAX, digest, &len))
		return false;
	memcpy(export->mac_key, digest, MAC_SIZE);
	memcpy(&export->id, digest + MAC_SIZE, sizeof(export->id));
	return true;
}

static void destroy_pools(struct export *export)
{
	for (unsigned int i = 0; i < export->nr_pools; i++)
		pool_destroy(export->pools[i]);
	export->nr_pools = 0;
}

/*
 * Each export has up to @threads workers of its own, so a dead disk stops no other. If
 * those make a full pool for each loop, no two loops share a pool's lock.
 */
static bool start_pools(struct export *export, unsigned int threads)
{
	unsigned int wanted = MIN(threads / THREADS_MAX ?: 1, nr_loops);

	for (; export->nr_pools < wanted; export->nr_pools++) {
		export->pools[export->nr_pools] = pool_create(MIN(threads, THREADS_MAX));
		if (!export->pools[export->nr_pools]) {
			destroy_pools(export);
			return false;
		}
	}
	return true;
}

static void retire(struct job *job)
{
	struct export *export = container_of(job, struct export, retirement);

	destroy_pools(export);
	export_sync(export);
	watch_remove(export);
	verifier_end(export);
	say("no longer exporting %s", export->path);
	export_free(export);
}

const char *serving_start(struct export *export, unsigned int count)
{
	if (!derive_key(export))
		return "OpenSSL cannot compute HMAC-SHA256";
	if (!start_pools(export, max_files / FILES_PER_WORKER / count))
		return "cannot start a thread";
	export->direct_io = options.direct_io && !export->in_memory;
	export->retirer = retirer;
	export->retirement = (struct job){ .run = retire, .key = export->root.dev, .owner = export,
					   .only_reads = true };
	pool_grow(retirer);
	verifier_begin(export);
	watch_add(export);
	disks_remember(export);
	return NULL;
}

/* The pools stay, since a worker of one export may yet close a file of another. */
bool serving_stop(void)
{
	struct export *export;
	bool synced = true;

	pool_stop(retirer);
	LIST_FOREACH(export, &live_exports, entry)
		for (unsigned int i = 0; i < export->nr_pools; i++)
			pool_stop(export->pools[i]);
	LIST_FOREACH(export, &live_exports, entry) {
		if (syncfs(export->root_fd)) {
			say("cannot sync %s: %m", export->path);
			synced = false;
		}
	}
	return synced;
}
