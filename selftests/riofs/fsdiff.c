// SPDX-License-Identifier: GPL-2.0
/*
 * fsdiff REFERENCE SUBJECT SEED COUNT [squashed]
 *
 * Runs the same random operations in two empty directories of mode 777, as root and
 * as two other users, and stops at the first one whose result, errno, output or
 * times differ. Names come from a small set, so that operations collide.
 *
 * With "squashed", root acts as nobody in the reference. The subject's client
 * lets root pass its own checks, so of two errors it may give the other one.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsdiff.h"

#define MAX_OPS		80
#define NOBODY		65534
#define HISTORY		40
#define MANY_GROUPS	40

struct tally {
	const struct op *op;
	unsigned long succeeded;
	unsigned long failed;
};

static struct tally tallies[MAX_OPS];
static unsigned int nr_ops, total_weight;
static char history[HISTORY][200];
static char *noise;
static bool squashed;

void see(struct side *s, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	s->seen_len += vsnprintf(s->seen + s->seen_len, MAX_IO - s->seen_len, fmt, ap);
	va_end(ap);
}

static uint32_t below(uint32_t n)
{
	return random() % n;
}

/* User 1001 has the shared group 2039 last in a list too long for NFS. */
static void become(uid_t uid)
{
	gid_t groups[MANY_GROUPS];

	for (int i = 0; i < MANY_GROUPS; i++)
		groups[i] = 2000 + i;
	if (seteuid(0) || setgroups(uid == 1001 ? MANY_GROUPS : 0, groups) || setegid(uid) ||
	    seteuid(uid))
		err(2, "cannot become user %u", uid);
}

static void draw_path(char *path, bool dir)
{
	static const unsigned int depths[] = { 0, 0, 0, 1, 1, 2 };

	for (unsigned int i = PICK(depths, random()); i; i--)
		path += sprintf(path, "d%u/", below(2));
	if (!below(16))
		dir = !dir;
	sprintf(path, "%c%u", dir ? 'd' : 'f', below(dir ? 3 : 5));
}

static size_t draw_size(void)
{
	static const uint32_t limits[] = { 16, 600, 5000, 5000, 20000, 20000, 70000, 200000 };
	size_t n = below(below(200) ? PICK(limits, random()) : MAX_IO - BLOCK);

	return below(4) ? n : n & ~(BLOCK - 1UL);
}

static void draw(struct draw *d, enum op_kind kind)
{
	static const mode_t modes[] = { 0777, 0777, 0777, 0775, 0770, 0755, 0666, 0666, 0664,
					0644, 0600, 0707, 01777, 02777, 02775, 04777, 06777 };
	static const mode_t umasks[] = { 0, 0, 0, 002, 022 };

	draw_path(d->path, kind == ON_DIR);
	draw_path(d->path2, kind == ON_DIR);
	d->slot = below(NR_SLOTS);
	d->slot2 = below(NR_SLOTS);
	d->off = (off_t)draw_size();
	d->off2 = (off_t)draw_size();
	d->len = draw_size() + 1;
	d->mode = PICK(modes, random());
	d->r = random();
	d->r2 = random();
	d->data = noise + (size_t)below(MAX_IO / BLOCK) * BLOCK;
	umask(PICK(umasks, random()));
}

static struct tally *draw_op(void)
{
	unsigned int n = below(total_weight);
	struct tally *t = tallies;

	for (; n >= t->op->weight; t++)
		n -= t->op->weight;
	return t;
}

static long run(const struct op *op, struct side *s, const struct draw *d, uid_t uid)
{
	long ret;

	become(d->squashed && s->is_reference ? NOBODY : uid);
	s->seen_len = 0;
	s->st.st_ino = 0;
	ret = op->run(s, d);
	return ret < 0 ? -errno : ret;
}

static void report(unsigned long step, const struct side *sides, const long *ret, const char *why)
{
	size_t at = 0;

	for (unsigned long i = step < HISTORY ? 0 : step - HISTORY + 1; i <= step; i++)
		puts(history[i % HISTORY]);
	while (at < sides[0].seen_len && sides[0].seen[at] == sides[1].seen[at])
		at++;
	for (int i = 0; i < 2; i++) {
		printf("%s: returned %ld (%s), saw %zu bytes, from byte %zu:",
		       i ? "subject" : "reference", ret[i],
		       ret[i] < 0 ? strerrorname_np((int)-ret[i]) : "ok", sides[i].seen_len, at);
		for (size_t j = at; j < at + 8 && j < sides[i].seen_len; j++)
			printf(" %02x", (unsigned char)sides[i].seen[j]);
		if (sides[i].seen_len < 200 && !memchr(sides[i].seen, 0, sides[i].seen_len))
			printf(" \"%.*s\"", (int)sides[i].seen_len, sides[i].seen);
		if (sides[i].st.st_ino)
			printf(" mtime %ld.%09ld ctime %ld.%09ld", sides[i].st.st_mtim.tv_sec,
			       sides[i].st.st_mtim.tv_nsec, sides[i].st.st_ctim.tv_sec,
			       sides[i].st.st_ctim.tv_nsec);
		putchar('\n');
	}
	fflush(stdout);
	errx(1, "the trees disagree at step %lu: %s", step, why);
}

