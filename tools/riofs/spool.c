// SPDX-License-Identifier: GPL-2.0
/*
 * A write goes to the server at once, and a copy stays here until a commit has
 * shown that the server did not lose it. Otherwise the copies go again, in order.
 *
 * Writes share the file's gate. Commits and all other changes take it alone.
 * Nothing passes while the server may yet run a change that was abandoned, since
 * old data could then land on new.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abandoned.h"
#include "caller.h"
#include "spool.h"

/* Past either of these, a writer commits. */
#define FILE_BYTES_MAX	(16 << 20)
#define ALL_BYTES_MAX	(128 << 20)
#define REWRITES_MAX	8
#define ALIGNMENT	4096

struct copy {
	STAILQ_ENTRY(copy) link;
	struct rio_fs_file remote;
	uint64_t offset;
	size_t len;
	__le64 verifier;
	char *data;
};

struct spool {
	pthread_mutex_t lock;		/* guards all; who has the gate alone may read @copies */
	pthread_cond_t gate;
	int inside;			/* how many share the gate, or -1 */
	unsigned int waiting_alone;
	bool abandoned;			/* a change was given up, and may not have settled */

	STAILQ_HEAD(, copy) copies;
	size_t bytes;
	uint64_t end;
	uint64_t epoch;			/* in which the oldest copy was written */

	uint64_t change;		/* the attribute, if nobody else writes */
	uint32_t losses;
	int loss;
};

static _Atomic size_t all_bytes;

struct spool *spool_new(void)
{
	struct spool *s = malloc(sizeof(*s));

	if (s)
		*s = (struct spool){
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.gate = PTHREAD_COND_INITIALIZER,
			.copies = STAILQ_HEAD_INITIALIZER(s->copies),
		};
	return s;
}

void spool_free(struct spool *s)
{
	free(s);
}

static int wait_settled(struct node *node)
{
	int ret;

	while ((ret = abandoned_pending(node->spool)) > 0) {
		/* Only a call shows that a soft mount's time is up. */
		struct call probe = { .proc = RIO_FS_GETATTR };

		ret = mnt.connected ? 0 : call_on(&probe, node);
		if (probe.rio_error && probe.rio_error != -EKEYREJECTED)
			return ret;
		if (abandoned_wait(node->spool))
			return -EINTR;
	}
	return ret;
}

static void leave(struct spool *s)
{
	pthread_mutex_lock(&s->lock);
	s->inside = MAX(s->inside - 1, 0);
	if (!s->inside)
		pthread_cond_broadcast(&s->gate);
	pthread_mutex_unlock(&s->lock);
}

static int enter(struct node *node, bool alone)
{
	struct spool *s = node->spool;
	bool abandoned;
	int err = 0;

	pthread_mutex_lock(&s->lock);
	alone |= s->abandoned;
	s->waiting_alone += alone;
	while (!err && (alone ? s->inside : s->inside < 0 || s->waiting_alone)) {
		err = caller_wait(&s->gate, &s->lock);
		if (!alone && s->abandoned) {
			alone = true;
			s->waiting_alone++;
		}
	}
	s->waiting_alone -= alone;
	if (!err)
		s->inside = alone ? -1 : s->inside + 1;
	abandoned = s->abandoned;
	pthread_mutex_unlock(&s->lock);
	if (err || !abandoned)
		return err;

	err = wait_settled(node);
	if (err) {
		leave(s);
		return err;
	}
	pthread_mutex_lock(&s->lock);
	s->abandoned = false;
	pthread_mutex_unlock(&s->lock);
	return 0;
}

static int run_change(struct spool *s, struct call *c)
{
	int err;

	c->sequence = s;
	err = call_run(c);
	pthread_mutex_lock(&s->lock);
	if (!err)
		s->change++;
	s->abandoned |= c->abandoned;
	pthread_mutex_unlock(&s->lock);
	return err;
}

/* Sends @copy from byte @from on. Returns how many bytes the server took. */
static int send_copy(struct spool *s, struct copy *copy, size_t from, struct call *c)
{
	uint64_t count;
	int err;

	*c = (struct call){
		.proc = RIO_FS_WRITE,
		.data = copy->data + from,
		.data_len = copy->len - from,
		.args.io.file = copy->remote,
		.args.io.offset = htole64(copy->offset + from),
		.args.io.count = htole32(copy->len - from),
	};
	err = run_change(s, c);
	count = le64toh(c->res.change.count);
	if (err || !count || count > c->data_len)
		return err ?: -EIO;
	if (!from)
		copy->verifier = c->res.change.verifier;
	return (int)count;
}

/* Goes on while the server takes all that one call can carry. */
static int send_new_copy(struct spool *s, struct copy *copy, uint64_t *epoch)
{
	struct call c;
	int n, done = 0;

	do {
		n = send_copy(s, copy, done, &c);
		if (!done)
			*epoch = c.epoch;
		done += MAX(n, 0);
	} while (n == (int)le32toh(c.args.io.count) && (size_t)done < copy->len);
	return done ?: n;
}

static void free_copy(struct copy *copy)
{
	free(copy->data);
	free(copy);
}

/* Small writes cost their bookkeeping too. */
static size_t weight(const struct copy *copy)
{
	return copy->len + sizeof(*copy);
}

static void drop_copies(struct node *node, int err)
{
	struct spool *s = node->spool;
	struct copy *copy, *next;
	size_t bytes = 0;

	pthread_mutex_lock(&s->lock);
	for (copy = STAILQ_FIRST(&s->copies); copy; copy = next) {
		next = STAILQ_NEXT(copy, link);
		bytes += copy->len;
		free_copy(copy);
	}
	STAILQ_INIT(&s->copies);
	all_bytes -= s->bytes;
	s->bytes = 0;
	s->end = 0;
	if (err && bytes) {
		s->losses++;
		s->loss = err;
		say_limited("%zu written bytes of a file may be lost: %s", bytes, strerror(-err));
	}
	pthread_mutex_unlock(&s->lock);
}

