// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Closing a connection, and saying why. Any code may do so at any time, since it only
 * marks the connection. Its next turn tears it down.
 */
#include <stdio.h>

#include "private.h"

/* Fails @conn without a word. */
void rs_conn_close(struct rs_conn *conn)
{
	if (!rs_conn_alive(conn))
		return;
	conn->state = RS_CONN_FAILED;
	list_del_init(&conn->wait_node);
	rs_conn_wake(conn);
}

void rs_conn_fail(struct rs_conn *conn, const char *format, ...)
{
	char cause[256];
	va_list args;

	if (rs_conn_alive(conn) && conn->state != RS_CONN_PARTING) {
		va_start(args, format);
		vsnprintf(cause, sizeof(cause), format, args);
		va_end(args);
		rs_log(conn->loop, LOG_WARNING, "closed %s: %s", conn->base.name, cause);
	}
	rs_conn_close(conn);
}

void rs_conn_violation(struct rs_conn *conn, const char *cause)
{
	if (rs_conn_alive(conn))
		conn->loop->count.protocol_errors++;
	rs_conn_fail(conn, "protocol error: %s", cause);
}

/* A flush is the echo of a disconnect, or of an error that is reported elsewhere. */
void rs_conn_bad_completion(struct rs_conn *conn, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		rs_conn_close(conn);
	else if (wc->status == IBV_WC_LOC_LEN_ERR)
		rs_conn_violation(conn, "oversized frame");
	else
		rs_conn_fail(conn, "%s", ibv_wc_status_str(wc->status));
}
