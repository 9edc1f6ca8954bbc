/* SPDX-License-Identifier: GPL-2.0 */
/* Counters, kept for each CPU from the moment the module is loaded. */
#ifndef _RIO_STATS_H
#define _RIO_STATS_H

#include <linux/percpu.h>

/* Totals only rise. Their names are public: scripts read them. */
#define RIO_TOTALS(X)								\
	X(calls)		/* submitted */					\
	X(replies)		/* that matched a slot */			\
	X(late_replies)		/* of those, after the caller had left */	\
	X(unmatched_replies)							\
	X(failed_calls)		/* completed with an error of rio's */		\
	X(timeouts)		/* deadlines, response and away timeouts */	\
	X(cancels)		/* xids sent in a CANCEL */			\
	X(resends)								\
	X(wait_notices)								\
	X(slot_waits)		/* calls that could not start at once */	\
	X(stalls)		/* long waits, logged or rate-limited */	\
	X(connects)		/* handshakes completed */			\
	X(reconnects)		/* of those, not a lane's first */		\
	X(connect_failures)							\
	X(sessions_lost)	/* the server no longer knew a session */	\
	X(fences)		/* established connections drained */		\
	X(cancel_fences)	/* of those, for a cancel left unanswered */	\
	X(protocol_errors)							\
	X(keepalives)		/* pings sent */				\
	X(keepalive_timeouts)							\
	X(credit_updates)	/* frames sent only for their grant */		\
	X(credit_waits)		/* messages that queued for a credit, */	\
	X(tx_waits)		/* for a tx, */					\
	X(mr_waits)		/* or for a memory region */			\
	X(pool_waits)		/* times that the bounce pool was full */	\
	X(inline_sends)								\
	X(large_inline_sends)	/* of those, with more than 4 KiB */		\
	X(adverts)								\
	X(offers)								\
	X(read_acks)		/* adverts that the peer ended */		\
	X(acks_by_reply)	/* of those, by a reply in the ack's place */	\
	X(acks_before_completion)						\
	X(acks_refused)								\
	X(local_invalidations)	/* regions that a plain SEND ended */		\
	X(sent_bytes)		/* of payload */				\
	X(received_bytes)							\
	X(bounced_bytes)							\
	X(poll_hits)		/* waits that ended while polling */		\
	X(poll_misses)		/* polls that gave up */			\
	X(server_calls)		/* that reached a kernel server */		\
	X(server_handlers_run)							\
	X(server_replies)							\
	X(server_posts)		/* chains of sends */				\
	X(server_replays)							\
	X(server_joins)								\
	X(server_cancels)							\
	X(server_memory_waits)							\
	X(server_refusals)							\
	X(server_protocol_errors)						\
	X(server_timeouts)							\
	X(server_expiries)							\
	X(server_shared_resizes)						\
	X(server_shared_low_water)						\
	X(kernel_read_bytes)	/* file data that took rpc/fuse/ */		\
	X(kernel_write_bytes)							\
	X(file_commits)								\
	X(file_rewritten_bytes)	/* that the server may have lost */		\
	X(file_discarded_bytes)	/* that never became stable */			\
	X(file_change_waits)	/* behind a truncate or a given-up write */	\
	X(file_cache_drops)							\
	X(lease_renewals)	/* as riofs reports them */			\
	X(lease_recalls)							\
	X(lease_resets)		/* all of a mount's were dropped */		\
	X(tcp_pulls)		/* adverts that a server had to ask for */	\
	X(moves_to_tcp)		/* of a lane, for want of RDMA */		\
	X(moves_to_rdma)							\
	X(server_dropped_payloads) /* that came over TCP too early */		\
	X(failovers)		/* sessions that another gateway took */

/* Gauges count what is in use. The module warns if one is left at unload. */
#define RIO_GAUGES(X)								\
	X(sessions)								\
	X(connections)								\
	X(calls_in_flight)							\
	X(slots_in_use)								\
	X(txs_in_use)								\
	X(mrs_in_use)								\
	X(exposed_regions)							\
	X(server_connections)							\
	X(server_handshakes)	/* of those, yet to prove a key */		\
	X(server_sessions)							\
	X(server_requests)							\
	X(server_running)	/* of those, with their handlers, */		\
	X(server_cached_replies) /* or answered and kept */			\
	X(server_credits)							\
	X(server_pages)								\
	X(server_receives)							\
	X(server_shared_queues)							\
	X(bounce_pages)								\
	X(active_files)								\
	X(uncommitted_pages)

#define RIO_STAT_ENUM(name) RIO_STAT_##name,
#define RIO_STAT_ONE(name) 1 +

enum rio_stat {
	RIO_TOTALS(RIO_STAT_ENUM)
	RIO_GAUGES(RIO_STAT_ENUM)
	RIO_NR_STATS
};

/* The totals come first. */
#define RIO_NR_TOTALS (RIO_TOTALS(RIO_STAT_ONE) 0)

struct rio_stats {
	u64 value[RIO_NR_STATS];
};

DECLARE_PER_CPU(struct rio_stats, rio_stats);

#define rio_stat_add(name, n)	this_cpu_add(rio_stats.value[RIO_STAT_##name], n)
#define rio_stat_sub(name, n)	this_cpu_sub(rio_stats.value[RIO_STAT_##name], n)
#define rio_stat_inc(name)	this_cpu_inc(rio_stats.value[RIO_STAT_##name])
#define rio_stat_dec(name)	this_cpu_dec(rio_stats.value[RIO_STAT_##name])

const char *rio_stat_name(enum rio_stat stat);
u64 rio_stat_read(enum rio_stat stat);

#endif /* _RIO_STATS_H */
