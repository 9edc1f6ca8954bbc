/* SPDX-License-Identifier: GPL-2.0 */
/* What each test program includes. The server must stop cleanly after every test. */
#ifndef RIOFSD_TEST_HARNESS_H
#define RIOFSD_TEST_HARNESS_H

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "calls.h"
#include "server.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	120

FIXTURE(riofsd) {
	char unused;
};

FIXTURE_SETUP(riofsd)
{
	enter_new_folder();
}

FIXTURE_TEARDOWN(riofsd)
{
	EXPECT_EQ(0, server_stop(SIGTERM));
}

#endif
