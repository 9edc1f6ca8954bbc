// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <server/probe.h>

#define PATIENCE_MS 60000

static void *allocate(size_t len)
{
	void *buf = len ? calloc(1, len) : NULL;

	if (len && !buf)
		err(1, "calloc");
	return buf;
}

void probe_clear(struct probe *p)
{
	free((void *)p->call.payload);
	free(p->call.reply);
	*p = (struct probe){};
}

void probe_set(struct probe *p, int session, enum testd_procedure procedure,
	       struct testd_args args, size_t payload_len)
{
	uint8_t *payload = allocate(payload_len);

	for (size_t i = 0; i < payload_len; i++)
		payload[i] = testd_byte(args.tag, i);
	probe_clear(p);
	p->args = args;
	p->call = (struct rio_call){
		.session = session,
		.service = TESTD_SERVICE,
		.version = TESTD_VERSION,
		.procedure = procedure,
		.args = &p->args,
		.args_len = sizeof(p->args),
		.results = &p->results,
		.results_max = sizeof(p->results),
		.payload = payload,
		.payload_len = payload_len,
		.reply = allocate(args.reply_len),
		.reply_max = args.reply_len,
		.context = p,
	};
}

void probe_submit(struct rio *rio, struct probe *p)
{
	struct rio_call *call = &p->call;
	int ret;

	p->done = false;
	ret = rio_submit(rio, &call, 1);
	if (ret != 1)
		errx(1, "a call was refused: %s", rio_strerror(ret));
}

struct probe *probe_reap(struct rio *rio)
{
	struct rio_event event;
	struct probe *p;
	int ret;

	do {
		ret = rio_reap(rio, &event, 1, PATIENCE_MS);
		if (ret < 0 && ret != -EINTR)
			errx(1, "no call completed: %s", strerror(-ret));
	} while (ret < 0 || event.type != RIO_EVENT_CALL);
	p = event.call->context;
	if (p->done)
		errx(1, "a call completed twice");
	p->done = true;
	return p;
}

int probe_wait(struct rio *rio, struct probe *p)
{
	while (!p->done)
		probe_reap(rio);
	return p->call.error;
}

const char *probe_fault(const struct probe *p)
{
	const uint8_t *reply = p->call.reply;

	if (p->call.error)
		return rio_strerror(p->call.error);
	if (p->call.outcome != RIO_RAN || p->call.status != p->args.status ||
	    p->call.results_len != sizeof(p->results))
		return "the wrong outcome, status or results";
	if (p->results.payload_len != p->call.payload_len || p->results.payload_errors)
		return "the handler saw the wrong payload";
	if (p->call.reply_len != p->args.reply_len)
		return "a reply of the wrong length";
	for (size_t i = 0; i < p->call.reply_len; i++)
		if (reply[i] != testd_byte(p->args.tag, i))
			return "a wrong byte in the reply";
	return NULL;
}

uint64_t client_counter(struct rio *rio, const char *name)
{
	struct rio_counter *counters;
	int count = rio_counters(rio, &counters);

	for (int i = 0; i < count; i++)
		if (!strcmp(counters[i].name, name)) {
			uint64_t value = counters[i].value;

			free(counters);
			return value;
		}
	errx(1, "the module has no counter %s", name);
}

uint64_t clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}
