// SPDX-License-Identifier: GPL-2.0
/* The procedures of <server/testd.h>. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include <server/testd.h>

#include "private.h"

#define NEVER UINT64_MAX

/* In a request's scratch. Whoever takes it off the list, under the lock, answers. */
struct call {
	TAILQ_ENTRY(call) link;
	struct rio_request *req;
	struct testd_args args;
	struct testd_results results;
	uint64_t due_ms;
	bool waiting;
};

static TAILQ_HEAD(calls, call) waiting = TAILQ_HEAD_INITIALIZER(waiting);	/* soonest first */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned int nr_waiting;
static bool stopping;

static pthread_t timer_thread;
static uint32_t *ledger;
static atomic_uint nr_interrupts, nr_starts, nr_ends;
static atomic_uint handled_on[RIO_SERVER_LOOPS_MAX];

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static void answer(struct call *call)
{
	struct rio_request *req = call->req;
	uint8_t *reply = req->reply;

	for (size_t i = 0; i < MIN(call->args.reply_len, req->reply_max); i++)
		reply[i] = testd_byte(call->args.tag, i);
	rio_request_reply(req, call->args.status, &call->results, sizeof(call->results),
			  call->args.reply_len);
}

static void end_wait(struct call *call)
{
	TAILQ_REMOVE(&waiting, call, link);
	call->waiting = false;
	nr_waiting--;
	answer(call);
}

static void begin_wait(struct call *call, uint64_t due_ms)
{
	struct call *before;

	pthread_mutex_lock(&lock);
	call->due_ms = due_ms;
	call->waiting = true;
	nr_waiting++;
	TAILQ_FOREACH_REVERSE(before, &waiting, calls, link)
		if (before->due_ms <= due_ms)
			break;
	if (before)
		TAILQ_INSERT_AFTER(&waiting, before, call, link);
	else
		TAILQ_INSERT_HEAD(&waiting, call, link);
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
}

static void *run_timer(void *arg)
{
	pthread_mutex_lock(&lock);
	while (!stopping) {
		struct call *call = TAILQ_FIRST(&waiting);

		if (!call || call->due_ms == NEVER) {
			pthread_cond_wait(&changed, &lock);
		} else if (call->due_ms <= now_ms()) {
			end_wait(call);
		} else {
			struct timespec at = { call->due_ms / 1000, call->due_ms % 1000 * 1000000 };

			pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &at);
		}
	}
	pthread_mutex_unlock(&lock);
	return arg;
}

unsigned int service_release(uint32_t tag)
{
	unsigned int count = 0;
	struct call *next;

	pthread_mutex_lock(&lock);
	for (struct call *call = TAILQ_FIRST(&waiting); call; call = next) {
		next = TAILQ_NEXT(call, link);
		if (!tag || call->args.tag == tag) {
			end_wait(call);
			count++;
		}
	}
	pthread_mutex_unlock(&lock);
	return count;
}

static void cancel(void *arg, struct rio_request *req)
{
	struct call *call = req->scratch;

	(void)arg;
	nr_interrupts++;
	pthread_mutex_lock(&lock);
	if (call->waiting && req->procedure != TESTD_STUCK)
		end_wait(call);
	pthread_mutex_unlock(&lock);
}

static void echo(struct rio_request *req)
{
	if (req->payload_len && req->payload_len <= req->reply_max)
		memcpy(req->reply, req->payload, req->payload_len);
	rio_request_reply(req, 0, req->args, req->args_len, req->payload_len);
}

static void who(struct rio_request *req)
{
	char text[RIO_RPC_ARGS_MAX];

	snprintf(text, sizeof(text), "%s %s", rio_server_session_key(req->session) ?: "-",
		 rio_server_session_peer(req->session));
	rio_request_reply(req, 0, text, strlen(text), 0);
}

