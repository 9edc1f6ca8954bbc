// SPDX-License-Identifier: GPL-2.0
/*
 * Calls that must not run twice. Each has a tag of its own, whose runs the server counts
 * in a ledger that outlives it. The journal has what the caller was told of each.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <server/probe.h>

#include "lib/provider.h"
#include "soak.h"

#define DEPTH		8
#define KEEPALIVE_MS	400	/* so that the longer silences break the connection */

/* UNTOLD is also a call whose caller was killed. */
enum told { UNTOLD, TOLD_NOT_RUN, TOLD_MAYBE, TOLD_RAN, TOLDS };

struct book {
	uint32_t tags;
	uint8_t told[TESTD_TAGS];
};

static struct journal *journal;
static struct book *book;
static struct rio *rio;

static uint32_t pick_len(void)
{
	return pick(journal, pick(journal, 4) ? 512 : 24 << 10);
}

static void start_call(struct probe *p, int session)
{
	struct testd_args args = { .tag = book->tags++ };
	uint32_t choice = pick(journal, 20);

	if (args.tag == TESTD_TAGS)
		errx(1, "the journal is full at %d calls: run fewer faults", TESTD_TAGS);
	args.delay_ms = pick(journal, 200);
	args.reply_len = pick_len();
	probe_set(p, session, choice % 2 ? TESTD_DELAY : TESTD_COUNT, args, pick_len());
	if (choice < 2)
		p->call.timeout_ms = 1 + pick(journal, 300);
	probe_submit(rio, p);
	if (choice == 2 || choice == 3) {
		p->cancelled = true;
		rio_cancel(rio, &p->call);
	}
}

/* Besides giving up, a caller may hear only that the server lost the session. */
static bool is_excused(const struct probe *p)
{
	return (p->call.error == -ETIMEDOUT && p->call.timeout_ms) ||
	       (p->call.error == -ECANCELED && p->cancelled) ||
	       (p->call.error == -ECONNRESET && p->call.outcome == RIO_MAY_HAVE_RUN);
}

static void end_call(const struct probe *p)
{
	if (!is_excused(p)) {
		const char *fault = probe_fault(p);

		if (fault)
			errx(1, "call %u, xid %#jx: %s", p->args.tag, (uintmax_t)p->call.xid, fault);
		if (p->results.runs != 1)
			errx(1, "call %u ran %u times", p->args.tag, p->results.runs);
		journal->progress++;
	}
	book->told[p->args.tag] = p->call.outcome == RIO_RAN ? TOLD_RAN :
				  p->call.outcome == RIO_MAY_HAVE_RUN ? TOLD_MAYBE : TOLD_NOT_RUN;
}

void calls_work(const char *journal_path, const char *server, const char *key_file,
		unsigned int seed)
{
	struct rio_config config = {
		.server = server,
		.key_file = key_file,
		.connect_timeout_ms = 60000,
		.keepalive_ms = KEEPALIVE_MS * strtol(getenv("RIO_SLOWDOWN") ?: "1", NULL, 10),
	};
	/* With this, its lanes move between RDMA and TCP. */
	const char *tcp_port = getenv("SOAK_TCP_PORT");
	static struct probe probes[DEPTH];
	struct rio_error error;
	int session;

	journal = journal_open(journal_path, sizeof(*book), seed);
	book = (struct book *)journal->body;
	config.proto = tcp_port ? RIO_PROTO_AUTO : TEST_PROTO;
	config.tcp_port = tcp_port ? strtoul(tcp_port, NULL, 10) : 0;
	config.lanes = 1 + pick(journal, 3);
	config.slots = 4 << pick(journal, 3);
	config.queue_depth = 8 << pick(journal, 3);
	session = rio_open(&rio, 0, &error) ?: rio_session_open(rio, &config, &error);
	if (session < 0)
		errx(1, "%s", error.text);

	for (int i = 0; i < DEPTH; i++)
		start_call(&probes[i], session);
	for (int left = DEPTH; left;) {
		struct probe *p = probe_reap(rio);

		end_call(p);
		if (journal->stop)
			left--;
		else
			start_call(p, session);
	}
	rio_close(rio);
}

void calls_audit(const char *journal_path, const char *ledger_path)
{
	FILE *ledger = fopen(ledger_path, "r");
	unsigned int counts[TOLDS] = {};

	if (!ledger)
		err(1, "%s", ledger_path);
	book = (struct book *)journal_open(journal_path, sizeof(*book), 0)->body;
	for (uint32_t tag = 0, runs; tag < book->tags; tag++) {
		enum told told = book->told[tag];

		if (fread(&runs, sizeof(runs), 1, ledger) != 1)
			errx(1, "%s ends before call %u", ledger_path, tag);
		if (runs > (told != TOLD_NOT_RUN) || runs < (told == TOLD_RAN))
			errx(1, "call %u ran %u times, and its caller was told that it %s", tag, runs,
			     told == TOLD_RAN ? "ran" :
			     told == TOLD_NOT_RUN ? "did not run" : "may have run");
		counts[told]++;
	}
	fclose(ledger);
	if (!counts[TOLD_RAN])
		errx(1, "no call ran");
	printf("%u calls, none twice: %u ran, %u did not, %u may have, %u lost their caller\n",
	       book->tags, counts[TOLD_RAN], counts[TOLD_NOT_RUN], counts[TOLD_MAYBE],
	       counts[UNTOLD]);
}
