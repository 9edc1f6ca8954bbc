/* SPDX-License-Identifier: GPL-2.0 */
/* Syncs, and the verifier that tells clients whether unstable writes were lost. */
#ifndef RIOFSD_STABLE_H
#define RIOFSD_STABLE_H

#include "desc.h"
#include "op.h"

void verifiers_init(uint64_t first);
void verifier_begin(struct export *export);
void verifier_end(struct export *export);
uint64_t verifier_of(const struct op *op);
uint64_t verifier_to_keep(void);

int desc_sync(const struct desc *desc, bool data_only, unsigned int failed_before);
int path_sync(const struct export *export, int path_fd);
int export_sync(const struct export *export);

/* For calls by a user, after their change. These may leave the thread acting as the server. */
bool may_be_unstable(const struct op *op);
int file_stabilize(const struct op *op);
int names_stabilize(struct op *op, uint64_t moved);

#endif
