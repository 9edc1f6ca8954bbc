// SPDX-License-Identifier: GPL-2.0
/* Batches, blocking calls, signals and threads: each call gives its own result, once. */
#include <pthread.h>

#include "fixture.h"

#define MANY 300

static struct test_call many[MANY];
static struct rio_call *pointers[MANY];

static void prepare_many(enum testd_procedure procedure)
{
	for (int i = 0; i < MANY; i++) {
		pointers[i] = prepare(&many[i], procedure);
		many[i].args.status = i;
	}
}

TEST_F(dev, more_calls_than_a_batch_or_the_slots_each_complete_once)
{
	bool seen[MANY] = { };

	prepare_many(TESTD_COUNT);
	ASSERT_EQ(MANY, rio_submit(rio, pointers, MANY));
	for (int done = 0; done < MANY; done++) {
		struct test_call *call = reap_one().call->context;

		ASSERT_FALSE(seen[call - many]);
		seen[call - many] = true;
		EXPECT_EQ(0, call->call.error);
		EXPECT_EQ(RIO_RAN, call->call.outcome);
		EXPECT_EQ(call - many, call->call.status);
		EXPECT_EQ(1, call->results.runs);
	}
	EXPECT_EQ(POLLOUT, readiness());
}

TEST_F(dev, one_system_call_submits_a_batch_and_reaps_it)
{
	struct rio_event events[RIO_BATCH_MAX];
	struct rio_batch batch = { pointers, 32, events, RIO_BATCH_MAX, 32, .timeout_ms = -1 };

	prepare_many(TESTD_COUNT);
	ASSERT_EQ(0, rio_enter(rio, &batch));
	EXPECT_EQ(32, batch.submitted);
	EXPECT_EQ(32, batch.reaped);
	EXPECT_EQ(0, batch.refusal);
}

TEST_F(dev, a_batch_stops_at_its_first_refusal_and_does_not_wait)
{
	struct rio_event events[8];
	struct rio_batch batch = { pointers, 8, events, 8, 8, .timeout_ms = -1 };

	prepare_many(TESTD_HOLD);
	many[2].call.session = session + 1;
	ASSERT_EQ(0, rio_enter(rio, &batch));
	EXPECT_EQ(2, batch.submitted);
	EXPECT_EQ(-EBADF, batch.refusal);
	EXPECT_EQ(-EBADF, rio_submit(rio, pointers + 2, 1));

	set_depth(5);
	batch.calls = pointers + 3;
	ASSERT_EQ(0, rio_enter(rio, &batch));
	EXPECT_EQ(3, batch.submitted);
	EXPECT_EQ(-EAGAIN, batch.refusal);
	await_held(5);
}

TEST_F(dev, each_missing_name_has_its_own_error)
{
	struct test_call call;

	prepare(&call, TESTD_COUNT)->service++;
	EXPECT_EQ(-EPFNOSUPPORT, rio_call(rio, &call.call));
	prepare(&call, TESTD_COUNT)->version++;
	EXPECT_EQ(-EPROTONOSUPPORT, rio_call(rio, &call.call));
	EXPECT_EQ(-EOPNOTSUPP, rio_call(rio, prepare(&call, TESTD_PROCEDURES)));
	EXPECT_EQ(RIO_DID_NOT_RUN, call.call.outcome);
}

TEST_F(dev, what_does_not_fit_is_reported_with_the_length_needed)
{
	uint8_t reply[101] = { };
	struct test_call call;

	prepare(&call, TESTD_COUNT)->reply = reply;
	call.call.reply_max = 100;
	call.args.reply_len = 101;
	EXPECT_EQ(-EMSGSIZE, rio_call(rio, &call.call));
	EXPECT_EQ(101, call.call.reply_len);
	EXPECT_EQ(0, reply[100]);

	prepare(&call, TESTD_COUNT)->results_max = 4;
	EXPECT_EQ(-EMSGSIZE, rio_call(rio, &call.call));
	EXPECT_EQ(sizeof(call.results), call.call.results_len);
	EXPECT_EQ(0, call.results.runs);
}

TEST_F(dev, a_cancel_ends_only_its_own_call)
{
	struct test_call cancelled, kept;

	hold(&cancelled, TESTD_HOLD);
	hold(&kept, TESTD_HOLD);
	ASSERT_EQ(0, rio_cancel(rio, &cancelled.call));
	ASSERT_EQ(&cancelled.call, reap_one().call);
	EXPECT_EQ(-ECANCELED, cancelled.call.error);
	EXPECT_EQ(RIO_MAY_HAVE_RUN, cancelled.call.outcome);
	EXPECT_EQ(-ENOENT, rio_cancel(rio, &cancelled.call));

	release(&kept);
	ASSERT_EQ(&kept.call, reap_one().call);
	EXPECT_EQ(0, kept.call.error);
}

