// SPDX-License-Identifier: GPL-2.0
#define CREATE_TRACE_POINTS
#include <rio/trace_call.h>
