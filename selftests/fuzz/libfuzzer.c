// SPDX-License-Identifier: GPL-2.0
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	target_check(data, len);
	return 0;
}