static bool parse(struct rio_request *req, struct call *call)
{
	const uint8_t *payload = req->payload;

	*call = (struct call){ .req = req, .results.payload_len = req->payload_len };
	if (req->args_len > sizeof(call->args))
		return false;
	memcpy(&call->args, req->args, req->args_len);
	for (size_t i = 0; i < req->payload_len; i++)
		call->results.payload_errors += payload[i] != testd_byte(call->args.tag, i);
	if (req->deadline_ms)
		call->results.time_left_ms = req->deadline_ms - MIN(req->deadline_ms, now_ms());
	return call->args.tag < TESTD_TAGS;
}

static void run(struct call *call)
{
	unsigned int procedure = call->req->procedure;

	if (procedure <= TESTD_STUCK)
		ledger[call->args.tag]++;
	call->results.runs = ledger[call->args.tag];
	if (procedure == TESTD_RELEASE)
		call->results.released = service_release(call->args.tag);

	if (procedure == TESTD_DELAY)
		begin_wait(call, now_ms() + call->args.delay_ms);
	else if (procedure == TESTD_HOLD || procedure == TESTD_STUCK)
		begin_wait(call, NEVER);
	else if (procedure == TESTD_FAIL)
		rio_request_fail(call->req, call->args.status);
	else
		answer(call);
}

static void handle(void *arg, struct rio_request *req)
{
	(void)arg;
	handled_on[req->loop]++;
	if (req->procedure == TESTD_ECHO)
		echo(req);
	else if (req->procedure == TESTD_WHO)
		who(req);
	else if (parse(req, req->scratch))
		run(req->scratch);
	else
		rio_request_fail(req, RIO_RPC_E_ARGS);
}

static int session_start(void *arg, struct rio_server_session *session, void **state)
{
	const char *key = rio_server_session_key(session);

	if (key && !strcmp(key, "denied"))
		return -EACCES;
	*state = arg;
	nr_starts++;
	return 0;
}

static void session_end(void *arg, void *state)
{
	if (state != arg)
		errx(1, "a session ended with a state that it did not start with");
	nr_ends++;
}

void service_report(FILE *out)
{
	pthread_mutex_lock(&lock);
	fprintf(out, "waiting %u\n", nr_waiting);
	pthread_mutex_unlock(&lock);
	fprintf(out, "interrupts %u\nsession_starts %u\nsession_ends %u\n", nr_interrupts,
		nr_starts, nr_ends);
	for (unsigned int i = 0; i < RIO_SERVER_LOOPS_MAX; i++)
		if (handled_on[i])
			fprintf(out, "handled_on_%u %u\n", i, handled_on[i]);
}

/* A shared mapping of a file keeps every count, however the process ends. */
static void open_ledger(const char *path)
{
	int fd = path ? open(path, O_RDWR | O_CREAT, 0600) : memfd_create("ledger", 0);
	size_t size = TESTD_TAGS * sizeof(*ledger);

	if (fd < 0 || ftruncate(fd, size))
		err(1, "%s", path ?: "ledger");
	ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ledger == MAP_FAILED)
		err(1, "cannot map the ledger");
	close(fd);
}

void service_start(struct rio_server *server, const char *ledger_path)
{
	const struct rio_service service = {
		.id = TESTD_SERVICE,
		.version = TESTD_VERSION,
		.nr_procedures = TESTD_PROCEDURES,
		.bulk_procedures = 1 << TESTD_ECHO,
		.request_size = sizeof(struct call),
		.arg = &waiting,
		.handle = handle,
		.cancel = cancel,
		.session_start = session_start,
		.session_end = session_end,
	};

	open_ledger(ledger_path);
	errno = -rio_server_add_service(server, &service) ?:
		pthread_create(&timer_thread, NULL, run_timer, NULL);
	if (errno)
		err(1, "cannot start the service");
}

/* Answers every call that waits, as rio_server_destroy() needs. */
void service_stop(void)
{
	pthread_mutex_lock(&lock);
	stopping = true;
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
	pthread_join(timer_thread, NULL);
	service_release(0);
}
