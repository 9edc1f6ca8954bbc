// SPDX-License-Identifier: GPL-2.0
/*
 * What a client's connections have in common on every transport: their ids, the
 * use of the owner's lock, and the record of why they failed.
 */
#include <linux/jiffies.h>
#include <linux/moduleparam.h>

#include "rio/conn.h"
#include "rio/hooks.h"
#include "rio/stats.h"

#define RIO_STALL_MIN_MS	10

static unsigned int stall_ms = 10000;
module_param(stall_ms, uint, 0644);
MODULE_PARM_DESC(stall_ms, "Log a call that has waited this many milliseconds (default 10000)");

unsigned long rio_stall_time(void)
{
	return msecs_to_jiffies(max_t(unsigned int, READ_ONCE(stall_ms), RIO_STALL_MIN_MS));
}

void rio_conn_init(struct rio_conn *conn, const struct rio_conn_ops *ops,
		   const struct rio_conn_config *config)
{
	static atomic_t ids;

	conn->ops = ops;
	conn->config = *config;
	conn->info.id = atomic_inc_return(&ids);
	rio_stat_inc(connections);
	rio_hook_conn_add(conn);
}

void rio_conn_lock(struct rio_conn *conn)
	__acquires(conn->config.lock)
{
	spin_lock_bh(conn->config.lock);
}

/* Every event ends here, so that what it has queued or made room for is sent. */
void rio_conn_unlock(struct rio_conn *conn)
	__releases(conn->config.lock)
{
	rio_conn_push(conn);
	conn->config.events->flush(conn->config.owner);
	spin_unlock_bh(conn->config.lock);
}

/* The transport is about to free @conn, which has closed. Takes the lock. */
void rio_conn_release(struct rio_conn *conn)
{
	rio_hook_conn_remove(conn);
	rio_stat_dec(connections);
	spin_lock_bh(conn->config.lock);
	conn->config.events->released(conn->config.owner);
	spin_unlock_bh(conn->config.lock);
}

static void rio_conn_fence(struct rio_conn *conn)
{
	if (conn->failed)
		return;
	WRITE_ONCE(conn->failed, true);
	conn->ops->fence(conn);
}

/**
 * rio_conn_fail() - start the fence, unless it has started
 * @conn: the connection
 * @error: a negative errno; -EPROTO if the peer broke a rule
 * @fmt: the cause
 *
 * Frames that have arrived are still delivered, except after -EPROTO.
 *
 * Context: the owner's lock.
 */
void rio_conn_fail(struct rio_conn *conn, int error, const char *fmt, ...)
{
	struct va_format vaf;
	va_list args;

	if (error == -EPROTO && !conn->distrusted) {
		conn->distrusted = true;
		rio_stat_inc(protocol_errors);
	} else if (conn->failed) {
		return;
	}

	/* A protocol error replaces an earlier cause, such as the disconnect that overtook it. */
	va_start(args, fmt);
	vaf.fmt = fmt;
	vaf.va = &args;
	snprintf(conn->reason, sizeof(conn->reason), "%pISpc: %s: %pV", &conn->config.peer,
		 conn->was_open ? "closing the connection" : "cannot connect", &vaf);
	va_end(args);
	conn->error = error;
	rio_conn_fence(conn);
}

/**
 * rio_conn_refused() - fail a connection that the server will not have
 * @conn: the connection
 * @reason: an enum rio_refusal, from the wire
 *
 * Context: the owner's lock.
 */
void rio_conn_refused(struct rio_conn *conn, unsigned int reason)
{
	conn->error = rio_refusal_errno(reason);
	snprintf(conn->reason, sizeof(conn->reason), "%pISpc refused the connection: %s",
		 &conn->config.peer, rio_refusal_text(reason));
	rio_conn_fence(conn);
}

/* Fail a connect attempt with @error, in the words that help most. */
void rio_conn_unreachable(struct rio_conn *conn, int error)
{
	const char *cause;

	switch (error) {
	case -ENETUNREACH:
		cause = "no route to this address";
		break;
	case -EHOSTUNREACH:
		cause = "no host answers at this address";
		break;
	case -ECONNREFUSED:
		cause = "nothing listens on this port";
		break;
	case -ETIMEDOUT:
		cause = "no answer from the host";
		break;
	default:
		rio_conn_fail(conn, error == -EPROTO ? -EIO : error, "%pe", ERR_PTR(error));
		return;
	}
	rio_conn_fail(conn, error, "%s", cause);
}

/**
 * rio_conn_agree() - take the server's answer to the request in @conn->info
 * @conn: the connection
 * @data: the answer, from the wire
 * @len: its length
 * @accept: filled in
 *
 * Context: the owner's lock.
 * Return: whether the terms are usable. If not, the connection has failed.
 */
bool rio_conn_agree(struct rio_conn *conn, const void *data, size_t len, struct rio_terms *accept)
{
	struct rio_terms request;
	enum rio_refusal flaw;

	flaw = rio_connect_parse(&conn->info.request, sizeof(conn->info.request), &request) ?:
	       rio_connect_parse(data, len, accept);
	if (!flaw && !rio_terms_within(accept, &request))
		flaw = RIO_REFUSE_PARAMETERS;
	if (flaw) {
		rio_conn_fail(conn, rio_refusal_errno(flaw), "%s", rio_refusal_text(flaw));
		return false;
	}
	memcpy(&conn->info.accept, data, sizeof(conn->info.accept));
	conn->info.max_payload = accept->max_payload;
	conn->keepalive.interval = msecs_to_jiffies(accept->keepalive_ms);
	conn->keepalive.heard = jiffies;
	return true;
}
