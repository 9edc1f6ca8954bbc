/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_LEASES_H
#define MODEL_LEASES_H

#include "search.h"

/* How often each thing may happen. */
struct lease_bounds {
	unsigned char changes, reads, renewals, breaks, restarts, ticks;
};

const struct model *leases_model(const struct lease_bounds *bounds);

#endif /* MODEL_LEASES_H */
