/* SPDX-License-Identifier: GPL-2.0 */
/* The state file. */
#ifndef RIOFSD_STATE_H
#define RIOFSD_STATE_H

#include "export.h"

#define RECORDS_MAX	8192

/* What one run of the server leaves for the next. */
struct state {
	unsigned char secret[SECRET_SIZE];	/* signs handles and grants */
	bool is_new;		/* there was no file, so nothing has been signed yet */
	uint64_t verifier;	/* 0 unless the run ended with everything synced */
	uint32_t nr_records;
	uint64_t records[RECORDS_MAX];		/* clients that may hold locks */
};

int state_open(const char *dir, uint16_t port, struct state *state);
int state_save(const struct state *state);
int state_replace(const char *file, const void *data, size_t size);

#endif
