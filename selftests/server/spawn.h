/* SPDX-License-Identifier: GPL-2.0 */
/* Running rio-testd from a test. A failure here ends the process, with its cause. */
#ifndef TESTD_SPAWN_H
#define TESTD_SPAWN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns once it listens. @options are split at spaces. It dies with this thread. */
pid_t testd_start(const char *options);
/* Sends @signal, or none for 0, and returns the wait status. */
int testd_stop(pid_t pid, int signal);
/* Returns once it has stopped. SIGCONT lets it go on. */
void testd_freeze(pid_t pid);
/* One of rio_server_counter(), or waiting, interrupts, session_starts or session_ends. */
uint64_t testd_counter(pid_t pid, const char *name);
/* Waits until a counter is from @min to @max. After 30 s it says what it saw, and fails. */
bool testd_await(pid_t pid, const char *name, uint64_t min, uint64_t max);

#endif /* TESTD_SPAWN_H */