static const char *compare(const struct side *sides, const long *ret, const struct draw *d,
			   int64_t started)
{
	if (d->squashed && ret[0] < 0 && ret[1] < 0)
		return NULL;
	if (ret[0] != ret[1])
		return "the results differ";
	if (sides[0].seen_len != sides[1].seen_len ||
	    memcmp(sides[0].seen, sides[1].seen, sides[0].seen_len) != 0)
		return "they saw different things";
	return sides[0].st.st_ino ? times_compare(sides, started) : NULL;
}

static void step(unsigned long n, struct side *sides)
{
	static const uid_t users[] = { 0, 1001, 1002 };
	static uid_t openers[NR_SLOTS];
	struct tally *t = draw_op();
	uid_t uid = PICK(users, random());
	int64_t started = times_now();
	const char *why;
	struct draw d;
	long ret[2];

	draw(&d, t->op->kind);
	if (t->op->kind == ON_SLOT)
		uid = openers[d.slot];
	d.squashed = squashed && !uid;
	ret[0] = run(t->op, &sides[0], &d, uid);
	ret[1] = run(t->op, &sides[1], &d, uid);
	snprintf(history[n % HISTORY], sizeof(history[0]),
		 "%lu uid %u %s %s %s slots %u %u (flags %#o) at %ld %ld len %zu mode %o r %u %u = %ld",
		 n, uid, t->op->name, d.path, d.path2, d.slot, d.slot2,
		 sides[0].slots[d.slot].flags, d.off, d.off2, d.len, d.mode, d.r, d.r2, ret[0]);
	why = compare(sides, ret, &d, started);
	if (why)
		report(n, sides, ret, why);
	if (t->op->kind == OPENS && ret[0] >= 0)
		openers[d.slot] = uid;
	if (ret[0] < 0)
		t->failed++;
	else
		t->succeeded++;
}

/* Two trees that refuse everything agree too, and prove nothing. */
static const struct tally *unproven(void)
{
	for (unsigned int i = 0; i < nr_ops; i++)
		if (!tallies[i].succeeded)
			return &tallies[i];
	return NULL;
}

static void add_ops(const struct op *op)
{
	for (; op->name; op++) {
		tallies[nr_ops++].op = op;
		total_weight += op->weight;
	}
}

static void side_init(struct side *s, const char *path)
{
	s->path = path;
	s->root = open(path, O_RDONLY | O_DIRECTORY);
	s->seen = aligned_alloc(BLOCK, MAX_IO);
	if (s->root < 0 || !s->seen)
		err(2, "%s", path);
	for (int i = 0; i < NR_SLOTS; i++) {
		s->slots[i] = (struct slot){ .fd = -1 };
		s->held[i] = -1;
	}
}

int main(int argc, char **argv)
{
	static struct side sides[2];
	unsigned long count, n, succeeded = 0;

	squashed = argc == 6 && !strcmp(argv[5], "squashed");
	if (argc != 5 + squashed)
		errx(2, "usage: fsdiff REFERENCE SUBJECT SEED COUNT [squashed]");
	sides[0].is_reference = true;
	side_init(&sides[0], argv[1]);
	side_init(&sides[1], argv[2]);
	srandom(strtoul(argv[3], NULL, 0));
	count = strtoul(argv[4], NULL, 0);
	add_ops(name_ops);
	add_ops(data_ops);
	add_ops(held_ops);
	noise = aligned_alloc(BLOCK, 2UL * MAX_IO);
	if (!noise)
		err(2, "aligned_alloc");
	for (size_t i = 0; i < 2UL * MAX_IO / sizeof(uint32_t); i++)
		((uint32_t *)noise)[i] = random() | 0x01010101;

	/* A short run goes on for a while if some kind has not succeeded yet. */
	for (n = 0; n < count || (n < 4 * count && unproven()); n++)
		step(n, sides);
	/* LeakSanitizer traces the process as it exits, which takes its real user. */
	become(0);

	for (int i = 0; i < NR_SLOTS * 2; i++) {
		slot_unmap(&sides[i % 2].slots[i / 2]);
		slot_close(&sides[i % 2].slots[i / 2]);
	}
	if (unproven())
		errx(1, "%s failed all %lu times", unproven()->op->name, unproven()->failed);
	for (unsigned int i = 0; i < nr_ops; i++)
		succeeded += tallies[i].succeeded;
	printf("%lu operations of %u kinds agree; %lu succeeded\n", n, nr_ops, succeeded);
	return 0;
}
