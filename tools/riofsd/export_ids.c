// SPDX-License-Identifier: GPL-2.0
/*
 * An export's id comes from its root folder, so it cannot be worked out while the disk is
 * missing. Its clients would then get ESTALE, and discard what they have not written.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "export.h"
#include "export_ids.h"
#include "log.h"
#include "options.h"
#include "state.h"

/* Each further line is "ID:KEY NAME", where KEY is empty for the export's own section. */
#define HEADING		"riofsd export ids, version 2\n"

int export_ids_add(struct export_id **ids, size_t *count, const struct export_id *id)
{
	char *name = strdup(id->name);
	struct export_id *all = name ? reallocarray(*ids, *count + 1, sizeof(*all)) : NULL;

	if (!all) {
		free(name);
		return fail("cannot list the exports: %s", strerror(ENOMEM));
	}
	*ids = all;
	all[*count] = *id;
	all[(*count)++].name = name;
	if (id->export)
		export_get(id->export);
	return 0;
}

void export_ids_free(struct export_id *ids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		export_put(ids[i].export);
		free(ids[i].name);
	}
	free(ids);
}

int export_ids_read(struct export_id **ids, size_t *count)
{
	FILE *file = fopen(STATE_PATH("exports"), "re");
	char line[PATH_MAX + RIO_KEYFILE_NAME_MAX + 16], *key;
	bool ours;
	int err = 0;

	*ids = NULL;
	*count = 0;
	if (!file)
		return 0;
	ours = fgets(line, sizeof(line), file) && !strcmp(line, HEADING);
	while (ours && !err && fgets(line, sizeof(line), file)) {
		struct export_id id = { .id = strtoul(line, &key, 16), .name = strchr(line, ' ') };

		if (*key != ':' || !id.name)
			continue;
		*id.name++ = '\0';
		id.name[strcspn(id.name, "\n")] = '\0';
		snprintf(id.key, sizeof(id.key), "%s", key + 1);
		err = export_ids_add(ids, count, &id);
	}
	fclose(file);
	return err;
}

void export_ids_write(const struct export_id *ids, size_t count)
{
	const char *path = STATE_PATH("exports");
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	int err = -ENOMEM;

	if (out) {
		fputs(HEADING, out);
		for (size_t i = 0; i < count; i++)
			fprintf(out, "%08x:%s %s\n", ids[i].id, ids[i].key, ids[i].name);
		if (!fclose(out))
			err = state_replace(basename(path), text, len);
	}
	if (err)
		say("warning: cannot write %s: %s; if a disk is missing at the next start, its clients may get ESTALE",
		    path, strerror(-err));
	free(text);
}
