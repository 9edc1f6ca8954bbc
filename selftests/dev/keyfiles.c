// SPDX-License-Identifier: GPL-2.0
/* Key files as people save them: each is read rightly, or refused with the cause. */
#include <kselftest_harness.h>

#include "common/key.h"

#define HALF	"0123456789abcdef0123456789abcdef"
#define HEX	HALF HALF
#define BOM	"\xef\xbb\xbf"

static struct rio_keyfile key;
static char why[RIO_KEYFILE_WHY_MAX];

static int load_bytes(const void *text, size_t len)
{
	int fd = memfd_create("key", 0), err;
	char path[32];

	rio_keyfile_clear(&key);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	err = write(fd, text, len) < 0 ? -errno : rio_keyfile_load(&key, path, why, sizeof(why));
	close(fd);
	return err;
}

static int load(const char *text)
{
	return load_bytes(text, strlen(text));
}

static bool has_the_secret(void)
{
	for (size_t i = 0; i < sizeof(key.secret); i++)
		if (key.secret[i] != 0x01 + 0x22 * (i % 8))
			return false;
	return true;
}

TEST(every_way_to_save_a_secret_gives_the_same_one)
{
	static const char *const texts[] = {
		HEX, HEX "\n", HEX "\r\n", HEX "\r", BOM HEX, "\n\n \t" HEX " \n\n", "0x" HEX,
		"0123456789ABCDEF0123456789ABCDEF " HALF, "secret=" HEX, "KEY: \"" HEX "\"",
		BOM "# a comment\r\n; another\r\nSecret = " HEX " # the key\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		EXPECT_TRUE(!load(texts[i]) && has_the_secret())
			TH_LOG("text %zu: %s", i, why);
	}
}

TEST(limits_are_read_however_they_are_spelt)
{
	ASSERT_EQ(0, load(BOM "Name: lab-1\r\n" HEX "\r\nexport = /a/ \r\nEXPORT '/b c#d'\r\n"
			  "Read_Only\r\nroot squash = TRUE"));
	EXPECT_STREQ("lab-1", key.name);
	ASSERT_EQ(2, key.nr_exports);
	EXPECT_STREQ("/a", key.exports[0]);
	EXPECT_STREQ("/b c#d", key.exports[1]);
	EXPECT_TRUE(key.read_only && key.root_squash);

	ASSERT_EQ(0, load(HEX "\nread-only = no\n"));
	EXPECT_FALSE(key.read_only || key.root_squash || key.nr_exports);
}

TEST(a_doubtful_file_is_refused_without_quoting_it)
{
	static const char *const cases[][2] = {
		{ "", "holds no secret" },
		{ "name = a\n", "holds no secret" },
		{ HALF, "line 1: the secret must be 64" },
		{ HEX "00", "line 1: the secret must be 64" },
		{ HALF "\r\n" HALF, "line 1: the secret must be 64" },
		{ HEX "\r\n\r\n" HEX, "line 3: this setting was given before" },
		{ HEX "\nread-onyl = yes", "line 2: expected name" },
		{ HEX "\nread-only = maybe", "yes or no" },
		{ HEX "\nread-only =", "yes or no" },
		{ HEX "\nexport = /a, /b", "one export on each line" },
		{ HEX "\nexport = a", "absolute path" },
		{ HEX "\nexport =", "absolute path" },
		{ HEX "\nexport = \"/a", "quote is not closed" },
		{ HEX "\nname = a b", "a name is" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_TRUE(load(cases[i][0]) == -EINVAL && strstr(why, cases[i][1]) &&
			    !strstr(why, "0123456789") && !key.secret[0])
			TH_LOG("case %zu: %s", i, why);
	}
}

TEST(what_is_no_text_file_is_named)
{
	EXPECT_EQ(-EINVAL, load_bytes(u"\ufeff" HEX, 2 * sizeof(HEX)));
	EXPECT_NE(NULL, strstr(why, "UTF-16"));
	EXPECT_EQ(-EINVAL, rio_keyfile_load(&key, "/dev/zero", why, sizeof(why)));
	EXPECT_NE(NULL, strstr(why, "larger than 64 KiB"));
	EXPECT_EQ(-EISDIR, rio_keyfile_load(&key, "/", why, sizeof(why)));
}

TEST_HARNESS_MAIN
