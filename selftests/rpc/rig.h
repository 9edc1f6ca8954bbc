/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the scenarios share: rio.ko as a client, through librio, and its
 * counters and test hooks. Each case is a process of its own. As with the
 * scripted peer, a helper that does not get what it expects fails the case.
 */
#ifndef RIG_H
#define RIG_H

#include <rio/librio.h>
#include <sys/queue.h>

#include "peer/peer.h"

enum {
	SMALL = 1000,		/* a payload that goes inline */
	LARGE = 16384,		/* one that needs a region */
	POISON = 0xa5,
	/* Longer than any case, so that no timer hides a lost wake-up. */
	NEVER_MS = 600000,
};

/* A session and the scripted server at its other end, if that is what it has. */
struct link {
	LIST_ENTRY(link) node;
	int session;
	uint16_t port;
	uint32_t service;		/* of its jobs */
	struct peer_listener *listener;
	struct peer_terms terms;	/* for the next accept */
	struct peer_lane lane;
	struct peer *peer;
};

/* One call. Its arguments are its tag, and its payload is a pattern made from that. */
struct job {
	LIST_ENTRY(job) node;
	struct rio_call call;
	uint64_t tag;
	uint64_t results[4];
	uint8_t *payload;
	uint8_t *reply;			/* starts out as POISON */
	bool done;
};

/* rig.c */
extern struct rio *rig;

void rig_start(void);
/* Checks that every call has ended and all that it took is back, then the same for sessions. */
void rig_finish(void);
/* A port that no recent case has used. */
uint16_t rig_port(void);
/* How far a total has risen during this case, or a gauge's value. */
int64_t counter(const char *name);
void wait_counter(const char *name, int64_t value);
void wait_counter_at_least(const char *name, int64_t value);
/* Nothing is in use but sessions and their connections. */
void wait_idle(void);
void wait_all_closed(void);
/* A file that holds one number. */
void write_setting(const char *folder, const char *name, unsigned int value);
unsigned int read_setting(const char *folder, const char *name);
void set_hook(const char *name, unsigned int value);
unsigned int read_hook(const char *name);
void wait_held(unsigned int completions);
void set_stall_ms(unsigned int ms);
/* Whether the kernel has logged, during this case, a line that matches. */
bool kernel_logged(const char *format, ...) __attribute__((format(printf, 1, 2)));
void run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* link.c. In @config, the server, the key and the timeouts have defaults for tests. */
struct link *link_new(void);
void link_listen(struct link *l);
void link_dial(struct link *l, struct rio_config config);
/* Return: false if the module had no memory for the session. */
bool link_try_dial(struct link *l, struct rio_config config);
/* Accepts the session's next connection, and welcomes it. */
void link_accept(struct link *l);
/* All of these in turn. */
struct link *link_open(struct rio_config config, struct peer_terms terms);
/* A session with a server in another process. It keeps rio's own default timeouts. */
struct link *link_to(const char *host, uint16_t port, struct rio_config config);
/* The scripted server drops the connection, and accepts the next. */
void link_break(struct link *l);
/* It waits for the client to drop the connection. */
void link_expect_close(struct link *l);
struct rio_session_info link_info(const struct link *l);
void link_wait_state(const struct link *l, enum rio_session_state state);
void link_expect_reason(const struct link *l, const char *text);
/* The client closes the connection for a protocol error, its only one, with this cause. */
void link_expect_violation(struct link *l, const char *cause);
/* Makes one call with both kinds of region, which the scripted server echoes. */
void link_expect_working(struct link *l);
void link_close(struct link *l);
/* Closes the scripted peers too. */
void link_close_all(void);

/* job.c. A new job is an ECHO, and may be changed until it is submitted. */
struct job *job_new(const struct link *l, size_t payload_len, size_t reply_max);
struct job *job_submit(struct job *j);
struct job *job_start(const struct link *l, size_t payload_len, size_t reply_max);
void job_cancel(struct job *j);
void job_reap_all(void);
bool job_done(struct job *j);
void job_wait(struct job *j);
/* It completes, with its own tag as results and its payload as the reply's. */
void job_expect_echo(struct job *j);
void job_expect_error(struct job *j, int error, enum rio_outcome outcome);
/* The scripted server's next frame, which must be this job's CALL. */
struct peer_frame job_arrives(struct link *l, const struct job *j);
/* It is sent again: the same call as @first. */
struct peer_frame job_arrives_again(struct link *l, const struct job *j,
				    const struct peer_frame *first);
/* It arrives, is echoed and completes. */
void job_serve(struct link *l, struct job *j);
void job_free_all(void);
bool is_poison(const uint8_t *buf, size_t len);

/*
 * load.c. Keeps @depth echoes of mixed sizes in flight while the case waits, and checks
 * each. Waiting and stopping return how many have completed since the start.
 */
void load_start(const struct link *l, unsigned int depth, uint32_t flags);
unsigned int load_wait(unsigned int more);
unsigned int load_stop(void);
/* Leaves its calls in flight. */
void load_abandon(void);

#endif /* RIG_H */