static bool all_survived(const struct spool *s, __le64 verifier)
{
	const struct copy *copy;

	STAILQ_FOREACH(copy, &s->copies, link)
		if (copy->verifier != verifier)
			return false;
	return true;
}

static int rewrite(struct spool *s, struct call *c)
{
	struct copy *copy;
	int n;

	/* Half a pass would leave older bytes on top of newer, so it counts for nothing. */
	STAILQ_FOREACH(copy, &s->copies, link)
		copy->verifier = ~c->res.change.verifier;
	STAILQ_FOREACH(copy, &s->copies, link)
		for (size_t done = 0; done < copy->len; done += n) {
			n = send_copy(s, copy, done, c);
			if (n < 0)
				return n;
		}
	return 0;
}

/* Has the gate alone. Copies outlast a server that does not answer, but not a refusal. */
static int commit(struct node *node, const struct rio_fs_file *remote, unsigned int flags)
{
	struct spool *s = node->spool;
	struct call c;
	int err = 0;

	if (!STAILQ_EMPTY(&s->copies))
		remote = &STAILQ_FIRST(&s->copies)->remote;
	else if (!flags)
		return 0;

	for (int tries = 0; !err; tries++) {
		c = (struct call){
			.proc = RIO_FS_COMMIT,
			.args.io.file = *remote,
			.args.io.flags = htole32(flags ?: RIO_FS_IO_DSYNC),
		};
		err = call_run(&c);
		if (err || all_survived(s, c.res.change.verifier))
			break;
		err = tries < REWRITES_MAX ? rewrite(s, &c) : -EIO;
	}
	if (!c.rio_error)
		drop_copies(node, err);
	return err;
}

int spool_commit(struct file *file, unsigned int flags)
{
	int err = enter(file->node, true);

	if (err)
		return err;
	err = commit(file->node, &file->remote, flags);
	leave(file->node->spool);
	return err;
}

int spool_settle(struct node *node)
{
	int err = enter(node, true);

	if (err)
		return err;
	err = commit(node, NULL, 0);
	if (STAILQ_EMPTY(&node->spool->copies))
		err = 0;
	leave(node->spool);
	return err;
}

void spool_close(struct file *file)
{
	struct spool *s = file->node->spool;
	int err = spool_commit(file, 0);

	if (!err)
		return;
	pthread_mutex_lock(&s->lock);
	while (s->inside)
		pthread_cond_wait(&s->gate, &s->lock);
	s->inside = -1;
	pthread_mutex_unlock(&s->lock);
	drop_copies(file->node, err);
	leave(s);
}

int spool_change(struct node *node, struct call *c)
{
	int err = enter(node, true);

	if (err)
		return err;
	err = commit(node, NULL, 0) ?: run_change(node->spool, c);
	leave(node->spool);
	return err;
}

/* Returns whether too much is kept now. */
static bool keep(struct spool *s, struct copy *copy, uint64_t epoch)
{
	bool full;

	pthread_mutex_lock(&s->lock);
	if (STAILQ_EMPTY(&s->copies))
		s->epoch = epoch;
	STAILQ_INSERT_TAIL(&s->copies, copy, link);
	s->end = MAX(s->end, copy->offset + copy->len);
	s->bytes += weight(copy);
	all_bytes += weight(copy);
	full = s->bytes > FILE_BYTES_MAX || all_bytes > ALL_BYTES_MAX;
	pthread_mutex_unlock(&s->lock);
	return full;
}

int spool_write(struct file *file, const void *data, size_t len, uint64_t offset)
{
	struct spool *s = file->node->spool;
	struct copy *copy = malloc(sizeof(*copy));
	uint64_t epoch;
	bool full;
	int n;

	if (!copy)
		return -ENOMEM;
	*copy = (struct copy){ .remote = file->remote, .offset = offset, .len = len };
	/* Unaligned, the largest write would span one page too many and be bounced. */
	copy->data = len > ALIGNMENT ? aligned_alloc(ALIGNMENT, roundup(len, ALIGNMENT)) :
				       malloc(len);
	n = copy->data ? enter(file->node, false) : -ENOMEM;
	if (n) {
		free_copy(copy);
		return n;
	}

	memcpy(copy->data, data, len);
	n = send_new_copy(s, copy, &epoch);
	copy->len = MAX(n, 0);
	full = n > 0 && keep(s, copy, epoch);
	leave(s);
	if (n <= 0)
		free_copy(copy);
	return full ? spool_commit(file, 0) ?: n : n;
}

uint64_t spool_doubtful_end(struct spool *s, uint64_t epoch)
{
	uint64_t end;

	pthread_mutex_lock(&s->lock);
	end = epoch == s->epoch ? 0 : s->end;
	pthread_mutex_unlock(&s->lock);
	return end;
}

int spool_check(struct spool *s, _Atomic uint32_t *cursor)
{
	int err;

	pthread_mutex_lock(&s->lock);
	err = *cursor == s->losses ? 0 : s->loss;
	*cursor = s->losses;
	pthread_mutex_unlock(&s->lock);
	return err;
}

bool spool_is_foreign(struct spool *s, __le64 change)
{
	bool foreign;

	pthread_mutex_lock(&s->lock);
	foreign = s->change != le64toh(change);
	s->change = le64toh(change);
	pthread_mutex_unlock(&s->lock);
	return foreign;
}
