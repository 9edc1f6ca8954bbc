// SPDX-License-Identifier: GPL-2.0
/*
 * The supervisor is the daemon's parent. While it has /dev/fuse, /dev/rio and the backing mount
 * open, the kernel and the server see no end of the mount. It knows nothing of files, so it
 * can stay through every upgrade.
 *
 * A dead daemon is not always one that wait() reports. A thread that expires a name waits,
 * where no signal reaches it, for a directory's lock, whose holder may be waiting for a reply.
 * Only the next daemon, or the end of the connection, lets both go.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "background.h"
#include "clock.h"
#include "common/escape.h"
#include "common/record.h"
#include "log.h"
#include "mount.h"
#include "options.h"
#include "session.h"
#include "supervisor.h"

/* So many daemons in a row may die early. */
#define STRIKES_MAX	10
#define EARLY_CRASH_NS	(10 * NS_PER_S)
#define EARLY_KILL_NS	NS_PER_S
#define EXIT_POLL_MS	50
#define FD_READY	(FD_LIFE + 1)

struct daemon {
	pid_t pid;
	int life;
	uint64_t ready_ns;	/* 0 until it has taken over */
	int status;		/* as from wait() */
};

/* A crash starts the same program again, whatever has been installed since. */
struct programs {
	char path[PATH_MAX];
	int present;
	int earlier;		/* to go back to, or -1 */
	bool untried;		/* the present one has yet to take over */
};

static int signals, waiter = -1;
static bool ending;

static int arrange_descriptors(const int fds[FD_LIFE], int ready)
{
	int moved[FD_READY + 1];

	for (int fd = FD_FUSE; fd <= FD_READY; fd++) {
		int from = fd < FD_LIFE ? fds[fd] : fd == FD_READY ? ready : -1;

		/* A number that the mount has no use for must not be taken by anything else. */
		moved[fd] = fcntl(from < 0 ? fds[FD_STORE] : from, F_DUPFD, FD_READY + 1);
		if (moved[fd] < 0)
			return -1;
	}
	log_close();
	for (int fd = FD_FUSE; fd <= FD_READY; fd++)
		if (dup3(moved[fd], fd, fd == FD_READY ? O_CLOEXEC : 0) < 0)
			return -1;
	mnt.fuse_fd = FD_FUSE;
	waiter = ready < 0 ? -1 : FD_READY;
	return close_range(FD_READY + 1, ~0U, 0);
}

