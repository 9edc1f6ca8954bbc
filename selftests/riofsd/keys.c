// SPDX-License-Identifier: GPL-2.0
/* What each key may do, and SIGHUP. */
#include "harness.h"

static struct client a, b;
static struct rio_fs_file file;

static void start(const char *settings_of_b)
{
	must(!mkdir("keys", 0700) && !mkdir("second", 0777) && !mkdir("export/dir", 0777));
	write_file("export/file", "data");
	write_key("keys/a.key", 'a', "");
	write_key("keys/b.key", 'b', settings_of_b);
	server_start("--key keys --no-root-squash export second");
	client_start(&a, "keys/a.key");
}

TEST_F(riofsd, a_key_reaches_only_its_exports)
{
	char here[256], setting[512];

	must(getcwd(here, sizeof(here)));
	snprintf(setting, sizeof(setting), "export = %s/second/\r\n", here);
	start(setting);
	ASSERT_EQ(0, client_connect(&b, "keys/b.key"));

	EXPECT_EQ(EACCES, fs_mount(&b, "export"));
	EXPECT_EQ(EACCES, fs_mount(&b, "export/dir"));
	EXPECT_EQ(2, server_said("which is not exported to that key"));
	ASSERT_EQ(0, fs_mount(&b, "second"));

	/* Not with another client's handles either. */
	EXPECT_EQ(EACCES, fs_simple(&b, RIO_FS_LOOKUP, a.root, "file"));
	EXPECT_EQ(EACCES, fs_read(&b, open_path(&a, "file", READING)));
	EXPECT_EQ(EXDEV, fs_link(&b, find(&a, "file"), b.root, "new"));
	EXPECT_EQ(0, fs_make(&b, RIO_FS_MKDIR, b.root, "new", 0777));
	EXPECT_EQ(EXDEV, fs_rename(&b, b.root, "new", a.root, "new"));
}

TEST_F(riofsd, a_read_only_key_changes_nothing)
{
	struct rio_fs_handle fh;

	start("read-only = yes\n");
	client_start(&b, "keys/b.key");
	EXPECT_EQ(RIO_FS_MOUNT_RDONLY, le32toh(b.res.mount.flags));
	fh = find(&b, "file");

	EXPECT_EQ(EROFS, fs_open(&b, fh, NULL, WRITING, &file));
	EXPECT_EQ(EROFS, fs_open(&b, fh, NULL, READING | RIO_FS_OPEN_TRUNC, &file));
	EXPECT_EQ(EROFS, fs_open(&b, b.root, "new", READING, &file));
	for (unsigned int proc = RIO_FS_MKNOD; proc <= RIO_FS_SYMLINK; proc++)
		EXPECT_EQ(EROFS, fs_make(&b, proc, b.root, "new", S_IFIFO));
	EXPECT_EQ(EROFS, fs_link(&b, fh, b.root, "new"));
	EXPECT_EQ(EROFS, fs_rename(&b, b.root, "file", b.root, "new"));
	EXPECT_EQ(EROFS, fs_simple(&b, RIO_FS_UNLINK, b.root, "file"));
	EXPECT_EQ(EROFS, fs_simple(&b, RIO_FS_RMDIR, b.root, "dir"));
	EXPECT_EQ(EROFS, fs_setattr(&b, fh, RIO_FS_SET_SIZE, 0));
	EXPECT_EQ(EROFS, fs_setxattr(&b, fh, "user.a"));

	/* A grant is of no use under another key. */
	file = open_path(&a, "file", READING | WRITING);
	EXPECT_EQ(EROFS, fs_write(&b, file, 0, "x"));
	EXPECT_EQ(ESTALE, fs_read(&b, file));
	EXPECT_EQ(0, fs_read(&b, open_path(&b, "file", READING)));
	EXPECT_STREQ("data", b.reply);
}

TEST_F(riofsd, a_reload_changes_the_rights_of_open_files)
{
	start("");
	client_start(&b, "keys/b.key");
	file = open_path(&b, "file", READING | WRITING);

	write_key("keys/b.key", 'b', "read-only\n");
	server_reload();
	EXPECT_EQ(EROFS, fs_write(&b, file, 0, "x"));
	EXPECT_EQ(0, fs_read(&b, file));

	write_key("keys/b.key", 'b', "root-squash = yes\n");
	server_reload();
	EXPECT_EQ(EACCES, fs_read(&b, file));
	EXPECT_EQ(EPERM, fs_setattr(&b, find(&b, "file"), RIO_FS_SET_MODE, 0600));
	EXPECT_EQ(0, fs_setattr(&a, find(&a, "file"), RIO_FS_SET_MODE, 0600));

	write_key("keys/b.key", 'b', "");
	server_reload();
	EXPECT_EQ(0, fs_write(&b, file, 0, "x"));
}

TEST_F(riofsd, a_key_that_has_lost_its_rights_can_still_unlock)
{
	start("");
	client_start(&b, "keys/b.key");
	file = open_path(&b, "file", WRITING);
	ASSERT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 0, 0, 0));

	write_key("keys/b.key", 'b', "root-squash = yes\n");
	server_reload();
	EXPECT_EQ(EACCES, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 1, 1, 0));
	EXPECT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_UNLOCK, 0, 0, 0));
	EXPECT_EQ(0, fs_lock(&a, open_path(&a, "file", WRITING), RIO_FS_LOCK_WRITE, 0, 0, 0));
}

static int call_briefly(struct client *c)
{
	must(!rio_session_set_away_timeout(c->rio, c->session, 200));
	return fs_simple(c, RIO_FS_GETATTR, c->root, NULL);
}

TEST_F(riofsd, a_reload_revokes_and_admits)
{
	start("");
	client_start(&b, "keys/b.key");
	file = open_path(&a, "file", WRITING);
	ASSERT_EQ(0, fs_lock(&b, open_path(&b, "file", WRITING), RIO_FS_LOCK_WRITE, 0, 0, 0));

	must(!rename("keys/b.key", "b.key"));
	server_reload();
	EXPECT_GT(0, call_briefly(&b));
	EXPECT_EQ(0, fs_lock(&a, file, RIO_FS_LOCK_WRITE, 0, 0, RIO_FS_LOCK_WAIT));
	client_stop(&b);
	EXPECT_GT(0, client_connect(&b, "b.key"));
	EXPECT_NE(NULL, strstr(b.error.text, "key")) TH_LOG("%s", b.error.text);
	client_stop(&b);

	write_key("keys/new.key", 'c', "");
	server_reload();
	client_start(&b, "keys/new.key");

	/* A file that no longer makes sense must not keep its old rights. */
	write_key("keys/new.key", 'c', "read-olny = yes\n");
	server_reload();
	EXPECT_EQ(1, server_said("new.key, line 2"));
	EXPECT_GT(0, call_briefly(&b));
	EXPECT_EQ(0, fs_write(&a, file, 0, "x"));
	EXPECT_EQ(0, server_said("aaaaaaaa") + server_said("bbbbbbbb") + server_said("cccccccc"));
}

TEST_HARNESS_MAIN
