// SPDX-License-Identifier: GPL-2.0
/*
 * Moving a session from one gateway to the next.
 *
 * All lanes of a session use the same gateway. The session moves on when no lane is
 * connected, and one has failed on each of that gateway's paths. It does not come back
 * until it has gone round.
 *
 * A new epoch promises that no call of the last one still runs. To keep that promise a
 * gateway must know which epoch was the last, so each HELLO names it, and a WELCOME
 * counts only if no other epoch has begun since its HELLO.
 */
#include <linux/slab.h>

#include "rio/hooks.h"
#include "session.h"

static bool rio_addrs_valid(const struct sockaddr_storage *addrs, unsigned int nr,
			    sa_family_t source)
{
	unsigned int i;

	if (!nr || nr > RIO_RPC_ADDRS_MAX)
		return false;
	for (i = 0; i < nr; i++) {
		sa_family_t family = addrs[i].ss_family;

		if ((family != AF_INET && family != AF_INET6) ||
		    (source != AF_UNSPEC && source != family))
			return false;
	}
	return true;
}

bool rio_gateways_valid(const struct rio_rpc_config *config)
{
	sa_family_t source = config->source.ss_family;
	unsigned int i;

	if (config->nr_gateways >= RIO_RPC_GATEWAYS_MAX)
		return false;
	for (i = 0; i < config->nr_gateways; i++)
		if (!rio_addrs_valid(config->gateways[i].addrs, config->gateways[i].nr_addrs,
				     source))
			return false;
	return rio_addrs_valid(config->addrs, config->nr_addrs, source);
}

unsigned int rio_gateways_most_addrs(const struct rio_rpc_config *config)
{
	unsigned int i, most = config->nr_addrs;

	for (i = 0; i < config->nr_gateways; i++)
		most = max(most, config->gateways[i].nr_addrs);
	return most;
}

int rio_gateways_init(struct rio_gateways *gateways, const struct rio_rpc_config *config)
{
	unsigned int i;

	spin_lock_init(&gateways->lock);
	gateways->nr = 1 + config->nr_gateways;
	gateways->all = rio_step_alloc(kvcalloc(gateways->nr, sizeof(*gateways->all),
						GFP_KERNEL_ACCOUNT));
	if (!gateways->all)
		return -ENOMEM;
	memcpy(gateways->all->addrs, config->addrs, sizeof(config->addrs));
	gateways->all->nr_addrs = config->nr_addrs;
	for (i = 1; i < gateways->nr; i++)
		gateways->all[i] = config->gateways[i - 1];
	return 0;
}

void rio_gateways_destroy(struct rio_gateways *gateways)
{
	kvfree(gateways->all);
}

/* Return: the number of paths to all gateways together. */
unsigned int rio_gateways_nr_paths(const struct rio_rpc_session *session)
{
	unsigned int i, nr = 0;

	for (i = 0; i < session->gateways.nr; i++)
		nr += rio_nr_paths(&session->gateways.all[i], &session->config);
	return nr;
}

/* Return: the epoch for a HELLO to name. */
u64 rio_gateways_epoch(struct rio_gateways *gateways)
{
	u64 epoch;

	spin_lock(&gateways->lock);
	epoch = gateways->epoch;
	spin_unlock(&gateways->lock);
	return epoch;
}

/* Whether the session has moved on since the lane chose its path. */
bool rio_lane_is_left_behind(const struct rio_rpc_lane *lane)
{
	return lane->path.turn != READ_ONCE(lane->session->gateways.turn);
}

/* Give the lane its first path to the gateway that is in use. */
void rio_lane_go_home(struct rio_rpc_lane *lane)
{
	const struct rio_gateways *gateways = &lane->session->gateways;
	struct rio_path *path = &lane->path;

	path->turn = READ_ONCE(gateways->turn);
	path->gateway = &gateways->all[path->turn % gateways->nr];
	rio_path_set(path, &lane->session->config, lane->id.index, 0);
	lane->connector.misses = 0;
}

/* Return: why the lane must not take the WELCOME that it has got, or NULL. */
static const char *rio_lane_judge_welcome(const struct rio_rpc_lane *lane, u64 epoch)
{
	const struct rio_gateways *gateways = &lane->session->gateways;
	u64 named = le64_to_cpu(lane->handshake.transcript.hello.epoch);

	if (gateways->nr == 1)
		return NULL;
	if (rio_lane_is_left_behind(lane) || (epoch != gateways->epoch && named != gateways->epoch))
		return "the session has moved on";
	if (gateways->last && gateways->last != lane->path.gateway &&
	    (epoch ^ gateways->epoch) >> RIO_RPC_EPOCH_CLUSTER_SHIFT)
		return "it is not in one cluster with the session's last server";
	return NULL;
}

/* The lane has a valid WELCOME. Return: whether it is up. If not, its connection has failed. */
bool rio_lane_join_gateway(struct rio_rpc_lane *lane)
{
	u64 epoch = le64_to_cpu(lane->handshake.transcript.welcome.epoch);
	struct rio_gateways *gateways = &lane->session->gateways;
	const char *objection;
	bool moved = false;

	spin_lock(&gateways->lock);
	objection = rio_lane_judge_welcome(lane, epoch);
	if (!objection) {
		moved = gateways->last && gateways->last != lane->path.gateway;
		WRITE_ONCE(gateways->last, lane->path.gateway);
		gateways->epoch = epoch;
		__set_bit(lane->id.index, &gateways->welcomed);
	}
	spin_unlock(&gateways->lock);

	if (objection)
		rio_conn_fail(lane->conn, -ECONNREFUSED, "%s", objection);
	if (moved) {
		rio_stat_inc(failovers);
		pr_notice_ratelimited("%pISpc: this gateway has taken over the session\n",
				      lane->id.peer);
	}
	return !objection;
}

/* The lane has no connection. With @give_up it has tried every path to its gateway. */
void rio_lane_leave_gateway(struct rio_rpc_lane *lane, bool give_up)
{
	struct rio_rpc_session *session = lane->session;
	struct rio_gateways *gateways = &session->gateways;
	struct rio_rpc_lane *other;

	spin_lock(&gateways->lock);
	__clear_bit(lane->id.index, &gateways->welcomed);
	if (give_up && gateways->nr > 1 && !gateways->welcomed && !rio_lane_is_left_behind(lane)) {
		WRITE_ONCE(gateways->turn, gateways->turn + 1);
		/* Each drops its attempt, which might take seconds to fail. */
		rio_for_each_lane(other, session)
			rio_tick_now(&other->timer);
	}
	spin_unlock(&gateways->lock);
}
