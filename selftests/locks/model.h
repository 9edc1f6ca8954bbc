/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who holds what, in memory that all processes of the test share.
 *
 * An actor gives up a lock here before it asks for that, and enters one only
 * after it got it. So whatever the model shows as held really is believed held.
 */
#ifndef LOCKS_MODEL_H
#define LOCKS_MODEL_H

#include <pthread.h>
#include <stdbool.h>

#define MOUNTS		3
#define ACTORS		6		/* actor N uses mount N % MOUNTS */
#define FILES		2
#define BYTES		8		/* the last stands for all up to the end */

enum kind { POSIX, OFD, FLOCK, KINDS };
enum type { NONE, SHARED, EXCLUSIVE };

/* One actor's descriptor of one file. */
struct view {
	unsigned char held[KINDS][BYTES];
	bool owed;			/* another has its lock, so it must be told */
	bool excused;			/* it may be told so, for a reason of its own */
	unsigned int opened;		/* the model's @lapses at that time */
};

struct model {
	pthread_mutex_t mutex;
	struct view views[ACTORS][FILES];
	_Atomic unsigned int crashes;	/* odd while recovery may be under way */
	_Atomic unsigned int lapses;	/* odd while a client may miss the grace period */
	_Atomic unsigned int steps[ACTORS];
	_Atomic unsigned int grants, refusals, losses;
	_Atomic bool stop;
};

extern struct model *model;

void model_start(void);
/* Lowers what @view holds of these bytes to at most @type. */
void model_lower(struct view *view, enum kind kind, int start, int end, enum type type);
/* Whoever else holds these bytes has lost them. @lapses is from before the request. */
void model_grant(int actor, int file, enum kind kind, int start, int end, enum type type,
		 unsigned int lapses);
/* A request has failed, so @actor holds @before again, unless another does by now. */
void model_restore(int actor, int file, enum kind kind, const unsigned char *before);
/* Forgets all its locks. Returns whether it has to be told of a loss. */
bool model_close(struct view *view);
bool model_owes(const struct view *view);
bool model_allows_loss(const struct view *view);

/* Never returns. */
void actor_run(int actor, const char *mount, unsigned int seed);
int open_file(const char *mount, int file);

#endif
