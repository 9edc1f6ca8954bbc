// SPDX-License-Identifier: GPL-2.0
/*
 * Hooks with which tests force rare orderings, as files in debugfs under rio/.
 * Built only with CONFIG_RIO_TEST_HOOKS.
 *
 * hold_completions	1 holds back the send completions of ordinary messages,
 *			and 0 delivers them
 * held_completions	how many are held
 * break_connections	1 fails every open connection
 * fail_step		N makes the Nth allocation or verb from now fail, and
 *			counts down to 0
 * fail_mappings	N makes the client's next N mappings of pages fail, and
 *			counts down to 0
 * miss_established	N makes the client miss the connection manager's next N
 *			ESTABLISHED events, and counts down to 0
 * short_reads		N makes a server's next N READs leave out their last page,
 *			and counts down to 0
 * pause_server		1 stops a server's pollers at their next frame
 */
#include <linux/debugfs.h>
#include <linux/delay.h>

#include "private.h"

static DEFINE_MUTEX(rio_hook_mutex);	/* guards the list; taken before an owner's lock */
static LIST_HEAD(rio_hook_conns);
static struct dentry *rio_hook_dir;
static atomic_t rio_hook_steps;
static atomic_t rio_hook_mappings;
static atomic_t rio_hook_events;
static atomic_t rio_hook_reads;
static bool rio_hook_holding;
static bool rio_hook_paused;

bool rio_hook_step_fails(void)
{
	return atomic_dec_if_positive(&rio_hook_steps) == 0;
}

bool rio_hook_mapping_fails(void)
{
	return atomic_dec_if_positive(&rio_hook_mappings) >= 0;
}

bool rio_hook_misses_established(void)
{
	return atomic_dec_if_positive(&rio_hook_events) >= 0;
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

bool rio_hook_hold(struct rio_tx *tx)
{
	tx->held = READ_ONCE(rio_hook_holding) && !tx->control;
	return tx->held;
}

void rio_hook_add(struct rio_conn *conn)
{
	mutex_lock(&rio_hook_mutex);
	list_add_tail(&conn->hook_node, &rio_hook_conns);
	mutex_unlock(&rio_hook_mutex);
}

void rio_hook_remove(struct rio_conn *conn)
{
	mutex_lock(&rio_hook_mutex);
	list_del(&conn->hook_node);
	mutex_unlock(&rio_hook_mutex);
}

/* Return: the sum of @fn over the open connections. */
static u64 rio_hook_each(unsigned int (*fn)(struct rio_conn *conn))
{
	struct rio_conn *conn;
	u64 sum = 0;

	mutex_lock(&rio_hook_mutex);
	list_for_each_entry(conn, &rio_hook_conns, hook_node) {
		rio_conn_lock(conn);
		if (conn->state == RIO_CONN_OPEN)
			sum += fn(conn);
		rio_conn_unlock(conn);
	}
	mutex_unlock(&rio_hook_mutex);
	return sum;
}

static unsigned int rio_hook_deliver(struct rio_conn *conn)
{
	unsigned int i;

	for (i = 0; i < rio_conn_nr_txs(conn); i++) {
		if (conn->txs[i].held) {
			conn->txs[i].held = false;
			rio_tx_event(conn, &conn->txs[i], RIO_TX_COMPLETION, 0);
		}
	}
	return 0;
}

static unsigned int rio_hook_count(struct rio_conn *conn)
{
	unsigned int i, held = 0;

	for (i = 0; i < rio_conn_nr_txs(conn); i++)
		held += conn->txs[i].held;
	return held;
}

static unsigned int rio_hook_break(struct rio_conn *conn)
{
	rio_conn_fail(conn, -ECONNRESET, "broken by a test");
	return 0;
}

static int rio_hold_get(void *data, u64 *value)
{
	*value = READ_ONCE(rio_hook_holding);
	return 0;
}

static int rio_hold_set(void *data, u64 value)
{
	WRITE_ONCE(rio_hook_holding, value);
	if (!value)
		rio_hook_each(rio_hook_deliver);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_hold_fops, rio_hold_get, rio_hold_set, "%llu\n");

static int rio_held_get(void *data, u64 *value)
{
	*value = rio_hook_each(rio_hook_count);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_held_fops, rio_held_get, NULL, "%llu\n");

static int rio_break_set(void *data, u64 value)
{
	if (value)
		rio_hook_each(rio_hook_break);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(rio_break_fops, NULL, rio_break_set, "%llu\n");

void __init rio_hooks_init(void)
{
	rio_hook_dir = debugfs_create_dir("rio", NULL);
	debugfs_create_file_unsafe("hold_completions", 0600, rio_hook_dir, NULL, &rio_hold_fops);
	debugfs_create_file_unsafe("held_completions", 0400, rio_hook_dir, NULL, &rio_held_fops);
	debugfs_create_file_unsafe("break_connections", 0200, rio_hook_dir, NULL, &rio_break_fops);
	debugfs_create_atomic_t("fail_step", 0600, rio_hook_dir, &rio_hook_steps);
	debugfs_create_atomic_t("fail_mappings", 0600, rio_hook_dir, &rio_hook_mappings);
	debugfs_create_atomic_t("miss_established", 0600, rio_hook_dir, &rio_hook_events);
	debugfs_create_atomic_t("short_reads", 0600, rio_hook_dir, &rio_hook_reads);
	debugfs_create_bool("pause_server", 0600, rio_hook_dir, &rio_hook_paused);
}

void rio_hooks_exit(void)
{
	debugfs_remove(rio_hook_dir);
}
