// SPDX-License-Identifier: GPL-2.0
/* Each call has its own user's rights, and a grant has those of its open. */
#include "harness.h"

static struct client c, other;
static struct rio_fs_file file;

static void give(const char *path, uid_t uid, gid_t gid, mode_t mode)
{
	write_file(path, "data");
	must(!chown(path, uid, gid) && !chmod(path, mode));
}

static struct stat status_of(const char *path)
{
	struct stat st;

	must(!lstat(path, &st));
	return st;
}

/* The event loop serves much of an export in memory itself, and must check the same. */
static void check_users(struct __test_metadata *_metadata)
{
	struct rio_fs_handle fh, dir;

	give("export/file", ALICE, 2099, 0640);
	give("export/setuid", ALICE, ALICE, 06777);
	must(!mkdir("export/dir", 0744) && !mkdir("export/sticky", 01777));
	give("export/dir/inner", 0, 0, 0666);
	give("export/sticky/hers", ALICE, ALICE, 0666);
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	fh = find(&c, "file");
	dir = find(&c, "dir");

	become(&c, BOB);
	EXPECT_EQ(EACCES, fs_open(&c, fh, NULL, READING, &file));
	EXPECT_EQ(EACCES, fs_open(&c, c.root, "file", READING, &file));
	EXPECT_EQ(EACCES, fs_setattr(&c, fh, RIO_FS_SET_SIZE, 0));
	EXPECT_EQ(EPERM, fs_setattr(&c, fh, RIO_FS_SET_MODE, 0777));
	EXPECT_EQ(EPERM, fs_setattr(&c, fh, RIO_FS_SET_UID, BOB));
	EXPECT_EQ(EACCES, fs_setxattr(&c, fh, "user.a"));
	EXPECT_EQ(EPERM, fs_setxattr(&c, find(&c, "setuid"), "trusted.a"));
	EXPECT_EQ(EACCES, fs_simple(&c, RIO_FS_LOOKUP, dir, "inner"));
	EXPECT_EQ(EACCES, fs_make(&c, RIO_FS_MKDIR, dir, "new", 0777));
	EXPECT_EQ(EACCES, fs_rename(&c, c.root, "file", dir, "new"));
	EXPECT_EQ(EPERM, fs_make(&c, RIO_FS_MKNOD, c.root, "disk", S_IFBLK | 0666));
	EXPECT_EQ(EPERM, fs_simple(&c, RIO_FS_UNLINK, find(&c, "sticky"), "hers"));

	/* He may list the folder but not search it, so he gets no handles. */
	EXPECT_EQ(0, fs_readdir(&c, dir, 0, RIO_FS_READDIR_PLUS));
	EXPECT_EQ(3U, le32toh(c.res.readdir.count));
	EXPECT_EQ(NULL, memmem(c.reply, sizeof(c.reply), fh.bytes, 4));

	/* The hundredth group counts, and only for the call that has it. */
	for (c.ngroups = 0; c.ngroups < 100; c.ngroups++)
		c.groups[c.ngroups] = htole32(2000 + c.ngroups);
	EXPECT_EQ(0, fs_open(&c, fh, NULL, READING, &file));
	c.ngroups = 99;
	EXPECT_EQ(EACCES, fs_open(&c, fh, NULL, READING, &file));

	EXPECT_EQ(0, fs_open(&c, c.root, "his", WRITING, &file));
	EXPECT_EQ((uid_t)BOB, status_of("export/his").st_uid);
	EXPECT_EQ(0, fs_write(&c, open_path(&c, "setuid", WRITING), 0, "x"));
	EXPECT_EQ(0777U, status_of("export/setuid").st_mode & ALLPERMS);
}

TEST_F(riofsd, calls_are_checked_as_their_user)
{
	check_users(_metadata);
}

TEST_F(riofsd, calls_are_checked_as_their_user_in_memory)
{
	must(!mount("tmpfs", "export", "tmpfs", 0, "mode=777"));
	check_users(_metadata);
}

