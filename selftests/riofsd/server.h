/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The riofsd under test. Each test runs in a new folder on ext4, which holds an
 * empty folder "export", and has its own mount namespace.
 */
#ifndef RIOFSD_TEST_SERVER_H
#define RIOFSD_TEST_SERVER_H

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define TRUSTING	"--no-auth --no-root-squash "

/* For the steps that prepare a check. */
#define must(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: failed: %s", __FILE__, __LINE__, #condition))

/* The test's timeout ends a wait that never would. */
#define wait_until(condition)		\
	do {				\
		while (!(condition))	\
			usleep(10000);	\
	} while (0)

extern pid_t server_pid;

void enter_new_folder(void);
/* Runs shell code, which must succeed. */
void shell(const char *code);
void write_file(const char *path, const char *text);
/* The secret is @digit throughout. */
void write_key(const char *path, char digit, const char *settings);
/* The first 64 KiB, until the next call. */
const char *read_file(const char *path);

/* Both return once it serves. @args is shell text. */
void server_start(const char *args);
void server_start_limited(unsigned int descriptors, const char *args);
/* Returns its wait status, or 0 if none runs. */
int server_stop(int signal);
/* How often the running server has logged @text. */
int server_said(const char *text);
/* Sends SIGHUP, and returns once the new keys are in use. */
void server_reload(void);
int server_descriptors(void);

#endif
