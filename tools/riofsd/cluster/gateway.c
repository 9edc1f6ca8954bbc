// SPDX-License-Identifier: GPL-2.0
/* One run of a gateway: joining the cluster, its chores, and leaving. */
#include <string.h>
#include <unistd.h>

#include "../log.h"
#include "../stable.h"
#include "private.h"

/* A dead run's clients are awaited from the first look on, even if nobody asks for a lock. */
#define GRACE_LOOK_SECONDS	5

static void *do_chores(void *unused)
{
	carried_prune();
	for (unsigned int seconds = 0;; seconds++) {
		roster_scan();
		records_tick();
		if (!(seconds % GRACE_LOOK_SECONDS) || cluster_grace_suspected())
			grace_check();
		sleep(1);
	}
	return unused;
}

int gateway_start(struct rio_server *server, struct state *state)
{
	int err;

	if (orphans_rule_out())
		return -1;
	err = appends_open() ?: alive_start() ?: roster_join() ?: grace_adopt(state) ?:
	      records_start() ?: requests_serve(server) ?:
	      cluster_thread("rio-cluster", do_chores, NULL);
	if (err)
		return fail("cannot join the cluster of %s: %s", options.cluster, strerror(-err));
	failover_start(server, state->verifier);
	state->verifier = 0;
	say("is a gateway in the cluster of %s", options.cluster);
	if (!options.fence)
		say("warning: without --fence, it takes no clients from a gateway that has died or frozen");
	return 0;
}

void gateway_drain(void)
{
	requests_hold();
}

void gateway_freeze(struct rio_server *server)
{
	requests_hold();
	carried_collect(server);
	/* Its clients' grace period starts with their sessions' end, so the sync after that is short. */
	syncfs(cluster_fd);
}

void gateway_settle(void)
{
	records_stop();
}

/* If a sync has failed, what is left in this host's cache is as harmless as a program's. */
int gateway_stop(bool synced)
{
	int err = synced ? carried_save(verifier_to_keep()) : 0;

	if (err)
		say("cannot write in %s/verifiers: %s; clients must send their unstable writes again",
		    options.cluster, strerror(-err));
	err = roster_retire(own_tag);
	return err ? fail("cannot leave the cluster of %s: %s", options.cluster, strerror(-err)) : 0;
}
