// SPDX-License-Identifier: GPL-2.0
/*
 * Direct, buffered and mapped I/O on one file, with every word checked.
 *
 * A word names its place and the write that made it. For each sector the journal has
 * the last write that returned and the last that began. They differ only after a kill,
 * and a word from outside that range is a lost write or an old one that landed late.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "soak.h"

#define SECTOR		512
#define SECTORS		4096
#define WORDS		(SECTOR / sizeof(uint64_t))
#define FILE_SIZE	((size_t)SECTOR * SECTORS)
#define RUN_MAX		512	/* sectors in one operation */

enum way { DIRECT, BUFFERED, MAPPED, WAYS };

struct book {
	uint32_t writes;
	uint32_t begun[SECTORS], returned[SECTORS];
};

static const char * const way_names[] = { "direct", "buffered", "mapped" };
static uint64_t buffer[RUN_MAX * WORDS] __attribute__((aligned(4096)));
static struct book *book;
static const char *name;
static uint64_t *map;
static int fds[MAPPED];

/* Write 0 is the hole that the file starts as. */
static uint64_t word_of(uint32_t write, size_t index)
{
	return write ? (uint64_t)write << 32 | (uint32_t)((index + write) * 2654435761U) : 0;
}

static void open_file(void)
{
	fds[BUFFERED] = open(name, O_RDWR | O_CREAT, 0600);
	if (fds[BUFFERED] < 0 || (!book->writes && ftruncate(fds[BUFFERED], FILE_SIZE)))
		err(1, "cannot open %s", name);
	fds[DIRECT] = open(name, O_RDWR | O_DIRECT);
	map = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fds[BUFFERED], 0);
	if (fds[DIRECT] < 0 || map == MAP_FAILED)
		err(1, "cannot open %s", name);
}

static void close_file(void)
{
	if (munmap(map, FILE_SIZE) || close(fds[DIRECT]) || close(fds[BUFFERED]))
		err(1, "cannot close %s", name);
}

static void check_run(const char *how, size_t first, size_t count)
{
	for (size_t i = 0; i < count * WORDS; i++) {
		size_t sector = first + i / WORDS;
		uint32_t write = buffer[i] >> 32;

		if (write < book->returned[sector] || write > book->begun[sector] ||
		    buffer[i] != word_of(write, first * WORDS + i))
			errx(1, "%s read of %s at byte %zu: %#jx, expected write %#x to %#x",
			     how, name, first * SECTOR + i * sizeof(*buffer),
			     (uintmax_t)buffer[i], book->returned[sector], book->begun[sector]);
	}
}

static void read_run(enum way way, size_t first, size_t count)
{
	size_t len = count * SECTOR;

	if (way == MAPPED)
		memcpy(buffer, map + first * WORDS, len);
	else if (pread(fds[way], buffer, len, (off_t)first * SECTOR) != (ssize_t)len)
		err(1, "%s read of %s", way_names[way], name);
	check_run(way_names[way], first, count);
}

static void write_run(enum way way, size_t first, size_t count)
{
	volatile uint64_t *to = way == MAPPED ? map + first * WORDS : buffer;
	uint32_t write = ++book->writes;
	size_t len = count * SECTOR;

	for (size_t i = 0; i < count; i++)
		book->begun[first + i] = write;
	atomic_signal_fence(memory_order_seq_cst);
	for (size_t i = 0; i < count * WORDS; i++)
		to[i] = word_of(write, first * WORDS + i);
	if (way != MAPPED && pwrite(fds[way], buffer, len, (off_t)first * SECTOR) != (ssize_t)len)
		err(1, "%s write to %s", way_names[way], name);
	atomic_signal_fence(memory_order_seq_cst);
	for (size_t i = 0; i < count; i++)
		book->returned[first + i] = write;
}

static void step(struct journal *journal)
{
	size_t count = 1 + pick(journal, pick(journal, 8) ? 32 : RUN_MAX);
	size_t first = pick(journal, SECTORS - count + 1);
	enum way way = pick(journal, WAYS);
	uint32_t choice = pick(journal, 40);

	if (choice == 0) {
		close_file();
		open_file();
	} else if (choice < 3) {
		if (fsync(fds[BUFFERED]))
			err(1, "fsync of %s", name);
	} else {
		(choice < 22 ? write_run : read_run)(way, first, count);
		journal->progress += way == DIRECT;
	}
}

void files_work(const char *journal_path, const char *path, unsigned int seed)
{
	struct journal *journal = journal_open(journal_path, sizeof(*book), seed);

	book = (struct book *)journal->body;
	name = path;
	open_file();
	while (!journal->stop)
		step(journal);
	close_file();
}

void files_audit(const char *journal_path, const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file)
		err(1, "%s", path);
	book = (struct book *)journal_open(journal_path, sizeof(*book), 0)->body;
	name = journal_path;
	if (!book->writes)
		errx(1, "%s records no write", name);
	for (size_t first = 0; first < SECTORS; first += RUN_MAX) {
		if (fread(buffer, sizeof(buffer), 1, file) != 1)
			errx(1, "the file of %s is short", name);
		check_run("final", first, RUN_MAX);
	}
	fclose(file);
	printf("%u writes, none lost\n", book->writes);
}
