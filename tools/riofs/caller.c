// SPDX-License-Identifier: GPL-2.0
/*
 * Killable waits.
 *
 * A process cannot leave a request that the daemon has read, even when killed.
 * INTERRUPT does not tell when to let it go: it comes once, for the first signal
 * of any kind, and not at all for the FLUSH of a process that is exiting. So the
 * main thread looks at the callers of slow requests in /proc, and signals the
 * workers of those that are dying.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "caller.h"
#include "clock.h"
#include "session.h"

#define WAKE_SIGNAL	SIGUSR1
#define TICK_MS		200
/* How long an exiting process waits for its data. The writing goes on without it. */
#define KILLED_FLUSH_MS	2000
#define AWAY_FLUSH_MS	10000
/* How long it waits for its asynchronous I/O, which then fails. */
#define EXIT_IO_MS	4000
/* An exiting process closes its next file sooner than this. */
#define LATE_EXIT_MS	1000

struct caller {
	LIST_ENTRY(caller) entry;
	pthread_t thread;
	pid_t pid;			/* 0 while not on the list */
	pid_t leader;			/* of its process; 0 until it has been looked at */
	bool closing;
	bool late;			/* it is exiting, and has waited as long as it may */
	uint64_t since_ns;
	_Atomic bool gave_up;
	_Atomic bool heeds;		/* any signal ends its wait, so /proc is not read */
};

/* An exiting process that has waited as long as it may. Its other files do not wait again. */
struct late_exit {
	LIST_ENTRY(late_exit) entry;
	pid_t pid;
	uint64_t seen_ns;
};

enum fate {
	LIVES,
	KILLED,		/* and still in its system call */
	EXITS_KILLED,
	EXITS,
};

static __thread struct caller self;

/* Guards what follows. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, caller) callers;
static const struct caller *examined;	/* stays on the list while the mutex is dropped */
static pthread_cond_t exam_ended = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, late_exit) late_exits;
static bool ticking, busy;
static uint64_t next_tick_ns;
static int wake_fd;

static bool is_late_exit(pid_t pid, uint64_t now)
{
	struct late_exit *late;

	LIST_FOREACH(late, &late_exits, entry) {
		if (late->pid == pid) {
			late->seen_ns = now;
			return true;
		}
	}
	return false;
}

/* Without the memory for this, the process only waits once more. */
static void note_late_exit(pid_t pid, uint64_t now)
{
	struct late_exit *late = is_late_exit(pid, now) ? NULL : malloc(sizeof(*late));

	if (!late)
		return;
	*late = (struct late_exit){ .pid = pid, .seen_ns = now };
	LIST_INSERT_HEAD(&late_exits, late, entry);
}

static void forget_late_exits(uint64_t now)
{
	struct late_exit *late, *next;

	for (late = LIST_FIRST(&late_exits); late; late = next) {
		next = LIST_NEXT(late, entry);
		if (now > late->seen_ns + LATE_EXIT_MS * NS_PER_MS) {
			LIST_REMOVE(late, entry);
			free(late);
		}
	}
}

void caller_begin(pid_t pid, bool closing)
{
	if (!pid)
		return;
	self.thread = pthread_self();
	self.pid = pid;
	self.leader = 0;
	self.closing = closing;
	self.since_ns = now_ns();

	pthread_mutex_lock(&mutex);
	LIST_INSERT_HEAD(&callers, &self, entry);
	self.late = closing && is_late_exit(pid, self.since_ns);
	if (self.late)
		self.gave_up = true;
	if (!ticking)
		eventfd_write(wake_fd, 1);
	ticking = true;
	busy = true;
	pthread_mutex_unlock(&mutex);
}

void caller_forgive(void)
{
	if (!self.gave_up)
		return;
	pthread_mutex_lock(&mutex);
	self.gave_up = false;
	/* Any system call takes delivery of a signal that the next wait must not get. */
	sched_yield();
	pthread_mutex_unlock(&mutex);
}

void caller_end(void)
{
	if (self.pid) {
		pthread_mutex_lock(&mutex);
		while (examined == &self)
			pthread_cond_wait(&exam_ended, &mutex);
		LIST_REMOVE(&self, entry);
		pthread_mutex_unlock(&mutex);
		self.pid = 0;
	}
	caller_forgive();
}

bool caller_gave_up(void)
{
	return self.gave_up;
}

/* A signal that comes just before the worker sleeps is lost, so each tick repeats it. */
static void give_up(struct caller *caller)
{
	caller->gave_up = true;
	pthread_kill(caller->thread, WAKE_SIGNAL);
}

static void interrupted(fuse_req_t req, void *caller)
{
	(void)req;
	give_up(caller);
}

void caller_heed_signals(fuse_req_t req, bool heed)
{
	if (!self.pid)
		self.thread = pthread_self();
	self.heeds = heed;
	fuse_req_interrupt_func(req, heed ? interrupted : NULL, &self);
}

