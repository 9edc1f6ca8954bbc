// SPDX-License-Identifier: GPL-2.0
/* Messages. Callers escape whatever came from a user or from the server. */
#include <stdio.h>
#include <string.h>
#include <syslog.h>

#include "clock.h"
#include "common/escape.h"
#include "log.h"

#define LINES_PER_SECOND	10

/* The mount point, once messages go to syslog. */
static const char *syslog_prefix;

static void say_list(const char *fmt, va_list ap)
{
	char line[1024];

	vsnprintf(line, sizeof(line), fmt, ap);
	line[strcspn(line, "\n")] = '\0';
	if (syslog_prefix)
		syslog(LOG_WARNING, "%s: %s", RIO_ESCAPED(syslog_prefix), line);
	else
		fprintf(stderr, "riofs: %s\n", line);
}

void say(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	say_list(fmt, ap);
	va_end(ap);
}

void say_limited(const char *fmt, ...)
{
	static _Atomic uint64_t second, lines;
	uint64_t now = now_ns() / NS_PER_S;
	va_list ap;

	if (second != now) {
		second = now;
		lines = 0;
	}
	if (++lines > LINES_PER_SECOND)
		return;
	va_start(ap, fmt);
	say_list(fmt, ap);
	va_end(ap);
}

void log_libfuse(enum fuse_log_level level, const char *fmt, va_list ap)
{
	(void)level;
	say_list(fmt, ap);
}

void log_to_syslog(const char *mountpoint)
{
	openlog("riofs", LOG_PID, LOG_DAEMON);
	syslog_prefix = mountpoint;
}

void log_close(void)
{
	closelog();
	if (syslog_prefix)
		log_to_syslog(syslog_prefix);
}
