// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/provider.h"
#include "client.h"
#include "common/key.h"

#define FULL_WINDOW 126

pid_t testd;
struct rio *rio;
struct probe probes[PROBES];
struct rio_error refusal;

const uint8_t secrets[3][RIO_RPC_KEY_SIZE] = { { 1 }, { 2 }, { 3 } };

void write_key(const char *name, const uint8_t *secret)
{
	char why[RIO_KEYFILE_WHY_MAX];
	struct rio_keyfile key = {};

	if (chdir("/tmp"))
		err(1, "/tmp");
	unlink(name);
	rio_keyfile_name_from_path(&key, name);
	memcpy(key.secret, secret, sizeof(key.secret));
	if (rio_keyfile_save(&key, name, why, sizeof(why)))
		errx(1, "%s", why);
}

void rig_open(void)
{
	if (rio_open(&rio, 0, &refusal))
		errx(1, "%s", refusal.text);
}

static bool server_is_empty(void)
{
	static const char * const gauges[] = {
		"connections", "handshakes", "sessions", "requests", "running", "cached_replies",
		"buffers", "buffer_bytes", "credits", "receive_bytes", "shared_queues",
		"shared_connections",
	};

	for (size_t i = 0; i < sizeof(gauges) / sizeof(*gauges); i++)
		if (!testd_await(testd, gauges[i], 0, 0))
			return false;
	return REACHES(session_ends, COUNTER(session_starts));
}

bool rig_close(void)
{
	bool empty;
	int status;

	rio_close(rio);
	for (int i = 0; i < PROBES; i++)
		probe_clear(&probes[i]);
	if (!testd)
		return true;
	empty = server_is_empty();
	status = testd_stop(testd, SIGTERM);
	if (status)
		warnx("rio-testd ended with status %#x", status);
	return empty && !status;
}

int rig_try_session(struct rio_config config)
{
	config.server = config.server ?: getenv("RIO_ADDR");
	config.proto = TEST_PROTO;
	config.no_auth = !config.key && !config.key_file;
	return rio_session_open(rio, &config, &refusal);
}

int rig_need(int session)
{
	if (session < 0)
		errx(1, "%s", refusal.text);
	return session;
}

bool rig_await_state(int session, enum rio_session_state state)
{
	uint64_t end = clock_us() + 60 * 1000000;
	struct rio_session_info info;

	while (!rio_session_query(rio, session, &info) && clock_us() < end) {
		if (info.state == state)
			return true;
		usleep(20000);
	}
	warnx("the session stayed in state %u: %s", info.state, info.reason);
	return false;
}

void rig_submit(int index, int session, enum testd_procedure procedure, struct testd_args args,
		size_t payload_len)
{
	probe_set(&probes[index], session, procedure, args, payload_len);
	probe_submit(rio, &probes[index]);
}

bool succeed(int first, int count)
{
	for (int i = first; i < first + count; i++) {
		probe_wait(rio, &probes[i]);
		if (probe_fault(&probes[i])) {
			warnx("call %d: %s", i, probe_fault(&probes[i]));
			return false;
		}
	}
	return true;
}

bool is_served(int session)
{
	SUBMIT(PROBES - 1, session, TESTD_COUNT, 100, .tag = TESTD_TAGS - 1, .reply_len = 100);
	return succeed(PROBES - 1, 1);
}

bool frames_have_left(void)
{
	int64_t sent = -1;

	for (int i = 0; i < 1000; i++) {
		int64_t before = sent;

		/* TCP has no txs. */
		sent = client_counter(rio, "inline_sends");
		if (over_tcp() ? sent == before : !client_counter(rio, "txs_in_use"))
			return true;
		usleep(5000);
	}
	return false;
}

/* Calls pile up while the server is stopped, which is the pressure that a window needs. */
bool open_window(int session)
{
	const int first = PROBES - FULL_WINDOW;

	/* There it is open from the start. */
	if (over_tcp())
		return true;
	for (int round = 0; round < 20; round++) {
		testd_freeze(testd);
		for (int i = first; i < PROBES; i++)
			SUBMIT(i, session, TESTD_PEEK, 0, .tag = 0);
		kill(testd, SIGCONT);
		if (!succeed(first, FULL_WINDOW))
			return false;
		if (COUNTER(credits) >= FULL_WINDOW)
			return true;
	}
	warnx("the window did not open");
	return false;
}
