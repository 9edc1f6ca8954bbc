// SPDX-License-Identifier: GPL-2.0
/*
 * Each right in the file of exports: what it admits, and what it refuses, with handles and grants
 * from before a reload or from another key too.
 */
#include "harness.h"

static struct client a, b;
static struct rio_fs_file file;

/* Each '@' stands for the test's folder. */
static void configure(const char *text)
{
	FILE *conf = fopen("conf", "w");
	char here[256];

	must(conf && getcwd(here, sizeof(here)));
	for (; *text; text++)
		if (*text == '@')
			fputs(here, conf);
		else
			fputc(*text, conf);
	must(!fclose(conf));
}

static void reconfigure(const char *text)
{
	configure(text);
	server_reload();
}

/* Both clients have mounted "export", with all rights. */
static void start(void)
{
	must(!mkdir("keys", 0700) && !mkdir("export/dir", 0777) && !mkdir("export/other", 0777));
	write_file("export/file", "data");
	write_file("export/dir/inner", "inner");
	write_key("keys/a.key", 'a', "");
	write_key("keys/b.key", 'b', "");
	configure("[@/export]\n");
	server_start("--key keys --no-root-squash --config conf");
	client_start(&a, "keys/a.key");
	client_start(&b, "keys/b.key");
}

/* Makes a folder, and returns its owner and group as one number. */
static long long owner_of_new(struct client *c, const char *name)
{
	const struct rio_fs_attr *attr = &c->res.make.entry.attr;

	must(!fs_make(c, RIO_FS_MKDIR, c->root, name, 0777));
	return le32toh(attr->uid) * 100000LL + le32toh(attr->gid);
}

static int count_exports(struct client *c)
{
	struct rio_fs_exports_args args = {};

	must(!raw_call(c, RIO_FS_EXPORTS, &args, sizeof(args), NULL, 0) && c->res.exports.eof);
	return (int)le32toh(c->res.exports.count);
}

TEST_F(riofsd, read_only_holds_for_one_key_on_one_export)
{
	start();
	must(!mkdir("second", 0777));
	file = open_path(&b, "file", READING | WRITING);
	reconfigure("[@/export]\nread-only = yes\n[@/export key a]\nread-only = no\n[@/second]\n");
	EXPECT_EQ(EROFS, fs_write(&b, file, 0, "x"));
	EXPECT_EQ(EROFS, fs_simple(&b, RIO_FS_UNLINK, a.root, "file"));
	EXPECT_EQ(0, fs_read(&b, file));
	EXPECT_EQ(0, fs_write(&a, open_path(&a, "file", WRITING), 0, "x"));
	ASSERT_EQ(0, fs_mount(&b, "second"));
	EXPECT_EQ(0, fs_make(&b, RIO_FS_MKDIR, b.root, "new", 0777));
}

TEST_F(riofsd, root_is_squashed_to_the_anonymous_ids)
{
	start();
	file = open_path(&b, "file", READING);
	reconfigure("[@/export]\nsquash = root\nanon-uid = 7\nanon-gid = 8\n"
		    "[@/export key a]\nsquash = none\n");
	EXPECT_EQ(0, owner_of_new(&a, "by-a"));
	EXPECT_EQ(700008, owner_of_new(&b, "by-b"));
	EXPECT_EQ(EACCES, fs_read(&b, file));
	EXPECT_EQ(EPERM, fs_setattr(&b, find(&b, "file"), RIO_FS_SET_MODE, 0600));
	EXPECT_EQ(0, fs_setattr(&a, find(&a, "file"), RIO_FS_SET_MODE, 0600));
	become(&b, ALICE);
	EXPECT_EQ(ALICE * 100001LL, owner_of_new(&b, "by-alice"));
}

TEST_F(riofsd, everyone_is_squashed_with_their_groups)
{
	struct rio_fs_copy_args copy = { .length = htole64(4) };

	start();
	write_file("export/private", "secret");
	must(!chown("export/private", ALICE, BOB) && !chmod("export/private", 0640));
	become(&b, ALICE);
	b.groups[b.ngroups++] = htole32(BOB);
	copy.src = open_path(&b, "private", READING);

	reconfigure("[@/export]\n[@/export key b]\nsquash = all\nanon-uid = 7\nanon-gid = 8\n");
	EXPECT_EQ(700008, owner_of_new(&b, "new"));
	EXPECT_EQ(EACCES, fs_open(&b, find(&b, "private"), NULL, READING, &file));
	EXPECT_EQ(EACCES, fs_read(&b, copy.src));
	copy.file = open_path(&b, "file", WRITING);
	EXPECT_EQ(EACCES, raw_call(&b, RIO_FS_COPY, &copy, sizeof(copy), NULL, 0));
	EXPECT_EQ(0, fs_write(&b, copy.file, 0, "x"));
	become(&a, ALICE);
	EXPECT_EQ(0, fs_read(&a, open_path(&a, "private", READING)));
}

