// SPDX-License-Identifier: GPL-2.0
/* A one-shot timerfd. Arming it while it is armed costs no system call. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "ticker.h"

static int timer = -1;
static atomic_bool armed;

int ticker_start(void)
{
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	return timer;
}

void ticker_arm(void)
{
	static const struct itimerspec once = { .it_value.tv_nsec = TICK_MS * 1000000L };

	if (!atomic_exchange(&armed, true))
		timerfd_settime(timer, 0, &once, NULL);
}

void ticker_acknowledge(void)
{
	uint64_t ticks;

	if (read(timer, &ticks, sizeof(ticks)) > 0)
		armed = false;
}