int caller_sleep(unsigned int ms)
{
	struct timespec t = to_timespec(ms * NS_PER_MS);

	if (!self.gave_up)
		nanosleep(&t, NULL);
	return self.gave_up ? -EINTR : 0;
}

int caller_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	struct timespec until = to_timespec(now_ns() + TICK_MS * NS_PER_MS);

	if (!self.gave_up)
		pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &until);
	return self.gave_up ? -EINTR : 0;
}

/*
 * The kernel turns a fatal signal into a SIGKILL for each thread, and leaves the
 * original pending. An exiting thread gives up its memory before its files.
 *
 * /proc/PID/stat would be more direct, but reading it waits for an execve(),
 * which may itself be waiting for us to close a file.
 */
static enum fate fate_of(pid_t pid, pid_t *leader)
{
	unsigned long long own = 0, shared = 0, blocked = 0, ignored = 0;
	bool has_memory = false;
	char path[64], *line = NULL;
	size_t size = 0;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, pid);
	status = fopen(path, "re");
	/* A thread can leave its asynchronous I/O to the rest of its process. */
	if (!status)
		return *leader && *leader != pid ? fate_of(*leader, leader) : LIVES;
	while (getline(&line, &size, status) > 0) {
		if (!strncmp(line, "VmSize:", 7))
			has_memory = true;
		else if (!strncmp(line, "Tgid:", 5))
			*leader = (pid_t)strtol(line + 5, NULL, 10);
		else if (!strncmp(line, "SigPnd:", 7))
			own = strtoull(line + 7, NULL, 16);
		else if (!strncmp(line, "ShdPnd:", 7))
			shared = strtoull(line + 7, NULL, 16);
		else if (!strncmp(line, "SigBlk:", 7))
			blocked = strtoull(line + 7, NULL, 16);
		else if (!strncmp(line, "SigIgn:", 7))
			ignored = strtoull(line + 7, NULL, 16);
	}
	free(line);
	fclose(status);

	/* Only the kernel's own threads ignore SIGKILL, and they never show any memory. */
	if (ignored & 1 << (SIGKILL - 1))
		return LIVES;
	if (has_memory)
		return (own | shared) & 1 << (SIGKILL - 1) ? KILLED : LIVES;
	return (own | shared) & ~blocked ? EXITS_KILLED : EXITS;
}

/* No signal reaches a process that exits by itself, so it cannot wait for ever. */
static bool should_give_up(struct caller *caller, uint64_t waited_ms)
{
	switch (fate_of(caller->pid, &caller->leader)) {
	case KILLED:
		return true;
	case EXITS_KILLED:
		if (!caller->closing)
			return true;
		caller->late = waited_ms >= KILLED_FLUSH_MS;
		return caller->late;
	case EXITS:
		caller->late = caller->closing ? !session.connected && waited_ms >= AWAY_FLUSH_MS :
						 waited_ms >= EXIT_IO_MS;
		return caller->late;
	default:
		return false;
	}
}

/* Every request needs the mutex, so it is not held while /proc is read. */
static bool examine(struct caller *caller, uint64_t waited_ms)
{
	bool verdict;

	if (caller->heeds || waited_ms < TICK_MS)
		return false;
	examined = caller;
	pthread_mutex_unlock(&mutex);
	verdict = should_give_up(caller, waited_ms);
	pthread_mutex_lock(&mutex);
	examined = NULL;
	pthread_cond_signal(&exam_ended);
	return verdict;
}

static void tick(uint64_t now)
{
	struct caller *caller;

	LIST_FOREACH(caller, &callers, entry) {
		uint64_t waited_ms = (now - caller->since_ns) / NS_PER_MS;

		if (caller->gave_up || examine(caller, waited_ms))
			give_up(caller);
		if (caller->late)
			note_late_exit(caller->pid, now);
	}
	forget_late_exits(now);
	ticking = busy || !LIST_EMPTY(&callers) || !LIST_EMPTY(&late_exits);
	busy = false;
	next_tick_ns = now + TICK_MS * NS_PER_MS;
}

int callers_watch(void)
{
	eventfd_t unused;
	uint64_t now;
	int ms;

	eventfd_read(wake_fd, &unused);
	pthread_mutex_lock(&mutex);
	now = now_ns();
	if (now >= next_tick_ns)
		tick(now);
	ms = ticking ? (int)((next_tick_ns - now) / NS_PER_MS) + 1 : -1;
	pthread_mutex_unlock(&mutex);
	return ms;
}

static void wake(int number)
{
	(void)number;
}

int callers_start(void)
{
	struct sigaction action = { .sa_handler = wake };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, WAKE_SIGNAL);
	if (sigaction(WAKE_SIGNAL, &action, NULL) || sigprocmask(SIG_UNBLOCK, &set, NULL))
		return -1;
	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return wake_fd;
}
