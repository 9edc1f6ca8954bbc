/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Connections that have yet to prove a key, and which of them makes way when they are too many. */
#ifndef _RIO_TCP_CROWD_H
#define _RIO_TCP_CROWD_H

#include "rio/env.h"

/**
 * struct rio_stranger - one such connection
 * @node: on a list that has the oldest first, or empty
 * @name: its peer's address, a colon and the port
 */
struct rio_stranger {
	struct list_head node;
	const char *name;
};

static inline bool rio_same_host(const char *name, const char *other)
{
	return !strncmp(name, other, strrchr(name, ':') - name + 1);
}

/*
 * Return: which of the @count on @crowd, at least one, gives its place to @newcomer. That is the
 * oldest. But a host that has over a quarter of the places gives up its own oldest, so that its
 * flood cannot end the handshakes of others.
 */
static inline struct rio_stranger *rio_crowd_loser(struct list_head *crowd, unsigned int count,
						   const char *newcomer)
{
	struct rio_stranger *stranger, *first_own = NULL;
	unsigned int own = 0;

	list_for_each_entry(stranger, crowd, node) {
		if (!rio_same_host(newcomer, stranger->name))
			continue;
		first_own = first_own ?: stranger;
		if (++own > count / 4)
			return first_own;
	}
	return container_of(crowd->next, struct rio_stranger, node);
}

#endif /* _RIO_TCP_CROWD_H */
