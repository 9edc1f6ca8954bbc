// SPDX-License-Identifier: GPL-2.0
/*
 * fsdiff's comparison of times. A time that was set must be the same in both
 * trees. One that comes from the clock cannot be, so it must move in the subject
 * when it has moved in the reference since the last look, and only then.
 */
#include <time.h>

#include "fsdiff.h"

#define NS_PER_S	1000000000LL
#define NR_FILES	4096

/* The last look at a file, found by its inode number in the reference. */
static struct look {
	ino_t ino;
	bool stored_to;		/* through a mapping, since its times were set */
	int64_t at;
	int64_t mtime[2];
	int64_t ctime[2];
} looks[NR_FILES];

static int64_t to_ns(const struct timespec *t)
{
	return t->tv_sec * NS_PER_S + t->tv_nsec;
}

static bool was_set(int64_t time)
{
	return time < SET_TIME_MAX * NS_PER_S;
}

/* This is the clock of file systems. A change within its tick need not show. */
int64_t times_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return to_ns(&now);
}

static struct look *look_of(ino_t ino)
{
	struct look *look = &looks[ino % NR_FILES];

	if (look->ino != ino)
		*look = (struct look){ .ino = ino };
	return look;
}

/* When a store moves the times is each file system's choice. */
void times_note_store(const struct side *s, const struct stat *st, bool stored_to)
{
	if (s->is_reference)
		*look_of(st->st_ino) = (struct look){ .ino = st->st_ino, .stored_to = stored_to };
}

/* Whether the time of side @i has moved for certain, and the other's has stayed for certain. */
static bool moved_alone(const struct look *look, const int64_t *before, const int64_t *after, int i)
{
	return after[i] != before[i] && after[!i] == before[!i] && before[!i] < look->at;
}

const char *times_compare(const struct side *sides, int64_t started)
{
	const struct stat *st[2] = { &sides[0].st, &sides[1].st };
	const struct look *last = look_of(st[0]->st_ino);
	struct look now = { .ino = st[0]->st_ino, .at = started };

	if (last->stored_to)
		return NULL;
	for (int i = 0; i < 2; i++) {
		now.mtime[i] = to_ns(&st[i]->st_mtim);
		now.ctime[i] = to_ns(&st[i]->st_ctim);
	}
	if ((was_set(now.mtime[0]) || was_set(now.mtime[1])) && now.mtime[0] != now.mtime[1])
		return "the mtime that was set is not in both";
	if (moved_alone(last, last->mtime, now.mtime, 0))
		return "the subject's mtime did not move";
	if (moved_alone(last, last->mtime, now.mtime, 1))
		return "the subject's mtime moved";
	if (moved_alone(last, last->ctime, now.ctime, 0))
		return "the subject's ctime did not move";
	if (moved_alone(last, last->ctime, now.ctime, 1))
		return "the subject's ctime moved";
	*look_of(now.ino) = now;
	return NULL;
}
