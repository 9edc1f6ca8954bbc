// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "hash.h"

uint64_t hash_multiplier;

void hash_start(void)
{
	hash_multiplier = (uint64_t)arc4random() << 32 | arc4random() | 1;
}
