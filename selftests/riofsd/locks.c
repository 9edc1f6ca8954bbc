// SPDX-License-Identifier: GPL-2.0
/* Locks between sessions, and what a restart keeps. */
#include "harness.h"

#define SHARED		RIO_FS_LOCK_READ
#define EXCLUSIVE	RIO_FS_LOCK_WRITE
#define UNLOCK		RIO_FS_LOCK_UNLOCK
#define ARGS		TRUSTING "--grace 600 export"

static struct client a, b, third;
static struct rio_fs_file file;
static struct rio_call waiting[2];	/* of a and of b */

static void start(void)
{
	write_file("export/file", "data");
	server_start(ARGS);
	client_start(&a, NULL);
	client_start(&b, NULL);
	file = open_path(&a, "file", READING | WRITING);
}

/* The event loop takes a session's calls in order, so the lock waits once this returns. */
static void start_waiting_with(struct client *c, uint64_t byte, uint32_t flags)
{
	static struct rio_fs_lock_args args[2];
	struct rio_call *call = &waiting[c == &b];

	args[c == &b] = lock_args(c, file, EXCLUSIVE, byte, byte, RIO_FS_LOCK_WAIT | flags);
	prepare_call(c, call, RIO_FS_LOCK, &args[c == &b], sizeof(*args));
	call->flags |= RIO_CALL_LONG;
	must(rio_submit(c->rio, &call, 1) == 1);
	must(!fs_simple(c, RIO_FS_GETATTR, c->root, NULL));
}

static void start_waiting(struct client *c, uint64_t byte)
{
	start_waiting_with(c, byte, 0);
}

static int reclaim_done(struct client *c)
{
	struct rio_fs_reclaim_args args = { htole64(c->locker) };

	return raw_call(c, RIO_FS_RECLAIM_DONE, &args, sizeof(args), NULL, 0);
}

TEST_F(riofsd, ranges_behave_as_the_kernels_do)
{
	static const short kernel_type[] = { F_RDLCK, F_WRLCK, F_UNLCK };
	struct client *clients[] = { &a, &b };
	int fds[2], conflicts = 0;

	start();
	for (int i = 0; i < 2; i++)
		fds[i] = open("export/file", O_RDWR);
	srandom(1);
	for (int step = 0; step < 400; step++) {
		long who = random() % 2, type = random() % 3, at = random() % 24;
		struct flock lock = { kernel_type[type], SEEK_SET, at, random() % 8 + 1, 0 };
		int expected = fcntl(fds[who], F_OFD_SETLK, &lock) ? errno : 0;

		ASSERT_EQ(expected, fs_lock(clients[who], file, type, at, at + lock.l_len - 1, 0))
			TH_LOG("step %d", step);
		conflicts += expected == EAGAIN;
	}
	EXPECT_LT(40, conflicts);
}

TEST_F(riofsd, a_wait_ends_by_unlock_cancel_deadlock_or_the_holders_end)
{
	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 1, 3, 0));
	ASSERT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 9, 9, 0));

	start_waiting(&b, 1);
	EXPECT_EQ(EDEADLK, fs_lock(&a, file, EXCLUSIVE, 9, 9, RIO_FS_LOCK_WAIT));
	ASSERT_EQ(0, fs_lock(&a, file, UNLOCK, 1, 1, 0));
	EXPECT_EQ(0, reap_call(&b));
	EXPECT_EQ(EAGAIN, fs_lock(&a, file, SHARED, 1, 1, 0));

	start_waiting(&b, 2);
	ASSERT_EQ(0, rio_cancel(b.rio, &waiting[1]));
	EXPECT_NE(0, reap_call(&b));
	ASSERT_EQ(0, fs_simple(&b, RIO_FS_GETATTR, b.root, NULL));
	ASSERT_EQ(0, fs_lock(&a, file, UNLOCK, 2, 2, 0));
	EXPECT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 2, 2, 0));

	start_waiting(&b, 3);
	client_stop(&a);
	EXPECT_EQ(0, reap_call(&b));
}

