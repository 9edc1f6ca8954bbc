// SPDX-License-Identifier: GPL-2.0
/* No name, link or handle leads outside the export. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/sysmacros.h>

#include "harness.h"

static struct client c;
static struct rio_fs_file file;

/* The folder "outside" is on the same file system as the export. */
static void start(void)
{
	must(!mkdir("outside", 0777) && !mkdir("export/dir", 0777));
	write_file("outside/secret", "secret");
	write_file("export/file", "public");
	server_start(TRUSTING "export");
	client_start(&c, NULL);
}

static bool secret_is_intact(void)
{
	struct stat st;

	return !stat("outside/secret", &st) && st.st_mode == (S_IFREG | 0666) && !st.st_uid &&
	       st.st_nlink == 1 && !strcmp(read_file("outside/secret"), "secret");
}

TEST_F(riofsd, a_name_is_one_step_down)
{
	static const char *const names[] = {
		"..", ".", "", "../outside/secret", "../new", "dir/..", "/", "/etc", "dir/",
	};

	start();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *name = names[i];

		EXPECT_EQ(EINVAL, fs_simple(&c, RIO_FS_LOOKUP, c.root, name)) TH_LOG("%s", name);
		EXPECT_EQ(EINVAL, fs_simple(&c, RIO_FS_UNLINK, c.root, name));
		EXPECT_EQ(EINVAL, fs_make(&c, RIO_FS_MKDIR, c.root, name, 0777));
		EXPECT_EQ(EINVAL, fs_open(&c, c.root, name, WRITING | RIO_FS_OPEN_TRUNC, &file));
		EXPECT_EQ(EINVAL, fs_link(&c, find(&c, "file"), c.root, name));
		EXPECT_EQ(EINVAL, fs_rename(&c, c.root, name, c.root, "new"));
		EXPECT_EQ(EINVAL, fs_rename(&c, c.root, "file", c.root, name));
	}
	EXPECT_TRUE(secret_is_intact());

	/* A listing has "..", but no handle for it. */
	ASSERT_EQ(0, fs_readdir(&c, find(&c, "dir"), 0, RIO_FS_READDIR_PLUS));
	EXPECT_EQ(2U, le32toh(c.res.readdir.count));
	for (int i = 0, at = 0; i < 2; i++) {
		struct rio_fs_dirent d;

		memcpy(&d, c.reply + at, sizeof(d));
		EXPECT_FALSE(d.has_entry);
		at += le16toh(d.rec_len);
	}
}

TEST_F(riofsd, a_mount_stays_below_the_export)
{
	start();
	must(!symlink("../outside", "export/out") && !symlink("dir", "export/in"));
	must(!mkdir("export2", 0777) && !mkdir("export/closed", 0700) &&
	     !mkdir("export/closed/open", 0777));

	EXPECT_EQ(0, fs_mount(&c, "export//dir/./"));
	EXPECT_EQ(0, fs_mount(&c, "export/in"));
	EXPECT_EQ(EACCES, fs_mount(&c, "export/.."));
	EXPECT_EQ(EACCES, fs_mount(&c, "export/dir/../../outside"));
	EXPECT_EQ(EACCES, fs_mount(&c, "export/out"));
	EXPECT_EQ(ENOENT, fs_mount(&c, "outside"));
	EXPECT_EQ(ENOENT, fs_mount(&c, "export2"));
	EXPECT_EQ(ENOTDIR, fs_mount(&c, "export/file"));
	become(&c, ALICE);
	EXPECT_EQ(EACCES, fs_mount(&c, "export/closed/open"));

	EXPECT_EQ(ENOENT, fs_mount(&c, "two\nlines"));
	EXPECT_EQ(1, server_said("two\\x0alines, which is not exported"));
}

