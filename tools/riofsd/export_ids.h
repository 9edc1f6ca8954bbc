/* SPDX-License-Identifier: GPL-2.0 */
/* The file that tells the next run which export a handle is from, even if its folder is missing. */
#ifndef RIOFSD_EXPORT_IDS_H
#define RIOFSD_EXPORT_IDS_H

#include <limits.h>

#include "common/escape.h"
#include "config.h"

struct export_id {
	uint32_t id;
	struct export *export;		/* with a reference, or NULL if this run never had it */
	const struct section *top;
};

/* A section's name, as the file has it. */
#define EXPORT_ID_NAME(top)	rio_escape((char[PATH_MAX]){ 0 }, PATH_MAX, (top)->name)

/* Calls @visit, with no export, until it fails. A file that cannot be used counts as empty. */
int export_ids_read(int (*visit)(void *arg, uint32_t id, struct export *export, const char *name),
		    void *arg);
void export_ids_write(const struct export_id *ids, size_t count);

#endif
