/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RIOFS_SHARE_H
#define RIOFS_SHARE_H

#include "call.h"

/* As rio_call(), once the call's file and its kind are within their shares of the slots. */
int share_call(const struct call *c, struct rio_call *call);

#endif
