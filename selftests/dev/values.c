// SPDX-License-Identifier: GPL-2.0
/* Numbers, times and addresses as people type them; text as it is shown; percentiles. */
#include <kselftest_harness.h>

#include "common/address.h"
#include "common/escape.h"
#include "common/parse.h"
#include "rioctl/histogram.h"

/* These give the value, or the error. */
static int64_t number(const char *text)
{
	uint64_t value;

	return rio_parse_number(text, 1, 65535, &value) ?: (int64_t)value;
}

static int64_t size(const char *text)
{
	uint64_t value;

	return rio_parse_size(text, 0, INT64_MAX, &value) ?: (int64_t)value;
}

static int64_t ms(const char *text)
{
	uint32_t value;

	return rio_parse_seconds(text, &value) ?: (int64_t)value;
}

static const char *address(const char *text)
{
	static char result[512];
	struct sockaddr_storage addr;

	if (rio_address_resolve(text, 7471, &addr, 1, result, sizeof(result)) == 1)
		rio_address_format(&addr, result);
	return result;
}

TEST(numbers_are_read_or_refused)
{
	EXPECT_EQ(7471, number(" 7471\r\n"));
	EXPECT_EQ(10, number("010"));
	EXPECT_EQ(255, number("0XfF"));
	EXPECT_EQ(-ERANGE, number("0"));
	EXPECT_EQ(-ERANGE, number("65536"));
	EXPECT_EQ(-ERANGE, number("18446744073709551617"));
	EXPECT_EQ(-EINVAL, number(""));
	EXPECT_EQ(-EINVAL, number("-1"));
	EXPECT_EQ(-EINVAL, number("1,000"));
	EXPECT_EQ(-EINVAL, number("1 2"));
	EXPECT_EQ(-EINVAL, number("0x"));
}

TEST(sizes_and_times_take_units)
{
	EXPECT_EQ(4096, size("4k"));
	EXPECT_EQ(65536, size("64 KiB"));
	EXPECT_EQ(1 << 20, size("1MB"));
	EXPECT_EQ(-EINVAL, size("1.5M"));
	EXPECT_EQ(-ERANGE, size("99999999999T"));
	EXPECT_EQ(5000, ms("5"));
	EXPECT_EQ(250, ms(".25"));
	EXPECT_EQ(1005, ms("1.005s"));
	EXPECT_EQ(250, ms("250 MS"));
	EXPECT_EQ(120000, ms("2min"));
	EXPECT_EQ(-ERANGE, ms("0.0001"));
	EXPECT_EQ(-ERANGE, ms("2000h"));
	EXPECT_EQ(-EINVAL, ms("0,5"));
	EXPECT_EQ(-EINVAL, ms("."));
}

TEST(addresses_are_never_misread)
{
	EXPECT_STREQ("192.0.2.7:7471", address(" 192.0.2.7 "));
	EXPECT_STREQ("192.0.2.7:99", address("192.0.2.7:99"));
	EXPECT_STREQ("[2001:db8::7]:7471", address("2001:DB8::7"));
	EXPECT_STREQ("[2001:db8::7]:99", address("[2001:db8::7]:99"));
	EXPECT_NE(NULL, strstr(address("192.0.2.010"), "leading zeros"));
	EXPECT_NE(NULL, strstr(address("192.0.2"), "four numbers"));
	EXPECT_NE(NULL, strstr(address("192.0.2.7:70000"), "1 to 65535"));
	EXPECT_NE(NULL, strstr(address("[2001:db8::7"), "[ADDRESS]"));
	EXPECT_NE(NULL, strstr(address(""), "names no host"));
}

TEST(shown_text_has_no_control_character)
{
	char out[64] = "";
	FILE *json = fmemopen(out, sizeof(out), "w");

	rio_json_string(json, "a\"\\\n\xff\xc3\xa9");
	fclose(json);
	EXPECT_STREQ("\"a\\\"\\\\\\u000a\\ufffd\xc3\xa9\"", out);
	EXPECT_STREQ("a\\x0a\\x1b[2J\\\\\\xff\xc3\xa9", rio_escape(out, 64, "a\n\x1b[2J\\\xff\xc3\xa9"));
	EXPECT_STREQ("abc...", rio_escape(out, 8, "abc\xc3\xa9xyz"));
	EXPECT_STREQ("abcdefg", rio_escape(out, 8, "abcdefg"));
}

TEST(percentiles_are_within_one_percent)
{
	static struct histogram histogram;

	for (uint64_t us = 10000; us; us--)
		histogram_add(&histogram, us * 1000);
	for (int percent = 1; percent < 100; percent++) {
		double ratio = histogram_us(&histogram, percent) / (percent * 100);

		EXPECT_TRUE(ratio > 0.99 && ratio < 1.01)
			TH_LOG("p%d is off by a factor of %f", percent, ratio);
	}
	EXPECT_EQ(1, histogram_us(&histogram, 0));
	EXPECT_EQ(10000, histogram_us(&histogram, 100));
	histogram_add(&histogram, UINT64_MAX);
	EXPECT_EQ(1, histogram.buckets[HISTOGRAM_BUCKETS - 1]);
}

TEST_HARNESS_MAIN
