// SPDX-License-Identifier: GPL-2.0
/*
 * How one gateway asks another, which is alive, for a session: both ends of it.
 *
 * The request is an empty file that is named for the session and its epoch. The gateway that
 * has the session gives the file a size, to show that it has heard. It removes the file when
 * no call of the session runs, and its locks can be reclaimed. Nobody else removes it, unless
 * that gateway has retired.
 */
#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../access.h"
#include "../log.h"
#include "private.h"

#define LOOK_EVERY_US	200000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rio_server *server;	/* under that lock; NULL once the gateway drains */

/* A run that has retired has no folder for requests. */
static enum answer make_request(const char *path)
{
	int err = cluster_create(path);

	if (err && err != -ENOENT)
		say_limited("cannot ask another gateway for a client: %s/%s: %s", options.cluster,
			    path, strerror(-err));
	return err ? ANSWER_UNASKABLE : ANSWER_NONE;
}

enum answer request_poll(uint32_t tag, const uint8_t *session_id, uint64_t epoch, enum answer last)
{
	char hex[2 * RIO_RPC_SESSION_ID_SIZE + 1], path[CLUSTER_PATH_MAX];
	struct stat st;

	OPENSSL_buf2hexstr_ex(hex, sizeof(hex), NULL, session_id, RIO_RPC_SESSION_ID_SIZE, '\0');
	cluster_path(path, "requests/" TAG_FORMAT "/" ID_FORMAT "-%s", tag, epoch, hex);
	if (last < ANSWER_NONE)
		return make_request(path);
	if (fstatat(cluster_fd, path, &st, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? ANSWER_RELEASED : last;
	return st.st_size ? ANSWER_HEARD : last;
}

/* Returns whether nothing is left of the session. */
static bool release(const uint8_t *session_id, uint64_t epoch)
{
	struct client **all = access_clients();

	if (!all)
		return false;
	for (struct client **each = all; *each; each++) {
		if ((*each)->epoch == epoch &&
		    !memcmp((*each)->session_id, session_id, RIO_RPC_SESSION_ID_SIZE))
			(*each)->moves = true;
		client_put(*each);
	}
	free(all);
	return !rio_server_end_epoch(server, session_id, epoch) && !record_is_leaving(epoch);
}

static void mark_heard(const char *path)
{
	int fd = openat(cluster_fd, path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (fd < 0)
		return;
	if (!fstat(fd, &st) && !st.st_size)
		cluster_vouch_for(sys(ftruncate(fd, 1)));
	close(fd);
}

static int answer(const char *name, void *folder)
{
	const char *path = CLUSTER_PATH("%s/%s", (char *)folder, name);
	uint8_t session_id[RIO_RPC_SESSION_ID_SIZE] = {};
	char *rest;
	uint64_t epoch = strtoull(name, &rest, 16);
	bool released;

	if (*rest != '-' || !OPENSSL_hexstr2buf_ex(session_id, sizeof(session_id), NULL, rest + 1, '\0'))
		return 0;
	pthread_mutex_lock(&lock);
	released = server && release(session_id, epoch);
	pthread_mutex_unlock(&lock);
	if (released)
		cluster_remove(path, 0);
	else
		mark_heard(path);
	return 0;
}

static void *keep_answering(void *unused)
{
	char folder[CLUSTER_PATH_MAX];

	cluster_path(folder, "requests/" TAG_FORMAT, own_tag);
	for (;;) {
		cluster_list(folder, answer, folder);
		usleep(LOOK_EVERY_US);
	}
	return unused;
}

int requests_serve(struct rio_server *rpc_server)
{
	server = rpc_server;
	return cluster_thread("rio-requests", keep_answering, NULL);
}

/* Sessions that go with the whole run keep their verifiers. */
void requests_hold(void)
{
	pthread_mutex_lock(&lock);
	server = NULL;
	pthread_mutex_unlock(&lock);
}