TEST_F(riofsd, a_deadlock_that_a_third_reader_hid_is_found_when_it_leaves)
{
	start();
	client_start(&third, NULL);
	ASSERT_EQ(0, fs_lock(&a, file, SHARED, 0, 0, 0));
	ASSERT_EQ(0, fs_lock(&b, file, SHARED, 0, 0, 0));
	ASSERT_EQ(0, fs_lock(&third, file, SHARED, 0, 0, 0));
	start_waiting(&a, 0);
	start_waiting(&b, 0);

	ASSERT_EQ(0, fs_lock(&third, file, UNLOCK, 0, 0, 0));
	EXPECT_EQ(EDEADLK, reap_call(&a));
	ASSERT_EQ(0, fs_lock(&a, file, UNLOCK, 0, 0, 0));
	EXPECT_EQ(0, reap_call(&b));
}

TEST_F(riofsd, two_that_upgrade_a_flock_in_the_grace_period_get_it_in_turn)
{
	const uint32_t flock = RIO_FS_LOCK_FLOCK;

	start();
	ASSERT_EQ(0, fs_lock(&a, file, SHARED, 0, 0, flock));
	ASSERT_EQ(0, fs_lock(&b, file, SHARED, 0, 0, flock));
	server_stop(SIGKILL);
	server_start(ARGS);
	ASSERT_EQ(0, fs_lock(&a, file, SHARED, 0, 0, flock | RIO_FS_LOCK_RECLAIM));
	ASSERT_EQ(0, fs_lock(&b, file, SHARED, 0, 0, flock | RIO_FS_LOCK_RECLAIM));
	start_waiting_with(&a, 0, flock);
	start_waiting_with(&b, 0, flock);

	ASSERT_EQ(0, reclaim_done(&a));
	ASSERT_EQ(0, reclaim_done(&b));
	EXPECT_EQ(0, reap_call(&a));
	ASSERT_EQ(0, fs_lock(&a, file, UNLOCK, 0, 0, flock));
	EXPECT_EQ(0, reap_call(&b));
}

TEST_F(riofsd, only_earlier_holders_may_lock_after_a_crash)
{
	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	server_stop(SIGKILL);
	server_start(ARGS);

	EXPECT_EQ(RIO_FS_EGRACE, fs_lock(&b, file, EXCLUSIVE, 0, 0, 0));
	EXPECT_EQ(ENOLCK, fs_lock(&b, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
	EXPECT_EQ(0, reclaim_done(&b));
	EXPECT_EQ(0, fs_read(&b, file));
	start_waiting(&b, 1);

	EXPECT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
	EXPECT_EQ(0, reclaim_done(&a));
	EXPECT_EQ(0, reap_call(&b));
	EXPECT_EQ(EAGAIN, fs_lock(&b, file, EXCLUSIVE, 0, 0, 0));
}

TEST_F(riofsd, a_holder_that_missed_the_grace_period_cannot_reclaim_later)
{
	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	server_stop(SIGKILL);
	server_start(TRUSTING "--grace 0.2 export");
	EXPECT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_WAIT));
	EXPECT_EQ(1, server_said("1 client(s) did not come back in time"));
	EXPECT_EQ(ENOLCK, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));

	server_stop(SIGKILL);
	server_start(ARGS);
	EXPECT_EQ(ENOLCK, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
	EXPECT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
}

/* The first release's client sends it again, and only then sees the new epoch. */
TEST_F(riofsd, a_reclaim_done_that_was_meant_for_the_last_server_loses_no_lock)
{
	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	server_stop(SIGKILL);
	server_start(ARGS);
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
	server_stop(SIGKILL);
	server_start(ARGS);

	start_waiting(&b, 0);
	EXPECT_EQ(0, reclaim_done(&a));
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));
	EXPECT_EQ(0, reclaim_done(&a));
	wait_until(server_said("the grace period is over"));
	EXPECT_EQ(EAGAIN, fs_lock(&b, file, EXCLUSIVE, 0, 0, 0));
}

