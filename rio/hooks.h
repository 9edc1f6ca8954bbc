/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks that make steps fail, for tests. They are empty in a release build. */
#ifndef _RIO_HOOKS_H
#define _RIO_HOOKS_H

#include <linux/err.h>
#include <linux/types.h>

struct rio_conn;

#ifdef CONFIG_RIO_TEST_HOOKS
extern struct dentry *rio_hook_dir;

bool rio_hook_step_fails(void);
bool rio_hook_mapping_fails(void);
bool rio_hook_misses_route(void);
bool rio_hook_misses_established(void);
bool rio_hook_misses_invalidation(void);
bool rio_hook_read_falls_short(void);
void rio_hook_pause_server(void);
void rio_hook_conn_add(struct rio_conn *conn);
void rio_hook_conn_remove(struct rio_conn *conn);
void rio_hooks_init(void);
void rio_hooks_exit(void);
#else
static inline bool rio_hook_step_fails(void) { return false; }
static inline bool rio_hook_mapping_fails(void) { return false; }
static inline bool rio_hook_misses_route(void) { return false; }
static inline bool rio_hook_misses_established(void) { return false; }
static inline bool rio_hook_misses_invalidation(void) { return false; }
static inline bool rio_hook_read_falls_short(void) { return false; }
static inline void rio_hook_pause_server(void) {}
static inline void rio_hook_conn_add(struct rio_conn *conn) {}
static inline void rio_hook_conn_remove(struct rio_conn *conn) {}
static inline void rio_hooks_init(void) {}
static inline void rio_hooks_exit(void) {}
#endif

/* Wrap a step that returns an errno, an error pointer or NULL on failure. */
#define rio_step(call)		(rio_hook_step_fails() ? -ENOMEM : (call))
#define rio_step_ptr(call)	(rio_hook_step_fails() ? ERR_PTR(-ENOMEM) : (call))
#define rio_step_alloc(call)	(rio_hook_step_fails() ? NULL : (call))

#endif /* _RIO_HOOKS_H */