TEST_F(riofsd, a_key_file_only_takes_rights_away)
{
	start();
	write_key("keys/a.key", 'a', "root-squash = no\n");
	write_key("keys/b.key", 'b', "root-squash = yes\n");
	reconfigure("[@/export]\nsquash = root\n"
		    "[@/export key b]\nsquash = all\nanon-uid = 0\nanon-gid = 0\n");
	EXPECT_EQ(1, server_said("key a says root-squash = no"));
	EXPECT_EQ(NOBODY * 100001LL, owner_of_new(&a, "by-a"));
	EXPECT_EQ(NOBODY * 100001LL, owner_of_new(&b, "by-b"));
}

TEST_F(riofsd, a_key_stays_inside_its_subfolder)
{
	struct rio_fs_handle outer, inner;

	start();
	file = open_path(&b, "file", READING);
	outer = find(&b, "dir");
	reconfigure("[@/export]\n[@/export key b]\nsubfolder = dir\n");
	EXPECT_EQ(EACCES, fs_read(&b, file));
	EXPECT_EQ(EACCES, fs_simple(&b, RIO_FS_LOOKUP, a.root, "file"));
	EXPECT_EQ(EACCES, fs_mount(&b, "export"));
	EXPECT_EQ(EACCES, fs_mount(&b, "export/other"));
	EXPECT_EQ(EACCES, fs_mount(&b, "export/dir/../other"));
	EXPECT_EQ(1, count_exports(&b));
	EXPECT_NE(NULL, strstr(b.reply + sizeof(struct rio_fs_export), "/export/dir"));

	ASSERT_EQ(0, fs_mount(&b, "export/dir"));
	inner = find(&b, "inner");
	EXPECT_EQ(0, fs_write(&b, open_path(&b, "inner", WRITING), 0, "x"));
	EXPECT_EQ(EXDEV, fs_link(&b, find(&a, "file"), b.root, "new"));
	EXPECT_EQ(EXDEV, fs_rename(&b, b.root, "inner", outer, "new"));
	ASSERT_EQ(0, fs_rename(&a, outer, "inner", a.root, "moved"));
	EXPECT_EQ(ESTALE, fs_open(&b, inner, NULL, READING, &file));
}

TEST_F(riofsd, a_section_of_no_export_leaves_its_key_out)
{
	start();
	must(!mkdir("second", 0777));
	reconfigure("[@/export]\n[@/exprot key b]\nread-only = yes\n[@/second]\n[@/second key b]\n");
	EXPECT_EQ(ENOENT, fs_mount(&b, "export"));
	EXPECT_EQ(0, fs_mount(&b, "second"));
	EXPECT_EQ(0, fs_mount(&a, "export"));
}

TEST_F(riofsd, a_key_gets_its_own_section_in_any_order)
{
	start();
	reconfigure("[@/export/dir]\n[@/export]\n[@/export key b]\nsubfolder = dir\nread-only = ?\n");
	EXPECT_EQ(ENOENT, fs_mount(&b, "export/dir"));
	reconfigure("[@/export/dir]\n[@/export]\n[@/export key b]\nsubfolder = dir\nread-only = yes\n");
	ASSERT_EQ(0, fs_mount(&a, "export/dir"));
	ASSERT_EQ(0, fs_mount(&b, "export/dir"));
	EXPECT_EQ(0, fs_make(&a, RIO_FS_MKDIR, a.root, "by-a", 0777));
	EXPECT_EQ(EROFS, fs_make(&b, RIO_FS_MKDIR, b.root, "by-b", 0777));

	/* Between equals, the inner export counts. */
	reconfigure("[@/export]\nsubfolder = dir\n[@/export key a]\nsubfolder = .\n"
		    "[@/export/dir]\nread-only = yes\n");
	EXPECT_EQ(EROFS, fs_make(&b, RIO_FS_MKDIR, b.root, "again", 0777));
}

TEST_F(riofsd, a_subfolder_is_removed_despite_a_mistake_for_another_key)
{
	start();
	reconfigure("[@/export]\n[@/export key a]\nsubfolder = other\n"
		    "[@/export key b]\nsubfolder = dir\n");
	ASSERT_EQ(0, fs_mount(&b, "export/dir"));
	reconfigure("[@/export]\n[@/export key a]\nsubfolder = othre\n");
	EXPECT_EQ(1, server_said("/dir is no longer exported"));
}