TEST_F(riofsd, a_holder_that_reclaimed_only_some_locks_in_time_cannot_reclaim_the_rest_later)
{
	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 2, 2, 0));
	server_stop(SIGKILL);
	server_start(TRUSTING "--grace 3 export");
	/* On a slow machine even this one is too late. */
	fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM);
	ASSERT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 2, 2, RIO_FS_LOCK_WAIT));

	server_stop(SIGKILL);
	server_start(ARGS);
	EXPECT_EQ(ENOLCK, fs_lock(&a, file, EXCLUSIVE, 2, 2, RIO_FS_LOCK_RECLAIM));
	EXPECT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 2, 2, RIO_FS_LOCK_RECLAIM));
}

/* The first release's client makes every blocking lock a long call, and has 64 of those. */
TEST_F(riofsd, calls_that_wait_make_way_for_one_that_can_be_answered)
{
	static struct rio_fs_lock_args args[65];
	static struct rio_call calls[65];
	struct rio_event event = {};

	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	for (int i = 0; i < 65; i++) {
		args[i] = lock_args(&b, file, EXCLUSIVE, i / 64, i / 64, RIO_FS_LOCK_WAIT);
		prepare_call(&b, &calls[i], RIO_FS_LOCK, &args[i], sizeof(*args));
		calls[i].flags |= RIO_CALL_LONG;
		must(rio_submit(b.rio, &(struct rio_call *){ &calls[i] }, 1) == 1);
	}
	while (event.call != &calls[64]) {
		ASSERT_EQ(1, rio_reap(b.rio, &event, 1, 20000));
		if (event.call)
			EXPECT_EQ(event.call == &calls[64] ? 0U : RIO_FS_EGRACE, event.call->status);
	}
}

static int recover(struct client *c, __le32 stamp)
{
	struct rio_fs_recover_args args = { .client = htole64(c->locker), .stamp = stamp };

	return raw_call(c, RIO_FS_RECOVER, &args, sizeof(args), NULL, 0);
}

static int send_lock(struct client *c, unsigned int proc, const struct rio_fs_lock_args *args)
{
	return raw_call(c, proc, args, sizeof(*args), NULL, 0);
}

TEST_F(riofsd, a_call_with_the_last_servers_stamp_does_nothing)
{
	struct rio_fs_lock_args args;
	__le32 old;

	start();
	ASSERT_EQ(0, recover(&a, 0));
	EXPECT_EQ(0U, a.res.recover.flags);
	old = a.res.recover.stamp;
	args = lock_args(&a, file, EXCLUSIVE, 0, 0, 0);
	args.stamp = old;
	ASSERT_EQ(0, send_lock(&a, RIO_FS_LOCK, &args));
	server_stop(SIGKILL);
	server_start(ARGS);

	args.flags = htole32(RIO_FS_LOCK_RECLAIM);
	EXPECT_EQ(EINVAL, send_lock(&a, RIO_FS_LOCK, &args));
	EXPECT_EQ(EINVAL, recover(&a, old));
	ASSERT_EQ(0, recover(&a, 0));
	EXPECT_EQ(RIO_FS_RECOVER_AWAITED, le32toh(a.res.recover.flags));
	args.stamp = a.res.recover.stamp;
	EXPECT_EQ(0, send_lock(&a, RIO_FS_LOCK, &args));
	EXPECT_EQ(0, recover(&a, args.stamp));
	EXPECT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 1, 1, RIO_FS_LOCK_WAIT));
	EXPECT_EQ(EAGAIN, fs_lock(&b, file, EXCLUSIVE, 0, 0, 0));
}

static struct rio_fs_lock_args queue_args(uint64_t ticket, uint32_t type, uint64_t start,
					  uint64_t end)
{
	struct rio_fs_lock_args args = lock_args(&b, file, type, start, end, RIO_FS_LOCK_QUEUE);

	args.owner = htole64(ticket);
	args.file.open_id = htole64(ticket);
	return args;
}