TEST_F(dev, a_deadline_ends_a_call)
{
	struct test_call call;

	prepare(&call, TESTD_HOLD)->timeout_ms = 100;
	EXPECT_EQ(-ETIMEDOUT, rio_call(rio, &call.call));
}

TEST_F(dev, a_reply_carries_the_epoch_of_the_server_that_sent_it)
{
	struct rio_config config = config_for(OTHER_PORT);
	pid_t other = start_other_server();
	struct test_call before, after;
	struct rio_session_info info;

	session = open_session(&config);
	ASSERT_EQ(0, rio_call(rio, prepare(&before, TESTD_COUNT)));
	testd_stop(other, SIGKILL);
	prepare(&after, TESTD_COUNT)->flags = RIO_CALL_IDEMPOTENT;
	submit(&after.call);
	other = start_other_server();
	while (reap_one().type != RIO_EVENT_CALL)
		;
	ASSERT_EQ(0, rio_session_query(rio, session, &info));
	EXPECT_EQ(0, after.call.error);
	EXPECT_NE(before.call.epoch, after.call.epoch);
	EXPECT_EQ(info.epoch, after.call.epoch);
	testd_stop(other, SIGKILL);
}

static volatile sig_atomic_t signals;

static void count_signal(int signal __attribute__((unused)))
{
	signals++;
}

static void *call_in_thread(void *call)
{
	rio_call(rio, call);
	return NULL;
}

/* With @survives, the call is answered once the handler has run. */
static int call_under_signals(struct test_call *call, int sa_flags, bool survives)
{
	pthread_t thread;

	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = sa_flags },
		  NULL);
	signals = 0;
	pthread_create(&thread, NULL, call_in_thread, &call->call);
	await_held(1);
	pthread_kill(thread, SIGUSR2);
	while (!signals)
		usleep(1000);
	if (survives)
		release(call);
	pthread_join(thread, NULL);
	await_held(0);
	return call->call.error;
}

TEST_F(dev, a_signal_cancels_a_blocking_call_unless_told_otherwise)
{
	struct test_call call;

	prepare(&call, TESTD_HOLD);
	EXPECT_EQ(-EINTR, call_under_signals(&call, 0, false));
	EXPECT_EQ(RIO_MAY_HAVE_RUN, call.call.outcome);

	prepare(&call, TESTD_HOLD);
	EXPECT_EQ(0, call_under_signals(&call, SA_RESTART, true));
	EXPECT_EQ(1, call.results.runs);

	prepare(&call, TESTD_HOLD)->flags = RIO_CALL_NO_INTERRUPT;
	EXPECT_EQ(0, call_under_signals(&call, 0, true));
	EXPECT_EQ(1, call.results.runs);
}

TEST_F(dev, stopping_and_continuing_a_caller_leaves_its_call_alone)
{
	struct test_call call;
	int status;
	pid_t child;

	prepare(&call, TESTD_HOLD);
	child = fork();
	if (!child)
		_exit(rio_call(rio, &call.call) || call.results.runs != 1);
	await_held(1);
	kill(child, SIGSTOP);
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	kill(child, SIGCONT);
	release(&call);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

/* Submits its share, cancels some, makes blocking calls, and reaps anybody's. */
static void *work(void *share)
{
	struct test_call *calls = share, blocking;
	uintptr_t errors = 0;

	for (int i = 0; i < MANY / 4; i++) {
		submit(&calls[i].call);
		if (i % 3 == 0)
			rio_cancel(rio, &calls[i].call);
		if (i % 5 == 0)
			errors += rio_call(rio, prepare(&blocking, TESTD_COUNT)) != 0;
		__sync_fetch_and_add((uintptr_t *)&reap_one().call->context, 1);
	}
	return (void *)errors;
}

TEST_F(dev, threads_share_a_descriptor)
{
	pthread_t threads[4];
	void *errors;

	prepare_many(TESTD_COUNT);
	for (int i = 0; i < MANY; i++)
		many[i].call.context = NULL;
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, work, &many[i * MANY / 4]));
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], &errors);
		EXPECT_EQ(NULL, errors);
	}
	for (int i = 0; i < MANY; i++) {
		EXPECT_EQ(1, (uintptr_t)many[i].call.context);
		if (i % (MANY / 4) % 3 || many[i].call.error != -ECANCELED)
			EXPECT_EQ(i, many[i].call.error ?: (int)many[i].call.status);
	}
	EXPECT_EQ(POLLOUT, readiness());
}
