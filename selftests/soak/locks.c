// SPDX-License-Identifier: GPL-2.0
/*
 * Workers count in one file, under each kind of lock. Memory that they share says who is
 * inside, and what the count must be. Each also keeps one lock throughout, which the others
 * must always find.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "soak.h"

#define WORKERS_MAX	8
#define KEPT_AT		1000

enum kind { RECORD, OPEN_FILE, WHOLE_FILE, KINDS };

struct shared {
	atomic_uint workers;
	atomic_bool keeps[WORKERS_MAX];
	atomic_int inside[KINDS];	/* how many read, or -1 */
	_Atomic uint64_t counts[KINDS];
};

static struct shared *shared;
static int fd;

static void set(enum kind kind, short type, bool waits)
{
	struct flock lock = { .l_type = type, .l_start = kind * 8L, .l_len = 8 };
	int operation = type == F_WRLCK ? LOCK_EX : type == F_RDLCK ? LOCK_SH : LOCK_UN;
	int command = kind == RECORD ? (waits ? F_SETLKW : F_SETLK) :
				       (waits ? F_OFD_SETLKW : F_OFD_SETLK);

	while (kind == WHOLE_FILE ? flock(fd, operation | (waits ? 0 : LOCK_NB)) :
				    fcntl(fd, command, &lock)) {
		if (errno != EAGAIN || waits || type != F_WRLCK)
			err(1, "lock of kind %d and type %d", kind, type);
		usleep(5000);
	}
}

static void check_count(enum kind kind)
{
	uint64_t count = 0;

	if (pread(fd, &count, sizeof(count), kind * 8L) < 0)
		err(1, "read under a lock");
	if (count != shared->counts[kind])
		errx(1, "count %d is %ju, not %ju", kind, (uintmax_t)count,
		     (uintmax_t)shared->counts[kind]);
}

static void count(struct journal *journal, enum kind kind)
{
	uint64_t next;

	set(kind, F_WRLCK, pick(journal, 4));
	if (atomic_exchange(&shared->inside[kind], -1))
		errx(1, "two workers have lock %d", kind);
	check_count(kind);
	next = ++shared->counts[kind];
	if (pwrite(fd, &next, sizeof(next), kind * 8L) != sizeof(next))
		err(1, "write under a lock");
	shared->inside[kind] = 1;
	if (kind != WHOLE_FILE && pick(journal, 2)) {
		set(kind, F_RDLCK, false);
		check_count(kind);
	}
	shared->inside[kind] = 0;
	set(kind, F_UNLCK, false);
}

static void check_kept(unsigned int worker)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = KEPT_AT + worker, .l_len = 1 };
	bool kept = shared->keeps[worker];

	if (fcntl(fd, F_GETLK, &lock))
		err(1, "F_GETLK");
	if (lock.l_type == F_UNLCK && kept && shared->keeps[worker])
		errx(1, "worker %u has lost the lock that it keeps", worker);
}

void locks_work(const char *journal_path, const char *shared_path, const char *path,
		unsigned int seed)
{
	struct journal *journal = journal_open(journal_path, 0, seed);
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	unsigned int self, other;

	shared = (struct shared *)((char *)journal_open(shared_path, 2 * sizeof(*shared), 0) +
				   sizeof(struct journal));
	self = shared->workers++;
	lock.l_start = KEPT_AT + self;
	fd = open(path, O_RDWR | O_CREAT, 0600);
	if (self >= WORKERS_MAX || fd < 0 || fcntl(fd, F_SETLK, &lock))
		err(1, "%s", path);
	shared->keeps[self] = true;

	for (; !journal->stop; journal->progress++) {
		count(journal, pick(journal, KINDS));
		other = pick(journal, shared->workers);
		if (other != self)
			check_kept(other);
		/* This is where a lost lock would be reported. */
		if (!pick(journal, 8) && fsync(fd))
			err(1, "fsync of %s", path);
	}
	shared->keeps[self] = false;
	if (close(fd))
		err(1, "close of %s", path);
	printf("%ju turns under a lock\n", (uintmax_t)journal->progress);
}
