// SPDX-License-Identifier: GPL-2.0
/*
 * The mount points on which exports have been found.
 *
 * If a disk is missing, its bare mount point would be served in its place. Clients
 * would get ESTALE and discard what they have not written, and new ones would fill
 * the wrong disk. So that export is left out, and its clients go on waiting.
 *
 * The list is text, for the administrator to edit, with one path on each line.
 * It is only ever added to, so it outlasts a run that leaves an export out.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/escape.h"
#include "disks.h"
#include "log.h"
#include "options.h"

/* Paths are compared as they are written in the list. */
#define LISTED(path)	rio_escape((char[4 * PATH_MAX]){ 0 }, 4UL * PATH_MAX, path)

struct reading {
	FILE *list;
	char *line;
	size_t size;
	bool lacks_newline;
};

static const char *next_point(struct reading *r)
{
	while (getline(&r->line, &r->size, r->list) > 0) {
		r->lacks_newline = !strchr(r->line, '\n');
		r->line[strcspn(r->line, "\r\n")] = '\0';
		if (r->line[0] == '/')
			return r->line;
	}
	return NULL;
}

int disks_check(const struct export *export, char *why, size_t why_size)
{
	const char *own = LISTED(export->mount_point), *path = LISTED(export->real_path);
	const char *name = STATE_PATH("mounts"), *point;
	struct reading r = { .list = fopen(name, "re") };

	/* A state folder that is no folder has its own message, and --check may not be root. */
	if (!r.list && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
		return 0;
	why[0] = '\0';
	while (r.list && !why[0] && (point = next_point(&r)))
		if (strcmp(own, point) && path_below(own, point) && path_below(point, path))
			snprintf(why, why_size,
				 "nothing is mounted on %s now; mount it, or remove that line from %s",
				 point, name);
	if (!r.list || ferror(r.list))
		snprintf(why, why_size, "cannot read %s: %m", name);
	if (r.list)
		fclose(r.list);
	free(r.line);
	return why[0] ? -1 : 0;
}

static bool add_to_list(struct reading *r, const char *own)
{
	const char *point;

	while ((point = next_point(r)))
		if (!strcmp(point, own))
			return true;
	return !ferror(r->list) && fprintf(r->list, "%s%s\n", r->lacks_newline ? "\n" : "", own) > 0 &&
	       !fflush(r->list) && !fsync(fileno(r->list));
}

/* A new list's name reaches the disk when another file of the state folder is next replaced. */
void disks_remember(const struct export *export)
{
	const char *name = STATE_PATH("mounts");
	struct reading r = { .list = fopen(name, "a+e") };

	if (!r.list || (export->mount_point[1] && !add_to_list(&r, LISTED(export->mount_point))))
		say("warning: cannot write %s: %m; the next start may not notice a missing disk",
		    name);
	if (r.list)
		fclose(r.list);
	free(r.line);
}
