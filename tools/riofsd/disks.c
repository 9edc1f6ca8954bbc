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
#include <fcntl.h>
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

/* Returns the list's text, which the caller frees, or NULL with errno. */
static char *read_list(const char *name)
{
	FILE *list = fopen(name, "re");
	char *text = NULL;
	size_t size = 0;
	int err = 0;

	if (!list)
		return errno == ENOENT ? strdup("") : NULL;
	if (getdelim(&text, &size, '\0', list) < 0) {
		err = ferror(list) ? errno : 0;
		free(text);
		text = err ? NULL : strdup("");
	}
	fclose(list);
	errno = err ?: ENOMEM;
	return text;
}

int disks_check(const struct export *export, char *why, size_t why_size)
{
	const char *own = LISTED(export->mount_point), *path = LISTED(export->real_path);
	const char *name = STATE_PATH("mounts"), *point;
	char *text = read_list(name), *rest = text;

	/* A state folder that is no folder has its own message, and --check may not be root. */
	if (!text && (errno == ENOTDIR || errno == EACCES))
		return 0;
	if (!text) {
		snprintf(why, why_size, "cannot read %s: %m", name);
		return -1;
	}
	while ((point = strsep(&rest, "\r\n"))) {
		if (point[0] != '/' || !strcmp(own, point) || !path_below(own, point) ||
		    !path_below(point, path))
			continue;
		snprintf(why, why_size,
			 "nothing is mounted on %s now; mount it, or remove that line from %s", point,
			 name);
		break;
	}
	free(text);
	return point ? -1 : 0;
}

/* It cuts @text up. */
static bool add_line(const char *name, char *text, const char *own)
{
	bool lacks_newline = text[0] && text[strlen(text) - 1] != '\n', done;
	int fd;

	for (const char *point; (point = strsep(&text, "\r\n"));)
		if (!strcmp(point, own))
			return true;
	fd = open(name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0)
		return false;
	done = dprintf(fd, "%s%s\n", lacks_newline ? "\n" : "", own) > 0 && !fsync(fd);
	close(fd);
	return done;
}

/* A new list's name reaches the disk when another file of the state folder is next replaced. */
void disks_remember(const struct export *export)
{
	const char *name = STATE_PATH("mounts");
	char *text;

	if (!export->mount_point[1])
		return;
	text = read_list(name);
	if (!text || !add_line(name, text, LISTED(export->mount_point)))
		say("warning: cannot write %s: %m; the next start may not notice a missing disk",
		    name);
	free(text);
}
