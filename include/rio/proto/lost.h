/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * Receives that a shared queue may have lost.
 *
 * A queue pair that dies in the middle of a frame can take a shared receive with it, and
 * no completion says so. The queue therefore posts one more for each user that leaves.
 * Only receives that were posted at that time can be lost, so as they come back, the
 * estimate falls to the number that are really gone.
 */
#ifndef _RIO_PROTO_LOST_H
#define _RIO_PROTO_LOST_H

/* A queue that may have lost this many takes no new users, and goes with its last one. */
#define RIO_LOST_MAX	256

struct rio_lost {
	unsigned int era;	/* rises when a user leaves; a receive notes it when posted */
	unsigned int suspects;	/* receives of earlier eras that have not come back */
	unsigned int count;	/* the most that can be lost */
};

static inline void rio_lost_bound(struct rio_lost *lost)
{
	if (lost->count > lost->suspects)
		lost->count = lost->suspects;
}

/* A user has left while @posted receives were out, and may have taken @most of them. */
static inline void rio_lost_leave(struct rio_lost *lost, unsigned int posted, unsigned int most)
{
	lost->era++;
	lost->suspects = posted;
	lost->count += most;
	rio_lost_bound(lost);
}

/* A receive that was posted in @era has come back. */
static inline void rio_lost_found(struct rio_lost *lost, unsigned int era)
{
	if (era == lost->era)
		return;
	lost->suspects--;
	rio_lost_bound(lost);
}

#endif /* _RIO_PROTO_LOST_H */
