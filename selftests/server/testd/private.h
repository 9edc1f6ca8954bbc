/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTD_PRIVATE_H
#define TESTD_PRIVATE_H

#include <stdio.h>

#include <rio-server.h>

/* service.c */
void service_start(struct rio_server *server, const char *ledger_path);
unsigned int service_release(uint32_t tag);
void service_report(FILE *out);
void service_stop(void);

/* loops.c */
typedef int loop_fn(struct rio_server *server);
loop_fn *loop_named(const char *name);

#endif /* TESTD_PRIVATE_H */
