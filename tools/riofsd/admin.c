// SPDX-License-Identifier: GPL-2.0
/*
 * A connection brings one line, gets one JSON object, and is closed. The loop only accepts it, and
 * threads of this file's own do the rest, so that a long list or a slow reader delays no call.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access.h"
#include "admin.h"
#include "common/admin.h"
#include "common/parse.h"
#include "filename.h"
#include "log.h"
#include "report.h"

#define THREADS		8
#define CONNECTIONS_MAX	32
#define PATIENCE_S	5

struct connection {
	struct job job;
	int fd;
};

static struct rio_server *server;
static struct pool *pool;
static int listener = -1;
static atomic_uint nr_connections;

static int evict(FILE *out, const char *text)
{
	uint64_t id;

	if (rio_parse_number(text, 1, UINT64_MAX, &id))
		return -EINVAL;
	fprintf(out, "{\"evicted\": %s}", access_evict(id) ? "true" : "false");
	return 0;
}

static int write_answer(FILE *out, const char *request)
{
	if (!strcmp(request, "status"))
		return report_status(out);
	if (!strcmp(request, "clients") || !strcmp(request, "files"))
		return report_clients(out, !strcmp(request, "files"));
	if (!strcmp(request, "locks"))
		return report_locks(out);
	if (!strcmp(request, "stat"))
		return report_stat(out, server);
	if (!strncmp(request, "evict ", strlen("evict ")))
		return evict(out, request + strlen("evict "));
	return -EOPNOTSUPP;
}

static void answer(int fd, const char *request)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	int err = out ? write_answer(out, request) : -ENOMEM;
	ssize_t sent = 0;

	if (out && (ferror(out) | fclose(out)))
		err = err ?: -ENOMEM;
	if (err)
		dprintf(fd, "{\"error\": %d}", -err);
	for (size_t at = 0; !err && at < len && sent >= 0; at += sent)
		sent = write(fd, text + at, len - at);
	free(text);
}

static void serve(struct job *job)
{
	static const struct timeval patience = { .tv_sec = PATIENCE_S };
	struct connection *c = container_of(job, struct connection, job);
	char request[64];
	ssize_t len;

	setsockopt(c->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(c->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	len = recv(c->fd, request, sizeof(request) - 1, MSG_WAITALL);
	if (len > 0) {
		request[len] = '\0';
		answer(c->fd, rio_trim(request));
	}
	close(c->fd);
	free(c);
	nr_connections--;
}

/* The socket's mode keeps others out too, unless somebody has changed it. */
static bool is_from_root(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) && !peer.uid;
}

static void on_connect(void *arg)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	struct connection *c = NULL;

	(void)arg;
	if (fd < 0)
		return;
	if (nr_connections < CONNECTIONS_MAX && is_from_root(fd))
		c = malloc(sizeof(*c));
	if (!c) {
		close(fd);
		return;
	}
	*c = (struct connection){ { .run = serve, .key = fd, .owner = c, .only_reads = true }, fd };
	nr_connections++;
	pool_submit(pool, &c->job);
}

/* The state folder's lock is ours, so a socket that is there is a dead server's. */
static int open_socket(const char *path)
{
	int dir = open(options.state_path, O_PATH | O_DIRECTORY | O_CLOEXEC), err;
	struct sockaddr_un address;

	if (dir < 0)
		return -errno;
	rio_admin_address(dir, options.port, &address);
	unlink(path);
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	err = listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	      chmod(path, 0600) || listen(listener, CONNECTIONS_MAX) ? -errno : 0;
	close(dir);
	return err;
}

void admin_start(struct rio_server *rpc_server)
{
	const char *path = STATE_PATH(RIO_ADMIN_SOCKET);
	int err;

	server = rpc_server;
	pool = pool_create(THREADS);
	err = pool ? open_socket(path) ?: rio_server_watch(server, listener, on_connect, NULL) :
		     -errno;
	if (err)
		say("warning: cannot listen on %s: %s; rioctl cannot show this server's clients",
		    path, strerror(-err));
}

void admin_stop(void)
{
	if (listener >= 0) {
		rio_server_unwatch(server, listener);
		unlink(STATE_PATH(RIO_ADMIN_SOCKET));
		close(listener);
	}
	filenames_stop();
	if (pool)
		pool_destroy(pool);
}
