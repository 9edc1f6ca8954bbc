// SPDX-License-Identifier: GPL-2.0
/* Runs the administrator's fence command. It learns of its target from its environment alone. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../log.h"
#include "private.h"

#define FENCE_SECONDS		"60"
#define RELEASE_TRIES		100
#define RELEASE_PAUSE_US	100000

#define SETTING(...)		((char *)CLUSTER_PATH(__VA_ARGS__))

static int spawn(pid_t *pid, char *const *argv)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	int err;

	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	err = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0) ?:
	      posix_spawn_file_actions_addclosefrom_np(&actions, 3) ?:
	      posix_spawn_file_actions_addchdir_np(&actions, options.start_dir ?: "/") ?:
	      posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return -err;
}

/* Returns what went wrong, or NULL. */
static const char *run_command(const struct run *run, char *why)
{
	char *const argv[] = {
		"timeout", "-s", "KILL", FENCE_SECONDS, "env",
		SETTING("RIO_FENCE_HOST=%s", run->host),
		SETTING("RIO_FENCE_PORT=%u", run->port),
		SETTING("RIO_FENCE_PID=%u", run->pid),
		SETTING("RIO_FENCE_CEPH_CLIENT=%s", run->ceph_client),
		SETTING("RIO_OWN_CEPH_CLIENT=%s", own_ceph_client),
		"sh", "-c", options.fence, NULL
	};
	int status = 0, err;
	pid_t pid = 0;

	err = spawn(&pid, argv) ?: sys(waitpid(pid, &status, 0));
	if (err < 0)
		return cluster_path(why, "cannot run the command: %s", strerror(-err));
	if (!WIFEXITED(status))
		return "the command was killed, or took over " FENCE_SECONDS " s";
	if (WEXITSTATUS(status))
		return cluster_path(why, "the command has ended with status %d", WEXITSTATUS(status));
	return NULL;
}

/* A command that does nothing, and succeeds, must not make two gateways serve one client. */
static const char *retire(uint32_t tag, char *why)
{
	int alive, err;

	for (int tries = RELEASE_TRIES; (alive = alive_test(tag)) > 0 && tries; tries--)
		usleep(RELEASE_PAUSE_US);
	if (alive > 0)
		return "the command has succeeded, but that gateway still has its locks";
	err = alive ?: roster_retire(tag);
	return err ? cluster_path(why, "cannot use the cluster folder: %s", strerror(-err)) : NULL;
}

bool fence_run(uint32_t tag)
{
	const char *failure = "this one has no --fence";
	char why[CLUSTER_PATH_MAX];
	struct run run;

	if (!roster_find(tag, &run)) {
		say_limited("a gateway does not answer, and %s does not yet say which",
			    options.cluster);
		return false;
	}
	if (options.fence) {
		say("the gateway on %s, port %u, does not answer; fencing it", run.host, run.port);
		failure = run_command(&run, why) ?: retire(tag, why);
	}
	if (failure)
		say_limited("cannot take clients from the gateway on %s, port %u: %s", run.host,
			    run.port, failure);
	else
		say("has fenced the gateway on %s, port %u", run.host, run.port);
	return !failure;
}
