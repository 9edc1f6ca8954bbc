/* SPDX-License-Identifier: GPL-2.0 */
/* The service of rio-testd, a server that does what a test tells it to. */
#ifndef TESTD_H
#define TESTD_H

#include <linux/types.h>

#define TESTD_SERVICE	256
#define TESTD_VERSION	1
#define TESTD_TAGS	(1 << 22)

/*
 * The first four count one run of their tag when they start, and differ in when they
 * answer. They answer with the arguments' status, a struct testd_results, and
 * reply_len bytes of testd_byte().
 */
enum testd_procedure {
	TESTD_COUNT,	/* at once */
	TESTD_DELAY,	/* after delay_ms, from another thread, or when cancelled */
	TESTD_HOLD,	/* when released or cancelled */
	TESTD_STUCK,	/* when released */
	TESTD_RELEASE,	/* answers the waiting calls with this tag, or for tag 0 all */
	TESTD_PEEK,	/* gives the tag's runs, and counts none */
	TESTD_ECHO,	/* returns any arguments and the payload */
	TESTD_FAIL,	/* fails with status as an enum rio_rpc_error */
	TESTD_WHO,	/* its results are the text "KEY PEER", with "-" for no key */
	TESTD_PROCEDURES
};

/* In the host's byte order. Shorter arguments, or none, are padded with zeros. */
struct testd_args {
	__u32 tag;		/* below TESTD_TAGS */
	__u32 delay_ms;
	__u32 reply_len;
	__u32 status;
};

struct testd_results {
	__u32 runs;		/* of the tag, as this call started */
	__u32 released;		/* by TESTD_RELEASE */
	__u32 payload_len;
	__u32 payload_errors;	/* bytes that differ from testd_byte() */
	__u32 time_left_ms;	/* until the caller's deadline, or 0 */
};

static inline __u8 testd_byte(__u32 tag, __u32 offset)
{
	return (tag + offset) * 2654435761U >> 24;
}

#endif /* TESTD_H */
