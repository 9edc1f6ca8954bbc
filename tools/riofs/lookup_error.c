// SPDX-License-Identifier: GPL-2.0
/*
 * When the kernel checks a cached name, it takes nearly every error for "gone".
 * It then unhooks the name for all users: getcwd() fails below it, and mounts
 * there are detached. So a LOOKUP of a known name is confirmed even if the server
 * refused it or is away, with attributes that have already expired. Whatever the
 * caller wants with the file, its next request is about that, and gets the error.
 */
#include <stdlib.h>

#include "alias.h"
#include "cache.h"
#include "call.h"
#include "clock.h"
#include "lookup_error.h"
#include "notify.h"

/* A few walks, such as one for O_PATH, end without another request. */
#define LIFETIME_NS	NS_PER_S

struct lookup_error {
	LIST_ENTRY(lookup_error) entry;
	pid_t pid;
	uid_t uid;
	fuse_ino_t node;
	int err;
	uint64_t until_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, lookup_error) errors;
static _Atomic unsigned int nr_errors;

/* Removes the caller's error for @node, or for any if that is 0, and all expired ones. */
static int take(fuse_req_t req, fuse_ino_t node)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	struct lookup_error *r, *next;
	uint64_t now;
	int err = 0;

	if (!nr_errors)
		return 0;
	now = now_ns();
	pthread_mutex_lock(&lock);
	for (r = LIST_FIRST(&errors); r; r = next) {
		next = LIST_NEXT(r, entry);
		if (now < r->until_ns) {
			/* Threads outside our PID namespace all have the number 0. */
			if (r->pid != ctx->pid || (node ? r->node != node : !r->pid))
				continue;
			if (r->uid == ctx->uid)
				err = r->err;
		}
		LIST_REMOVE(r, entry);
		nr_errors--;
		free(r);
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int lookup_error_take(fuse_req_t req, const struct node *node)
{
	return take(req, node->id);
}

void lookup_error_drop(fuse_req_t req)
{
	take(req, 0);
}

static bool postpone(fuse_req_t req, const struct node *node, int err)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	struct lookup_error *r = malloc(sizeof(*r));

	if (!r)
		return false;
	lookup_error_drop(req);
	*r = (struct lookup_error){
		.pid = ctx->pid,
		.uid = ctx->uid,
		.node = node->id,
		.err = err,
		.until_ns = now_ns() + LIFETIME_NS,
	};
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&errors, r, entry);
	nr_errors++;
	pthread_mutex_unlock(&lock);
	return true;
}

void lookup_error_defer(fuse_req_t req, struct node *dir, const char *name, int err)
{
	/* The kernel passes these two on, and keeps the name. */
	struct node *node = err == -EINTR || err == -ENOMEM ? NULL : alias_hold(dir, name);
	struct fuse_entry_param e;

	if (!node)
		return reply_status(req, err);
	node_describe(node, &e);
	/*
	 * The kernel caches a symbolic link's target, so no later request could carry the
	 * error. Dropping its name does no harm, since nothing lies below it.
	 */
	if (S_ISLNK(e.attr.st_mode) || !postpone(req, node, err)) {
		node_forget(req, node, 1);
		return reply_status(req, S_ISLNK(e.attr.st_mode) ? err : -ENOMEM);
	}
	/* This makes the kernel ignore our attributes, whose size may be out of date. */
	node_expire_in_kernel(node);
	fuse_reply_entry(req, &e);
}
