/* SPDX-License-Identifier: GPL-2.0 */
/* The one header that a file of scenarios includes. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <kselftest_harness.h>

#include "adapter/lacks.h"
#include "host.h"

/* Every wait has a limit of its own, which says what was awaited. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

/* A fixture whose cases start with an idle module, and must leave it so. */
#define SCENARIOS(name)					\
	FIXTURE(name) {};				\
	FIXTURE_SETUP(name)				\
	{						\
		rig_start();				\
	}						\
	FIXTURE_TEARDOWN(name)				\
	{						\
		if (_metadata->exit_code != KSFT_PASS)	\
			return;				\
		rig_finish();				\
		host_finish();				\
		rio_close(rig);				\
	}						\
	FIXTURE_VARIANT(name)

#define DEFAULTS	((struct rio_config) {})
#define CONFIG(...)	((struct rio_config) { __VA_ARGS__ })
#define TERMS(...)	((struct peer_terms) { __VA_ARGS__ })

#endif /* SCENARIO_H */
