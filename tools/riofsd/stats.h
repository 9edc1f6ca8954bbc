/* SPDX-License-Identifier: GPL-2.0 */
/* The tallies of each procedure, export and client. Any thread. */
#ifndef RIOFSD_STATS_H
#define RIOFSD_STATS_H

#include "op.h"

/* @op is about to be answered. */
void stats_count(const struct op *op, int status);

/* These add to @sum. */
void stats_of_procedure(unsigned int proc, uint64_t sum[TALLY_SIZE]);
void stats_of_export(const struct export *export, uint64_t sum[TALLY_SIZE]);
void stats_of_client(const struct client *client, uint64_t sum[TALLY_SIZE]);

#endif
