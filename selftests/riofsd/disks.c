// SPDX-License-Identifier: GPL-2.0
/* A disk that hangs, fills up or fails. */
#include <glob.h>
#include <sys/ioctl.h>

#include <linux/fs.h>
#include <rio/wire.h>

#include "harness.h"

#define STUCK_WRITES	100

static struct client c;
static struct rio_fs_file file;

/* Makes "export" an ext4 of 16 MiB, on a disk whose blocks come from the tmpfs "disk". */
static void mount_thin_disk(void)
{
	must(!mkdir("disk", 0777) && !mount("tmpfs", "disk", "tmpfs", 0, "size=4m"));
	shell("modprobe -a loop quota_v2 && "
	      "mke2fs -q -t ext4 -b 4096 -O ^has_journal,quota disk/image 16M >/dev/null && "
	      "mount -o loop,usrquota disk/image export && chmod 777 export");
}

/* Makes "export" an ext4 on a disk that "dmsetup suspend" hangs. */
static void mount_mapped_disk(void)
{
	shell("modprobe -a loop dm-mod && mke2fs -q -t ext4 -b 4096 image 16M >/dev/null && "
	      "loop=$(losetup -f --show image) && "
	      "dmsetup create --noudevsync disk --table \"0 32768 linear $loop 0\" && "
	      "losetup -d $loop && dmsetup mknodes && mount /dev/mapper/disk export && "
	      "dmsetup remove --noudevsync --deferred disk");
}

static const char *text_of_length(size_t len)
{
	static char text[RIO_PAYLOAD_MAX + 1];

	memset(text, 'x', len);
	text[len] = '\0';
	return text;
}

