// SPDX-License-Identifier: GPL-2.0
/* Past a limit that client is refused, and the others go on. */
#include "harness.h"

static struct client a, b;
static struct rio_fs_file files[270], file;

static void start(unsigned int descriptors, const char *args)
{
	write_file("export/file", "data");
	server_start_limited(descriptors, args);
	client_start(&a, NULL);
	client_start(&b, NULL);
}

static const char *numbered(size_t i)
{
	static char name[24];

	snprintf(name, sizeof(name), "%zu", i);
	return name;
}

TEST_F(riofsd, open_files)
{
	start(4096, TRUSTING "--max-open-files 4 export");
	for (int i = 0; i < 4; i++)
		files[i] = open_path(&a, "file", READING);

	EXPECT_EQ(EMFILE, fs_open(&a, find(&a, "file"), NULL, WRITING | RIO_FS_OPEN_TRUNC, &file));
	EXPECT_EQ(EMFILE, fs_open(&a, a.root, "new", WRITING, &file));
	EXPECT_EQ(EMFILE, fs_read(&a, (struct rio_fs_file){ files[0].grant, file.open_id }));
	EXPECT_EQ(3, server_said("raise --max-open-files"));
	EXPECT_STREQ("data", read_file("export/file"));
	EXPECT_EQ(-1, access("export/new", F_OK));

	EXPECT_EQ(0, fs_open(&b, b.root, "other", WRITING, &file));
	EXPECT_EQ(0, fs_close(&a, files[0]));
	EXPECT_EQ(0, fs_open(&a, a.root, "new", WRITING, &file));
}

TEST_F(riofsd, locks)
{
	start(4096, TRUSTING "--max-locks 3 export");
	file = open_path(&a, "file", WRITING);
	for (uint64_t at = 0; at < 30; at += 10)
		ASSERT_EQ(0, fs_lock(&a, file, RIO_FS_LOCK_WRITE, at, at + 4, 0));

	EXPECT_EQ(ENOLCK, fs_lock(&a, file, RIO_FS_LOCK_WRITE, 30, 30, 0));
	EXPECT_EQ(ENOLCK, fs_lock(&a, file, RIO_FS_LOCK_UNLOCK, 2, 2, 0));
	EXPECT_EQ(2, server_said("raise --max-locks"));
	EXPECT_EQ(EAGAIN, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 2, 2, 0));
	EXPECT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 40, 40, 0));

	/* Filling a gap joins two ranges, and so makes room. */
	EXPECT_EQ(0, fs_lock(&a, file, RIO_FS_LOCK_WRITE, 5, 9, 0));
	EXPECT_EQ(0, fs_lock(&a, file, RIO_FS_LOCK_WRITE, 30, 30, 0));
}

TEST_F(riofsd, sessions)
{
	struct client third;

	start(4096, TRUSTING "--max-sessions 2 export");
	EXPECT_GT(0, client_connect(&third, NULL));
	EXPECT_NE(NULL, strstr(third.error.text, "refused")) TH_LOG("%s", third.error.text);
	EXPECT_EQ(0, fs_mount(&a, "export"));
	client_stop(&b);
	do {
		client_stop(&third);
	} while (client_connect(&third, NULL));
}

TEST_F(riofsd, more_files_stay_open_than_there_are_descriptors)
{
	int idle;

	start(256, TRUSTING "export");
	idle = server_descriptors();
	become(&a, ALICE);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		ASSERT_EQ(0, fs_open(&a, a.root, numbered(i), READING | WRITING, &files[i]));

	/* The first has long lost its descriptor, and still outlives its mode and its name. */
	ASSERT_EQ(0, fs_setattr(&a, files[0].grant, RIO_FS_SET_MODE, 0));
	ASSERT_EQ(0, fs_simple(&b, RIO_FS_UNLINK, b.root, "0"));
	EXPECT_EQ(0, fs_write(&a, files[0], 0, "first"));
	for (size_t i = 1; i < ARRAY_SIZE(files); i++)
		ASSERT_EQ(0, fs_read(&a, files[i]));
	EXPECT_EQ(0, fs_read(&a, files[0]));
	EXPECT_STREQ("first", a.reply);

	client_stop(&a);
	wait_until(server_descriptors() <= idle);
}

TEST_F(riofsd, removed_files_that_are_open)
{
	size_t removed = 0;

	start(256, TRUSTING "export");
	do {
		ASSERT_EQ(0, fs_open(&a, a.root, "doomed", READING, &files[removed]));
	} while (!fs_simple(&a, RIO_FS_UNLINK, a.root, "doomed") && ++removed < 256);

	EXPECT_EQ(256U / 4, removed);
	EXPECT_EQ(ENFILE, fs_rename(&a, a.root, "file", a.root, "doomed"));
	EXPECT_EQ(2, server_said("too many removed files are still open"));
	file = open_path(&b, "file", READING);
	EXPECT_EQ(0, fs_simple(&b, RIO_FS_UNLINK, b.root, "file"));
	EXPECT_EQ(0, fs_read(&b, file));
	EXPECT_EQ(0, fs_close(&a, files[0]));
	EXPECT_EQ(0, fs_simple(&a, RIO_FS_UNLINK, a.root, "doomed"));
}

TEST_HARNESS_MAIN
