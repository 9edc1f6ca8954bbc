/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a dead server from a slow one, on any transport. The owner's lock guards it all. */
#ifndef _RIO_KEEPALIVE_H
#define _RIO_KEEPALIVE_H

#include <linux/jiffies.h>

#include <rio/proto/credit.h>
#include <rio/proto/frame.h>

struct rio_conn;

/**
 * struct rio_keepalive - a connection's signs of life
 * @interval: as agreed, in jiffies
 * @heard: when the last frame came
 * @pinged: when the silence since then led to a ping, or 0
 * @starved: since when messages have had no credit, or 0
 * @ping_due: a ping is to be sent
 * @answer_due: any frame is to be sent, as when the peer has pinged
 */
struct rio_keepalive {
	unsigned long interval;
	unsigned long heard;
	unsigned long pinged;
	unsigned long starved;
	bool ping_due;
	bool answer_due;
};

/* The time, for a member in which 0 means never. */
static inline unsigned long rio_stamp(void)
{
	return jiffies ?: -1UL;
}

static inline void rio_keepalive_heard(struct rio_keepalive *k, const struct rio_frame_info *f)
{
	k->heard = jiffies;
	k->pinged = 0;
	if (f->flags & RIO_FRAME_F_PING)
		k->answer_due = true;
}

static inline void rio_keepalive_starved(struct rio_keepalive *k, bool starved)
{
	k->starved = starved ? k->starved ?: rio_stamp() : 0;
}

/* Whether a CREDIT frame is due: a ping, a ping's answer, or a grant that no message carried. */
static inline bool rio_keepalive_wants_frame(const struct rio_keepalive *k,
					     const struct rio_credits *credits)
{
	return k->ping_due || k->answer_due || rio_credits_update_due(credits);
}

void rio_keepalive_frame(struct rio_keepalive *k, struct rio_frame_info *f);
unsigned long rio_keepalive_watch(struct rio_conn *conn);

#endif /* _RIO_KEEPALIVE_H */