static size_t threads_waiting_for_thaw(void)
{
	char pattern[64];
	size_t count = 0;
	glob_t threads;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/wchan", server_pid);
	must(!glob(pattern, 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++)
		count += !strcmp(read_file(threads.gl_pathv[i]), "percpu_rwsem_wait");
	globfree(&threads);
	return count;
}

static void submit_writes(void)
{
	static struct rio_call calls[STUCK_WRITES];
	static struct rio_fs_io_args args[STUCK_WRITES];

	for (int i = 0; i < STUCK_WRITES; i++) {
		args[i] = (struct rio_fs_io_args){ file, htole64(i), htole32(1), 0 };
		prepare_call(&c, &calls[i], RIO_FS_WRITE, &args[i], sizeof(args[i]));
		calls[i].payload = "x";
		calls[i].payload_len = 1;
		must(rio_submit(c.rio, &(struct rio_call *){ &calls[i] }, 1) == 1);
	}
}

/* There are more stuck writes than the export has threads. */
TEST_F(riofsd, a_file_that_hangs_holds_up_no_other)
{
	struct client other;
	int root;

	mount_thin_disk();
	write_file("export/other", "data");
	must(!mkdir("second", 0777));
	server_start_limited(768, TRUSTING "export second");
	client_start(&c, NULL);
	ASSERT_EQ(0, fs_open(&c, c.root, "stuck", WRITING, &file));

	root = open("export", O_RDONLY);
	must(root >= 0 && !ioctl(root, FIFREEZE, 0));
	submit_writes();
	wait_until(threads_waiting_for_thaw() >= 8);

	EXPECT_EQ(0, fs_read(&c, open_path(&c, "other", READING)));
	EXPECT_EQ(0, fs_readdir(&c, c.root, 0, RIO_FS_READDIR_PLUS));
	client_start(&other, NULL);
	EXPECT_EQ(0, fs_mount(&other, "second"));
	EXPECT_EQ(0, fs_make(&other, RIO_FS_MKDIR, other.root, "new", 0777));
	EXPECT_STREQ("", read_file("export/stuck"));

	must(!ioctl(root, FITHAW, 0));
	for (int i = 0; i < STUCK_WRITES; i++)
		ASSERT_EQ(0, reap_call(&c));
	EXPECT_STREQ(text_of_length(STUCK_WRITES), read_file("export/stuck"));
}

static void open_many(struct client *client, int count, const char *text)
{
	char name[16];

	while (count--) {
		snprintf(name, sizeof(name), "%d", count);
		must(!fs_open(client, client->root, name, WRITING, &file));
		must(!text || !fs_write(client, file, 0, text));
	}
}

/*
 * The read needs a block of the file's map first. The other export's opens evict
 * descriptors, and those of the dead disk have to be synced.
 */
TEST_F(riofsd, a_disk_that_hangs_holds_up_no_other_export)
{
	struct rio_fs_io_args args = { .count = htole32(1) };
	struct client other;
	struct rio_call call;

	mount_mapped_disk();
	must(!mkdir("second", 0777));
	shell("for i in 0 2 4 6 8 10; do "
	      "echo x | dd of=export/sparse bs=4k seek=$i status=none; done; "
	      "sync -f export; echo 3 >/proc/sys/vm/drop_caches");
	server_start_limited(280, TRUSTING "export second");
	client_start(&c, NULL);
	client_start(&other, NULL);
	ASSERT_EQ(0, fs_mount(&other, "second"));
	open_many(&c, 100, "x");
	args.file = open_path(&c, "sparse", READING);

	shell("dmsetup suspend --noudevsync --nolockfs disk");
	prepare_call(&c, &call, RIO_FS_READ, &args, sizeof(args));
	call.reply = c.reply;
	call.reply_max = 1;
	must(rio_submit(c.rio, &(struct rio_call *){ &call }, 1) == 1);
	open_many(&other, 20, NULL);
	shell("dmsetup resume --noudevsync disk");
	EXPECT_EQ(0, reap_call(&c));
}

TEST_F(riofsd, a_lease_on_a_file_in_memory_holds_up_no_other_call)
{
	struct rio_fs_open_args args = { .flags = htole32(WRITING | RIO_FS_OPEN_TRUNC) };
	struct rio_call call;
	int holder;

	must(!mount("tmpfs", "export", "tmpfs", 0, NULL));
	write_file("export/file", "data");
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	signal(SIGIO, SIG_IGN);
	holder = open("export/file", O_RDONLY);
	must(holder >= 0 && !fcntl(holder, F_SETLEASE, F_RDLCK));

	args.user.fh = find(&c, "file");
	args.open_id = htole64(1);
	prepare_call(&c, &call, RIO_FS_OPEN, &args, sizeof(args));
	must(rio_submit(c.rio, &(struct rio_call *){ &call }, 1) == 1);
	ASSERT_EQ(0, fs_simple(&c, RIO_FS_GETATTR, args.user.fh, NULL));
	EXPECT_EQ(4U, le64toh(c.res.attr.size));
	close(holder);
	EXPECT_EQ(0, reap_call(&c));
}

/* Otherwise a crash would let both the old holder and the new reclaim. */
TEST_F(riofsd, a_dead_clients_lock_stays_until_the_state_file_has_dropped_it)
{
	struct client other;
	int root;

	mount_thin_disk();
	must(!mkdir("second", 0777) && !symlink("export", "state"));
	write_file("second/file", "data");
	server_start(TRUSTING "second");
	ASSERT_EQ(0, client_connect(&c, NULL) ?: fs_mount(&c, "second"));
	ASSERT_EQ(0, client_connect(&other, NULL) ?: fs_mount(&other, "second"));
	file = open_path(&c, "file", WRITING);
	ASSERT_EQ(0, fs_lock(&c, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
	ASSERT_EQ(0, fs_lock(&other, file, RIO_FS_LOCK_WRITE, 1, 1, 0));

	root = open("export", O_RDONLY);
	must(root >= 0 && !ioctl(root, FIFREEZE, 0));
	client_stop(&c);
	wait_until(threads_waiting_for_thaw());
	EXPECT_EQ(EAGAIN, fs_lock(&other, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
	must(!ioctl(root, FITHAW, 0));
	EXPECT_EQ(0, fs_lock(&other, file, RIO_FS_LOCK_WRITE, 0, 0, RIO_FS_LOCK_WAIT));
}

TEST_F(riofsd, a_full_disk_gives_a_short_write_and_then_enospc)
{
	must(!mount("tmpfs", "export", "tmpfs", 0, "size=64k"));
	must(!mkdir("state", 0700) && !mount("tmpfs", "state", "tmpfs", 0, "size=4k"));
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	ASSERT_EQ(0, fs_open(&c, c.root, "file", WRITING, &file));

	EXPECT_EQ(0, fs_write(&c, file, 0, text_of_length(100000)));
	EXPECT_EQ(65536U, le64toh(c.res.change.count));
	EXPECT_EQ(ENOSPC, fs_write(&c, file, 65536, "x"));
	EXPECT_EQ(0, fs_setattr(&c, file.grant, RIO_FS_SET_SIZE, 0));
	EXPECT_EQ(0, fs_write(&c, file, 65536, "x"));

	/* A lock that could not be reclaimed after a crash is not given out. */
	EXPECT_EQ(ENOLCK, fs_lock(&c, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
	EXPECT_EQ(1, server_said("state-7471: No space left on device"));
	must(!mount(NULL, "state", NULL, MS_REMOUNT, "size=1m"));
	EXPECT_EQ(0, fs_lock(&c, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
}

TEST_F(riofsd, a_quota_is_charged_to_the_writer)
{
	mount_thin_disk();
	shell("setquota -u 1001 0 64 0 0 export");
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	become(&c, ALICE);
	ASSERT_EQ(0, fs_open(&c, c.root, "file", WRITING, &file));
	EXPECT_EQ(0, fs_write(&c, file, 0, text_of_length(65536)));
	EXPECT_EQ(EDQUOT, fs_write(&c, file, 65536, "x"));
}

TEST_F(riofsd, a_failed_writeback_fails_the_commit_and_changes_the_verifier)
{
	__le64 verifier;

	mount_thin_disk();
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	ASSERT_EQ(0, fs_open(&c, c.root, "file", WRITING, &file));
	shell("sync -f export; ! cat /dev/zero >disk/rest 2>/dev/null");
	ASSERT_EQ(0, fs_write(&c, file, 0, text_of_length(RIO_PAYLOAD_MAX)));
	verifier = c.res.change.verifier;

	EXPECT_NE(0, fs_commit(&c, file));
	EXPECT_EQ(1, server_said("a sync failed"));
	must(!unlink("disk/rest"));

	/* The kernel reports the loss only once, so others learn of it from the verifier. */
	EXPECT_EQ(0, fs_commit(&c, file));
	EXPECT_NE(verifier, c.res.change.verifier);
	server_stop(SIGKILL);
}

TEST_HARNESS_MAIN
