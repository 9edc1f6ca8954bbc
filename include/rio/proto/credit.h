/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Credit arithmetic. One credit is one receive that the peer has posted, and
 * every frame spends one. A receiver posts a receive again once it has handled
 * the frame, whatever becomes of the message. It may gather a few while neither
 * side is short of credits.
 *
 * Ordinary traffic leaves a reserve for control frames. The very last credit
 * goes only to a frame that grants one, so a side with none left has always
 * given its peer the means to answer. An update is due only for two credits or
 * more and costs one, so updates alone die out.
 */
#ifndef _RIO_PROTO_CREDIT_H
#define _RIO_PROTO_CREDIT_H

#include <rio/proto/base.h>

#define RIO_CREDIT_RESERVE	2

struct rio_credits {
	__u16 avail;		/* frames that we may send */
	__u16 ceiling;		/* the most that the peer said it would grant */
	__u16 granted;		/* frames that the peer may send */
	__u16 owed;		/* receives posted and not yet granted */
};

static inline void rio_credits_init(struct rio_credits *c, __u16 posted, __u16 peer_credits,
				    __u16 peer_max_credits)
{
	c->avail = peer_credits;
	c->ceiling = peer_max_credits;
	c->granted = posted;
	c->owed = 0;
}

static inline bool rio_credits_may_send(const struct rio_credits *c, bool control)
{
	if (!control)
		return c->avail > RIO_CREDIT_RESERVE;
	return c->avail > 1 || (c->avail == 1 && c->owed);
}

/* Account for a frame about to be sent. Return: the grant that it carries. */
static inline __u16 rio_credits_spend(struct rio_credits *c)
{
	__u16 grant = c->owed;

	c->avail--;
	c->granted += grant;
	c->owed = 0;
	return grant;
}

/* Account for a received frame. Return: NULL, or the rule that it breaks. */
static inline const char *rio_credits_receive(struct rio_credits *c, __u16 grant)
{
	if (!c->granted)
		return "more frames than credits";
	if (grant > c->ceiling - c->avail)
		return "a credit grant overflows";
	c->granted--;
	c->avail += grant;
	return NULL;
}

/* Account for one more posted receive. */
static inline void rio_credits_posted(struct rio_credits *c)
{
	c->owed++;
}

/* Whether to send a CREDIT frame, if no other frame can carry the grant. */
static inline bool rio_credits_update_due(const struct rio_credits *c)
{
	return c->owed >= 2 && c->owed >= c->granted;
}

#endif /* _RIO_PROTO_CREDIT_H */
