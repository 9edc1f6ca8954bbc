// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Rate-limited log lines, and the text that goes into them. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "server.h"

#define LOG_BURST	200
#define LOG_INTERVAL_MS	200	/* one more line for each */

static bool may_log(struct rio_server *srv)
{
	uint64_t earned = (srv->now - srv->log_credit_at) / LOG_INTERVAL_MS;

	srv->log_credit_at += earned * LOG_INTERVAL_MS;
	srv->log_credit = MIN(srv->log_credit + earned, LOG_BURST);
	if (!srv->log_credit)
		return false;
	srv->log_credit--;
	return true;
}

/* LOG_ERR is for what no peer can cause, and is never held back. */
void rs_log(struct rio_server *srv, int priority, const char *format, ...)
{
	char line[512];
	va_list args;

	if (priority != LOG_ERR && !may_log(srv)) {
		srv->log_missed++;
		srv->count.lines_suppressed++;
		return;
	}
	if (srv->log_missed) {
		snprintf(line, sizeof(line), "%u lines suppressed", srv->log_missed);
		srv->config.log(srv->config.log_arg, LOG_WARNING, line);
		srv->log_missed = 0;
	}
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	/* Host and key names come from outside, and must not start a line. */
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	srv->config.log(srv->config.log_arg, priority, line);
}

void rs_log_to_stderr(void *arg, int priority, const char *line)
{
	(void)arg;
	if (priority < LOG_INFO)
		fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

/* For the errors of verbs, where ENOMEM is most often a resource limit. */
const char *rs_strerror(int error)
{
	return error == ENOMEM ? "out of memory, or of locked memory (see ulimit -l)" :
				 strerror(error);
}
