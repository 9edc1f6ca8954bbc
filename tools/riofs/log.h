/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's messages. */
#ifndef RIOFS_LOG_H
#define RIOFS_LOG_H

#include <fuse_log.h>

/* In the environment, it tells each daemon to log as its supervisor does. */
#define SYSLOG_VARIABLE	"RIOFS_SYSLOG"

/* One line, to standard error until log_to_syslog(). */
void say(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
/* The same, for what can happen at any rate: at most ten lines a second. */
void say_limited(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
void log_libfuse(enum fuse_log_level level, const char *fmt, va_list ap);
void log_to_syslog(const char *mountpoint);
/* Gives up the log's descriptor, until the next line. */
void log_close(void);

#endif
