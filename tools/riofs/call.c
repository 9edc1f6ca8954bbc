// SPDX-License-Identifier: GPL-2.0
/* Calls: the caller's identity, retries, and the checks that every reply gets. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "call.h"
#include "caller.h"
#include "clock.h"
#include "common/escape.h"
#include "log.h"
#include "orphans.h"
#include "request.h"
#include "session.h"
#include "share.h"
#include "user.h"

#define GRACE_RETRY_MS	100
/* FUSE rejects a reply with an errno from here up. */
#define ERRNO_LIMIT	512

static bool needs_groups(const struct call *c)
{
	return c->proc != RIO_FS_GETATTR && c->proc != RIO_FS_READLINK &&
	       c->proc != RIO_FS_STATFS && c->proc != RIO_FS_SYNC;
}

ssize_t call_pack(struct call *c, char **payload)
{
	size_t name_len = c->name ? strlen(c->name) : 0;
	struct rio_fs_user *user = &c->args.user;
	gid_t *groups;
	char *end;
	int count;

	groups = user_groups(needs_groups(c) ? c->req : NULL, name_len + c->data_len, &count);
	*payload = (char *)groups;
	if (!groups)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		groups[i] = htole32(groups[i]);
	end = (char *)(groups + count);
	if (name_len)
		end = mempcpy(end, c->name, name_len);
	if (c->data_len)
		end = mempcpy(end, c->data, c->data_len);

	if (c->req) {
		const struct fuse_ctx *ctx = fuse_req_ctx(c->req);

		user->uid = htole32(ctx->uid);
		user->gid = htole32(ctx->gid);
		user->umask = htole32(ctx->umask & 0777);
	}
	user->ngroups = htole32(count);
	user->name_len = htole32(name_len);
	user->data_len = htole32(c->data_len);
	return end - *payload;
}

/* The payload limit when it was last looked at. A reconnect can change it. */
static _Atomic uint32_t payload_limit = UINT32_MAX;

/* Returns whether the call has become shorter. */
static bool fit_to_limit(struct call *c, struct rio_call *call)
{
	struct rio_session_info info;
	__le32 *count;

	if (rio_session_query(session.rio, session.handle, &info))
		return false;
	payload_limit = info.max_payload;
	if (c->proc == RIO_FS_READ || c->proc == RIO_FS_WRITE || c->proc == RIO_FS_APPEND)
		count = &c->args.io.count;
	else if (c->proc == RIO_FS_READDIR)
		count = &c->args.readdir.size;
	else if (c->proc == RIO_FS_GETXATTR || c->proc == RIO_FS_LISTXATTR)
		count = &c->args.xattr.size;
	else
		return false;
	if (le32toh(*count) <= info.max_payload)
		return false;
	*count = htole32(info.max_payload);
	*(c->reply ? &call->reply_max : &call->payload_len) = info.max_payload;
	return true;
}

/* Whether a call that rio gave up is sent again. */
static bool is_worth_repeating(struct call *c, struct rio_call *call)
{
	switch (call->error) {
	case -ECONNRESET:
		return call->outcome == RIO_DID_NOT_RUN;
	case -EMSGSIZE:
		return (call->outcome == RIO_DID_NOT_RUN || call->flags & RIO_CALL_IDEMPOTENT) &&
		       fit_to_limit(c, call);
	case -EKEYREJECTED:
		/* What has been written is kept until the server takes the key again. */
		return c->proc == RIO_FS_WRITE || c->proc == RIO_FS_COMMIT;
	default:
		return false;
	}
}

static int unanswered(struct call *c, struct rio_call *call)
{
	c->rio_error = call->error;
	if (call->outcome == RIO_MAY_HAVE_RUN && call->error != -ECONNRESET)
		c->abandoned = true;
	if (is_worth_repeating(c, call))
		return -RIO_FS_EGRACE;
	if (call->error == -ECONNRESET)
		return -EUNSURE;
	if (call->error == -EINTR && caller_gave_up())
		return -EINTR;
	/* An older server lacks some procedures. */
	if (call->error != -ESHUTDOWN && call->error != -EOPNOTSUPP && !c->quiet)
		say_limited("procedure %u failed%s: %s", c->proc,
			    call->outcome == RIO_MAY_HAVE_RUN ? ", and may have run" : "",
			    rio_strerror(call->error));
	if (call->error == -EKEYREJECTED && call->outcome == RIO_DID_NOT_RUN)
		return -EACCES;
	return call->error == -ENOMEM ? -ENOMEM : -EIO;
}

