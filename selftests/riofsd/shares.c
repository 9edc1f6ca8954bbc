// SPDX-License-Identifier: GPL-2.0
/* Calls that hang take a bounded share of the server, even from a client with no restraint. */
#include <sys/ioctl.h>

#include <linux/fs.h>
#include <rio/wire.h>

#include "harness.h"

#define CALLS_MAX	128
#define PATIENCE_MS	10000
/* With this many descriptors, one export has 32 threads. */
#define FEW_FDS		384

struct flood {
	struct client c;
	struct rio_call calls[CALLS_MAX];
	union rio_fs_args args[CALLS_MAX];
	int count;
};

static struct flood floods[4];
static struct client other;
static char data[RIO_PAYLOAD_MAX] __attribute__((aligned(4096)));

static void mount_disk(void)
{
	shell("modprobe loop && mke2fs -q -t ext4 -b 4096 image 32M >/dev/null && "
	      "mount -o loop image export");
	write_file("export/other", "data");
}

static void freeze(bool frozen)
{
	int root = open("export", O_RDONLY);

	must(root >= 0 && !ioctl(root, frozen ? FIFREEZE : FITHAW, 0));
	close(root);
}

/* Starts a call with the arguments that are next in @f->args. */
static void submit(struct flood *f, unsigned int proc, size_t payload_len)
{
	struct rio_call *call = &f->calls[f->count];

	prepare_call(&f->c, call, proc, &f->args[f->count++], rio_fs_form_of(proc)->args_len);
	call->payload = data;
	call->payload_len = payload_len;
	must(rio_submit(f->c.rio, &call, 1) == 1);
}

static void submit_writes(struct flood *f, struct rio_fs_file file, int count, size_t len)
{
	while (count--) {
		f->args[f->count].io = (struct rio_fs_io_args){ file, 0, htole32(len), 0 };
		submit(f, RIO_FS_WRITE, len);
	}
}

/* The event loop answers this itself, after it has taken the earlier calls. */
static void await_arrival(struct flood *f)
{
	must(!fs_close(&f->c, (struct rio_fs_file){ .open_id = UINT64_MAX }));
}

/* Return: how many of the calls failed. */
static int reap_all(struct flood *f)
{
	int failed = 0;

	for (; f->count; f->count--)
		failed += !!reap_call(&f->c);
	return failed;
}

static struct rio_fs_file create(struct client *c, int number)
{
	struct rio_fs_file file;
	char name[16];

	snprintf(name, sizeof(name), "%d", number);
	must(!fs_open(c, c->root, name, WRITING, &file));
	return file;
}

/* A full-size READ or WRITE, which fails if it is held up. */
static int transfer(struct client *c, unsigned int proc, struct rio_fs_file file)
{
	static char reply[sizeof(data)] __attribute__((aligned(4096)));
	struct rio_fs_io_args args = { file, 0, htole32(sizeof(data)), 0 };
	struct rio_call call;

	prepare_call(c, &call, proc, &args, sizeof(args));
	call.timeout_ms = PATIENCE_MS;
	if (proc == RIO_FS_READ) {
		call.reply = reply;
		call.reply_max = sizeof(reply);
	} else {
		call.payload = data;
		call.payload_len = sizeof(data);
	}
	return rio_call(c->rio, &call) ? call.error : (int)call.status;
}

TEST_F(riofsd, hung_writes_leave_memory_for_other_files)
{
	struct rio_fs_file stuck[10], readable, writable;
	struct flood *f = floods;

	mount_disk();
	must(!mkdir("second", 0777));
	server_start(TRUSTING "export second");
	client_start(&f->c, NULL);
	for (int i = 0; i < 10; i++)
		stuck[i] = create(&f->c, i);
	readable = open_path(&f->c, "other", READING);
	ASSERT_EQ(0, fs_mount(&f->c, "second"));
	writable = create(&f->c, 0);

	freeze(true);
	submit_writes(f, stuck[0], 40, sizeof(data));
	EXPECT_EQ(0, transfer(&f->c, RIO_FS_READ, readable));
	EXPECT_EQ(0, transfer(&f->c, RIO_FS_WRITE, writable));
	for (int i = 1; i < 10; i++)
		submit_writes(f, stuck[i], 3, sizeof(data));
	EXPECT_EQ(0, transfer(&f->c, RIO_FS_READ, readable));
	freeze(false);
	EXPECT_EQ(0, reap_all(f));
}

