// SPDX-License-Identifier: GPL-2.0
/* rio-soak's commands, and its journals. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <server/probe.h>

#include "soak.h"

#define JOURNALS_MAX 16

static const char usage[] =
	"usage: rio-soak files JOURNAL FILE SEED | audit-files JOURNAL FILE\n"
	"       rio-soak calls JOURNAL SERVER KEYFILE SEED | audit-calls JOURNAL LEDGER\n"
	"       rio-soak names JOURNAL FOLDER EXPORTED SEED | locks JOURNAL SHARED FILE SEED\n"
	"       rio-soak await SECONDS JOURNAL... | stop JOURNAL...";

struct journal *journal_open(const char *path, size_t body_size, unsigned int seed)
{
	size_t size = sizeof(struct journal) + body_size;
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	struct journal *journal;

	if (fd < 0 || fallocate(fd, 0, 0, (off_t)size))
		err(1, "%s", path);
	journal = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (journal == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	if (seed)
		memcpy(journal->random, (unsigned short[]){ 0x330e, seed, seed >> 16 },
		       sizeof(journal->random));
	return journal;
}

uint32_t pick(struct journal *journal, uint32_t below)
{
	return nrand48(journal->random) % below;
}

/* Prints how many milliseconds it took every worker to begin and end an operation. */
static void await(unsigned int seconds, char **paths, int count)
{
	struct journal *journals[JOURNALS_MAX];
	uint64_t start = clock_us(), goals[JOURNALS_MAX];

	if (count > JOURNALS_MAX)
		errx(2, "more than %d journals", JOURNALS_MAX);
	for (int i = 0; i < count; i++) {
		journals[i] = journal_open(paths[i], 0, 0);
		goals[i] = journals[i]->progress + 2;
	}
	for (int i = 0; i < count; i++)
		while (journals[i]->progress < goals[i]) {
			if (clock_us() - start > seconds * 1000000ULL)
				errx(1, "the worker of %s got nowhere in %u s", paths[i], seconds);
			usleep(20000);
		}
	printf("%ju\n", (uintmax_t)(clock_us() - start) / 1000);
}

int main(int argc, char **argv)
{
	const char *command = argc > 2 ? argv[1] : "";

	if (!strcmp(command, "files") && argc == 5)
		files_work(argv[2], argv[3], strtoul(argv[4], NULL, 10));
	else if (!strcmp(command, "calls") && argc == 6)
		calls_work(argv[2], argv[3], argv[4], strtoul(argv[5], NULL, 10));
	else if (!strcmp(command, "names") && argc == 6)
		names_work(argv[2], argv[3], argv[4], strtoul(argv[5], NULL, 10));
	else if (!strcmp(command, "locks") && argc == 6)
		locks_work(argv[2], argv[3], argv[4], strtoul(argv[5], NULL, 10));
	else if (!strcmp(command, "audit-files") && argc == 4)
		files_audit(argv[2], argv[3]);
	else if (!strcmp(command, "audit-calls") && argc == 4)
		calls_audit(argv[2], argv[3]);
	else if (!strcmp(command, "await"))
		await(strtoul(argv[2], NULL, 10), argv + 3, argc - 3);
	else if (!strcmp(command, "stop"))
		for (int i = 2; i < argc; i++)
			journal_open(argv[i], 0, 0)->stop = true;
	else
		errx(2, "%s", usage);
	return 0;
}
