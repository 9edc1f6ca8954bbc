/* SPDX-License-Identifier: GPL-2.0 */
/* Spinning for a reply before sleeping, which saves the sleep and the wake-up. */
#ifndef _RIO_RPC_POLL_H
#define _RIO_RPC_POLL_H

#include <linux/types.h>

u64 rio_poll_start(void);
bool rio_poll_goes_on(u64 until, bool found);

/* May return early or at once, so the caller then waits as it would have. */
#define rio_poll_for(cond) do {							\
	u64 __until = (cond) ? 0 : rio_poll_start();				\
										\
	while (__until && rio_poll_goes_on(__until, cond))			\
		cpu_relax();							\
} while (0)

#endif /* _RIO_RPC_POLL_H */
