// SPDX-License-Identifier: GPL-2.0
/*
 * An export's id comes from its root folder, so it cannot be worked out while the disk is
 * missing. Its clients would then get ESTALE, and discard what they have not written.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "export_ids.h"
#include "log.h"
#include "options.h"
#include "state.h"

#define HEADING		"riofsd export ids, version 1\n"

int export_ids_read(int (*visit)(void *arg, uint32_t id, struct export *export, const char *name),
		    void *arg)
{
	FILE *file = fopen(STATE_PATH("exports"), "re");
	char line[PATH_MAX + 16], *name;
	bool ours;
	int err = 0;

	if (!file)
		return 0;
	ours = fgets(line, sizeof(line), file) && !strcmp(line, HEADING);
	while (ours && !err && fgets(line, sizeof(line), file)) {
		uint32_t id = strtoul(line, &name, 16);

		name[strcspn(name, "\n")] = '\0';
		if (*name == ' ')
			err = visit(arg, id, NULL, name + 1);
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
			fprintf(out, "%08x %s\n", ids[i].id, EXPORT_ID_NAME(ids[i].top));
		if (!fclose(out))
			err = state_replace(basename(path), text, len);
	}
	if (err)
		say("warning: cannot write %s: %s; if a disk is missing at the next start, its clients may get ESTALE",
		    path, strerror(-err));
	free(text);
}
