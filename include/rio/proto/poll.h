/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * When to poll for a while before sleeping. A poll that finds nothing is wasted, and may
 * even have kept the processor from whoever was to answer. So after each such miss twice
 * as many waits go without one, and each hit halves that number again. Where polling never
 * helps, it ends up being tried in one wait of about a thousand.
 */
#ifndef _RIO_PROTO_POLL_H
#define _RIO_PROTO_POLL_H

#include <rio/proto/base.h>

#define RIO_POLL_DEFAULT_US	50
#define RIO_POLL_MAX_US		10000
#define RIO_POLL_BACKOFF_MAX	1023

/* Starts out zeroed. */
struct rio_poller {
	__u16 skip;		/* waits before the next poll */
	__u16 backoff;
};

/* A wait begins. Return: whether to poll. */
static inline bool rio_poll_begins(struct rio_poller *p)
{
	if (!p->skip)
		return true;
	p->skip--;
	return false;
}

static inline void rio_poll_hit(struct rio_poller *p)
{
	p->backoff /= 2;
}

static inline void rio_poll_missed(struct rio_poller *p)
{
	p->backoff = (2 * p->backoff + 1) & RIO_POLL_BACKOFF_MAX;
	p->skip = p->backoff;
}

#endif /* _RIO_PROTO_POLL_H */