/* The results of a call that changes names may have a trailer. */
static bool take_results(struct call *c, const struct rio_call *call)
{
	size_t len = rio_fs_form_of(c->proc)->res_len;

	c->stable = call->results_len == len;
	if (!c->stable && call->results_len == call->results_max)
		memcpy(&c->unstable, c->res_bytes + len, sizeof(c->unstable));
	return c->stable || call->results_len == call->results_max;
}

static int attempt(struct call *c, struct rio_call *call)
{
	/* "umount" asks for STATFS, which nothing that was left can make wrong. */
	c->rio_error = caller_gave_up() ? -EINTR : c->proc == RIO_FS_STATFS ? 0 : orphans_wait();
	if (c->rio_error)
		return c->rio_error == -EINTR ? -EINTR : -EIO;
	c->asked_ns = now_ns();
	if (share_call(c, call))
		return unanswered(c, call);

	c->rio_error = 0;
	c->status = call->status;
	c->epoch = call->epoch;
	c->reply_len = call->reply_len;
	if (call->status < ERRNO_LIMIT ? call->status : call->status == RIO_FS_EGRACE)
		return -(int)call->status;
	if (!call->status && take_results(c, call))
		return 0;
	say_limited("the server's reply to procedure %u is malformed", c->proc);
	return -EIO;
}

int call_run(struct call *c)
{
	const struct rio_fs_form *form = rio_fs_form_of(c->proc);
	struct rio_call call = {
		.session = session.handle,
		.flags = form->idempotent ? RIO_CALL_IDEMPOTENT : 0,
		.service = RIO_FS_SERVICE,
		.version = RIO_FS_VERSION,
		.procedure = c->proc,
		.timeout_ms = c->timeout_ms,
		.args = &c->args,
		.args_len = form->args_len,
		.results = &c->res,
		.results_max = form->res_len,
		.payload = c->data,
		.payload_len = c->data_len,
		.reply = c->reply,
		.reply_max = c->reply_max,
	};
	char *packed = NULL;
	int err;

	c->abandoned = false;
	c->stable = false;
	c->unstable = (struct rio_fs_unstable){};
	if (form->effect == RIO_FS_CHANGES_NAMES)
		call.results_max += sizeof(c->unstable);
	if (MAX(c->data_len, c->reply_max) > payload_limit)
		fit_to_limit(c, &call);
	if (c->proc == RIO_FS_LOCK_WAKEUPS || c->proc == RIO_FS_RECALLS ||
	    (c->proc == RIO_FS_LOCK && le32toh(c->args.lock.flags) & RIO_FS_LOCK_WAIT))
		call.flags |= RIO_CALL_LONG;
	if (form->family == RIO_FS_FAMILY_USER) {
		ssize_t len = call_pack(c, &packed);

		if (!packed)
			return -ENOMEM;
		call.payload = packed;
		call.payload_len = len;
	}
	while ((err = attempt(c, &call)) == -RIO_FS_EGRACE && !c->once)
		caller_sleep(GRACE_RETRY_MS);
	free(packed);
	return err;
}

int call_on(struct call *c, struct node *node)
{
	node_handle(node, &c->args.user.fh);
	return call_run(c);
}

int call_undecided(const struct call *c, const char *what)
{
	say_limited("the %s may or may not have done this: %s%s%s",
		    request_may_have_run() ? "daemon died, and the server" : "server restarted or changed, and",
		    what, c->name ? " " : "", RIO_ESCAPED(c->name ?: ""));
	return -EIO;
}

void reply_status(fuse_req_t req, int err)
{
	/* After ENOSYS, FUSE would never send that kind of request again. */
	fuse_reply_err(req, err == -ENOSYS ? EOPNOTSUPP : -err < ERRNO_LIMIT ? -err : EIO);
}
