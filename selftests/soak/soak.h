/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rio-soak: the soak's workers and checks.
 *
 * A worker notes what it is about to do, and then what it was told, in a journal: a
 * shared mapping, which is right whenever the worker is killed. The next worker goes
 * on from there. Any wrong answer ends the program with a line that says what it was.
 */
#ifndef SOAK_H
#define SOAK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct journal {
	_Atomic uint64_t progress;	/* operations that the server took part in */
	atomic_bool stop;
	unsigned short random[3];
	uint32_t body[];
};

struct journal *journal_open(const char *path, size_t body_size, unsigned int seed);
uint32_t pick(struct journal *journal, uint32_t below);

/* files.c */
void files_work(const char *journal_path, const char *path, unsigned int seed);
void files_audit(const char *journal_path, const char *path);

/* names.c */
void names_work(const char *journal_path, const char *folder, const char *on_server,
		unsigned int seed);

/* locks.c */
void locks_work(const char *journal_path, const char *shared_path, const char *path,
		unsigned int seed);

/* calls.c */
void calls_work(const char *journal_path, const char *server, const char *key_file,
		unsigned int seed);
void calls_audit(const char *journal_path, const char *ledger_path);

#endif /* SOAK_H */
