/* SPDX-License-Identifier: GPL-2.0 */
/* The cache of open descriptors. */
#ifndef RIOFSD_DESC_H
#define RIOFSD_DESC_H

#include "node.h"
#include "pool.h"

/* A descriptor, shared by every session. The node and each user hold a reference. */
struct desc {
	int fd;
	unsigned int rights;
	atomic_uint refs;
	atomic_bool used;	/* since eviction last looked at it */
	atomic_int direct_fd;	/* see desc_direct() */
	struct node *node;
	const struct export *export;
	TAILQ_ENTRY(desc) lru_entry;
	struct job closer;
};

void descs_init(unsigned int max);
unsigned int descs_max(void);
struct desc *desc_new(struct node *node, const struct export *export, int fd, unsigned int rights);
void desc_offer(struct desc *desc);
int desc_get(struct node *node, const struct export *export, unsigned int rights,
	     struct desc **out);
int desc_direct(struct desc *desc);
void desc_put(struct desc *desc);
struct desc *desc_spare_locked(struct node *node);
void desc_demote(struct desc *desc);
void desc_let_run(struct desc *desc, const struct rio_fs_attr *attr);
struct desc *desc_uncache_locked(struct node *node);
void descs_count_pin_locked(int delta);
bool descs_can_pin_locked(void);
int open_flags(unsigned int rights);
int open_failure(int err);

#endif
