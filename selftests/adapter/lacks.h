/* SPDX-License-Identifier: GPL-2.0 */
/* For cases that are about something which a simulated adapter lacks. */
#ifndef ADAPTER_LACKS_H
#define ADAPTER_LACKS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/provider.h"

static inline bool adapter_is(const char *name)
{
	return !strcmp(getenv("RIO_ADAPTER") ?: "", name);
}

#define NOT_ON(name, why) do {			\
	if (adapter_is(name))			\
		SKIP(return, name " " why);	\
} while (0)

#define NEEDS_SEND_WITH_INV() do {					\
	NEEDS_RDMA();							\
	NOT_ON("bnxt_re", "lets no program post a SEND_WITH_INV");	\
} while (0)

#define NEEDS_SHARED_QUEUES() do {					\
	NEEDS_RDMA();							\
	NOT_ON("irdma", "has no shared receive queues");		\
} while (0)

#endif /* ADAPTER_LACKS_H */