/* One call at a time keeps to the same few workers, so a write gets one that has had the group. */
TEST_F(riofsd, the_groups_of_an_earlier_call_do_not_keep_setgid)
{
	give("export/setgid", ALICE, 2099, 0666);
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	become(&c, BOB);
	file = open_path(&c, "setgid", WRITING);

	c.groups[c.ngroups++] = htole32(2099);
	for (int round = 0; round < 20; round++) {
		must(!chmod("export/setgid", 02666));
		ASSERT_EQ(0, fs_readdir(&c, c.root, 0, 0));
		ASSERT_EQ(0, fs_write(&c, file, 0, "x"));
		ASSERT_EQ(0666U, status_of("export/setgid").st_mode & ALLPERMS);
	}
}

TEST_F(riofsd, root_is_squashed_by_default)
{
	give("export/user", 0, 0, 0600);
	give("export/group", ALICE, 0, 0660);
	server_start("--no-auth export");
	client_start(&c, NULL);
	EXPECT_EQ(RIO_FS_MOUNT_SQUASH, le32toh(c.res.mount.flags));

	EXPECT_EQ(EACCES, fs_open(&c, find(&c, "user"), NULL, READING, &file));
	EXPECT_EQ(EACCES, fs_open(&c, find(&c, "group"), NULL, READING, &file));
	EXPECT_EQ(0, fs_open(&c, c.root, "new", WRITING, &file));
	EXPECT_EQ((uid_t)NOBODY, status_of("export/new").st_uid);
	EXPECT_EQ((gid_t)NOBODY, status_of("export/new").st_gid);
	EXPECT_EQ(EPERM, fs_setattr(&c, file.grant, RIO_FS_SET_UID, 0));

	become(&c, BOB);
	c.ngroups = 1;
	EXPECT_EQ(EACCES, fs_open(&c, find(&c, "group"), NULL, READING, &file));
	/* To the kernel, this id would mean "stay who you are". */
	become(&c, UINT32_MAX);
	EXPECT_EQ(EINVAL, fs_simple(&c, RIO_FS_LOOKUP, c.root, "user"));
}

TEST_F(riofsd, open_state_gives_no_rights)
{
	struct rio_fs_file hers, his;
	struct rio_fs_copy_args copy = { .length = htole64(4) };

	give("export/shared", ALICE, ALICE, 0644);
	give("export/private", ALICE, ALICE, 0600);
	give("export/own", BOB, BOB, 0600);
	server_start(TRUSTING "export");
	client_start(&c, NULL);
	client_start(&other, NULL);

	/* Her descriptor, which can write, now serves the file for everyone. */
	become(&c, ALICE);
	hers = open_path(&c, "shared", READING | WRITING);
	become(&c, BOB);
	his = open_path(&c, "shared", READING);
	EXPECT_EQ(EBADF, fs_write(&c, his, 0, "x"));
	his.open_id = hers.open_id;
	EXPECT_EQ(EBADF, fs_write(&c, his, 0, "x"));
	EXPECT_EQ(EBADF, fs_lock(&c, his, RIO_FS_LOCK_WRITE, 0, 0, 0));
	EXPECT_EQ(EACCES, fs_setattr(&c, his.grant, RIO_FS_SET_SIZE, 0));

	/* Her id does not lead him to her file, with a handle or with a grant of his. */
	become(&c, ALICE);
	hers = open_path(&c, "private", READING);
	become(&c, BOB);
	copy.file = open_path(&c, "own", READING | WRITING);
	copy.src = (struct rio_fs_file){ find(&c, "private"), hers.open_id };
	EXPECT_EQ(EBADF, fs_read(&c, copy.src));
	EXPECT_EQ(EBADF, fs_read(&other, copy.src));
	EXPECT_EQ(EBADF, raw_call(&c, RIO_FS_COPY, &copy, sizeof(copy), NULL, 0));
	EXPECT_EQ(EBADF, fs_read(&c, (struct rio_fs_file){ copy.file.grant, hers.open_id }));
	EXPECT_EQ(EACCES, fs_open(&c, hers.grant, NULL, READING, &file));
	EXPECT_EQ(EPERM, fs_setattr(&c, hers.grant, RIO_FS_SET_MODE, 0666));
	EXPECT_EQ(EBADF, fs_read(&c, open_path(&c, "own", WRITING)));
	EXPECT_STREQ("data", read_file("export/shared"));

	/* Another session cannot close her file either. */
	ASSERT_EQ(0, fs_simple(&other, RIO_FS_UNLINK, other.root, "private"));
	ASSERT_EQ(0, fs_close(&other, hers));
	EXPECT_EQ(0, fs_read(&c, hers));
}

TEST_HARNESS_MAIN
