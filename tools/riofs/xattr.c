// SPDX-License-Identifier: GPL-2.0
/* Extended attributes, which include POSIX ACLs and file capabilities. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cache.h"
#include "data.h"
#include "lease.h"
#include "lookup_error.h"
#include "ops.h"
#include "privileges.h"
#include "recall.h"
#include "removed.h"
#include "request.h"
#include "unstable.h"

#define ACL_NAME	"system.posix_acl_access"

static bool starts_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static bool is_acl(const char *name)
{
	return starts_with(name, "system.posix_acl_");
}

/* The kernel asks for these by itself, to check a permission or before a write. */
static bool is_implicit(const char *name)
{
	return is_acl(name) || starts_with(name, "security.");
}

static int get_acl(struct call *c, struct node *node)
{
	int err = c->reply_max ? node_cached_acl(node, c->reply, c->reply_max) : -EAGAIN;

	if (err != -EAGAIN) {
		c->reply_len = MAX(err, 0);
		return MIN(err, 0);
	}
	err = call_on_held(c, node);
	if (err ? err == -ENODATA : c->reply_len)
		node_update_acl(node, c->reply, err ? 0 : c->reply_len, c->asked_ns);
	return err;
}

/* @name is NULL for the list. */
static void get(fuse_req_t req, struct node *node, const char *name, size_t size)
{
	struct call c = {
		.proc = name ? RIO_FS_GETXATTR : RIO_FS_LISTXATTR,
		.req = req,
		.name = name,
		.reply_max = MIN(size, RIO_FS_XATTR_MAX),
	};
	int err = lookup_error_take(req, node);

	if (err)
		return reply_status(req, err);
	if (name && is_acl(name)) {
		pthread_mutex_lock(&node->lock);
		trust_note_acl(&node->trust);
		pthread_mutex_unlock(&node->lock);
	}
	lease_use();
	c.args.xattr.size = htole32(c.reply_max);
	if ((!name || is_implicit(name)) && node_has_no_xattrs(node)) {
		err = name ? -ENODATA : 0;
	} else {
		c.reply = malloc(c.reply_max ?: 1);
		if (!c.reply)
			err = -ENOMEM;
		else if (name && !strcmp(name, ACL_NAME))
			err = get_acl(&c, node);
		else
			err = call_on_held(&c, node);
	}
	if (err == -EREMOVED)
		err = name ? -ENODATA : 0;

	/* On an export without ACLs, any other answer would fail each permission check. */
	if (err == -EOPNOTSUPP && name && is_implicit(name))
		err = -ENODATA;
	if (err)
		reply_status(req, err);
	else if (size)
		fuse_reply_buf(req, c.reply, c.reply_len);
	else
		fuse_reply_xattr(req, le32toh(c.res.xattr.size));
	free(c.reply);
}

void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t size)
{
	get(req, node_of(id), name, size);
}

void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t size)
{
	get(req, node_of(id), NULL, size);
}

static void set(struct call *c, struct node *node)
{
	int err = lookup_error_take(c->req, node);
	bool unsure = request_may_have_run();

	/* A write that arrived later would take a new capability away. */
	if (!err && starts_with(c->name, "security."))
		err = data_path->commit_writes(&node->fh);
	if (err)
		return reply_status(c->req, err);
	node_change_begin(node);
	while ((err = call_on_held(c, node)) == -EUNSURE)
		unsure = true;
	if (!err)
		node_update_attr(node, &c->res.attr, c->asked_ns);
	if (!err && c->proc == RIO_FS_SETXATTR && !strcmp(c->name, ACL_NAME))
		unstable_acl_set(c, node);
	if (err == -EREMOVED)
		err = c->proc == RIO_FS_REMOVEXATTR ? -ENODATA : -ESTALE;
	if (unsure && err == -EEXIST)
		err = call_undecided(c, "create the attribute");
	if (unsure && err == -ENODATA && c->proc == RIO_FS_REMOVEXATTR)
		err = 0;
	if (c->proc == RIO_FS_REMOVEXATTR && !strcmp(c->name, "security.capability"))
		err = privileges_after_removal(c, node, err);
	node_expire(node);
	if (c->abandoned)
		recall_in_doubt(node, LEASE_ATTRS, true);
	else if (!err && !strcmp(c->name, ACL_NAME))
		/* The kernel has to ask for the new mode; see trust.c. */
		recall_in_doubt(node, RIO_FS_LEASE_META, false);
	node_change_end(node);
	reply_status(c->req, err);
}

void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size,
		 int flags)
{
	struct call c = {
		.proc = RIO_FS_SETXATTR,
		.req = req,
		.name = name,
		.data = value,
		.data_len = size,
		.args.xattr.flags = htole32(flags),
	};

	set(&c, node_of(id));
}

void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
	struct call c = { .proc = RIO_FS_REMOVEXATTR, .req = req, .name = name };

	set(&c, node_of(id));
}
