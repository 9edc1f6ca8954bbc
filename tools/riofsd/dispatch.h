/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and cancels calls. All of this runs on the event loop. */
#ifndef RIOFSD_DISPATCH_H
#define RIOFSD_DISPATCH_H

#include "op.h"

void dispatch_start(struct op *op);
bool dispatch_cancel(struct op *op);
uint64_t dispatch_file_key(const void *args, size_t args_len);

#endif
