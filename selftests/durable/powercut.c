// SPDX-License-Identifier: GPL-2.0
/*
 * powercut SEED CUTS MOUNTPOINT EXPORT
 *
 * Interleaves several stories on the mount. At a random step it prints "cut",
 * and gets a line back when the server's power has gone and returned. In every
 * other round it goes on meanwhile, so that the cut meets calls in flight. The
 * stories that had ended before a cut are then checked on the server's disk.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "story.h"

#define AT_ONCE		4
#define ROUND_STEPS	40
/* Enough for a round in which every second step ends a story. */
#define FRESH		(ROUND_STEPS + AT_ONCE)

static struct story *fresh[FRESH], *running[AT_ONCE], *ended[4 * FRESH];
static unsigned int nr_fresh, nr_ended;

static void prepare(void)
{
	int fd = open(export_path, O_RDONLY);

	while (nr_fresh < FRESH)
		fresh[nr_fresh++] = story_prepare();
	if (syncfs(fd) || close(fd))
		err(1, "%s", export_path);
}

static void step(unsigned int which)
{
	if (!running[which])
		running[which] = fresh[--nr_fresh];
	if (story_step(running[which]))
		return;
	ended[nr_ended++] = running[which];
	running[which] = NULL;
}

static void cut_and_check(unsigned int steps_meanwhile)
{
	struct pollfd back = { .fd = STDIN_FILENO, .events = POLLIN };
	unsigned int before = nr_ended;
	char byte;

	puts("cut");
	while (steps_meanwhile-- && !poll(&back, 1, 0))
		step(random() % AT_ONCE);
	if (read(STDIN_FILENO, &byte, 1) != 1)
		errx(1, "the power did not come back");

	for (unsigned int i = 0; i < nr_ended; i++) {
		if (i < before)
			story_check(ended[i]);
		else
			ended[i - before] = ended[i];
	}
	nr_ended -= before;
}

int main(int argc, char **argv)
{
	unsigned long cuts;

	if (argc != 5)
		errx(2, "usage: powercut SEED CUTS MOUNTPOINT EXPORT");
	srandom(strtoul(argv[1], NULL, 0));
	cuts = strtoul(argv[2], NULL, 0);
	mount_path = argv[3];
	export_path = argv[4];
	setlinebuf(stdout);

	for (unsigned long cut = 1; cut <= cuts; cut++) {
		prepare();
		for (long n = 1 + random() % ROUND_STEPS; n; n--)
			step(random() % AT_ONCE);
		for (unsigned int i = 0; cut == cuts && i < AT_ONCE; i++)
			while (running[i])
				step(i);
		cut_and_check(cut % 2 || cut == cuts ? 0 : ROUND_STEPS);
	}
	printf("seed %s: %lu cuts in %lu steps; %lu promises kept, %lu calls refused\n", argv[1],
	       cuts, tally.steps, tally.checked, tally.refused);
	return !tally.checked;
}
