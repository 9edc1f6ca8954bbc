// SPDX-License-Identifier: GPL-2.0
/*
 * Opening, finding and freeing sessions. Opening sets up each lane and starts its
 * first connection. The last put queues a work item, which ends the session,
 * waits until nothing refers to its lanes, and frees it.
 */
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>

#include "rio/hooks.h"
#include "rpc/proof.h"
#include "session.h"

#define RIO_DEFAULT_SLOTS		128
#define RIO_DEFAULT_QUEUE_DEPTH		128
#define RIO_DEFAULT_KEEPALIVE_MS	4000
#define RIO_DEFAULT_RESPONSE_MS		60000
#define RIO_DEFAULT_CANCEL_GRACE_MS	5000
/* A caller that has been killed waits out the grace. */
#define RIO_CANCEL_GRACE_MAX_MS		60000

/* By id. A session leaves before it is freed, and its last put may precede that. */
static DEFINE_XARRAY(rio_sessions);
static atomic_long_t rio_session_ids;

static bool rio_config_valid(const struct rio_rpc_config *config)
{
	return rio_gateways_valid(config) && config->lanes <= RIO_RPC_LANES_MAX &&
	       config->slots <= RIO_RPC_SLOTS_MAX && config->queue_depth <= RIO_CREDITS_MAX &&
	       (!config->queue_depth || config->queue_depth >= RIO_CREDITS_MIN) &&
	       config->keepalive_ms <= RIO_KEEPALIVE_MAX_MS &&
	       (!config->keepalive_ms || config->keepalive_ms >= RIO_KEEPALIVE_MIN_MS) &&
	       config->cancel_grace_ms <= RIO_CANCEL_GRACE_MAX_MS &&
	       config->ack_timeout <= RIO_RPC_ACK_TIMEOUT_MAX &&
	       !config->key == config->no_auth && config->proto <= RIO_PROTO_TLS &&
	       (config->key || config->proto != RIO_PROTO_TLS) &&
	       (!config->tcp_port || config->proto == RIO_PROTO_AUTO);
}

static void rio_session_configure(struct rio_rpc_session *session,
				  const struct rio_rpc_config *wanted, unsigned int lanes)
{
	struct rio_rpc_session_info *info = &session->state.info;
	struct rio_rpc_config *config = &session->config;

	*config = *wanted;
	config->key = NULL;
	config->label = NULL;
	config->gateways = NULL;
	config->lanes = lanes;
	config->slots = wanted->slots ?: RIO_DEFAULT_SLOTS;
	config->queue_depth = wanted->queue_depth ?: RIO_DEFAULT_QUEUE_DEPTH;
	config->keepalive_ms = wanted->keepalive_ms ?: RIO_DEFAULT_KEEPALIVE_MS;
	config->response_timeout_ms = wanted->response_timeout_ms ?: RIO_DEFAULT_RESPONSE_MS;
	config->cancel_grace_ms = wanted->cancel_grace_ms ?: RIO_DEFAULT_CANCEL_GRACE_MS;
	config->tcp_port = wanted->tcp_port ?: RIO_DEFAULT_TCP_PORT;

	info->id = atomic_long_inc_return(&rio_session_ids);
	strscpy(info->label, wanted->label ?: "", sizeof(info->label));
	info->peer = config->addrs[0];
	info->proto = config->proto;
	info->nr_gateways = config->nr_gateways;
	info->lanes = lanes;
	info->slots = lanes * config->slots;
	/* What nearly every device can do, until this one is known. */
	info->max_payload = RIO_PAYLOAD_MAX;
	info->max_pages = RIO_PAYLOAD_MAX / PAGE_SIZE;
}

static int rio_session_set_key(struct rio_rpc_session *session, const u8 *key)
{
	struct crypto_shash *hmac = rio_proof_alloc(key);

	if (IS_ERR(hmac))
		return PTR_ERR(hmac);
	session->hmac = hmac;
	return session->config.proto == RIO_PROTO_TLS ? rio_proof_tls_key(hmac, &session->tls) : 0;
}

/* On failure, and in the end, rio_session_free() frees the slots. */
static int rio_lane_init(struct rio_rpc_lane *lane, struct rio_rpc_session *session)
{
	spin_lock_init(&lane->lock);
	lane->session = session;
	lane->id.session = session->state.info.id;
	lane->id.index = lane - session->lanes;
	lane->affinity = get_random_u32() | 1;
	timer_setup(&lane->timer, rio_lane_timer, 0);
	rio_delivery_init(&lane->delivery);
	rio_pending_init(&lane->pending, &lane->id, &lane->timer, &lane->delivery);
	rio_connector_init(&lane->connector);
	lane->id.peer = &lane->path.peer;
	rio_lane_go_home(lane);
	rio_failback_init(lane);
	return rio_slots_init(&lane->table, &lane->id, &lane->pending, session->config.slots);
}

static bool rio_lane_is_quiet(struct rio_rpc_lane *lane)
{
	bool quiet;

	spin_lock_bh(&lane->lock);
	quiet = lane->ended && !lane->nr_conns && rio_delivery_is_idle(&lane->delivery);
	spin_unlock_bh(&lane->lock);
	return quiet;
}

/* The session has ended and has no user: wait until only its timer refers to the lane. */
static void rio_lane_destroy(struct rio_rpc_lane *lane)
{
	/* An ended lane queues no work, but one that is queued may yet make a connection. */
	wait_event(lane->session->state.wait, rio_lane_is_quiet(lane));
	cancel_delayed_work_sync(&lane->connector.work);
	cancel_delayed_work_sync(&lane->failback.work);
	wait_event(lane->session->state.wait, rio_lane_is_quiet(lane));
}

