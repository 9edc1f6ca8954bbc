/* SPDX-License-Identifier: GPL-2.0 */
/* A session's state and its watchers. */
#ifndef _RIO_RPC_CLIENT_STATE_H
#define _RIO_RPC_CLIENT_STATE_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <rio/client.h>

/**
 * struct rio_session_state - what changes in a session, outside its lanes
 * @wait: woken when its state changes, and when an ended lane falls quiet
 * @lock: guards @info and @lanes_up; taken inside a lane's lock
 * @info: all but its @calls. The limits are also read without the lock.
 * @lanes_up: a bit for each lane; also read without the lock
 * @watch_mutex: guards @watchers, and is held while they run
 * @watchers: who hears of changes
 * @notify: tells them
 */
struct rio_session_state {
	wait_queue_head_t wait;
	spinlock_t lock;
	struct rio_rpc_session_info info;
	unsigned long lanes_up;
	struct mutex watch_mutex;
	struct list_head watchers;
	struct work_struct notify;
};

void rio_session_state_init(struct rio_session_state *state);
bool rio_session_has_ended(const struct rio_rpc_session *session);
void rio_session_lane_up(struct rio_rpc_lane *lane);
bool rio_session_lane_down(struct rio_rpc_lane *lane, int error, const char *reason);
void rio_session_end(struct rio_rpc_session *session, int error, const char *reason);

#endif /* _RIO_RPC_CLIENT_STATE_H */
