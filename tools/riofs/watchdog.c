// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that expires a name waits for the directory's lock inside write() on /dev/fuse,
 * where no signal reaches it. If the daemon is killed then, that descriptor stays open. FUSE
 * keeps the connection, the holder of the lock waits for its reply, and neither ever ends.
 *
 * So a second process waits for the death of one of our threads, and aborts the connection.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "log.h"
#include "mount.h"
#include "watchdog.h"

/* The watchdog has the file "abort" as its input, and writes a byte when it is ready. */
int watchdog_main(void)
{
	sigset_t all, death;
	int unused;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	sigemptyset(&death);
	sigaddset(&death, SIGUSR2);
	prctl(PR_SET_NAME, WATCHDOG_NAME);
	prctl(PR_SET_PDEATHSIG, SIGUSR2);
	/* If the daemon has died already, this finds no reader. */
	if (write(STDOUT_FILENO, "", 1) == 1)
		sigwait(&death, &unused);
	return write(STDIN_FILENO, "1", 1) != 1;
}

/* FUSE names a connection by the kernel's own form of its device number. */
static int open_abort_file(void)
{
	int context = fsopen("fusectl", FSOPEN_CLOEXEC), root = -1, fd = -1;
	char name[32];

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	snprintf(name, sizeof(name), "%u/abort", minor(mount_device()));
	if (root >= 0) {
		fd = openat(root, name, O_WRONLY | O_CLOEXEC);
		close(root);
	}
	close(context);
	return fd;
}

static int spawn(pid_t *pid, int abort_fd, int ready_fd)
{
	char *argv[] = { WATCHDOG_NAME, NULL };
	posix_spawn_file_actions_t actions;
	int err = posix_spawn_file_actions_init(&actions);

	if (err)
		return err;
	err = posix_spawn_file_actions_adddup2(&actions, abort_fd, STDIN_FILENO) ?:
	      posix_spawn_file_actions_adddup2(&actions, ready_fd, STDOUT_FILENO) ?:
	      posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO) ?:
	      posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

static int launch(pid_t *pid)
{
	int abort_fd = open_abort_file(), ready[2], err;
	char byte;

	if (abort_fd < 0)
		return errno;
	if (pipe2(ready, O_CLOEXEC)) {
		err = errno;
	} else {
		err = spawn(pid, abort_fd, ready[1]);
		close(ready[1]);
		if (!err && read(ready[0], &byte, 1) != 1)
			err = ECHILD;
		close(ready[0]);
	}
	close(abort_fd);
	return err;
}

static void complain(int err)
{
	say("cannot start the watchdog: %s; if this daemon is killed, the mount may need 'umount -f'",
	    strerror(err));
}

/* This is the thread whose death the watchdog hears of, so it stays. */
static void *be_parent(void *started)
{
	pid_t pid = 0;
	int err = launch(&pid);

	if (err)
		complain(err);
	sem_post(started);
	while (pid && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return NULL;
}

static void start_once(void)
{
	static sem_t started;
	pthread_t thread;
	int err;

	sem_init(&started, 0, 0);
	err = pthread_create(&thread, NULL, be_parent, &started);
	if (err)
		return complain(err);
	pthread_detach(thread);
	while (sem_wait(&started))
		continue;
}

void watchdog_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}
