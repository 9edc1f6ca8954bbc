// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * A lane never changes loops, so its calls and cached replies need no lock. But a connection
 * gets its queues, and so its loop, before its HELLO says which lane it is for. So it is
 * placed by the affinity in its connect request, which is the same for all connections of
 * a lane. The place lasts while a connection or a lane has it.
 *
 * Nothing is trusted here: a stranger who names another's affinity only gets the same loop.
 * Clients that name none are all on the first loop.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "place.h"

struct place {
	uint32_t affinity;	/* first, as the tree's key */
	unsigned int loop, refs;
};

static int compare(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void rs_places_init(struct rs_places *places, unsigned int nr_loops)
{
	*places = (struct rs_places){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.nr_loops = nr_loops,
		.last = nr_loops - 1,
	};
}

/* Loops with equal loads take turns. */
static unsigned int least_loaded(const struct rs_places *places)
{
	unsigned int best = (places->last + 1) % places->nr_loops;

	for (unsigned int i = 2; i <= places->nr_loops; i++) {
		unsigned int loop = (places->last + i) % places->nr_loops;

		if (places->load[loop] < places->load[best])
			best = loop;
	}
	return best;
}

static struct place *find_or_add(struct rs_places *places, uint32_t affinity)
{
	struct place *place, **found = tfind(&affinity, &places->by_affinity, compare);

	if (found)
		return *found;
	place = malloc(sizeof(*place));
	if (!place)
		return NULL;
	*place = (struct place){ affinity, affinity ? least_loaded(places) : 0, 0 };
	if (!tsearch(place, &places->by_affinity, compare)) {
		free(place);
		return NULL;
	}
	places->last = place->loop;
	return place;
}

/*
 * A lane has two references, its own and its connection's, but only once its handshake is
 * over. It weighs two from the start. Affinity 0 stands for any number of lanes.
 */
static unsigned int weight(const struct place *place)
{
	return place->affinity && place->refs ? 2 : place->refs;
}

static void add_refs(struct rs_places *places, struct place *place, int refs)
{
	places->load[place->loop] -= weight(place);
	place->refs += refs;
	places->load[place->loop] += weight(place);
}

/* Return: the loop, or -ENOMEM. It cannot fail for an affinity that is held already. */
int rs_place_get(struct rs_places *places, uint32_t affinity)
{
	struct place *place;
	int loop = -ENOMEM;

	pthread_mutex_lock(&places->lock);
	place = find_or_add(places, affinity);
	if (place) {
		loop = (int)place->loop;
		add_refs(places, place, 1);
	}
	pthread_mutex_unlock(&places->lock);
	return loop;
}

void rs_place_put(struct rs_places *places, uint32_t affinity)
{
	struct place *place;

	pthread_mutex_lock(&places->lock);
	place = *(struct place **)tfind(&affinity, &places->by_affinity, compare);
	add_refs(places, place, -1);
	if (!place->refs) {
		tdelete(place, &places->by_affinity, compare);
		free(place);
	}
	pthread_mutex_unlock(&places->lock);
}
