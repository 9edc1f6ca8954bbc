// SPDX-License-Identifier: GPL-2.0
/*
 * The mount points on which exports have been found.
 *
 * If a disk is missing at a start, its bare mount point would be served in its
 * place. Clients would get ESTALE and discard what they have not written, and
 * new ones would fill the wrong disk. So the server does not start, and its
 * clients go on waiting.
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
#include "export.h"
#include "log.h"

/* Paths are compared as they are written in the list. */
#define LISTED(path)	rio_escape((char[4 * PATH_MAX]){ 0 }, 4UL * PATH_MAX, path)

static char name[PATH_MAX + 32];
static FILE *list;
static bool listed[EXPORTS_MAX];

static int check_line(const char *point)
{
	for (unsigned int i = 0; i < nr_exports; i++) {
		const char *own = LISTED(exports[i].mount_point);

		if (!strcmp(own, point))
			listed[i] = true;
		else if (path_below(own, point) && path_below(point, LISTED(exports[i].real_path)))
			return fail("cannot export %s: nothing is mounted on %s now; mount it, or remove that line from %s",
				    exports[i].path, point, name);
	}
	return 0;
}

static int check_list(void)
{
	bool ends_line = true;
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	while (!err && getline(&line, &size, list) > 0) {
		ends_line = strchr(line, '\n');
		line[strcspn(line, "\r\n")] = '\0';
		if (line[0] == '/')
			err = check_line(line);
	}
	free(line);
	if (!err && ferror(list))
		return fail("cannot read %s: %m", name);
	if (!err && !ends_line)
		fputc('\n', list);
	return err;
}

/* Call it after state_open(). A new list's name reaches the disk when the state is next saved. */
int disks_check(const char *state_dir, uint16_t port)
{
	snprintf(name, sizeof(name), "%s/mounts-%u", state_dir, port);
	list = fopen(name, "a+e");
	return list ? check_list() : fail("cannot open %s: %m", name);
}

/* Call it after the state was saved, which matters more if the disk is nearly full. */
void disks_remember(void)
{
	bool added = false;

	for (unsigned int i = 0; i < nr_exports; i++) {
		const char *point = exports[i].mount_point;

		if (listed[i] || !point[1])
			continue;
		fprintf(list, "%s\n", LISTED(point));
		added = true;
		for (unsigned int later = i; later < nr_exports; later++)
			listed[later] |= !strcmp(exports[later].mount_point, point);
	}
	if (added && (fflush(list) || fsync(fileno(list))))
		say("warning: cannot write %s: %m; the next start may not notice a missing disk",
		    name);
	fclose(list);
}
