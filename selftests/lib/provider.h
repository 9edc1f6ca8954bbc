/* SPDX-License-Identifier: GPL-2.0 */
/* For C tests: the transport that the lab's PROVIDER asks for. */
#ifndef LIB_PROVIDER_H
#define LIB_PROVIDER_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool over_tcp(void)
{
	return !strcmp(getenv("RIO_PROVIDER") ?: "", "tcp");
}

#define TEST_PROTO	(over_tcp() ? RIO_PROTO_TCP : RIO_PROTO_RDMA)
#define TEST_PORT	(over_tcp() ? RIO_DEFAULT_TCP_PORT : RIO_DEFAULT_PORT)

#define test_listen(server, host, port) \
	(over_tcp() ? rio_server_listen_tcp(server, host, port, 0) : \
		      rio_server_listen(server, host, port))

#define NEEDS_RDMA() do {					\
	if (over_tcp())						\
		SKIP(return, "this is about verbs");		\
} while (0)

/* A case that is about verbs from its first line on. */
#define VERBS_TEST_F(fixture, name)							\
	static void name(struct __test_metadata *_metadata, FIXTURE_DATA(fixture) *self,	\
			 const FIXTURE_VARIANT(fixture) *variant);			\
	TEST_F(fixture, name)								\
	{										\
		NEEDS_RDMA();								\
		name(_metadata, self, variant);						\
	}										\
	static void name(struct __test_metadata __attribute__((unused)) *_metadata,	\
			 FIXTURE_DATA(fixture) __attribute__((unused)) *self,		\
			 const FIXTURE_VARIANT(fixture) __attribute__((unused)) *variant)

#endif /* LIB_PROVIDER_H */
