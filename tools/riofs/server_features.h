/* SPDX-License-Identifier: GPL-2.0 */
/* What the server can do beyond the first release. */
#ifndef RIOFS_SERVER_FEATURES_H
#define RIOFS_SERVER_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Returns RIO_FS_FEATURE_*, and asks the server if it has restarted since it was
 * last asked. It can do so again at any time and be of another release then, so
 * a call that rests on a feature must also be ready for rio_error -EOPNOTSUPP.
 */
uint64_t features_agreed(void);
/* The next use asks again, as the settings may have changed what is offered. */
void features_forget(void);
/* Whether the present server is known not to have agreed to @feature. It makes no call. */
bool feature_is_absent(uint64_t feature);

#endif
