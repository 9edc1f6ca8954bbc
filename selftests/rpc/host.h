/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A real server, of which a case decides when each handler answers, and sees the
 * counters and the log. It is librio-server, or with RIO_KERNEL_SERVER in the
 * environment the module's.
 */
#ifndef HOST_H
#define HOST_H

#include <rio-server.h>

#include "rig.h"

/*
 * Its procedure 1 is an ECHO whose status is the number of that run. HOST_RESULTS answers
 * with as many bytes of results as the call has room for a payload, up to PEER_INLINE_MAX.
 */
enum { HOST_SERVICE = 256, HOST_RESULTS = 0 };

extern uint16_t host_port;

#define SERVER(...) ((struct rio_server_config) { __VA_ARGS__ })

bool host_is_in_kernel(void);
/* @key may be NULL. */
void host_start(struct rio_server_config config, const uint8_t *key);
/* Return: 0, or a negative errno, and then there is no server. */
int host_try_start(struct rio_server_config config, const uint8_t *key);
/* Checks that the clients have left nothing behind, and destroys the server. */
void host_finish(void);
/* The same keys keep the same names. @second may be NULL. */
void host_set_keys(const uint8_t *first, const uint8_t *second);
/* From now on handlers wait. */
void host_hold(void);
/* Answers every held call, and holds no more. */
void host_answer(void);
/* While it is paused, the server handles no frame. */
void host_pause(bool paused);
void host_drain(void);
bool host_is_drained(void);
/* One of the server's, or the service's "runs", "held" or "interrupts". */
uint64_t host_counter(const char *name);
void host_wait_counter(const char *name, uint64_t value);
bool host_has_logged(const char *text);
void host_expect_log(const char *text);

/* For the library alone. */
void host_listen(uint16_t port);
/* Set while the process is inside the library. */
extern bool host_is_running;

/* A session of the module with this server: just opened, or connected. */
struct link *host_dial(struct rio_config config);
struct link *host_link(struct rio_config config);

/* A scripted client: only connected, or welcomed too. */
struct peer *host_connect(struct peer_terms terms);
struct peer *host_open(struct peer_lane *lane, struct peer_terms terms);
struct peer_frame host_call(uint64_t xid, unsigned int flags, uint32_t reply_max);
/* A call of LARGE bytes each way. Return in @reply: the memory of its offer. */
struct peer_frame host_large_call(struct peer *p, uint64_t xid, uint8_t **reply);
/* The next frame, which must be this REPLY. Return: the service's status. */
uint32_t host_expect_reply(struct peer *p, uint64_t xid, enum peer_error error);
void host_expect_working(struct peer *p, uint64_t xid);

#endif /* HOST_H */