TEST_F(riofsd, a_lock_is_kept_for_the_oldest_ticket_until_that_is_used_or_withdrawn)
{
	struct rio_fs_withdraw_args first = { htole64(1) };
	struct rio_fs_lock_args args;

	start();
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 9, 0));
	args = queue_args(0, EXCLUSIVE, 0, 0);
	EXPECT_EQ(EINVAL, send_lock(&b, RIO_FS_LOCK, &args));
	for (int ticket = 1; ticket <= 2; ticket++) {
		args = queue_args(ticket, EXCLUSIVE, 5 - ticket, 9);
		ASSERT_EQ(EINPROGRESS, send_lock(&b, RIO_FS_LOCK, &args));
	}

	ASSERT_EQ(0, fs_lock(&a, file, UNLOCK, 0, 9, 0));
	for (uint64_t ticket = 1; ticket <= 2; ticket++) {
		ASSERT_EQ(0, raw_call(&b, RIO_FS_LOCK_WAKEUPS, NULL, 0, NULL, 0));
		EXPECT_EQ(ticket, le64toh(b.res.wakeups.tickets[0]));
		EXPECT_EQ(0U, b.res.wakeups.tickets[1]);
		EXPECT_EQ(EAGAIN, fs_lock(&a, file, SHARED, 9, 9, 0));
		EXPECT_EQ(0, raw_call(&b, RIO_FS_LOCK_WITHDRAW, &first, sizeof(first), NULL, 0));
	}
	EXPECT_EQ(0, send_lock(&b, RIO_FS_LOCK, &args));
	ASSERT_EQ(0, raw_call(&b, RIO_FS_LOCK_WAKEUPS, NULL, 0, NULL, 0));
	EXPECT_EQ(0U, b.res.wakeups.tickets[0]);
}

TEST_F(riofsd, no_ticket_waits_for_a_lock_that_is_free)
{
	struct rio_fs_lock_args asked[8] = {};
	int woken = 0;

	start();
	srandom(1);
	for (int step = 1; step <= 200; step++) {
		long who = random() % 8, type = random() % 3, at = random() % 8;
		struct rio_fs_lock_args args = queue_args(step, type, at, at + random() % 4);

		if (type == UNLOCK && step % 4)
			args = queue_args(step, type, 0, RIO_FS_LOCK_EOF);
		/* An owner that waits may unlock meanwhile, as another of its threads would. */
		args.owner = htole64(who);
		if ((type == UNLOCK || !asked[who].client) &&
		    send_lock(&b, RIO_FS_LOCK, &args) == EINPROGRESS)
			asked[who] = args;

		for (int i = 0; i < 8; i++) {
			int err = asked[i].client ? send_lock(&b, RIO_FS_LOCK, &asked[i]) : -1;

			if (err == EINPROGRESS) {
				ASSERT_EQ(0, send_lock(&b, RIO_FS_GETLK, &asked[i]));
				ASSERT_NE(UNLOCK, (int)le32toh(b.res.lock.type)) TH_LOG("step %d", step);
			} else if (asked[i].client) {
				ASSERT_TRUE(!err || err == EDEADLK);
				asked[i].client = 0;
				woken++;
			}
		}
	}
	EXPECT_LT(10, woken);
}

TEST_F(riofsd, a_planned_restart_keeps_the_verifier_and_a_crash_does_not)
{
	__le64 verifier;

	start();
	ASSERT_EQ(0, fs_write(&a, file, 0, "new"));
	verifier = a.res.change.verifier;
	ASSERT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, 0));
	ASSERT_EQ(0, fs_lock(&b, file, EXCLUSIVE, 1, 1, 0));
	start_waiting(&b, 0);
	ASSERT_EQ(0, server_stop(SIGTERM));
	EXPECT_EQ(RIO_FS_EGRACE, reap_call(&b));

	/* Handles do not depend on the order of the exports. */
	must(!mkdir("first", 0777));
	server_start(TRUSTING "--grace 600 first export");
	EXPECT_EQ(0, fs_commit(&a, file));
	EXPECT_EQ(verifier, a.res.change.verifier);
	EXPECT_EQ(0, fs_lock(&a, file, EXCLUSIVE, 0, 0, RIO_FS_LOCK_RECLAIM));

	server_stop(SIGKILL);
	server_start(ARGS);
	EXPECT_EQ(0, fs_commit(&a, file));
	EXPECT_NE(verifier, a.res.change.verifier);

	/* The secret that signs handles is in the state file, and nowhere else. */
	server_stop(SIGKILL);
	must(!unlink("state/state-7471"));
	server_start(ARGS);
	EXPECT_EQ(ESTALE, fs_read(&a, file));
}

TEST_HARNESS_MAIN