static int open_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, ORPHANED_SIGNAL);
	sigaddset(&set, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* Each daemon starts with these blocked too, and so misses none. */
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int spawn(struct daemon *d, int program, char *const argv[])
{
	int life[2];

	store->watch.verdict = VERDICT_NONE;
	store->watch.signal = 0;
	store->watch.served = false;
	if (pipe2(life, O_CLOEXEC))
		return -1;
	*d = (struct daemon){ .pid = fork(), .life = life[0] };
	if (!d->pid) {
		prctl(PR_SET_PDEATHSIG, ORPHANED_SIGNAL);
		dup2(life[1], FD_LIFE);
		fexecve(program, argv, environ);
		say("cannot run the daemon: %m");
		_exit(EXIT_MOUNT);
	}
	close(life[1]);
	if (d->pid < 0)
		close(life[0]);
	return d->pid < 0 ? -1 : 0;
}

static void await_death(struct daemon *d)
{
	struct pollfd fds[] = { { d->life, POLLIN, 0 }, { signals, POLLIN, 0 } };
	struct signalfd_siginfo info;
	char byte;

	for (;;) {
		if (poll(fds, 2, -1) < 0)
			continue;
		if (fds[1].revents && read(signals, &info, sizeof(info)) > 0) {
			ending = true;
			kill(d->pid, SIGTERM);
			kill(d->pid, SIGCONT);
		}
		if (!fds[0].revents)
			continue;
		if (read(d->life, &byte, 1) != 1)
			break;
		d->ready_ns = now_ns();
		background_tell(&waiter, true);
	}
	close(d->life);
}

/* Whether a thread of the dying @pid could still take a request, or act on the module. */
static bool can_still_act(pid_t pid)
{
	bool can = false;
	char pattern[64];
	glob_t threads;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/syscall", pid);
	glob(pattern, GLOB_NOSORT, NULL, &threads);
	for (size_t i = 0; !can && i < threads.gl_pathc; i++) {
		FILE *file = fopen(threads.gl_pathv[i], "re");
		char text[16], *end;

		if (file && fgets(text, sizeof(text), file)) {
			long call = strtol(text, &end, 10);

			/* A thread that runs has no number. */
			can = end == text || call == SYS_read || call == SYS_ioctl;
		}
		if (file)
			fclose(file);
	}
	globfree(&threads);
	return can;
}

/* This also reaps earlier daemons that were stuck. */
static void await_exit(struct daemon *d)
{
	struct timespec patience = to_timespec(EXIT_POLL_MS * NS_PER_MS);
	sigset_t child;
	pid_t pid;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	do {
		while ((pid = waitpid(-1, &d->status, WNOHANG)) > 0)
			if (pid == d->pid)
				return;
	} while (sigtimedwait(&child, NULL, &patience) > 0 || can_still_act(d->pid));
	d->status = W_EXITCODE(0, SIGKILL);
}

static int signal_of(const struct daemon *d)
{
	return (int)store->watch.signal ?: WIFSIGNALED(d->status) ? WTERMSIG(d->status) : 0;
}

/* SIGKILL comes from outside, and counts against a daemon only if that got nothing done. */
static bool died_early(const struct daemon *d)
{
	uint64_t lived_ns = d->ready_ns ? now_ns() - d->ready_ns : 0;

	if (signal_of(d) == SIGKILL)
		return lived_ns < EARLY_KILL_NS && !store->watch.served;
	return lived_ns < EARLY_CRASH_NS;
}

/* Returns whether the mount goes on. */
static bool survive_crash(const struct daemon *d, unsigned int strikes)
{
	const char *how = signal_of(d) ? strsignal(signal_of(d)) : "it failed";

	if (store->watch.obstacle)
		say("the daemon died (%s) and cannot be replaced, as %s; the mount is dead, so unmount it",
		    how, rio_obstacle_text(store->watch.obstacle));
	else if (strikes == STRIKES_MAX)
		say("the daemon keeps crashing (%s): %u in a row died at once; giving up. The mount is dead, so unmount it",
		    how, strikes);
	else
		say("the daemon, process %d, died (%s); starting another", d->pid, how);
	return !store->watch.obstacle && strikes < STRIKES_MAX;
}

static void forget_earlier(struct programs *p)
{
	if (p->earlier >= 0)
		close(p->earlier);
	p->earlier = -1;
}

static void go_to_installed(struct programs *p)
{
	int fd = open(p->path, O_PATH | O_CLOEXEC);

	store->watch.outdated = fd < 0;
	if (fd < 0)
		return say("cannot open %s: %m; the daemon keeps its program", RIO_ESCAPED(p->path));
	forget_earlier(p);
	p->earlier = p->present;
	p->present = fd;
	p->untried = true;
}

static void go_back(struct programs *p)
{
	say("%s %s; going back to the earlier program", RIO_ESCAPED(p->path),
	    p->untried ? "did not take over" : "keeps crashing");
	close(p->present);
	p->present = p->earlier;
	p->earlier = -1;
	p->untried = false;
	store->watch.outdated = true;
}

static int run_daemons(struct programs *p, char *const argv[])
{
	unsigned int strikes = 0;
	struct daemon d;

	for (;; store->watch.restarts++) {
		while (spawn(&d, p->present, argv)) {
			if (!store->watch.restarts)
				return EXIT_MOUNT;
			say("cannot start a daemon: %m; trying again");
			sleep(1);
		}
		await_death(&d);
		if (store->watch.verdict == VERDICT_END)
			mount_abort();
		await_exit(&d);

		if (store->watch.verdict == VERDICT_END || ending)
			return EXIT_SUCCESS;
		if (!d.ready_ns && !store->watch.restarts)
			return EXIT_MOUNT;
		p->untried &= !d.ready_ns;
		strikes = store->watch.verdict == VERDICT_NONE && died_early(&d) ? strikes + 1 : 0;
		if (store->watch.verdict == VERDICT_REPLACE) {
			go_to_installed(p);
		} else if (p->untried || (p->earlier >= 0 && strikes == STRIKES_MAX / 2)) {
			go_back(p);
		} else if (!survive_crash(&d, strikes)) {
			return EXIT_FAILURE;
		} else if (!strikes) {
			forget_earlier(p);
		}
	}
}

int supervise(const int fds[FD_LIFE], char *const argv[], int ready)
{
	static struct programs p = { .present = -1, .earlier = -1 };
	int status = EXIT_MOUNT;

	prctl(PR_SET_NAME, "riofs-supervise");
	store->watch.supervisor = getpid();
	waiter = ready;
	if (!arrange_descriptors(fds, ready) &&
	    readlink("/proc/self/exe", p.path, sizeof(p.path) - 1) > 0)
		p.present = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	signals = p.present < 0 ? -1 : open_signals();
	if (signals < 0)
		say("cannot start the daemon: %m");
	else
		status = run_daemons(&p, argv);

	/* A mount that has failed stays, or its users would write to the folder beneath it. */
	if (status != EXIT_FAILURE)
		mount_detach();
	mount_abort();
	rio_record_remove(session.id);
	background_tell(&waiter, false);
	return status;
}
