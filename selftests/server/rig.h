/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture. A case that passes has left the server empty, and able to stop cleanly. */
#ifndef SERVER_RIG_H
#define SERVER_RIG_H

#include "adapter/lacks.h"
#include "client.h"
#include "kselftest_harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 240

#define ASSERT_REACHES(name, value) ASSERT_TRUE(REACHES(name, value))

#define RIG(name)							\
	FIXTURE(name) { };						\
	FIXTURE_SETUP(name) { rig_open(); }				\
	FIXTURE_TEARDOWN(name) { EXPECT_TRUE(rig_close()); }

#endif /* SERVER_RIG_H */
