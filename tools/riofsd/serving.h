/* SPDX-License-Identifier: GPL-2.0 */
/* What an export needs while it is served: its key, its workers and a watch on its changes. */
#ifndef RIOFSD_SERVING_H
#define RIOFSD_SERVING_H

#include "export.h"

/* The process may have @files descriptors. */
void serving_set_limit(unsigned int files);
/* Returns 0 if @count exports fit, or -1 with the limit in @why. */
int serving_check_room(unsigned int count, char *why, size_t why_size);

/* Call it after watch_start(). @secret must last. Returns 0, or -1 after a message. */
int serving_init(const unsigned char *secret, unsigned int loops);
/* For one of @count exports, which is open. Returns why it cannot be served, or NULL. */
const char *serving_start(struct export *export, unsigned int count);
/* Call it when no call is left. Returns whether every export has reached its disk. */
bool serving_stop(void);

#endif
