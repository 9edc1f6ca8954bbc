// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <err.h>
#include <string.h>

#include "lib/provider.h"
#include "rig.h"
#include "samples.h"

#define NOTHING 0x7654321

#define SAMPLE(ioctl, error, member, ...)						\
	{ #ioctl, RIO_DEV_##ioctl, error,						\
	  { .member = { .size = sizeof(((union argument *)0)->member), __VA_ARGS__ } } }

static struct rio_session_info describe_session(void)
{
	struct rio_session_info info;

	if (rio_session_query(rio, session, &info))
		errx(1, "cannot query the session");
	return info;
}

void make_samples(struct sample samples[NR_SAMPLES], struct arena *arena)
{
	const struct rio_session_info info = describe_session();
	const uint64_t data = (uintptr_t)arena->data;
	const struct rio_dev_request request = {
		.cookie = 1, .session = session, .timeout_ms = PATIENCE_MS,
		.service = RIO_SERVICE_DIAG, .version = RIO_DIAG_VERSION, .procedure = RIO_DIAG_ECHO,
		.args = data, .args_len = 8, .results = data, .results_max = 8,
		.payload = { data, 16, 0 }, .reply = { data, 8192, 0 },
	};
	const struct sample made[] = {
		SAMPLE(SETUP, 0, setup, .depth = 16),
		SAMPLE(ENTER, 0, enter, .requests = (uintptr_t)&arena->request, .nr_requests = 1,
		       .request_size = sizeof(request), .events = (uintptr_t)arena->events,
		       .max_events = 4, .event_size = sizeof(*arena->events)),
		SAMPLE(CALL, 0, call, .request = request),
		SAMPLE(SIZED_CALL, 0, sized_call, .request = (uintptr_t)&arena->request,
		       .request_size = sizeof(request), .event = (uintptr_t)arena->events,
		       .event_size = sizeof(*arena->events)),
		SAMPLE(CANCEL, -ENOENT, target, .id = NOTHING),
		SAMPLE(REGISTER, 0, buffer, .addr = data, .len = sizeof(arena->data)),
		SAMPLE(UNREGISTER, -EBADF, target, .id = NOTHING),
		SAMPLE(SESSION_OPEN, 0, open, .flags = RIO_DEV_OPEN_NO_AUTH, .addrs = { info.peer },
		       .nr_addrs = 1, .proto = TEST_PROTO),
		SAMPLE(SESSION_CLOSE, -EBADF, target, .id = NOTHING),
		SAMPLE(SESSION_ABORT, -EBADF, target, .id = NOTHING),
		SAMPLE(SESSION_QUERY, 0, info, .id = session),
		SAMPLE(SESSION_AWAY, 0, away, .session = session),
		SAMPLE(COUNTERS, 0, list, .entries = data, .count = 4,
		       .entry_size = sizeof(struct rio_counter)),
		SAMPLE(ADMIN_NEXT, 0, info, .id = info.id),
		SAMPLE(ADMIN_CALLS, 0, list, .id = info.id, .entries = data, .count = 4,
		       .entry_size = sizeof(struct rio_call_info)),
		SAMPLE(ADMIN_ABORT, -ENOENT, target, .id = NOTHING),
	};

	static_assert(sizeof(made) == NR_SAMPLES * sizeof(*made), "one sample for each ioctl");
	arena->request = request;
	for (int i = 0; i < NR_SAMPLES; i++) {
		samples[i] = made[i];
		memset(samples[i].arg.bytes + made[i].arg.size, 0,
		       sizeof(union argument) - made[i].arg.size);
	}
}

union argument sample_for(unsigned long request, struct arena *arena)
{
	struct sample samples[NR_SAMPLES];
	int i = 0;

	make_samples(samples, arena);
	while (i < NR_SAMPLES - 1 && samples[i].request != request)
		i++;
	return samples[i].arg;
}