TEST_F(riofsd, hung_writers_leave_threads_for_readers)
{
	struct rio_fs_file stuck[4][4], readable, own;

	mount_disk();
	server_start_limited(FEW_FDS, TRUSTING "export");
	client_start(&other, NULL);
	readable = open_path(&other, "other", READING);
	for (int i = 0; i < 4; i++) {
		client_start(&floods[i].c, NULL);
		for (int j = 0; j < 4; j++)
			stuck[i][j] = create(&floods[i].c, 4 * i + j);
	}
	own = open_path(&floods[0].c, "0", READING);

	freeze(true);
	for (int i = 0; i < 4; i++) {
		for (int j = 0; j < 4; j++)
			submit_writes(&floods[i], stuck[i][j], 10, 1);
		await_arrival(&floods[i]);
	}
	EXPECT_EQ(0, transfer(&other, RIO_FS_READ, readable));
	EXPECT_EQ(0, transfer(&floods[0].c, RIO_FS_READ, own));
	freeze(false);
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, reap_all(&floods[i]));
}

/* A lease on the server hangs the opens of one file, and nothing else on its disk. */
TEST_F(riofsd, one_client_leaves_threads_for_others)
{
	struct rio_fs_handle leased[8];
	struct rio_fs_file writable;
	struct flood *f = floods;
	int holders[8];
	char path[32];

	server_start_limited(FEW_FDS, TRUSTING "export");
	client_start(&f->c, NULL);
	client_start(&other, NULL);
	writable = create(&other, 0);
	signal(SIGIO, SIG_IGN);
	for (int i = 0; i < 8; i++) {
		snprintf(path, sizeof(path), "export/leased%d", i);
		write_file(path, "data");
		leased[i] = find(&f->c, strchr(path, '/') + 1);
		holders[i] = open(path, O_RDONLY);
		must(holders[i] >= 0 && !fcntl(holders[i], F_SETLEASE, F_RDLCK));
	}

	for (int i = 0; i < 80; i++) {
		f->args[i].open = (struct rio_fs_open_args){
			.user.fh = leased[i % 8],
			.open_id = htole64(1000 + i),
			.flags = htole32(WRITING | (i < 40 ? RIO_FS_OPEN_TRUNC : 0)),
		};
		submit(f, RIO_FS_OPEN, 0);
	}
	await_arrival(f);
	EXPECT_EQ(0, transfer(&other, RIO_FS_WRITE, writable));
	for (int i = 0; i < 8; i++)
		close(holders[i]);
	EXPECT_EQ(0, reap_all(f));
}

/* A cancelled call keeps its slot until the server has answered for it. */
TEST_F(riofsd, cancelled_calls_that_have_no_thread_free_their_slots)
{
	struct rio_fs_file stuck, readable;
	struct flood *f = floods;

	mount_disk();
	server_start(TRUSTING "export");
	client_start(&f->c, NULL);
	stuck = create(&f->c, 0);
	readable = open_path(&f->c, "other", READING);

	freeze(true);
	submit_writes(f, stuck, CALLS_MAX - 1, 1);
	await_arrival(f);
	submit_writes(f, stuck, 1, 1);
	for (int i = 0; i < CALLS_MAX; i++)
		must(!rio_cancel(f->c.rio, &f->calls[i]));
	EXPECT_EQ(CALLS_MAX, reap_all(f));
	EXPECT_EQ(0, transfer(&f->c, RIO_FS_READ, readable));
	freeze(false);
}

TEST_HARNESS_MAIN
