/* SPDX-License-Identifier: GPL-2.0 */
/* Clearing setuid bits and capabilities, which the kernel asks for before a write. */
#ifndef RIOFS_PRIVILEGES_H
#define RIOFS_PRIVILEGES_H

#include "call.h"

/* Turns @c, a SETATTR that sets nothing, into the call that it stands for. */
void privileges_prepare_drop(struct call *c, struct node *node);
/* @c was to remove the capabilities, and ended with @err. Returns the error to give. */
int privileges_after_removal(const struct call *c, struct node *node, int err);

#endif
