/* SPDX-License-Identifier: GPL-2.0 */
/* A story is a few random changes in a folder of its own, and what was promised of them. */
#ifndef STORY_H
#define STORY_H

#include <stdbool.h>

struct story;

struct tally {
	unsigned long steps;
	unsigned long refused;	/* calls that failed, which promise nothing */
	unsigned long checked;	/* promises that were found kept */
};

extern const char *mount_path, *export_path;
extern struct tally tally;

/* Makes the folder on the server. It must be synced before the first step. */
struct story *story_prepare(void);
/* Makes one change or sync through the mount. Returns false once the story has ended. */
bool story_step(struct story *story);
/* Looks on the server's disk, ends the program if a promise is broken, and frees @story. */
void story_check(struct story *story);

#endif
