/* SPDX-License-Identifier: GPL-2.0 */
/* A session, which is a set of lanes to one server. */
#ifndef _RIO_RPC_CLIENT_SESSION_H
#define _RIO_RPC_CLIENT_SESSION_H

#include <linux/kref.h>
#include <linux/ratelimit.h>

#include "compat/compat.h"
#include "gateway.h"
#include "lane.h"
#include "state.h"

/**
 * struct rio_rpc_session - joins one client to one server, and outlives connections
 * @ref: its users'. Calls and connections hold none: the release ends them.
 * @config: with the defaults filled in, and without its key, label and gateways
 * @net: the opener's network namespace
 * @hmac: keyed, or NULL
 * @tls: derived from the key, if the session uses TLS
 * @wire_id: names the session to the server
 * @opened: when, in jiffies
 * @outlasts_refusal: a refusal does not end it
 * @log_limit: for lines about its connections
 * @gateways: its server, or those that it chooses from
 * @state: the sum of its lanes, and its watchers
 * @release: frees the session after the last put
 * @lanes: as many as configured
 *
 * The members before @gateways are constant, but for the away timeout and @outlasts_refusal.
 */
struct rio_rpc_session {
	struct kref ref;
	struct rio_rpc_config config;
	struct net *net;
	struct crypto_shash *hmac;
	struct rio_tls_key tls;
	u8 wire_id[RIO_RPC_SESSION_ID_SIZE];
	unsigned long opened;
	bool outlasts_refusal;
	struct ratelimit_state log_limit;

	struct rio_gateways gateways;
	struct rio_session_state state;
	struct work_struct release;

	struct rio_rpc_lane lanes[];
};

#define rio_for_each_lane(lane, session) \
	for (lane = (session)->lanes; lane < (session)->lanes + (session)->config.lanes; lane++)

/* Writeback may wait for a connection, so only the first of these is WQ_MEM_RECLAIM. */
extern struct workqueue_struct *rio_connect_wq;
extern struct workqueue_struct *rio_session_wq;

#endif /* _RIO_RPC_CLIENT_SESSION_H */
