// SPDX-License-Identifier: GPL-2.0
/* The start and the end of a case, and the module's counters, hooks and log. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <regex.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define HOOKS		"/sys/kernel/debug/rio"
#define PARAMETERS	"/sys/module/rio/parameters"

struct rio *rig;
static struct rio_counter *at_start;
static int kernel_log = -1;
static char *logged;
static size_t logged_len;
static FILE *logged_stream;

static int read_counters(struct rio_counter **counters)
{
	int count = rio_counters(rig, counters);

	if (count < 0)
		peer_fail("reading the counters: %s", strerror(-count));
	return count;
}

int64_t counter(const char *name)
{
	struct rio_counter *now;
	int count = read_counters(&now);

	for (int i = 0; i < count; i++) {
		int64_t value = (int64_t)now[i].value;

		if (strcmp(now[i].name, name) != 0)
			continue;
		if (!(now[i].flags & RIO_COUNTER_GAUGE))
			value -= (int64_t)at_start[i].value;
		free(now);
		return value;
	}
	peer_fail("there is no counter '%s'", name);
}

void wait_counter(const char *name, int64_t value)
{
	int64_t now;

	PEER_WAIT((now = counter(name)) == value, "%s to be %" PRId64 "; it is %" PRId64, name,
		  value, now);
}

void wait_counter_at_least(const char *name, int64_t value)
{
	int64_t now;

	PEER_WAIT((now = counter(name)) >= value, "%s to reach %" PRId64 "; it is %" PRId64, name,
		  value, now);
}

static bool find_gauge_in_use(bool sessions_too, struct rio_counter *found)
{
	struct rio_counter *now;
	int count = read_counters(&now);

	found->value = 0;
	for (int i = 0; i < count && !found->value; i++) {
		bool lasting = !strcmp(now[i].name, "sessions") ||
			       !strcmp(now[i].name, "connections");

		/* A server's are checked by host_finish(). */
		if (!strncmp(now[i].name, "server_", strlen("server_")))
			continue;
		if ((now[i].flags & RIO_COUNTER_GAUGE) && (sessions_too || !lasting))
			*found = now[i];
	}
	free(now);
	return found->value;
}

static void wait_gauges(bool sessions_too)
{
	struct rio_counter gauge;

	PEER_WAIT(!find_gauge_in_use(sessions_too, &gauge), "%s to return to 0; it is %lld",
		  gauge.name, (long long)gauge.value);
}

void wait_idle(void)
{
	wait_gauges(false);
}

void wait_all_closed(void)
{
	wait_gauges(true);
}

static int open_setting(const char *folder, const char *name, int flags)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	fd = open(path, flags);
	if (fd < 0)
		peer_fail("%s: %s (is rio.ko built with CONFIG_RIO_TEST_HOOKS?)", path,
			  strerror(errno));
	return fd;
}

void write_setting(const char *folder, const char *name, unsigned int value)
{
	int fd = open_setting(folder, name, O_WRONLY);

	peer_note("      %s = %u", name, value);
	if (dprintf(fd, "%u", value) < 0)
		peer_fail("writing %s: %s", name, strerror(errno));
	close(fd);
}

void set_hook(const char *name, unsigned int value)
{
	write_setting(HOOKS, name, value);
}

void set_stall_ms(unsigned int ms)
{
	write_setting(PARAMETERS, "stall_ms", ms);
}

unsigned int read_setting(const char *folder, const char *name)
{
	int fd = open_setting(folder, name, O_RDONLY);
	char text[32] = "";

	if (read(fd, text, sizeof(text) - 1) <= 0)
		peer_fail("reading %s: %s", name, strerror(errno));
	close(fd);
	return strtoul(text, NULL, 10);
}

unsigned int read_hook(const char *name)
{
	return read_setting(HOOKS, name);
}

void wait_held(unsigned int completions)
{
	unsigned int held;

	PEER_WAIT((held = read_hook("held_completions")) == completions,
		  "%u send completions to be held; %u are", completions, held);
}

bool kernel_logged(const char *format, ...)
{
	char text[8192];
	va_list args;
	regex_t regex;
	ssize_t len;
	bool found;

	while ((len = read(kernel_log, text, sizeof(text))) > 0)
		fwrite(text, 1, len, logged_stream);
	fflush(logged_stream);

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (regcomp(&regex, text, REG_EXTENDED | REG_NEWLINE | REG_NOSUB))
		peer_fail("'%s' is no regular expression", text);
	found = !regexec(&regex, logged, 0, NULL, 0);
	regfree(&regex);
	return found;
}

/* Runs a shell command, which must succeed. */
void run(const char *format, ...)
{
	char command[1024];
	char *argv[] = { "bash", "-c", command, NULL };
	va_list args;
	int status;
	pid_t pid;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	peer_note("      %s", command);
	if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ))
		peer_fail("bash could not be started");
	PEER_WAIT(waitpid(pid, &status, WNOHANG) == pid, "'%s' to end", command);
	if (status)
		peer_fail("'%s' ended with status %#x", command, status);
}

uint16_t rig_port(void)
{
	static unsigned int used;

	return 10000 + (getpid() * 4 + used++) % 20000;
}

static void reset_hooks(void)
{
	set_hook("hold_completions", 0);
	set_hook("fail_step", 0);
	set_hook("fail_mappings", 0);
	set_hook("miss_routes", 0);
	set_hook("miss_established", 0);
	set_hook("miss_invalidations", 0);
	set_hook("short_reads", 0);
	set_hook("pause_server", 0);
	set_stall_ms(10000);
}

void rig_start(void)
{
	struct rio_error error;

	if (rio_open(&rig, 0, &error))
		peer_fail("%s", error.text);
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	logged_stream = open_memstream(&logged, &logged_len);
	if (kernel_log < 0 || lseek(kernel_log, 0, SEEK_END) < 0 || !logged_stream)
		peer_fail("/dev/kmsg: %s", strerror(errno));

	/* The case before may have failed half way. */
	reset_hooks();
	wait_all_closed();
	read_counters(&at_start);
}

void rig_finish(void)
{
	reset_hooks();
	wait_idle();
	job_free_all();
	link_close_all();
	wait_all_closed();
}
