/* SPDX-License-Identifier: GPL-2.0 */
/* One rio-testd, one descriptor and some calls between them. */
#ifndef SERVER_CLIENT_H
#define SERVER_CLIENT_H

#include <errno.h>
#include <signal.h>

#include <server/probe.h>
#include <server/spawn.h>

#define PROBES 1024
#define KIB 1024
#define MIB (1024 * KIB)

extern pid_t testd;
extern struct rio *rio;
extern struct probe probes[PROBES];
extern struct rio_error refusal;
extern const uint8_t secrets[3][RIO_RPC_KEY_SIZE];

/* Moves to /tmp, and replaces the key file @name there. */
void write_key(const char *name, const uint8_t *secret);
void rig_open(void);
bool rig_close(void);

/* The arguments are fields of struct rio_config. Without a key there is none. */
#define TRY_SESSION(...) rig_try_session((struct rio_config){ __VA_ARGS__ })
#define SESSION(...) rig_need(TRY_SESSION(__VA_ARGS__))
int rig_try_session(struct rio_config config);
int rig_need(int session);
bool rig_await_state(int session, enum rio_session_state state);

/* Submits probes[index]. The last arguments are fields of struct testd_args. */
#define SUBMIT(index, session, procedure, payload_len, ...) \
	rig_submit(index, session, procedure, (struct testd_args){ __VA_ARGS__ }, payload_len)
void rig_submit(int index, int session, enum testd_procedure procedure, struct testd_args args,
		size_t payload_len);
/* Whether @count probes from @first on succeed. It says why one did not. */
bool succeed(int first, int count);
/* Whether one small call succeeds. */
bool is_served(int session);
/* Waits a few seconds for the send completion of all that the module has posted. */
bool frames_have_left(void);
/* Keeps the session busy until the server has given it its whole window. */
bool open_window(int session);

#define COUNTER(name) testd_counter(testd, #name)
#define REACHES(name, value) testd_await(testd, #name, value, value)

#endif /* SERVER_CLIENT_H */