TEST_F(riofsd, links_devices_and_mounts_are_not_followed)
{
	struct rio_fs_handle link;

	start();
	must(!symlink("../outside/secret", "export/link") && !symlink("../outside", "export/out"));
	must(!mknod("export/null", S_IFCHR | 0666, makedev(1, 3)) && !mkfifo("export/fifo", 0666));
	link = find(&c, "link");

	EXPECT_EQ(EINVAL, fs_open(&c, link, NULL, READING, &file));
	EXPECT_EQ(ESTALE, fs_open(&c, c.root, "link", WRITING | RIO_FS_OPEN_TRUNC, &file));
	EXPECT_EQ(EINVAL, fs_setattr(&c, link, RIO_FS_SET_SIZE, 0));
	EXPECT_EQ(EOPNOTSUPP, fs_setattr(&c, link, RIO_FS_SET_MODE, 0));
	EXPECT_EQ(0, fs_setattr(&c, link, RIO_FS_SET_UID, ALICE));
	EXPECT_EQ(EPERM, fs_setxattr(&c, link, "user.a"));
	EXPECT_EQ(0, fs_link(&c, link, c.root, "twin"));
	EXPECT_TRUE(S_ISLNK(le32toh(c.res.entry.attr.mode)));
	EXPECT_EQ(ENOTDIR, fs_simple(&c, RIO_FS_LOOKUP, find(&c, "out"), "secret"));
	EXPECT_EQ(ENOTDIR, fs_readdir(&c, find(&c, "out"), 0, 0));
	EXPECT_EQ(ENOTDIR, fs_rename(&c, c.root, "file", find(&c, "out"), "secret"));
	EXPECT_EQ(EINVAL, fs_open(&c, find(&c, "null"), NULL, READING, &file));
	EXPECT_EQ(EINVAL, fs_open(&c, find(&c, "fifo"), NULL, READING, &file));
	EXPECT_TRUE(secret_is_intact());

	must(!mount("outside", "export/dir", NULL, MS_BIND, NULL));
	EXPECT_EQ(ENOENT, fs_simple(&c, RIO_FS_LOOKUP, find(&c, "dir"), "secret"));
}

static atomic_bool swapping = true;

static void *swap_names(void *unused)
{
	(void)unused;
	while (swapping)
		must(!renameat2(AT_FDCWD, "export/file", AT_FDCWD, "export/link", RENAME_EXCHANGE));
	return NULL;
}

TEST_F(riofsd, a_link_swapped_in_during_a_call_is_not_followed)
{
	int opened = 0, refused = 0;
	pthread_t swapper;

	start();
	must(!symlink("../outside/secret", "export/link"));
	must(!pthread_create(&swapper, NULL, swap_names, NULL));
	while (opened < 20 || refused < 20) {
		int status = fs_open(&c, c.root, "file", WRITING | RIO_FS_OPEN_TRUNC, &file);

		ASSERT_TRUE(!status || status == ESTALE) TH_LOG("status %d", status);
		opened += !status;
		refused += !!status;
		fs_setattr(&c, find(&c, "file"), RIO_FS_SET_MODE, 0600);
	}
	swapping = false;
	pthread_join(swapper, NULL);
	EXPECT_TRUE(secret_is_intact());
}

TEST_F(riofsd, every_byte_of_a_handle_and_a_grant_is_signed)
{
	struct rio_fs_handle fh;

	start();
	fh = find(&c, "file");
	file = open_path(&c, "file", READING);
	for (int i = 0; i < RIO_FS_HANDLE_SIZE; i++) {
		struct rio_fs_handle forged = fh;
		struct rio_fs_file other = file;

		forged.bytes[i] ^= 2;
		other.grant.bytes[i] ^= 2;
		ASSERT_EQ(ESTALE, fs_simple(&c, RIO_FS_GETATTR, forged, NULL)) TH_LOG("%d", i);
		ASSERT_EQ(ESTALE, fs_read(&c, other)) TH_LOG("%d", i);
	}

	fh.bytes[RIO_FS_HANDLE_SIZE - 1] ^= 1;
	EXPECT_EQ(ESTALE, fs_link(&c, fh, c.root, "new"));
	EXPECT_EQ(ESTALE, fs_rename(&c, c.root, "file", fh, "new"));
	EXPECT_EQ(0, fs_read(&c, file));
	EXPECT_STREQ("public", c.reply);
}

