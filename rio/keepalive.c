// SPDX-License-Identifier: GPL-2.0
/*
 * A dead peer gives no completion and no event, so each wait on it has a deadline here.
 */
#include "rio/conn.h"
#include "rio/stats.h"

/* Make @f the CREDIT frame that is due. */
void rio_keepalive_frame(struct rio_keepalive *k, struct rio_frame_info *f)
{
	*f = (struct rio_frame_info) {
		.type = RIO_FRAME_CREDIT,
		.flags = k->ping_due ? RIO_FRAME_F_PING : 0,
	};
	if (k->ping_due)
		rio_stat_inc(keepalives);
	else if (!k->answer_due)
		rio_stat_inc(credit_updates);
	k->ping_due = false;
}

static void rio_watch_credits(struct rio_conn *conn)
{
	const struct rio_keepalive *k = &conn->keepalive;

	/* If the peer is silent too, leave it to the keepalive, whose message says more. */
	if (k->starved && !k->pinged &&
	    time_after(jiffies, k->starved + RIO_KEEPALIVE_MISSES * k->interval))
		rio_conn_fail(conn, -ETIMEDOUT, "the peer has returned no credit for %u ms",
			      jiffies_to_msecs(jiffies - k->starved));
}

/*
 * Ping a silent peer, and fail the connection if it does not answer. The time
 * counts from the ping and not from the last frame, so that a pause of this host
 * is not blamed on the peer. Return: when to look again.
 */
unsigned long rio_keepalive_watch(struct rio_conn *conn)
{
	struct rio_keepalive *k = &conn->keepalive;
	unsigned long patience = (RIO_KEEPALIVE_MISSES - 1) * k->interval;

	rio_watch_credits(conn);
	if (!k->pinged) {
		if (time_before(jiffies, k->heard + k->interval))
			return k->heard + k->interval;
		k->pinged = rio_stamp();
		k->ping_due = true;
	} else if (rio_conn_silence(conn) >= patience) {
		rio_stat_inc(keepalive_timeouts);
		rio_conn_fail(conn, -ETIMEDOUT, "nothing heard for %u ms",
			      jiffies_to_msecs(jiffies - k->heard));
	}
	return time_before(k->pinged + patience, jiffies + k->interval) ?
	       k->pinged + patience : jiffies + k->interval;
}
