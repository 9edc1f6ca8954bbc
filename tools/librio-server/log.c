// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Rate-limited log lines, and the text that goes into them. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "loop.h"

#define LOG_BURST	200
#define LOG_INTERVAL_MS	200	/* one more line for each */

static bool may_log(struct rs_loop *loop)
{
	uint64_t earned = (loop->now - loop->log_credit_at) / LOG_INTERVAL_MS;

	loop->log_credit_at += earned * LOG_INTERVAL_MS;
	loop->log_credit = MIN(loop->log_credit + earned, LOG_BURST);
	if (!loop->log_credit)
		return false;
	loop->log_credit--;
	return true;
}

/* LOG_ERR is for what no peer can cause, and is never held back. */
void rs_vlog(struct rs_loop *loop, int priority, const char *format, va_list args)
{
	char line[512];

	if (priority != LOG_ERR && !may_log(loop)) {
		loop->log_missed++;
		loop->count.lines_suppressed++;
		return;
	}
	if (loop->log_missed) {
		snprintf(line, sizeof(line), "%u lines suppressed", loop->log_missed);
		loop->log(loop->log_arg, LOG_WARNING, line);
		loop->log_missed = 0;
	}
	vsnprintf(line, sizeof(line), format, args);
	/* Host and key names come from outside, and must not start a line. */
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	loop->log(loop->log_arg, priority, line);
}

void rs_log(struct rs_loop *loop, int priority, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rs_vlog(loop, priority, format, args);
	va_end(args);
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
