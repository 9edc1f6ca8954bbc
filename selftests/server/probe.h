/* SPDX-License-Identifier: GPL-2.0 */
/* Calls to rio-testd through librio, which check their own replies. */
#ifndef TESTD_PROBE_H
#define TESTD_PROBE_H

#include <rio/librio.h>

#include <server/testd.h>

struct probe {
	struct rio_call call;
	struct testd_args args;
	struct testd_results results;
	bool done;
	bool cancelled;		/* for its owner */
};

/* Fills @p, which is zeroed or was used before, with a call that has room for its reply. */
void probe_set(struct probe *p, int session, enum testd_procedure procedure,
	       struct testd_args args, size_t payload_len);
void probe_clear(struct probe *p);
/* These end the process if the call is refused, or if no event comes for a minute. */
void probe_submit(struct rio *rio, struct probe *p);
struct probe *probe_reap(struct rio *rio);
/* Return: the call's error. */
int probe_wait(struct rio *rio, struct probe *p);
/* Return: NULL if the call succeeded and every byte is right, or else what is wrong. */
const char *probe_fault(const struct probe *p);

/* One of the module's counters. */
uint64_t client_counter(struct rio *rio, const char *name);
uint64_t clock_us(void);

#endif /* TESTD_PROBE_H */
