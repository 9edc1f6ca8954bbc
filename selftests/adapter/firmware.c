// SPDX-License-Identifier: GPL-2.0
/* An adapter that cannot move a queue pair to the error state, and is slow to destroy it. */
#include "rpc/scenario.h"

static void set_stuck(bool stuck)
{
	write_setting("/sys/module/rdma_rxe/parameters", "stuck", stuck);
}

static void unstick(void)
{
	set_stuck(false);
}

/* Also for a case that fails half way. */
static void stick(void)
{
	atexit(unstick);
	set_stuck(true);
}

SCENARIOS(stuck) {};

TEST_F(stuck, pages_come_back_only_when_the_server_cannot_reach_them)
{
	struct link *l = link_open(CONFIG(.cancel_grace_ms = 100), TERMS());
	struct job *j = job_start(l, 0, LARGE);
	struct peer_frame call = job_arrives(l, j);

	stick();
	l->peer->impatient = true;
	job_cancel(j);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	unstick();
	memset(l->peer->data, 0, LARGE);
	ASSERT_FALSE(peer_write(l->peer, call.offer));
	ASSERT_TRUE(is_poison(j->reply, LARGE));
	ASSERT_TRUE(kernel_logged("cannot drain the queue pair"));

	link_break(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	link_expect_working(l);
}

TEST_F(stuck, the_kernel_server_closes_its_connection_and_serves_on)
{
	struct peer_lane lane = {};
	struct peer *p;

	setenv("RIO_KERNEL_SERVER", "1", 1);
	host_start(SERVER(.no_shared_receives = true), NULL);
	p = host_open(&lane, TERMS());
	stick();
	peer_close(p);
	host_wait_counter("connections", 0);
	unstick();
	host_expect_log("its queue pair cannot be drained");
	host_expect_working(host_open(&lane, TERMS()), peer_xid(0, 1));
}

TEST_HARNESS_MAIN
