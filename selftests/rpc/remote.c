// SPDX-License-Identifier: GPL-2.0
/* Commands for the server guest, which the shell library carries there. */
#include "remote.h"
#include "rig.h"

void remote_start(void)
{
	run(ON_SERVER(". /rio/selftests/server/testd.sh; start_testd; "
		      "echo $testd >$RIO_TMP/testd.pid"));
}

void remote_finish(unsigned int runs)
{
	link_close_all();
	run(ON_SERVER(". /rio/selftests/server/testd.sh; testd=$(<$RIO_TMP/testd.pid); "
		      "runs=$(testd_counter handlers_run); stop_testd KILL; assert_eq $runs %u runs"),
	    runs);
}

void remote_cut(const char *netdev)
{
	run(". ../lib/guests.sh; set -e; cut_link %s", netdev);
}

void remote_mend(void)
{
	run(". ../lib/guests.sh; set -e; mend_link");
}
