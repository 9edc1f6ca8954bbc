/* SPDX-License-Identifier: GPL-2.0 */
/* Writing to the log. */
#ifndef RIOFSD_LOG_H
#define RIOFSD_LOG_H

/* One line on stderr, with control characters escaped. Any thread. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For what a client can cause: a burst of lines, then silence for a while. */
void say_limited(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define fail(...)	(say(__VA_ARGS__), -1)

#endif
