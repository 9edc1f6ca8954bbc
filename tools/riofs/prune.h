/* SPDX-License-Identifier: GPL-2.0 */
/* The bound on nodes that nobody uses. */
#ifndef RIOFS_PRUNE_H
#define RIOFS_PRUNE_H

/* Call these under the lock of the table of nodes. They do not wait. */
void prune_count_new(void);
void prune_count_forgotten(void);

#endif
