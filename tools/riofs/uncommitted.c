// SPDX-License-Identifier: GPL-2.0
/*
 * Uncommitted writes. A write goes to the server at once, and a copy stays here until a
 * COMMIT returns the write's own verifier. If it returns another, the server has
 * restarted, and the copies are written again in order.
 *
 * The copies end with the daemon. The next one has only their verifier, as a copy without data,
 * and reports a loss if that does not come back.
 *
 * Each file has a gate, which is a reader-writer lock whose waits can be killed. Writes
 * share it, and commits and all other changes take it alone. Nothing passes until an
 * abandoned change has settled, since its old data could otherwise land on new.
 */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abandoned.h"
#include "caller.h"
#include "log.h"
#include "session.h"
#include "uncommitted.h"

/* Past either of these, a writer commits. */
#define FILE_BYTES_MAX	(16 << 20)
#define ALL_BYTES_MAX	(128 << 20)
#define REWRITES_MAX	8
#define ALIGNMENT	4096

struct copy {
	STAILQ_ENTRY(copy) entry;
	struct rio_fs_file remote;
	uint64_t offset;
	size_t len;
	__le64 verifier;
	char *data;
};

struct uncommitted {
	uint64_t sequence;
	struct stored_node *stored;
	pthread_mutex_t lock;		/* guards the rest; the gate's sole holder may read @copies */
	pthread_cond_t gate;
	int inside;			/* how many share the gate, or -1 */
	unsigned int waiting_alone;
	bool abandoned;			/* a change was given up, and may not have settled */

	STAILQ_HEAD(, copy) copies;
	size_t bytes;
	uint64_t end;
	uint64_t epoch;			/* in which the oldest copy was written */

	uint64_t change;		/* the change attribute, if nobody else writes */
	_Atomic unsigned int sightings;	/* how often it was set to the server's */
	int loss;			/* the latest; they are counted in the store */
};

static _Atomic size_t all_bytes;

/* With glibc's defaults, the data of each large read and write would get new pages. */
void uncommitted_tune_heap(void)
{
	mallopt(M_MMAP_THRESHOLD, 2 * MAX_IO);
	mallopt(M_TRIM_THRESHOLD, 2 * FILE_BYTES_MAX);
}

struct uncommitted *uncommitted_new(const struct node *node)
{
	struct uncommitted *u = malloc(sizeof(*u));

	if (u)
		*u = (struct uncommitted){
			.sequence = node->ino,
			.stored = node->stored,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.gate = PTHREAD_COND_INITIALIZER,
			/* The kernel may have forgotten the file since a change was given up. */
			.abandoned = true,
			.copies = STAILQ_HEAD_INITIALIZER(u->copies),
			.loss = -EIO,
		};
	return u;
}

void uncommitted_free(struct uncommitted *u)
{
	free(u);
}

static int wait_settled(struct node *node)
{
	int ret;

	while ((ret = abandoned_pending(node->uncommitted->sequence)) > 0) {
		/* If the server is away, only a call finds out that a soft mount's time is up. */
		struct call probe = { .proc = RIO_FS_GETATTR };

		ret = session.connected ? 0 : call_on(&probe, node);
		if (probe.rio_error && probe.rio_error != -EKEYREJECTED)
			return ret;
		if (abandoned_wait(node->uncommitted->sequence))
			return -EINTR;
	}
	return ret;
}

static void leave(struct uncommitted *u)
{
	pthread_mutex_lock(&u->lock);
	u->inside = MAX(u->inside - 1, 0);
	if (!u->inside)
		pthread_cond_broadcast(&u->gate);
	pthread_mutex_unlock(&u->lock);
}

static int enter(struct node *node, bool alone)
{
	struct uncommitted *u = node->uncommitted;
	bool abandoned;
	int err = 0;

	pthread_mutex_lock(&u->lock);
	alone |= u->abandoned;
	u->waiting_alone += alone;
	while (!err && (alone ? u->inside : u->inside < 0 || u->waiting_alone)) {
		err = caller_wait(&u->gate, &u->lock);
		if (!alone && u->abandoned) {
			alone = true;
			u->waiting_alone++;
		}
	}
	u->waiting_alone -= alone;
	if (!err)
		u->inside = alone ? -1 : u->inside + 1;
	abandoned = u->abandoned;
	pthread_mutex_unlock(&u->lock);
	if (err || !abandoned)
		return err;

	err = wait_settled(node);
	if (err) {
		leave(u);
		return err;
	}
	pthread_mutex_lock(&u->lock);
	u->abandoned = false;
	pthread_mutex_unlock(&u->lock);
	return 0;
}

