/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's leases (F_SETLEASE), which let clients open a file again without a call. */
#ifndef RIOFSD_KERNEL_LEASE_H
#define RIOFSD_KERNEL_LEASE_H

#include <signal.h>

#include "desc.h"

/* It has the descriptor in si_fd. Where the queue of signals is full, SIGIO comes instead. */
#define KERNEL_LEASE_SIGNAL	SIGRTMIN

/* As the server, once the node is open. It fails if anybody has the file open for writing. */
void kernel_lease_take(struct node *node, const struct export *export);
bool kernel_lease_holds(struct node *node);
/* Ends the lease at once, if @is_unneeded() says so under node_lock. */
void kernel_lease_drop(struct node *node,
		       bool (*is_unneeded)(const struct node *node, const void *arg),
		       const void *arg);
/* Somebody wants to write to the file of @fd, or, with -1, to any. */
void kernel_lease_break(int fd);

#endif
