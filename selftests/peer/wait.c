// SPDX-License-Identifier: GPL-2.0
/* Waiting, and saying what had happened when a test fails. */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "verbs.h"

enum {
	TRANSCRIPT_LINES = 30,
	/* What a test waits for, such as a counter, may have no descriptor. */
	STEP_MS = 5,
	POLLED_MAX = 64,
	WATCHES_MAX = 2,
};

struct peer_verbs_list peer_all = LIST_HEAD_INITIALIZER(peer_all);

static struct {
	int64_t when;
	char text[160];
} transcript[TRANSCRIPT_LINES];
static unsigned int nr_notes;

static struct {
	int fd;
	void (*ready)(void);
} watches[WATCHES_MAX];

int64_t peer_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

unsigned int peer_slow(unsigned int ms)
{
	const char *factor = getenv("RIO_SLOWDOWN");

	return factor ? ms * strtoul(factor, NULL, 10) : ms;
}

void peer_note(const char *format, ...)
{
	unsigned int line = nr_notes++ % TRANSCRIPT_LINES;
	va_list args;

	transcript[line].when = peer_now_ms();
	va_start(args, format);
	vsnprintf(transcript[line].text, sizeof(transcript[line].text), format, args);
	va_end(args);
}

__attribute__((noreturn, format(printf, 2, 0)))
static void fail(const char *prefix, const char *format, va_list args)
{
	unsigned int first = nr_notes > TRANSCRIPT_LINES ? nr_notes - TRANSCRIPT_LINES : 0;

	for (unsigned int i = first; i < nr_notes; i++)
		fprintf(stderr, "# %6d ms  %s\n",
			(int)(transcript[i % TRANSCRIPT_LINES].when - peer_now_ms()),
			transcript[i % TRANSCRIPT_LINES].text);
	fprintf(stderr, "# %s", prefix);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	_exit(EXIT_FAILURE);
}

void peer_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fail("failed: ", format, args);
}

void peer_watch(int fd, void (*ready)(void))
{
	for (int i = 0; i < WATCHES_MAX; i++) {
		if (watches[i].ready && watches[i].ready != ready)
			continue;
		watches[i].fd = fd;
		watches[i].ready = ready;
		return;
	}
	peer_fail("a test has at most %d watches", WATCHES_MAX);
}

static void serve_all(void)
{
	struct pollfd fds[POLLED_MAX];
	struct peer_verbs *v;
	nfds_t n, nr_watches;

	for (n = 0; n < WATCHES_MAX && watches[n].ready; n++)
		fds[n] = (struct pollfd) { .fd = watches[n].fd, .events = POLLIN };
	nr_watches = n;
	LIST_FOREACH(v, &peer_all, node) {
		if (n + 2 > POLLED_MAX)
			break;
		if (v->stream) {
			if (!v->peer->closed && !v->peer->deaf)
				fds[n++] = (struct pollfd) { peer_stream_fd(v->peer), POLLIN, 0 };
			continue;
		}
		fds[n++] = (struct pollfd) { .fd = v->channel->fd, .events = POLLIN };
		fds[n++] = (struct pollfd) { .fd = v->events->fd, .events = POLLIN };
	}
	poll(fds, n, STEP_MS);
	for (n = 0; n < nr_watches; n++)
		if (fds[n].revents)
			watches[n].ready();

	/* Events first: a peer that is marked closed has then taken its last frames. */
	LIST_FOREACH(v, &peer_all, node) {
		if (v->stream) {
			peer_stream_poll(v->peer);
			continue;
		}
		peer_poll_events(v->peer);
		peer_poll_completions(v->peer);
	}
}

void peer_step(int64_t deadline, const char *format, ...)
{
	struct peer_verbs *v;
	va_list args;

	if (peer_now_ms() > deadline) {
		va_start(args, format);
		fail("waited in vain for ", format, args);
	}
	serve_all();

	/* A step inside a send only waits for that send. */
	LIST_FOREACH(v, &peer_all, node)
		if (v->sending)
			return;
	LIST_FOREACH(v, &peer_all, node)
		peer_keep_alive(v->peer);
}

void peer_idle(unsigned int ms)
{
	int64_t end = peer_now_ms() + ms;

	while (peer_now_ms() < end)
		peer_step(INT64_MAX, "time to pass");
}
