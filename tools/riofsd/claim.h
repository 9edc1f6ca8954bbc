/* SPDX-License-Identifier: GPL-2.0 */
/* One change of a name at a time, so that each knows which file it takes the name from. */
#ifndef RIOFSD_CLAIM_H
#define RIOFSD_CLAIM_H

#include "op.h"

struct claim {
	LIST_ENTRY(claim) entry;
	uint64_t names[2];
};

/* Claims the names that @op changes. Returns 0, or NEED_WORKER if the loop would have to wait. */
int claim_names(struct claim *claim, const struct op *op);
void claim_release(struct claim *claim);

#endif