TEST_F(riofsd, a_key_that_is_left_out_can_unlock)
{
	start();
	file = open_path(&b, "file", READING | WRITING);
	ASSERT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
	reconfigure("[@/export]\n[@/export key b]\nread-olny = yes\n");
	EXPECT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_UNLOCK, 0, 0, 0));
	EXPECT_EQ(0, fs_lock(&a, open_path(&a, "file", WRITING), RIO_FS_LOCK_WRITE, 0, 0, 0));
}

TEST_F(riofsd, only_listed_keys_get_in)
{
	start();
	file = open_path(&b, "file", READING);
	reconfigure("[@/export]\nkeys = a\n");
	EXPECT_EQ(EACCES, fs_read(&b, file));
	EXPECT_EQ(EACCES, fs_mount(&b, "export"));
	EXPECT_EQ(0, count_exports(&b));
	EXPECT_EQ(0, fs_mount(&a, "export"));
	reconfigure("[@/export]\nkeys = a\n[@/export key b]\n");
	EXPECT_EQ(0, fs_read(&b, file));
}

TEST_F(riofsd, only_listed_addresses_get_in)
{
	const char *v4 = getenv("RIO_ADDR"), *v6 = getenv("RIO_ADDR6");
	static struct client b6;
	char text[512];

	start();
	must(v4 && v6 && !setenv("RIO_ADDR", v6, 1));
	client_start(&b6, "keys/b.key");
	file = open_path(&b, "file", READING);

	snprintf(text, sizeof(text), "[@/export]\naddresses = %s/23\n", v4);
	reconfigure(text);
	EXPECT_EQ(0, fs_read(&b, file));
	EXPECT_EQ(EACCES, fs_read(&b6, file));
	EXPECT_EQ(EACCES, fs_mount(&b6, "export"));
	EXPECT_EQ(0, count_exports(&b6));

	snprintf(text, sizeof(text),
		 "[@/export]\naddresses = %s\n[@/export key b]\naddresses = 203.0.113.0/25 %s/64\n",
		 v4, v6);
	reconfigure(text);
	EXPECT_EQ(EACCES, fs_read(&b, file));
	EXPECT_EQ(0, fs_read(&b6, file));
	EXPECT_EQ(0, fs_mount(&a, "export"));
}

/* The outer export must not serve the bare mount point instead. */
TEST_F(riofsd, a_mount_point_is_served_only_with_its_disk)
{
	start();
	reconfigure("[@/export]\n[@/export/dir]\nmount-point = yes\n");
	EXPECT_EQ(ENOENT, fs_mount(&a, "export/dir"));
	EXPECT_EQ(1, count_exports(&a));
	must(!mount("disk", "export/dir", "tmpfs", 0, NULL));
	server_reload();
	ASSERT_EQ(0, fs_mount(&a, "export/dir"));
	EXPECT_EQ(ENOENT, fs_simple(&a, RIO_FS_LOOKUP, a.root, "inner"));
	EXPECT_EQ(2, count_exports(&a));
}

TEST_F(riofsd, an_export_that_comes_back_takes_its_handles_and_leaves_nothing_behind)
{
	int descriptors = 0;

	start();
	file = open_path(&b, "file", READING | WRITING);
	for (int round = 1; round <= 3; round++) {
		ASSERT_EQ(0, fs_lock(&b, file, RIO_FS_LOCK_WRITE, 0, 0, 0));
		reconfigure("");
		wait_until(server_said("no longer exporting") == round);
		EXPECT_EQ(ESTALE, fs_read(&b, file));
		EXPECT_EQ(0, count_exports(&a));
		descriptors = descriptors ?: server_descriptors();
		wait_until(server_descriptors() <= descriptors);
		reconfigure("[@/export]\n");
		EXPECT_EQ(0, fs_read(&b, file));
	}
}

TEST_F(riofsd, a_long_list_of_exports_comes_in_parts)
{
	struct rio_fs_exports_args args = {};
	char text[8192], *end = text, name[128];
	int calls = 0;

	start();
	for (int i = 0; i < 40; i++) {
		snprintf(name, sizeof(name), "%0100d", i);
		must(!mkdir(name, 0777));
		end += sprintf(end, "[@/%s]\n", name);
	}
	reconfigure(text);
	wait_until(server_said("no longer exporting"));
	do {
		ASSERT_EQ(0, raw_call(&a, RIO_FS_EXPORTS, &args, sizeof(args), NULL, 0));
		snprintf(name, sizeof(name), "/%0100d", le32toh(args.first));
		EXPECT_NE(NULL, strstr(a.reply + sizeof(struct rio_fs_export), name));
		args.first = htole32(le32toh(args.first) + le32toh(a.res.exports.count));
	} while (++calls < 10 && !a.res.exports.eof);
	EXPECT_EQ(2, calls);
	EXPECT_EQ(40, le32toh(args.first));
}

TEST_HARNESS_MAIN
