// SPDX-License-Identifier: GPL-2.0
/*
 * @out is in memory, so writing to it under a lock waits for nothing. Finding a file's name may
 * wait for its disk, so the lists of files and locks are copied first, a client at a time.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access.h"
#include "clock.h"
#include "cluster/cluster.h"
#include "filename.h"
#include "grace.h"
#include "holder.h"
#include "lock.h"
#include "open.h"
#include "report.h"
#include "stats.h"

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

/* Returns what goes before an array's or object's next item. */
static const char *comma(bool *any)
{
	const char *text = *any ? ", " : "";

	*any = true;
	return text;
}

static void print_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "\"%s\": ", name);
	if (text)
		rio_json_string(out, text);
	else
		fputs("null", out);
}

static void print_identity(FILE *out, const char *id_name, const struct client *client)
{
	fprintf(out, "\"%s\": %" PRIu64 ", ", id_name, client->id);
	print_text(out, "address", client->peer);
	fputs(", ", out);
	access_lock();
	print_text(out, "key", client->key ? client->key->name :
			       client->key_label[0] ? client->key_label : NULL);
	access_unlock();
}

static uint64_t calls_in(const uint64_t *tally)
{
	uint64_t calls = 0;

	for (int i = 0; i < TALLY_BUCKETS; i++)
		calls += tally[i];
	return calls;
}

static void print_counts(FILE *out, const uint64_t *tally)
{
	fprintf(out, ", \"calls\": %" PRIu64 ", \"errors\": %" PRIu64 ", \"read_bytes\": %" PRIu64
		", \"written_bytes\": %" PRIu64, calls_in(tally), tally[TALLY_ERRORS],
		tally[TALLY_READ], tally[TALLY_WRITTEN]);
}

static void print_tally(FILE *out, const uint64_t *tally)
{
	print_counts(out, tally);
	fprintf(out, ", \"total_us\": %" PRIu64 ", \"buckets\": [", tally[TALLY_NS] / 1000);
	for (int i = 0; i < TALLY_BUCKETS; i++)
		fprintf(out, "%s%" PRIu64, i ? ", " : "", tally[i]);
	fputc(']', out);
}

/* Calls @print for each client, until it fails. */
static int print_clients(FILE *out, int (*print)(FILE *out, struct client *client, bool *any))
{
	struct client **all = access_clients();
	bool any = false;
	int err = 0;

	if (!all)
		return -ENOMEM;
	fputc('[', out);
	for (struct client **client = all; *client; client++) {
		err = err ?: print(out, *client, &any);
		client_put(*client);
	}
	fputs("]}", out);
	free((void *)all);
	return err;
}

/* @name is that of the file before, which is often the same. */
static void print_file(FILE *out, struct client *client, const struct fid *fid,
		       struct filename *name)
{
	const struct use *use;

	if (!fid_equal(fid, &name->fid)) {
		*name = (struct filename){ .fid = *fid };
		/* The list grows only at its head. */
		access_lock();
		use = SLIST_FIRST(&client->uses);
		access_unlock();
		for (; use && !name->path[0]; use = SLIST_NEXT(use, entry))
			filename_find(use->export, name);
	}
	print_text(out, "path", name->path[0] ? name->path : NULL);
	/* Not every reader of JSON has room for 64 bits. */
	fprintf(out, ", \"inode\": \"%" PRIu64 "\", \"removed\": %s", name->inode,
		truth(name->removed));
}

static void print_mounts(FILE *out, const struct client *client)
{
	const struct use *use;
	bool any = false;

	access_lock();
	fprintf(out, ", \"connections\": %u, \"mounts\": [",
		client->session ? rio_server_session_connections(client->session) : 0);
	SLIST_FOREACH(use, &client->uses, entry) {
		const struct route *route = &use->routes[0];

		if (!use->mounted)
			continue;
		fprintf(out, "%s{", comma(&any));
		print_text(out, "path", use->mounted);
		fputs(", ", out);
		print_text(out, "export", use->export->path);
		fprintf(out, ", \"access\": \"%s\", ",
			route->err == LEFT_OUT ? "waiting" : route->err ? "refused" :
			route->rights.read_only ? "read-only" : "read-write");
		print_text(out, "squash", route->err ? NULL : squash_name(route->rights.squash));
		fputc('}', out);
	}
	fputc(']', out);
	access_unlock();
}

static void print_summary(FILE *out, struct client *client)
{
	uint64_t tally[TALLY_SIZE] = {};
	size_t locks, waits;

	print_identity(out, "id", client);
	fprintf(out, ", \"seconds\": %llu", (now_ns() - client->since_ns) / NS_PER_S);
	print_mounts(out, client);
	locks_count(client, &locks, &waits);
	fprintf(out, ", \"open_files\": %u, \"locks\": %zu, \"lock_waits\": %zu, \"leases\": %u",
		open_count(client), locks, waits, holder_count(client));
	stats_of_client(client, tally);
	print_counts(out, tally);
}

static int print_client(FILE *out, struct client *client, bool *any)
{
	fprintf(out, "%s{", comma(any));
	print_summary(out, client);
	fputc('}', out);
	return 0;
}

