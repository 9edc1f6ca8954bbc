/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture "dev", and main(), for a program that includes this once. */
#ifndef DEV_FIXTURE_H
#define DEV_FIXTURE_H

#include <kselftest_harness.h>

#include "rig.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT (2 * PATIENCE_MS / 1000)

FIXTURE(dev) {
};

FIXTURE_SETUP(dev)
{
	rig_open();
}

FIXTURE_TEARDOWN(dev)
{
	rig_close();
}

int main(int argc, char **argv)
{
	server = testd_start("--no-auth");
	return test_harness_run(argc, argv);
}

#endif /* DEV_FIXTURE_H */