/* A change attribute that was seen meanwhile may include this change already. */
static int run_change(struct uncommitted *u, struct call *c)
{
	unsigned int sightings = u->sightings;
	int err;

	c->sequence = u->sequence;
	err = call_run(c);
	pthread_mutex_lock(&u->lock);
	if (!err && sightings == u->sightings)
		u->change++;
	u->abandoned |= c->abandoned;
	pthread_mutex_unlock(&u->lock);
	return err;
}

/* Sends @copy from byte @from on. Returns how many bytes the server took. */
static int send_copy(struct uncommitted *u, struct copy *copy, size_t from, struct call *c)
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
	err = run_change(u, c);
	count = le64toh(c->res.change.count);
	if (err || !count || count > c->data_len)
		return err ?: -EIO;
	if (!from)
		copy->verifier = c->res.change.verifier;
	return (int)count;
}

/* Goes on while the server takes all that one call can carry. */
static int send_new_copy(struct uncommitted *u, struct copy *copy, uint64_t *epoch)
{
	struct call c;
	int n, done = 0;

	do {
		n = send_copy(u, copy, done, &c);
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

static void count_loss(struct uncommitted *u, int err)
{
	STORE_SET(u->stored->losses, u->stored->losses + 1);
	u->loss = err;
}

static void drop_copies(struct node *node, int err)
{
	struct uncommitted *u = node->uncommitted;
	struct copy *copy, *next;
	size_t bytes = 0;

	pthread_mutex_lock(&u->lock);
	if (err && !STAILQ_EMPTY(&u->copies))
		count_loss(u, err);
	STORE_SET(u->stored->writes, STORE_WRITES_NONE);
	for (copy = STAILQ_FIRST(&u->copies); copy; copy = next) {
		next = STAILQ_NEXT(copy, entry);
		bytes += copy->len;
		free_copy(copy);
	}
	STAILQ_INIT(&u->copies);
	all_bytes -= u->bytes;
	u->bytes = 0;
	u->end = 0;
	if (err && bytes)
		say_limited("%zu written bytes of a file may be lost: %s", bytes, strerror(-err));
	pthread_mutex_unlock(&u->lock);
}

static void check_inherited(struct uncommitted *u, __le64 verifier)
{
	struct copy *copy = STAILQ_FIRST(&u->copies);

	if (!copy || copy->data || copy->verifier == verifier)
		return;
	say_limited("the server may have lost writes to a file, whose copies ended with an earlier daemon");
	pthread_mutex_lock(&u->lock);
	count_loss(u, -EIO);
	copy->verifier = verifier;
	pthread_mutex_unlock(&u->lock);
}

static bool all_survived(const struct uncommitted *u, __le64 verifier)
{
	const struct copy *copy;

	STAILQ_FOREACH(copy, &u->copies, entry)
		if (copy->verifier != verifier)
			return false;
	return true;
}

static int rewrite(struct uncommitted *u, struct call *c)
{
	struct copy *copy;
	int n;

	/*
	 * Half a pass would leave older bytes on top of newer, so all copies first count
	 * as lost.
	 */
	STORE_SET(u->stored->writes, STORE_WRITES_MIXED);
	STAILQ_FOREACH(copy, &u->copies, entry)
		if (copy->data)
			copy->verifier = ~c->res.change.verifier;
	STAILQ_FOREACH(copy, &u->copies, entry)
		for (size_t done = 0; done < copy->len; done += n) {
			n = send_copy(u, copy, done, c);
			if (n < 0)
				return n;
		}
	return 0;
}

/*
 * The caller has the gate alone. The copies are kept if the server does not answer, and
 * dropped as lost if it answers with an error.
 */
static int commit(struct node *node, const struct rio_fs_file *remote, unsigned int flags)
{
	struct uncommitted *u = node->uncommitted;
	struct call c;
	int err = 0;

	if (!STAILQ_EMPTY(&u->copies))
		remote = &STAILQ_FIRST(&u->copies)->remote;
	else if (!flags)
		return 0;

	for (int tries = 0; !err; tries++) {
		c = (struct call){
			.proc = RIO_FS_COMMIT,
			.args.io.file = *remote,
			.args.io.flags = htole32(flags ?: RIO_FS_IO_DSYNC),
		};
		err = call_run(&c);
		if (!err)
			check_inherited(u, c.res.change.verifier);
		if (err || all_survived(u, c.res.change.verifier))
			break;
		err = tries < REWRITES_MAX ? rewrite(u, &c) : -EIO;
	}
	if (!c.rio_error)
		drop_copies(node, err);
	return err;
}

int uncommitted_commit(struct file *file, unsigned int flags)
{
	int err = enter(file->node, true);

	if (err)
		return err;
	err = commit(file->node, &file->remote, flags);
	leave(file->node->uncommitted);
	return err;
}

int uncommitted_drain(struct node *node)
{
	int err = enter(node, true);

	if (err)
		return err;
	err = commit(node, NULL, 0);
	if (STAILQ_EMPTY(&node->uncommitted->copies))
		err = 0;
	leave(node->uncommitted);
	return err;
}

void uncommitted_close(struct file *file)
{
	struct uncommitted *u = file->node->uncommitted;
	int err = uncommitted_commit(file, 0);

	if (!err)
		return;
	pthread_mutex_lock(&u->lock);
	while (u->inside)
		pthread_cond_wait(&u->gate, &u->lock);
	u->inside = -1;
	pthread_mutex_unlock(&u->lock);
	drop_copies(file->node, err);
	leave(u);
}

int uncommitted_change(struct node *node, struct call *c)
{
	int err = enter(node, true);

	if (err)
		return err;
	err = commit(node, NULL, 0) ?: run_change(node->uncommitted, c);
	leave(node->uncommitted);
	return err;
}

/* Returns whether too much is kept now. */
static bool keep(struct uncommitted *u, struct copy *copy, uint64_t epoch)
{
	bool full;

	pthread_mutex_lock(&u->lock);
	if (STAILQ_EMPTY(&u->copies)) {
		u->epoch = epoch;
		STORE_SET(u->stored->verifier, copy->verifier);
		STORE_SET(u->stored->writes, STORE_WRITES_ALIKE);
	} else if (copy->verifier != u->stored->verifier) {
		STORE_SET(u->stored->writes, STORE_WRITES_MIXED);
	}
	STAILQ_INSERT_TAIL(&u->copies, copy, entry);
	u->end = MAX(u->end, copy->offset + copy->len);
	u->bytes += weight(copy);
	all_bytes += weight(copy);
	full = u->bytes > FILE_BYTES_MAX || all_bytes > ALL_BYTES_MAX;
	pthread_mutex_unlock(&u->lock);
	return full;
}

int uncommitted_inherit(struct file *file)
{
	struct uncommitted *u = file->node->uncommitted;
	struct copy *copy;

	if (u->stored->writes == STORE_WRITES_NONE || !STAILQ_EMPTY(&u->copies))
		return 0;
	copy = malloc(sizeof(*copy));
	if (!copy)
		return -ENOMEM;
	/* No server has the verifier 0. */
	*copy = (struct copy){
		.remote = file->remote,
		.verifier = u->stored->writes == STORE_WRITES_ALIKE ? u->stored->verifier : 0,
	};
	keep(u, copy, 0);
	return 0;
}

int uncommitted_write(struct file *file, const void *data, size_t len, uint64_t offset)
{
	struct uncommitted *u = file->node->uncommitted;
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
	n = send_new_copy(u, copy, &epoch);
	copy->len = MAX(n, 0);
	full = n > 0 && keep(u, copy, epoch);
	leave(u);
	if (n <= 0)
		free_copy(copy);
	return full ? uncommitted_commit(file, 0) ?: n : n;
}

uint64_t uncommitted_end_at_risk(struct uncommitted *u, uint64_t epoch)
{
	uint64_t end;

	pthread_mutex_lock(&u->lock);
	end = epoch == u->epoch ? 0 : u->end;
	pthread_mutex_unlock(&u->lock);
	return end;
}

int uncommitted_check_loss(struct uncommitted *u, _Atomic uint32_t *cursor)
{
	int err;

	pthread_mutex_lock(&u->lock);
	err = *cursor == u->stored->losses ? 0 : u->loss;
	*cursor = u->stored->losses;
	pthread_mutex_unlock(&u->lock);
	return err;
}

bool uncommitted_changed_by_others(struct uncommitted *u, __le64 change)
{
	bool foreign;

	pthread_mutex_lock(&u->lock);
	foreign = u->change != le64toh(change);
	u->change = le64toh(change);
	u->sightings++;
	pthread_mutex_unlock(&u->lock);
	return foreign;
}
