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
	const struct section *section;	/* that serves it, or that its clients wait for */
	char *name;			/* of its export; @section may misspell it */
	char key[RIO_KEYFILE_NAME_MAX];	/* of its section, or empty */
};

/* A section's name, as the file has it. */
#define EXPORT_ID_NAME(top)	rio_escape((char[PATH_MAX]){ 0 }, PATH_MAX, (top)->name)

/*
 * The result has no exports and no sections. A file that cannot be used counts as empty. Returns 0,
 * or -1 after a message; export_ids_free() must follow in either case.
 */
int export_ids_read(struct export_id **ids, size_t *count);
/* Adds a copy of @id. Returns 0, or -1 after a message. */
int export_ids_add(struct export_id **ids, size_t *count, const struct export_id *id);
void export_ids_free(struct export_id *ids, size_t count);
void export_ids_write(const struct export_id *ids, size_t count);

#endif
