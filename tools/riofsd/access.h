/* SPDX-License-Identifier: GPL-2.0 */
/* The policy that is in force, and the sessions that it applies to. */
#ifndef RIOFSD_ACCESS_H
#define RIOFSD_ACCESS_H

#include "judge.h"
#include "op.h"

/* On the first loop. Returns the policy that @policy replaces, or @policy if it has failed. */
struct policy *access_install(struct policy *policy, struct rio_server *server);
/* It changes with each of those. */
unsigned int access_generation(void);

/* A session's start, its end, and the moment at which it holds nothing any more. */
void access_enter(struct client *client);
void access_leave(struct client *client, bool server_stops);
void access_forget(struct client *client);

/* These set the call's export and rights, as far as it has any. They return a verdict's @err. */
int access_handle(struct op *op, uint32_t id);
int access_mount(struct op *op, const char *path, const char **rest);
/* The call has mounted @path. */
void access_mounted(const struct op *op, const char *path);

/*
 * Any thread, and not across anything that may wait. The lock keeps the policy in force, and
 * guards each client's members that say so.
 */
const struct policy *access_lock(void);
void access_unlock(void);
/* With that lock. Returns false if the client's key is no longer among the keys. */
bool access_caller(const struct op *op, struct caller *caller);

/* Any thread. Returns all clients, each with a reference, and then NULL; or NULL without memory. */
struct client **access_clients(void);
/* Any thread. Ends the session of the client @id. Returns whether there is one. */
bool access_evict(uint64_t id);

#endif