TEST_F(riofsd, every_byte_of_a_cached_folders_handle_is_checked)
{
	start();
	for (int i = 0; i < RIO_FS_HANDLE_SIZE; i++) {
		struct rio_fs_handle forged = c.root;

		forged.bytes[i] ^= 2;
		ASSERT_EQ(0, fs_simple(&c, RIO_FS_LOOKUP, c.root, "file"));
		ASSERT_EQ(ESTALE, fs_simple(&c, RIO_FS_LOOKUP, forged, "file")) TH_LOG("%d", i);
		ASSERT_EQ(ESTALE, fs_simple(&c, RIO_FS_UNLINK, forged, "file")) TH_LOG("%d", i);
	}
}

TEST_F(riofsd, a_handle_dies_with_its_file)
{
	struct rio_fs_handle fh;
	struct stat old, new;

	start();
	fh = find(&c, "file");
	file = open_path(&c, "file", READING);
	ASSERT_EQ(0, fs_simple(&c, RIO_FS_UNLINK, c.root, "file"));
	EXPECT_EQ(0, fs_read(&c, file));
	EXPECT_STREQ("public", c.reply);
	EXPECT_EQ(ENOENT, fs_link(&c, file.grant, c.root, "again"));
	ASSERT_EQ(0, fs_close(&c, file));
	EXPECT_EQ(ESTALE, fs_simple(&c, RIO_FS_GETATTR, fh, NULL));
	wait_until(fs_read(&c, file) == ESTALE || fs_close(&c, file));

	/* ext4 hands out the lowest free inode number. */
	write_file("export/file", "old");
	fh = find(&c, "file");
	must(!stat("export/file", &old));
	wait_until(!unlink("export/file") && !mknod("export/file", S_IFREG | 0666, 0) &&
		   !stat("export/file", &new) && new.st_ino <= old.st_ino);
	EXPECT_EQ(old.st_ino, new.st_ino);
	EXPECT_EQ(ESTALE, fs_simple(&c, RIO_FS_GETATTR, fh, NULL));
}

TEST_F(riofsd, a_handle_does_not_follow_its_file_out_of_the_export)
{
	struct rio_fs_handle dir, inner, fh;

	start();
	write_file("export/dir/inner", "inner");
	dir = find(&c, "dir");
	inner = find(&c, "dir/inner");
	fh = find(&c, "file");
	file = open_path(&c, "file", READING);
	must(!rename("export/dir", "outside/dir") && !rename("export/file", "outside/file"));

	EXPECT_EQ(ESTALE, fs_simple(&c, RIO_FS_LOOKUP, dir, "inner"));
	EXPECT_EQ(ESTALE, fs_readdir(&c, dir, 0, 0));
	EXPECT_EQ(ESTALE, fs_simple(&c, RIO_FS_GETATTR, inner, NULL));
	EXPECT_EQ(ESTALE, fs_setattr(&c, fh, RIO_FS_SET_SIZE, 0));
	EXPECT_EQ(ESTALE, fs_link(&c, file.grant, c.root, "back"));

	/* What was open stays open, and gains nothing. */
	EXPECT_EQ(0, fs_read(&c, file));
	EXPECT_EQ(ESTALE, fs_open(&c, file.grant, NULL, WRITING, &(struct rio_fs_file){ 0 }));
	EXPECT_EQ(ESTALE, fs_setattr(&c, file.grant, RIO_FS_SET_SIZE, 0));

	/* The same once the server's kernel has forgotten the names. */
	write_file("/proc/sys/vm/drop_caches", "2");
	EXPECT_EQ(ESTALE, fs_readdir(&c, dir, 0, 0));
	EXPECT_EQ(ESTALE, fs_simple(&c, RIO_FS_GETATTR, inner, NULL));

	must(!rename("outside/dir", "export/dir"));
	EXPECT_EQ(0, fs_simple(&c, RIO_FS_LOOKUP, dir, "inner"));
}

TEST_HARNESS_MAIN
