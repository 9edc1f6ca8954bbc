// SPDX-License-Identifier: GPL-2.0
/*
 * Valid arguments with random damage, from two threads at once. The kernel must stay
 * quiet, every call that it took must come back once, and nothing may be left.
 *
 * RIO_SEED and RIO_ROUNDS choose another run.
 */
#include <pthread.h>
#include <stddef.h>
#include <sys/param.h>

#include "fixture.h"
#include "samples.h"

#define THREADS		2
#define OPENS_MAX	6
#define EVENTS_MAX	4

/* No damaged address, nor a range from one, can reach anything but an arena. */
#define MOAT		(1ULL << 33)

struct fuzzer {
	pthread_t thread;
	unsigned short random[3];
	struct arena *arena;
	struct sample samples[NR_SAMPLES];
	struct rio_dev_request request;
	uint8_t events[EVENTS_MAX << 16];
	long opens, submitted, reaped, accepted, refused, strange;
};

static unsigned long setting(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : fallback;
}

static uint32_t below(struct fuzzer *fuzzer, uint32_t limit)
{
	return nrand48(fuzzer->random) % limit;
}

static uint32_t odd_value(struct fuzzer *fuzzer, uint32_t old)
{
	const uint32_t values[] = {
		0, below(fuzzer, 5), old + 1, old - 1, old ^ 1U << below(fuzzer, 32),
		(1U << below(fuzzer, 32)) - below(fuzzer, 2), UINT32_MAX, jrand48(fuzzer->random),
	};

	return values[below(fuzzer, ARRAY_SIZE(values))];
}

/* The upper half of a pointer stays, so that it points into the moat or the arena. */
static void damage(struct fuzzer *fuzzer, void *memory, size_t from, size_t to)
{
	uint32_t word, upper = (uint64_t)(uintptr_t)fuzzer->arena >> 32;
	uint8_t *at = (uint8_t *)memory + from + below(fuzzer, (to - from) / 4) * 4;

	memcpy(&word, at, 4);
	if (word != upper)
		word = odd_value(fuzzer, word);
	memcpy(at, &word, 4);
}

/* An open keeps its one address, so that nothing but the test's server is called. */
static void damage_open(struct fuzzer *fuzzer, union argument *arg)
{
	damage(fuzzer, arg, offsetof(struct rio_dev_open, nr_addrs),
	       offsetof(struct rio_dev_open, label) + 4);
	arg->flags |= RIO_DEV_OPEN_NO_WAIT;
	if (fuzzer->opens >= OPENS_MAX)
		arg->open.reserved = 1;
}

static void count_events(struct fuzzer *fuzzer, const struct rio_dev_enter *enter)
{
	const uint8_t *events = (void *)(uintptr_t)enter->events;
	struct rio_dev_event event;

	fuzzer->submitted += enter->submitted;
	for (size_t i = 0; i < enter->reaped; i++) {
		memcpy(&event, events + i * enter->event_size, sizeof(event));
		fuzzer->reaped += event.type == RIO_EVENT_CALL;
	}
}

static void tally(struct fuzzer *fuzzer, const struct sample *sample, int result)
{
	static const int expected[] = {
		EINVAL, E2BIG, EFAULT, EBADF, ENOENT, EAGAIN, EMSGSIZE, EAFNOSUPPORT, ENOMEM, ESHUTDOWN,
	};
	bool known = !result;

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		known |= result == -expected[i];
	if (!known)
		ksft_print_msg("RIO_DEV_%s gave %s\n", sample->name, strerror(-result));
	fuzzer->strange += !known;
	fuzzer->accepted += !result;
	fuzzer->refused += !!result;
}

