// SPDX-License-Identifier: GPL-2.0
/*
 * Closing a connection, and saying why. Any code may do so at any time, since it only
 * marks the connection. The connection's work item then tears it down.
 */
#include "private.h"

/* Log one line, unless this server has logged too many lately. */
void rio_rdma_server_warn(struct rio_rdma_server *server, const char *fmt, ...)
{
	struct va_format vaf = { .fmt = fmt };
	va_list args;

	if (!__ratelimit(server->config.log_limit))
		return;
	va_start(args, fmt);
	vaf.va = &args;
	pr_warn("server: %pV\n", &vaf);
	va_end(args);
}

/* Context: any. */
void rio_rdma_srv_wake(struct rio_rdma_srv *conn)
{
	mod_delayed_work(conn->server->wq, &conn->work, 0);
}

/* Return: whether this is the connection's first failure. */
static bool rio_rdma_srv_mark(struct rio_rdma_srv *conn)
{
	if (xchg(&conn->failed, 1))
		return false;
	rio_rdma_srv_wake(conn);
	return true;
}

/* Close @conn without a word. Needs no lock. */
void rio_rdma_srv_close(struct rio_rdma_srv *conn)
{
	rio_rdma_srv_mark(conn);
}

void rio_rdma_srv_fail(struct rio_rdma_srv *conn, const char *fmt, ...)
{
	struct va_format vaf;
	va_list args;

	if (!rio_rdma_srv_mark(conn))
		return;
	va_start(args, fmt);
	vaf.fmt = fmt;
	vaf.va = &args;
	rio_rdma_server_warn(conn->server, "closed %s: %pV", conn->base.name, &vaf);
	va_end(args);
}

/* Logged even after a disconnect that overtook the frame, since it explains more. */
void rio_rdma_srv_violation(struct rio_rdma_srv *conn, const char *cause)
{
	rio_rdma_srv_mark(conn);
	rio_stat_inc(server_protocol_errors);
	rio_rdma_server_warn(conn->server, "closed %s: protocol error: %s", conn->base.name, cause);
}

/* The error may have caused a disconnect that came first, so it is logged in any case. */
void rio_rdma_srv_wc_error(struct rio_rdma_srv *conn, const struct ib_wc *wc)
{
	rio_rdma_srv_close(conn);
	if (wc->status == IB_WC_LOC_LEN_ERR)
		rio_rdma_srv_violation(conn, "oversized frame");
	else if (wc->status != IB_WC_WR_FLUSH_ERR)
		rio_rdma_server_warn(conn->server, "closed %s: %s", conn->base.name,
				     ib_wc_status_msg(wc->status));
}
