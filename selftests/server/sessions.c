// SPDX-License-Identifier: GPL-2.0
/* Keys from a folder, and listing and closing sessions, in a server inside this process. */
#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include <rio-server.h>
#include <rio/librio.h>

#include "lib/provider.h"
#include "kselftest_harness.h"

#define SERVICE	1000

static struct rio_server *server;
static struct rio *rio;
static atomic_int starts, ends;

/* Answers with the address that the call came from. */
static void handle(void *arg, struct rio_request *req)
{
	char host[64] = "";

	(void)arg;
	getnameinfo(rio_request_address(req), sizeof(struct sockaddr_storage), host, sizeof(host),
		    NULL, 0, NI_NUMERICHOST);
	rio_request_reply(req, 0, host, sizeof(host), 0);
}

static int session_start(void *arg, struct rio_server_session *session, void **state)
{
	(void)session;
	*state = arg;
	starts++;
	return 0;
}

static void session_end(void *arg, void *state)
{
	(void)arg;
	(void)state;
	ends++;
}

static void *serve(void *arg)
{
	rio_server_run(server);
	rio_server_destroy(server);
	return arg;
}

static int open_session(const char *address, const char *key_file, unsigned int lanes)
{
	struct rio_config config = { .server = address, .key_file = key_file, .lanes = lanes };
	struct rio_error error;

	config.proto = TEST_PROTO;
	return rio_session_open(rio, &config, &error);
}

static const char *address_seen(int session)
{
	static char host[64];
	struct rio_call call = {
		.session = session, .flags = RIO_CALL_IDEMPOTENT, .service = SERVICE, .version = 1,
		.results = host, .results_max = sizeof(host),
	};

	return rio_call(rio, &call) ? "no answer" : host;
}

struct listing {
	const char *to_close;
	char text[64];
	uint8_t last_id[RIO_RPC_SESSION_ID_SIZE];
};

static void visit(void *arg, struct rio_server_session *session)
{
	const char *key = rio_server_session_key(session);
	struct listing *l = arg;

	sprintf(strchr(l->text, '\0'), "%s:%u ", key, rio_server_session_connections(session));
	memcpy(l->last_id, rio_server_session_id(session), sizeof(l->last_id));
	if (!strcmp(key, l->to_close))
		rio_server_session_close(session);
}

static struct listing list(const char *to_close)
{
	struct listing l = { .to_close = to_close };

	rio_server_sessions(server, visit, &l);
	return l;
}

TEST(sessions_are_listed_and_closed_from_another_thread)
{
	const struct rio_server_config config = { .size = sizeof(config), .loops = 2 };
	const struct rio_service service = {
		.id = SERVICE, .version = 1, .nr_procedures = 1, .handle = handle,
		.session_start = session_start, .session_end = session_end,
	};
	const char *v4 = getenv("RIO_ADDR") ?: "", *v6 = getenv("RIO_ADDR6") ?: "";
	struct listing before, after;
	struct rio_error error;
	int first, second;
	pthread_t thread;

	ASSERT_EQ(0, chdir("/scratch") || mkdir("keys", 0700));
	ASSERT_EQ(0, system("for k in a.key b.KEY c.old; do rioctl keygen keys/$k || exit; done"));
	ASSERT_EQ(0, rio_server_create(&config, &server));
	ASSERT_EQ(0, rio_server_add_service(server, &service));
	ASSERT_EQ(0, rio_server_load_keys(server, (const char *[]){ "keys" }, 1));
	ASSERT_EQ(0, test_listen(server, NULL, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, serve, NULL));
	ASSERT_EQ(0, rio_open(&rio, 0, &error));

	EXPECT_EQ(-EKEYREJECTED, open_session(v4, "keys/c.old", 1));
	first = open_session(v4, "keys/a.key", 2);
	second = open_session(v6, "keys/b.KEY", 1);
	EXPECT_STREQ(v4, address_seen(first));
	EXPECT_STREQ(v6, address_seen(second));
	do {
		usleep(10000);
		before = list("");
	} while (strcmp(before.text, "a:2 b:1 "));

	list("a");
	while (!ends)
		usleep(10000);
	EXPECT_STREQ(v4, address_seen(first));
	EXPECT_STREQ(v6, address_seen(second));
	EXPECT_EQ(3, (int)starts);
	EXPECT_EQ(1, (int)ends);

	/* The client comes back under the same id, as the newest. */
	list("b");
	while (ends < 2)
		usleep(10000);
	EXPECT_STREQ(v6, address_seen(second));
	after = list("");
	EXPECT_EQ(0, memcmp(before.last_id, after.last_id, sizeof(after.last_id)));

	rio_close(rio);
	rio_server_drain(server, 0);
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
