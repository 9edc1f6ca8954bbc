// SPDX-License-Identifier: GPL-2.0
/* Calls whose arguments, payloads and results can be told apart. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "rig.h"

static LIST_HEAD(, job) jobs = LIST_HEAD_INITIALIZER(jobs);

/* Shared, so that a case can look at the pages of a caller that it has killed. */
static uint8_t *map_pages(size_t len)
{
	void *pages;

	if (!len)
		return NULL;
	pages = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		peer_fail("mmap: %s", strerror(errno));
	return memset(pages, POISON, len);
}

struct job *job_new(const struct link *l, size_t payload_len, size_t reply_max)
{
	struct job *j = calloc(1, sizeof(*j));
	static uint64_t tags;

	if (!j)
		peer_fail("out of memory");
	j->tag = ++tags;
	j->payload = map_pages(payload_len);
	j->reply = map_pages(reply_max);
	for (size_t i = 0; i < payload_len; i++)
		j->payload[i] = j->tag + i + i / 251;
	j->call = (struct rio_call) {
		.session = l->session,
		.service = l->service,
		.version = RIO_DIAG_VERSION,
		.procedure = RIO_DIAG_ECHO,
		.args = &j->tag,
		.args_len = sizeof(j->tag),
		.results = j->results,
		.results_max = sizeof(j->results),
		.payload = j->payload,
		.payload_len = payload_len,
		.reply = j->reply,
		.reply_max = reply_max,
		.context = j,
	};
	LIST_INSERT_HEAD(&jobs, j, node);
	return j;
}

struct job *job_submit(struct job *j)
{
	struct rio_call *call = &j->call;
	int ret = rio_submit(rig, &call, 1);

	j->done = false;
	if (ret != 1)
		peer_fail("submitting call %" PRIu64 ": %s", j->tag, strerror(-ret));
	peer_note("      call %" PRIu64 " submitted", j->tag);
	return j;
}

struct job *job_start(const struct link *l, size_t payload_len, size_t reply_max)
{
	return job_submit(job_new(l, payload_len, reply_max));
}

void job_cancel(struct job *j)
{
	int err = rio_cancel(rig, &j->call);

	peer_note("      call %" PRIu64 " cancelled", j->tag);
	if (err && err != -ENOENT)
		peer_fail("cancelling call %" PRIu64 ": %s", j->tag, strerror(-err));
}

void job_reap_all(void)
{
	struct rio_event event;

	while (rio_reap(rig, &event, 1, 0) == 1) {
		struct job *j;

		if (event.type != RIO_EVENT_CALL)
			continue;
		j = event.call->context;
		peer_note("      call %" PRIu64 " completed: %d", j->tag, j->call.error);
		if (j->done)
			peer_fail("call %" PRIu64 " completed twice", j->tag);
		j->done = true;
	}
}

bool job_done(struct job *j)
{
	if (!j->done)
		job_reap_all();
	return j->done;
}

void job_wait(struct job *j)
{
	PEER_WAIT(job_done(j), "call %" PRIu64 " to complete", j->tag);
}

void job_expect_error(struct job *j, int error, enum rio_outcome outcome)
{
	static const char *const outcomes[] = { "did not run", "may have run", "ran" };

	job_wait(j);
	if (j->call.error != -error || j->call.outcome != outcome)
		peer_fail("call %" PRIu64 " gave '%s' and %s, instead of '%s' and %s", j->tag,
			  strerror(-j->call.error), outcomes[j->call.outcome], strerror(error),
			  outcomes[outcome]);
}

void job_expect_echo(struct job *j)
{
	size_t len = MIN(j->call.payload_len, j->call.reply_max);

	job_expect_error(j, 0, RIO_RAN);
	if (j->call.results_len != sizeof(j->tag) || j->results[0] != j->tag)
		peer_fail("call %" PRIu64 " got the results of call %" PRIu64, j->tag,
			  j->results[0]);
	if (j->call.reply_len != len || (len && memcmp(j->reply, j->payload, len) != 0))
		peer_fail("call %" PRIu64 " got %u bytes that are not its payload", j->tag,
			  j->call.reply_len);
}

struct peer_frame job_arrives(struct link *l, const struct job *j)
{
	struct peer_frame call = peer_expect(l->peer, M_CALL);
	uint64_t tag;

	memcpy(&tag, body_of(&call), sizeof(tag));
	if (tag != j->tag)
		peer_fail("call %" PRIu64 " arrived instead of call %" PRIu64, tag, j->tag);
	return call;
}

struct peer_frame job_arrives_again(struct link *l, const struct job *j,
				    const struct peer_frame *first)
{
	struct peer_frame call = job_arrives(l, j);

	if (xid_of(&call) != xid_of(first))
		peer_fail("%#" PRIx64 " was resent as %#" PRIx64, xid_of(first), xid_of(&call));
	return call;
}

void job_serve(struct link *l, struct job *j)
{
	struct peer_frame call = job_arrives(l, j);

	peer_echo(l->peer, &call);
	job_expect_echo(j);
}

void job_free_all(void)
{
	struct job *j, *next;

	job_reap_all();
	for (j = LIST_FIRST(&jobs); j; j = next) {
		next = LIST_NEXT(j, node);
		if (j->payload)
			munmap(j->payload, j->call.payload_len);
		if (j->reply)
			munmap(j->reply, j->call.reply_max);
		free(j);
	}
	LIST_INIT(&jobs);
}

bool is_poison(const uint8_t *buf, size_t len)
{
	while (len--)
		if (buf[len] != POISON)
			return false;
	return true;
}
