/* SPDX-License-Identifier: GPL-2.0 */
/* Stands between one TCP client and its server, and does something to one connection. */
#ifndef TCP_RELAY_H
#define TCP_RELAY_H

#include <stdatomic.h>
#include <stdint.h>

enum relay_way { RELAY_UP, RELAY_DOWN };
enum relay_harm { RELAY_PASS, RELAY_CUT, RELAY_FLIP, RELAY_TRICKLE };

/* The next connection takes the first three, and leaves @harm at RELAY_PASS for those after it. */
struct relay {
	_Atomic enum relay_harm harm;
	_Atomic enum relay_way way;
	atomic_size_t at;		/* the first byte not to arrive, or the one to alter */
	atomic_uint harmed;		/* connections that have got that far */
	atomic_size_t passed[2];	/* bytes of the latest connection, each way */
	uint16_t target;
	int listener;
};

/* Both ports are on 127.0.0.1. It exits if it cannot listen. */
void relay_open(struct relay *relay, uint16_t port, uint16_t target);
/* Never returns. */
void *relay_run(void *relay);

#endif /* TCP_RELAY_H */