static void try_one(struct fuzzer *fuzzer)
{
	const struct sample *sample = &fuzzer->samples[below(fuzzer, 2) ? below(fuzzer, NR_SAMPLES) :
								     1 + below(fuzzer, 2)];
	union argument arg = sample->arg;
	int result;

	fuzzer->arena->request = fuzzer->request;
	for (int i = below(fuzzer, 3); i >= 0; i--) {
		if (sample->request == RIO_DEV_SESSION_OPEN)
			damage_open(fuzzer, &arg);
		else if (sample->request == RIO_DEV_ENTER && below(fuzzer, 2))
			damage(fuzzer, &fuzzer->arena->request, 0, sizeof(fuzzer->request));
		else
			damage(fuzzer, &arg, 0, sample->arg.size);
	}

	/* Most rounds need the first session, and none may wait for ever. */
	if (sample->result && (arg.target.id == (uint64_t)session || sample->request == RIO_DEV_ADMIN_ABORT))
		arg.target.id = 0;
	if (sample->request == RIO_DEV_ENTER && (uint32_t)arg.enter.timeout_ms > 10)
		arg.enter.timeout_ms = 10;
	/* Events are counted where they land, so that is out of any reply's reach. */
	if (sample->request == RIO_DEV_ENTER) {
		arg.enter.events = arg.enter.events == sample->arg.enter.events ?
				   (uintptr_t)fuzzer->events : 0;
		arg.enter.max_events = MIN(arg.enter.max_events, EVENTS_MAX);
	}

	result = raw(sample->request, &arg);
	tally(fuzzer, sample, result);
	fuzzer->opens += !result && sample->request == RIO_DEV_SESSION_OPEN;
	if (!result && sample->request == RIO_DEV_ENTER)
		count_events(fuzzer, &arg.enter);
}

static void *run(void *fuzzer)
{
	for (unsigned long left = setting("RIO_ROUNDS", 3000); left; left--)
		try_one(fuzzer);
	return NULL;
}

static struct arena *make_arena(void)
{
	uint8_t *moat = mmap(NULL, 3 * MOAT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
			     -1, 0);
	uint8_t *middle = moat + MOAT - (uintptr_t)moat % MOAT + MOAT / 4;

	return mprotect(middle, sizeof(struct arena), PROT_READ | PROT_WRITE) ? NULL : (void *)middle;
}

static long reap_the_rest(long wanted, struct arena *arena)
{
	union argument arg = sample_for(RIO_DEV_ENTER, arena);
	static struct fuzzer counts;

	arg.enter.nr_requests = 0;
	arg.enter.min_events = 1;
	for (;;) {
		arg.enter.timeout_ms = counts.reaped < wanted ? PATIENCE_MS : 0;
		if (raw(RIO_DEV_ENTER, &arg))
			return counts.reaped;
		count_events(&counts, &arg.enter);
	}
}

TEST_F_TIMEOUT(dev, damaged_arguments_do_no_harm, 24 * 3600)
{
	static struct fuzzer fuzzers[THREADS];
	unsigned long seed = setting("RIO_SEED", 1);
	struct test_call call;
	long unreaped = 0;

	for (struct fuzzer *fuzzer = fuzzers; fuzzer < fuzzers + THREADS; fuzzer++) {
		memcpy(fuzzer->random, (unsigned short[]){ fuzzer - fuzzers, seed, seed >> 16 },
		       sizeof(fuzzer->random));
		fuzzer->arena = make_arena();
		ASSERT_NE(NULL, fuzzer->arena);
		make_samples(fuzzer->samples, fuzzer->arena);
		fuzzer->request = fuzzer->arena->request;
		ASSERT_EQ(0, pthread_create(&fuzzer->thread, NULL, run, fuzzer));
	}
	for (struct fuzzer *fuzzer = fuzzers; fuzzer < fuzzers + THREADS; fuzzer++) {
		pthread_join(fuzzer->thread, NULL);
		TH_LOG("seed %lu: %ld accepted, %ld refused, %ld calls in batches", seed,
		       fuzzer->accepted, fuzzer->refused, fuzzer->submitted);
		EXPECT_EQ(0, fuzzer->strange);
		EXPECT_LT(0, fuzzer->submitted);
		EXPECT_LT(0, fuzzer->refused);
		unreaped += fuzzer->submitted - fuzzer->reaped;
	}
	EXPECT_EQ(unreaped, reap_the_rest(unreaped, fuzzers->arena));
	EXPECT_EQ(0, rio_call(rio, prepare(&call, TESTD_COUNT)));
	rio_close(rio);
	rio = NULL;
	EXPECT_EQ(0, strtoul(status_of(getpid(), "VmPin:"), NULL, 10));
}
