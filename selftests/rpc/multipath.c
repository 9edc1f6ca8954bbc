// SPDX-License-Identifier: GPL-2.0
/*
 * Two guests with two links, each with its own RDMA device. The links are cut
 * silently in turn, RIO_CUTS times in all.
 */
#include "remote.h"
#include "scenario.h"

#define SECOND_SERVER "203.0.113.2"

SCENARIOS(multipath) {};

static uint64_t bytes_received(const char *netdev)
{
	char path[128], text[32] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/statistics/rx_bytes", netdev);
	file = fopen(path, "r");
	if (!file || !fgets(text, sizeof(text), file))
		peer_fail("%s cannot be read", path);
	fclose(file);
	return strtoull(text, NULL, 10);
}

static void wait_for_traffic_on_both(void)
{
	const char *first = getenv("RIO_NETDEV");
	uint64_t first_goal = bytes_received(first) + 20 * LARGE;
	uint64_t spare_goal = bytes_received("spare") + 20 * LARGE;

	PEER_WAIT_MS(peer_slow(30000),
		     bytes_received(first) > first_goal && bytes_received("spare") > spare_goal,
		     "both links to carry calls");
}

TEST_F(multipath, either_link_is_cut_with_no_error_and_carries_calls_again)
{
	unsigned int cuts = strtoul(getenv("RIO_CUTS") ?: "2", NULL, 10), calls;
	struct link *l;
	char both[64];

	run(ON_SERVER("add_second_link") " && add_second_link");
	remote_start();
	snprintf(both, sizeof(both), "%s," SECOND_SERVER, getenv("RIO_SERVER"));
	l = link_to(both, TEST_PORT, CONFIG(.keepalive_ms = peer_slow(500)));
	load_start(l, 8, 0);
	wait_for_traffic_on_both();

	for (unsigned int i = 0; i < cuts; i++) {
		int64_t reconnects = counter("reconnects");

		remote_cut(i & 1 ? "spare" : getenv("RIO_NETDEV"));
		wait_counter_at_least("reconnects", reconnects + 1);
		load_wait(40);
		remote_mend();
		wait_for_traffic_on_both();
	}
	calls = load_stop();
	TH_LOG("%u cuts, %u calls, %d resends", cuts, calls, (int)counter("resends"));
	ASSERT_GT(counter("resends"), 0);
	remote_finish(calls);
}

TEST_HARNESS_MAIN
