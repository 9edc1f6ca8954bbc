// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks with which tests force rare orderings, as files in debugfs under rio/.
 * Built only with CONFIG_RIO_TEST_HOOKS.
 *
 * hold_completions	1 holds back the send completions of ordinary messages,
 *			and 0 delivers them
 * held_completions	how many are held
 * break_connections	1 fails every open connection
 * slow_polls		1 makes each poll of an open connection's completion queue
 *			linger at its end
 * fail_step		N makes the Nth allocation or verb from now fail, and
 *			counts down to 0
 * fail_mappings	N makes the client's next N mappings of pages fail, and
 *			counts down to 0
 * miss_routes		N makes the client miss the connection manager's next N
 *			ROUTE_RESOLVED events, and counts down to 0
 * miss_established	N makes the client miss the connection manager's next N
 *			ESTABLISHED events, and counts down to 0
 * miss_invalidations	N makes the client miss the completions of its next N
 *			LOCAL_INVs, and counts down to 0
 * short_reads		N makes a server's next N READs leave out their last page,
 *			and counts down to 0
 * pause_server		1 stops a server's pollers at their next frame
 */
#include <linux/debugfs.h>
#include <linux/delay.h>

#include "rio/conn.h"
#include "rio/hooks.h"

static DEFINE_MUTEX(rio_hook_mutex);	/* guards the list; taken before an owner's lock */
static LIST_HEAD(rio_hook_conns);
struct dentry *rio_hook_dir;
static atomic_t rio_hook_steps;
static atomic_t rio_hook_mappings;
static atomic_t rio_hook_routes;
static atomic_t rio_hook_events;
static atomic_t rio_hook_invalidations;
static atomic_t rio_hook_reads;
static bool rio_hook_paused;

bool rio_hook_step_fails(void)
{
	return atomic_dec_if_positive(&rio_hook_steps) == 0;
}

bool rio_hook_mapping_fails(void)
{
	return atomic_dec_if_positive(&rio_hook_mappings) >= 0;
}

bool rio_hook_misses_route(void)
{
	return atomic_dec_if_positive(&rio_hook_routes) >= 0;
}

bool rio_hook_misses_established(void)
{
	return atomic_dec_if_positive(&rio_hook_events) >= 0;
}

bool rio_hook_misses_invalidation(void)
{
	return atomic_dec_if_positive(&rio_hook_invalidations) >= 0;
}

bool rio_hook_read_falls_short(void)
{
	return atomic_dec_if_positive(&rio_hook_reads) >= 0;
}

void rio_hook_pause_server(void)
{
	while (READ_ONCE(rio_hook_paused))
		msleep(20);
}

void rio_hook_conn_add(struct rio_conn *conn)
{
	mutex_lock(&rio_hook_mutex);
	list_add_tail(&conn->hook_node, &rio_hook_conns);
	mutex_unlock(&rio_hook_mutex);
}

void rio_hook_conn_remove(struct rio_conn *conn)
{
	mutex_lock(&rio_hook_mutex);
	list_del(&conn->hook_node);
	mutex_unlock(&rio_hook_mutex);
}

static int rio_break_set(void *data, u64 value)
{
	struct rio_conn *conn;

	mutex_lock(&rio_hook_mutex);
	list_for_each_entry(conn, &rio_hook_conns, hook_node) {
		spin_lock_bh(conn->config.lock);
		if (value && rio_conn_is_open(conn))
			rio_conn_fail(conn, -ECONNRESET, "broken by a test");
		spin_unlock_bh(conn->config.lock);
	}
	mutex_unlock(&rio_hook_mutex);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_break_fops, NULL, rio_break_set, "%llu\n");

void __init rio_hooks_init(void)
{
	rio_hook_dir = debugfs_create_dir("rio", NULL);
	debugfs_create_file_unsafe("break_connections", 0200, rio_hook_dir, NULL, &rio_break_fops);
	debugfs_create_atomic_t("fail_step", 0600, rio_hook_dir, &rio_hook_steps);
	debugfs_create_atomic_t("fail_mappings", 0600, rio_hook_dir, &rio_hook_mappings);
	debugfs_create_atomic_t("miss_routes", 0600, rio_hook_dir, &rio_hook_routes);
	debugfs_create_atomic_t("miss_established", 0600, rio_hook_dir, &rio_hook_events);
	debugfs_create_atomic_t("miss_invalidations", 0600, rio_hook_dir, &rio_hook_invalidations);
	debugfs_create_atomic_t("short_reads", 0600, rio_hook_dir, &rio_hook_reads);
	debugfs_create_bool("pause_server", 0600, rio_hook_dir, &rio_hook_paused);
}

void rio_hooks_exit(void)
{
	debugfs_remove(rio_hook_dir);
}
