/* SPDX-License-Identifier: GPL-2.0 */
/* A descriptor with a session to rio-testd. A failure in here ends the case. */
#ifndef DEV_RIG_H
#define DEV_RIG_H

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include <rio/librio.h>
#include <rio/wire.h>
#include <server/spawn.h>
#include <server/testd.h>

/* The limit on every wait for something that must happen. */
#define PATIENCE_MS	60000
#define LARGE		(64 << 10)
#define OTHER_PORT	7472

/* A call with room for its arguments and results. */
struct test_call {
	struct rio_call call;
	struct testd_args args;
	struct testd_results results;
};

/* The server lasts for all cases, and the rest for one. */
extern pid_t server;
extern struct rio *rio;
extern int session;

void rig_open(void);
/* Also checks that the module gives everything back. */
void rig_close(void);

/* Starts a server for one case, on OTHER_PORT. */
pid_t start_other_server(void);
/* Returns once the server has stopped. SIGCONT resumes it. */
void freeze_server(void);
struct rio_config config_for(uint16_t port);
int open_session(const struct rio_config *config);
void set_depth(unsigned int depth);
/* Returns 0 or a negative errno. */
int raw(unsigned long request, void *arg);

/* Gives the call a tag that no other has. */
struct rio_call *prepare(struct test_call *call, enum testd_procedure procedure);
void submit(struct rio_call *call);
/* Prepares and submits a call that waits, and returns once the server has it. */
void hold(struct test_call *call, enum testd_procedure procedure);
void await_held(unsigned int count);
/* Has the server answer, by a call that takes no room and makes no event. */
void release(const struct test_call *call);
struct rio_event reap_one(void);
/* Which of POLLIN and POLLOUT hold now. */
int readiness(void);

uint64_t counter(const char *name);
void await_counter(const char *name, uint64_t value);
/* Returns once every call has completed, and one at least can be reaped. */
void await_completions(void);

/* What follows @field, such as "State:", in a process's status. Lasts until the next use. */
const char *status_of(pid_t pid, const char *field);

/* Zeroed, and aligned to a page. */
uint8_t *pages(size_t len);
void fill(uint8_t *data, size_t len, uint32_t tag);
bool is_filled(const uint8_t *data, size_t len, uint32_t tag);

#endif /* DEV_RIG_H */
