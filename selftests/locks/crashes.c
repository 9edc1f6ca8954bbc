// SPDX-License-Identifier: GPL-2.0
/*
 * lock-crashes SEED CRASHES FOLDER SETTINGS
 * lock-crashes SEED CRASHES FOLDER --gateways PROGRAM EXPORT
 *
 * Runs actors on three mounts, and meanwhile kills them and the server. The seed
 * fixes each process's choices, but not how the processes interleave. FOLDER
 * gets the export, the server's state, the mounts and the logs. SETTINGS are the
 * export's, as in the file of exports. In the second form the mounts move between
 * two gateways, each of which is "PROGRAM NUMBER OPTION...".
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "model.h"

#define STEPS		8	/* that each actor makes between two crashes */
#define FILLERS		32	/* they take a mount's long calls, so its actors use tickets */
#define LAPSE_EVERY	8

#define must(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: failed: %s", __FILE__, __LINE__, #condition))

#define wait_until(condition)						\
	for (time_t limit = time(NULL) + patience; !(condition); pause_ms(2))	\
		if (time(NULL) > limit)					\
			errx(1, "stuck, waiting for %s", #condition)

static char *const mounts[MOUNTS] = { "a", "b", "c" };
static pid_t servers[2], supervisors[MOUNTS], actors[ACTORS];
static char *export, *gateway_program;
static int nr_servers = 1;
static bool hasty;	/* the servers have a short grace period */
static long patience;
static int filler_bait;
static unsigned int kills, crashes_in_recovery;

static int below(int limit)
{
	return (int)(random() % limit);
}

/* An actor that ends by itself has found a fault, and has said which. */
static void pause_ms(int ms)
{
	int status;
	pid_t pid;

	usleep(ms * 1000);
	pid = model->stop ? 0 : waitpid(-1, &status, WNOHANG);
	if (pid > 0)
		errx(1, "process %d has ended with status %#x", pid, status);
}

static pid_t start(char *const *argv, const char *log)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 2, log, O_WRONLY | O_CREAT | O_APPEND, 0666);
	posix_spawn_file_actions_adddup2(&actions, 2, 1);
	errno = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	must(!errno);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static void end(pid_t pid)
{
	must(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

static const char *const logs[] = { "riofsd.log", "riofsd-2.log" };

static bool server_said(int server, const char *text)
{
	char log[16384] = "";
	int fd = open(logs[server], O_RDONLY);

	must(fd >= 0 && read(fd, log, sizeof(log) - 1) >= 0 && !close(fd));
	return strstr(log, text);
}

static void configure(const char *settings)
{
	FILE *file = fopen("exports.conf", "w");

	must(file && fprintf(file, "[%s]\n%s\n", export, settings) > 0 && !fclose(file));
}

static void start_server(int server)
{
	char *argv[] = {
		gateway_program, gateway_program ? server ? "2" : "1" : "riofsd", "--no-auth",
		"--no-root-squash", "--state", "state", "--grace", hasty ? "0.5" : "600", "--config",
		"exports.conf", NULL
	};

	unlink(logs[server]);
	servers[server] = start(argv + !gateway_program, logs[server]);
	wait_until(server_said(server, "exporting "));
}

static void end_servers(void)
{
	for (int i = 0; i < nr_servers; i++)
		end(servers[i]);
}

static void start_servers(bool with_haste)
{
	hasty = with_haste;
	for (int i = 0; i < nr_servers; i++)
		start_server(i);
}

static bool is_mounted(int mount)
{
	struct stat here, there;

	return !stat(".", &here) && !stat(mounts[mount], &there) && here.st_dev != there.st_dev;
}

static void start_mount(int mount)
{
	static const char *const ways[MOUNTS] = { "", "nopassthrough", "nconnect=2" };
	const char *host = getenv("RIO_SERVER");
	char *source, options[256];
	int len = snprintf(options, sizeof(options), "noauth,%s", ways[mount]);

	if (gateway_program)
		snprintf(options + len, sizeof(options) - len, ",port=7501,gateways=%s:7502", host);
	must(!mkdir(mounts[mount], 0777));
	must(asprintf(&source, "%s:%s", host, export) > 0);
	supervisors[mount] = start((char *[]){ "riofs", "--foreground", source, mounts[mount], "-o",
					       options, NULL }, "riofs.log");
	free(source);
	wait_until(is_mounted(mount));
}

static pid_t daemon_of(int mount)
{
	char text[64];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/task/%d/children", supervisors[mount],
		 supervisors[mount]);
	fd = open(text, O_RDONLY);
	memset(text, 0, sizeof(text));
	must(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return (pid_t)strtol(text, NULL, 10);
}

static void *fill(void *unused)
{
	int fd = open_file(mounts[0], FILES);

	/* It gets the lock only when the other mount has missed a grace period. */
	for (;;) {
		flock(fd, LOCK_SH);
		flock(fd, LOCK_UN);
		flock(filler_bait, LOCK_EX);
	}
	return unused;
}

/* They wait for a file of their own, which their process keeps locked through another mount. */
static pid_t start_fillers(void)
{
	pthread_t thread;
	pid_t pid = fork();

	must(pid >= 0);
	if (pid)
		return pid;
	filler_bait = open_file(mounts[1], FILES);
	must(!flock(filler_bait, LOCK_EX));
	for (int i = 0; i < FILLERS; i++)
		must(!pthread_create(&thread, NULL, fill, NULL));
	for (;;)
		pause();
}

static void start_actor(int actor)
{
	unsigned int seed = random();

	actors[actor] = fork();
	must(actors[actor] >= 0);
	if (actors[actor])
		return;
	actor_run(actor, mounts[actor % MOUNTS], seed);
}

/* It must not die with the mutex, nor enter a lock after it was struck off. */
static void replace_actor(int actor)
{
	pthread_mutex_lock(&model->mutex);
	must(!kill(actors[actor], SIGKILL));
	memset(model->views[actor], 0, sizeof(model->views[actor]));
	must(waitpid(actors[actor], NULL, 0) == actors[actor]);
	pthread_mutex_unlock(&model->mutex);
	start_actor(actor);
	kills++;
}

static void let_actors_work(int but_on_mount)
{
	unsigned int before[ACTORS];

	for (int i = 0; i < ACTORS; i++)
		before[i] = model->steps[i];
	for (int i = 0; i < ACTORS; i++)
		wait_until(i % MOUNTS == but_on_mount || model->steps[i] - before[i] >= STEPS);
}

/* The file is replaced when a client reclaims its first lock. */
static bool state_differs(const struct stat *old)
{
	struct stat st;

	must(!stat("state/state-7471", &st));
	return st.st_ino != old->st_ino || st.st_ctim.tv_nsec != old->st_ctim.tv_nsec;
}

static bool has_recovered(void)
{
	return server_said(0, "grace period is over");
}

static bool anyone_is_awaited(void)
{
	char pattern[PATH_MAX];
	glob_t found;
	int err;

	snprintf(pattern, sizeof(pattern), "%s/../cluster/awaited/*", export);
	err = glob(pattern, 0, NULL, &found);
	globfree(&found);
	return !err;
}

/* A recovery takes a second or two, in which the next crash may come. */
static void crash_gateway(bool after_recovery)
{
	int gateway = below(2);

	crashes_in_recovery += anyone_is_awaited();
	if (hasty || !below(4)) {
		end_servers();
		start_servers(false);
	} else {
		end(servers[gateway]);
		start_server(gateway);
	}
	if (!after_recovery)
		pause_ms(below(1000));
}

static void crash(bool after_recovery)
{
	struct stat st;

	end_servers();
	crashes_in_recovery += !has_recovered() && server_said(0, "waiting up to");
	start_servers(false);
	if (after_recovery)
		return;
	must(!stat("state/state-7471", &st));
	wait_until(state_differs(&st) || has_recovered());
	pause_ms(below(10));
}

/* One mount misses the grace period, and has to learn that its locks are gone. */
static void lapse(void)
{
	int absent = below(MOUNTS);
	pid_t daemon = daemon_of(absent);

	model->lapses++;
	must(!kill(daemon, SIGSTOP));
	end_servers();
	model->lapses += 2;
	start_servers(true);
	let_actors_work(absent);
	model->lapses += 2;
	must(!kill(daemon, SIGCONT));
}

static void run(int total)
{
	for (int done = 0, next_lapse = LAPSE_EVERY / 2; done < total;) {
		let_actors_work(-1);
		if (below(2))
			replace_actor(below(ACTORS));

		model->crashes++;
		if (done >= next_lapse) {
			lapse();
			next_lapse = ++done + LAPSE_EVERY;
		}
		for (bool last = model->lapses % 2 && below(2); !last && done < total; done++) {
			last = below(2);
			(gateway_program ? crash_gateway : crash)(last);
		}
		let_actors_work(-1);
		model->lapses += model->lapses % 2;
		model->crashes++;
	}
}

static bool is_free(int fd)
{
	return !fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) &&
	       !flock(fd, LOCK_EX | LOCK_NB);
}

/* Nothing that was given up, interrupted or killed may have left a lock behind. */
static void finish(void)
{
	int status;

	model->stop = true;
	for (int i = 0; i < ACTORS; i++) {
		wait_until(waitpid(actors[i], &status, WNOHANG) == actors[i]);
		if (status)
			errx(1, "actor %d has ended with status %#x", i, status);
	}
	for (int file = 0; file < FILES; file++) {
		int fd = open_file(mounts[0], file);

		wait_until(is_free(fd));
		must(!close(fd));
	}
}

int main(int argc, char **argv)
{
	pid_t fillers;
	time_t began;

	if ((argc != 5 && (argc != 7 || strcmp(argv[4], "--gateways") != 0)) || !getenv("RIO_SERVER"))
		errx(2, "usage: RIO_SERVER=ADDRESS lock-crashes SEED CRASHES FOLDER (SETTINGS | --gateways PROGRAM EXPORT)");
	gateway_program = argv[5];
	nr_servers += !!gateway_program;
	srandom(strtoul(argv[1], NULL, 0));
	patience = 60 * strtol(getenv("RIO_SLOWDOWN") ?: "1", NULL, 0);
	must(!chdir(argv[3]) && !(gateway_program ? symlink(argv[6], "export") : mkdir("export", 0777)));
	export = realpath("export", NULL);
	for (char name[] = "export/0"; name[7] <= '0' + FILES; name[7]++)
		must(!mknod(name, S_IFREG | 0666, 0));

	configure(gateway_program ? "" : argv[4]);
	model_start();
	start_servers(false);
	for (int i = 0; i < MOUNTS; i++)
		start_mount(i);
	fillers = start_fillers();
	for (int i = 0; i < ACTORS; i++)
		start_actor(i);

	began = time(NULL);
	run((int)strtol(argv[2], NULL, 0));
	finish();
	end(fillers);
	printf("seconds: %ld, crashes: %s, ", (long)(time(NULL) - began), argv[2]);
	printf("in recovery: %u, kills: %u, grants: %u, refusals: %u, told: %u\n",
	       crashes_in_recovery, kills, model->grants, model->refusals, model->losses);
	return 0;
}