static int print_client_and_files(FILE *out, struct client *client, bool *any)
{
	struct open_info *opens;
	struct filename name = {};
	int count = open_list(client, &opens);

	if (count < 0)
		return count;
	fprintf(out, "%s{", comma(any));
	print_summary(out, client);
	fputs(", \"files\": [", out);
	for (int i = 0; i < count; i++) {
		fputs(i ? ", {" : "{", out);
		print_file(out, client, &opens[i].fid, &name);
		fprintf(out, ", \"writing\": %s}", truth(opens[i].writes));
	}
	fputs("]}", out);
	free(opens);
	return 0;
}

int report_clients(FILE *out, bool with_files)
{
	fputs("{\"clients\": ", out);
	return print_clients(out, with_files ? print_client_and_files : print_client);
}

static void print_lock(FILE *out, const struct lock_info *lock)
{
	const struct range *range = &lock->range;

	fprintf(out, ", \"kind\": \"%s\", \"type\": \"%s\", \"pid\": %u, \"start\": %" PRIu64,
		lock->flock ? "flock" : "fcntl", range->type == RIO_FS_LOCK_WRITE ? "write" : "read",
		range->pid, range->start);
	if (range->end == RIO_FS_LOCK_EOF)
		fputs(", \"end\": null", out);
	else
		fprintf(out, ", \"end\": %" PRIu64, range->end);
	fprintf(out, ", \"waiting\": %s, \"blocked_by\": ", truth(lock->waiting));
	if (lock->blocker)
		fprintf(out, "{\"client\": %" PRIu64 ", \"pid\": %u}", lock->blocker,
			lock->blocker_pid);
	else
		fputs("null", out);
}

static int print_locks(FILE *out, struct client *client, bool *any)
{
	struct lock_info *locks;
	struct filename name = {};
	int count = locks_list(client, &locks);

	for (int i = 0; i < count; i++) {
		fprintf(out, "%s{", comma(any));
		print_identity(out, "client", client);
		fputs(", ", out);
		print_file(out, client, &locks[i].fid, &name);
		print_lock(out, &locks[i]);
		fputc('}', out);
	}
	free(locks);
	return count < 0 ? count : 0;
}

int report_locks(FILE *out)
{
	fprintf(out, "{\"grace\": %s, \"locks\": ", truth(grace_active() || cluster_grace_suspected()));
	return print_clients(out, print_locks);
}

static void print_procedures(FILE *out)
{
#define NAME(name, number, ...)	[number] = #name,
	static const char *const names[] = { RIO_FS_PROCEDURES(NAME) };
	bool any = false;

	for (unsigned int proc = 0; proc < RIO_FS_NR_PROCS; proc++) {
		uint64_t tally[TALLY_SIZE] = {};

		stats_of_procedure(proc, tally);
		if (!calls_in(tally))
			continue;
		fprintf(out, "%s{", comma(&any));
		print_text(out, "procedure", names[proc]);
		print_tally(out, tally);
		fputc('}', out);
	}
}

static void print_exports(FILE *out)
{
	const struct policy *policy = access_lock();
	unsigned int count = policy->nr_exports;
	struct export *exports[EXPORTS_MAX];

	for (unsigned int i = 0; i < count; i++) {
		exports[i] = policy->exports[i];
		export_get(exports[i]);
	}
	access_unlock();

	for (unsigned int i = 0; i < count; i++) {
		uint64_t tally[TALLY_SIZE] = {};

		stats_of_export(exports[i], tally);
		fputs(i ? ", {" : "{", out);
		print_text(out, "export", exports[i]->path);
		print_tally(out, tally);
		fputc('}', out);
		export_put(exports[i]);
	}
}

static int print_client_tally(FILE *out, struct client *client, bool *any)
{
	uint64_t tally[TALLY_SIZE] = {};

	stats_of_client(client, tally);
	fprintf(out, "%s{", comma(any));
	print_identity(out, "client", client);
	print_tally(out, tally);
	fputc('}', out);
	return 0;
}

int report_stat(FILE *out, const struct rio_server *server)
{
	const char *name;
	uint64_t value;

	fputs("{\"server\": {", out);
	for (unsigned int i = 0; (name = rio_server_counter(server, i, &value)); i++)
		fprintf(out, "%s\"%s\": %" PRId64, i ? ", " : "", name, (int64_t)value);
	fputs("}, \"bucket_us\": [", out);
	for (int i = 0; i < TALLY_BUCKETS - 1; i++)
		fprintf(out, "%s%llu", i ? ", " : "", TALLY_BOUND_US(i));
	fputs("], \"procedures\": [", out);
	print_procedures(out);
	fputs("], \"exports\": [", out);
	print_exports(out);
	fputs("], \"clients\": ", out);
	return print_clients(out, print_client_tally);
}

int report_status(FILE *out)
{
	const struct policy *policy = access_lock();

	fprintf(out, "{\"pid\": %d, \"port\": %u, \"exports\": %u, \"keys\": %u, \"mistakes\": %u",
		getpid(), options.port, policy->nr_exports, policy->ring->count,
		policy_mistakes(policy));
	fprintf(out, ", \"tcp_port\": %u}", options.tcp_port);
	access_unlock();
	return 0;
}
