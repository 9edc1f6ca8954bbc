/* SPDX-License-Identifier: GPL-2.0 */
/* Scenarios that take TCP whatever the provider is. */
#ifndef TCP_SCENARIO_H
#define TCP_SCENARIO_H

#include "rpc/scenario.h"

#define MIB	(1 << 20)

__attribute__((constructor)) static void choose_tcp(void)
{
	setenv("RIO_PROVIDER", "tcp", 1);
}

#endif /* TCP_SCENARIO_H */
