/* SPDX-License-Identifier: GPL-2.0 */
/* The keys and exports of one start or reload. Once it is in force it does not change. */
#ifndef RIOFSD_POLICY_H
#define RIOFSD_POLICY_H

#include "config.h"
#include "export.h"
#include "export_ids.h"
#include "keys.h"

struct policy {
	struct config config;
	struct keyring *ring;		/* empty with --no-auth */
	struct export *exports[EXPORTS_MAX];	/* that are served, each with a reference */
	unsigned int nr_exports;
	/* Those, and the earlier ones of sections that are left out now. */
	struct export_id *ids;
	size_t nr_ids;
};

/*
 * Reads the files and finds the folders, and logs each mistake. It shares the exports that stay
 * with @old, which may be NULL. Returns NULL after a message. One thread at a time.
 */
struct policy *policy_read(const struct policy *old);
/* Makes its new exports ready for calls. Returns 0, or -1 after a message. */
int policy_start(struct policy *policy, const struct policy *old);
void policy_free(struct policy *policy);

static inline bool is_served(const struct section *section)
{
	return section->export && !section->broken && !section->top->broken;
}

static inline unsigned int policy_mistakes(const struct policy *policy)
{
	return policy->config.mistakes + policy->ring->errors;
}

#endif
