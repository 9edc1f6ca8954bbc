/* SPDX-License-Identifier: GPL-2.0 */
/* What <stdatomic.h> lacks. */
#ifndef RIOFS_ATOMIC_H
#define RIOFS_ATOMIC_H

#include <stdatomic.h>
#include <stdint.h>

static inline void raise_to(_Atomic uint64_t *at, uint64_t value)
{
	uint64_t old = *at;

	while (old < value && !atomic_compare_exchange_weak(at, &old, value))
		continue;
}

#endif
