/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Which loop serves which lane. Any loop may call these functions. */
#ifndef RS_PLACE_H
#define RS_PLACE_H

#include <pthread.h>

#include <rio-server.h>

struct rs_places {
	pthread_mutex_t lock;
	void *by_affinity;
	unsigned int nr_loops, last;
	unsigned int load[RIO_SERVER_LOOPS_MAX];	/* the weight of its places */
};

void rs_places_init(struct rs_places *places, unsigned int nr_loops);
int rs_place_get(struct rs_places *places, uint32_t affinity);
void rs_place_put(struct rs_places *places, uint32_t affinity);

#endif /* RS_PLACE_H */
