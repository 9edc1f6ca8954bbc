// SPDX-License-Identifier: GPL-2.0
/* An adapter that for a while can neither move a queue pair to the error state nor destroy it. */
#include "rpc/scenario.h"

static void set_stuck(bool stuck)
{
	write_setting("/sys/module/rdma_rxe/parameters", "stuck", stuck);
}

SCENARIOS(stuck) {};

TEST_F(stuck, pages_come_back_only_when_the_server_cannot_reach_them)
{
	struct link *l = link_open(CONFIG(.cancel_grace_ms = 100), TERMS());
	struct job *j = job_start(l, 0, LARGE);
	struct peer_frame call = job_arrives(l, j);

	set_stuck(true);
	l->peer->impatient = true;
	job_cancel(j);
	PEER_WAIT(job_done(j) || kernel_logged("cannot destroy the queue pair"), "the fence");
	peer_idle(peer_slow(200));
	ASSERT_FALSE(job_done(j));
	set_stuck(false);
	job_expect_error(j, ECANCELED, RIO_MAY_HAVE_RUN);
	memset(l->peer->data, 0, LARGE);
	ASSERT_FALSE(peer_write(l->peer, call.offer));
	ASSERT_TRUE(is_poison(j->reply, LARGE));
	ASSERT_TRUE(kernel_logged("cannot drain the queue pair"));

	link_break(l);
	peer_expect_xid(l->peer, M_CANCEL, xid_of(&call));
	peer_send(l->peer, peer_cancelled(&call));
	link_expect_working(l);
}

TEST_F(stuck, the_kernel_server_keeps_the_pages_of_a_transfer_and_then_serves_on)
{
	struct peer_lane lane = {};
	struct peer_frame call;
	uint8_t *reply;
	struct peer *p;

	setenv("RIO_KERNEL_SERVER", "1", 1);
	host_start(SERVER(.no_shared_receives = true), NULL);
	p = host_open(&lane, TERMS());
	call = host_large_call(p, peer_xid(0, 1), &reply);
	call.header[1] = CALL_IDEMPOTENT;
	host_hold();
	peer_send(p, call);
	host_wait_counter("held", 1);
	peer_receive(p);

	/* The poller stops at this frame, and so never sees the reply's WRITE complete. */
	host_pause(true);
	peer_send(p, (struct peer_frame) { .type = FRAME_CREDIT });
	peer_idle(peer_slow(100));
	host_answer();
	host_expect_reply(p, peer_xid(0, 1), E_OK);

	set_stuck(true);
	peer_close(p);
	host_expect_log("its queue pair cannot be drained");
	PEER_WAIT(kernel_logged("cannot destroy the queue pair"), "the attempt to destroy it");
	ASSERT_GT(host_counter("pages"), 0);
	set_stuck(false);
	peer_idle(peer_slow(1000));
	host_pause(false);
	host_wait_counter("connections", 0);
	ASSERT_EQ(0, host_counter("pages"));
	host_expect_working(host_open(&lane, TERMS()), peer_xid(1, 1));
}

TEST_HARNESS_MAIN