static void rio_session_free(struct rio_rpc_session *session)
{
	struct rio_rpc_lane *lane;

	rio_for_each_lane(lane, session)
		rio_slots_destroy(&lane->table);
	rio_gateways_destroy(&session->gateways);
	crypto_free_shash(session->hmac);
	memzero_explicit(&session->tls, sizeof(session->tls));
	put_net(session->net);
	kvfree(session);
}

static void rio_session_release(struct work_struct *work)
{
	struct rio_rpc_session *session = container_of(work, struct rio_rpc_session, release);
	struct rio_rpc_lane *lane;

	xa_erase(&rio_sessions, session->state.info.id);
	rio_session_end(session, -ESHUTDOWN, "the session was closed");
	rio_for_each_lane(lane, session)
		rio_lane_destroy(lane);
	/* Until it has ended, a lane may start the timers of the others. */
	rio_for_each_lane(lane, session)
		timer_delete_sync(&lane->timer);
	cancel_work_sync(&session->state.notify);
	rio_session_free(session);
	rio_stat_dec(sessions);
}

static int rio_session_init(struct rio_rpc_session *session, const struct rio_rpc_config *config)
{
	struct rio_rpc_lane *lane;
	int err;

	kref_init(&session->ref);
	session->net = get_net(current->nsproxy->net_ns);
	session->opened = jiffies;
	ratelimit_default_init(&session->log_limit);
	ratelimit_set_flags(&session->log_limit, RATELIMIT_MSG_ON_RELEASE);
	rio_session_state_init(&session->state);
	INIT_WORK(&session->release, rio_session_release);

	err = rio_gateways_init(&session->gateways, config);
	if (err)
		return err;
	rio_for_each_lane(lane, session) {
		err = rio_lane_init(lane, session);
		if (err)
			return err;
	}
	err = config->key ? rio_session_set_key(session, config->key) : 0;
	return err ?: get_random_bytes_wait(session->wire_id, sizeof(session->wire_id));
}

/**
 * rio_rpc_session_open() - start a session with a server
 * @config: copied, with its key, label and gateways
 *
 * This does not wait for the connection. Calls may be submitted at once, and
 * fail with -ESHUTDOWN if it cannot be made. The session stays in the caller's
 * network namespace.
 *
 * Context: may sleep.
 * Return: the session, with one reference, or an error pointer: -EINVAL if a
 * member of @config is out of range, or -EOPNOTSUPP for TLS on a kernel without it.
 */
struct rio_rpc_session *rio_rpc_session_open(const struct rio_rpc_config *config)
{
	struct rio_rpc_session *session;
	struct rio_rpc_lane *lane;
	unsigned int lanes;
	int err;

	if (!rio_config_valid(config))
		return ERR_PTR(-EINVAL);
	if (config->proto == RIO_PROTO_TLS && !RIO_HAS_TLS)
		return ERR_PTR(-EOPNOTSUPP);
	lanes = config->lanes ?: rio_gateways_most_addrs(config);
	session = rio_step_alloc(kvzalloc(struct_size(session, lanes, lanes), GFP_KERNEL_ACCOUNT));
	if (!session)
		return ERR_PTR(-ENOMEM);
	rio_session_configure(session, config, lanes);
	err = rio_session_init(session, config) ?:
	      rio_step(xa_insert(&rio_sessions, session->state.info.id, session, GFP_KERNEL));
	if (err) {
		rio_session_free(session);
		return ERR_PTR(err);
	}

	rio_stat_inc(sessions);
	rio_for_each_lane(lane, session)
		queue_delayed_work(rio_connect_wq, &lane->connector.work, 0);
	return session;
}
EXPORT_SYMBOL_RIO(rio_rpc_session_open);

/**
 * rio_rpc_session_get() - take another reference to a session
 * @session: one that the caller holds
 *
 * Context: any.
 * Return: @session.
 */
struct rio_rpc_session *rio_rpc_session_get(struct rio_rpc_session *session)
{
	kref_get(&session->ref);
	return session;
}
EXPORT_SYMBOL_RIO(rio_rpc_session_get);

static void rio_session_unused(struct kref *ref)
{
	struct rio_rpc_session *session = container_of(ref, struct rio_rpc_session, ref);

	queue_work(rio_session_wq, &session->release);
}

/**
 * rio_rpc_session_put() - drop a reference to a session
 * @session: the session. The last reference goes only after its last watcher.
 *
 * The last put ends the session in the background, and any calls with it. Before
 * a module unloads, it waits for its calls' last callbacks to start and then
 * calls synchronize_rcu(), which waits for them to return.
 *
 * Context: any, a call's callback included.
 */
void rio_rpc_session_put(struct rio_rpc_session *session)
{
	kref_put(&session->ref, rio_session_unused);
}
EXPORT_SYMBOL_RIO(rio_rpc_session_put);

struct rio_rpc_session *rio_rpc_session_find_from(u64 id)
{
	struct rio_rpc_session *session;
	unsigned long index;

	xa_lock(&rio_sessions);
	xa_for_each_start(&rio_sessions, index, session, min_t(u64, id, ULONG_MAX))
		if (kref_get_unless_zero(&session->ref))
			break;
	xa_unlock(&rio_sessions);
	return session;
}
