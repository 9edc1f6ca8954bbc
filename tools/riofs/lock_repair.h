/* SPDX-License-Identifier: GPL-2.0 */
/* Correcting the server's view of one owner's locks. All of these need locks.lock. */
#ifndef RIOFS_LOCK_REPAIR_H
#define RIOFS_LOCK_REPAIR_H

#include "lock_owner.h"

/* Has the bytes from @start to @end sent again, in the background. */
void lock_repair_range(struct lock_owner *lo, uint64_t start, uint64_t end);
/* Has @ticket withdrawn in the background, and then frees it. */
void lock_repair_ticket(struct lock_owner *lo, struct ticket *ticket);

/* The rest is shared with recovery. This result means that the call has to be made again. */
#define UNANSWERED	1

/* These make one call, and return 0, the server's negative errno, or UNANSWERED. */
int lock_try_call(struct call *c);
int lock_send_range(struct lock_owner *lo, uint32_t type, uint64_t start, uint64_t end,
		    uint32_t flags);
void lock_retry_pause(void);

#endif
