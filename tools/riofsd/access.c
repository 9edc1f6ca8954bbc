// SPDX-License-Identifier: GPL-2.0
/*
 * A session remembers the verdict for each export that it uses, and each address that it uses it
 * from. So a call takes only its session's lock. A reload judges all those again, and leaves alone
 * the sessions for which nothing changes. It recalls the leases of the others, and ends those that
 * have used an export which is gone: that frees their files and locks, and then the export.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "access.h"
#include "holder.h"
#include "log.h"

/* It comes before a client's lock, the lock of leases and the RPC library's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct policy *current;
static atomic_uint generation;
static TAILQ_HEAD(, client) clients = TAILQ_HEAD_INITIALIZER(clients);
static unsigned int nr_clients;

const struct policy *access_lock(void)
{
	pthread_mutex_lock(&lock);
	return current;
}

void access_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

unsigned int access_generation(void)
{
	return generation;
}

static bool caller_of(const struct client *client, const struct origin *origin,
		      struct caller *caller)
{
	*caller = (struct caller){ client->key, *origin };
	return client->key || !client->key_label[0];
}

bool access_caller(const struct op *op, struct caller *caller)
{
	return caller_of(op->client, &op->origin, caller);
}

/* The session of a revoked key is ending, and the key may come back, so its calls wait. */
static struct verdict judge(const struct client *client, const struct origin *origin,
			    uint32_t id)
{
	struct caller caller;

	if (!caller_of(client, origin, &caller))
		return (struct verdict){ .err = LEFT_OUT };
	return judge_handle(current, &caller, id);
}

static struct use *find_use(const struct client *client, uint32_t id)
{
	struct use *use;

	SLIST_FOREACH(use, &client->uses, entry)
		if (use->export->id == id)
			break;
	return use;
}

static struct route *find_route(struct use *use, const struct origin *origin)
{
	for (unsigned int i = 0; i < MIN(use->nr_routes, ROUTES_MAX); i++)
		if (IN6_ARE_ADDR_EQUAL(&use->routes[i].origin.address, &origin->address) &&
		    use->routes[i].origin.encrypted == origin->encrypted)
			return &use->routes[i];
	return NULL;
}

static struct use *add_use(struct client *client, struct export *export)
{
	struct use *use = calloc(1, sizeof(*use));

	if (!use)
		return NULL;
	use->export = export;
	export_get(export);
	SLIST_INSERT_HEAD(&client->uses, use, entry);
	return use;
}

/* Gives @op the verdict, and notes it in the session. Returns the verdict's error, or its own. */
static int remember(struct op *op, const struct verdict *verdict)
{
	struct client *client = op->client;
	struct route *route;
	struct use *use;
	int err = verdict->err;

	if (!verdict->export)
		return err;
	pthread_mutex_lock(&client->lock);
	use = find_use(client, verdict->export->id) ?: add_use(client, verdict->export);
	if (!use) {
		err = -ENOMEM;
	} else if (use->export != verdict->export) {
		/* Another disk has taken its place, and this session is ending. */
		err = LEFT_OUT;
	} else {
		route = find_route(use, &op->origin) ?:
			&use->routes[use->nr_routes++ % ROUTES_MAX];
		*route = (struct route){ op->origin, err, verdict->rights };
		op->export = use->export;
		op->rights = verdict->rights;
	}
	pthread_mutex_unlock(&client->lock);
	return err;
}

/* Returns whether the session had no mount of that export before. */
static bool note_mount(const struct op *op, const char *path)
{
	struct use *use = find_use(op->client, op->export->id);
	bool first = !use->mounted;

	free(use->mounted);
	use->mounted = strdup(path);
	return first;
}

void access_mounted(const struct op *op, const char *path)
{
	bool first;

	pthread_mutex_lock(&lock);
	first = note_mount(op, path);
	pthread_mutex_unlock(&lock);
	(first ? say : say_limited)("%s mounted %s (%s, squash %s)", op->client->name, path,
				    op->rights.read_only ? "read-only" : "read-write",
				    squash_name(op->rights.squash));
}

/* A client that finds a new session does not mount again, so only its export is known. */
static int judge_first_call(struct op *op, uint32_t id)
{
	struct verdict verdict;
	bool resumes;
	int err;

	pthread_mutex_lock(&lock);
	verdict = judge(op->client, &op->origin, id);
	err = remember(op, &verdict);
	resumes = !err && !find_use(op->client, id)->mounted && note_mount(op, op->export->path);
	pthread_mutex_unlock(&lock);
	if (resumes)
		say("%s resumed its mount of %s", op->client->name, op->export->path);
	return err;
}

int access_handle(struct op *op, uint32_t id)
{
	struct client *client = op->client;
	struct route *route;
	struct use *use;
	int err = 0;

	pthread_mutex_lock(&client->lock);
	use = find_use(client, id);
	route = use ? find_route(use, &op->origin) : NULL;
	if (route) {
		err = route->err;
		op->export = use->export;
		op->rights = route->rights;
	}
	pthread_mutex_unlock(&client->lock);
	return route ? err : judge_first_call(op, id);
}

int access_mount(struct op *op, const char *path, const char **rest)
{
	struct verdict verdict = { .err = -EACCES };
	struct caller caller;
	int err;

	pthread_mutex_lock(&lock);
	if (access_caller(op, &caller))
		verdict = judge_mount(current, &caller, path, rest);
	err = remember(op, &verdict);
	pthread_mutex_unlock(&lock);
	return err == -EACCES && verdict.lacks_tls ? -ENOPROTOOPT : err;
}

static void end_session(struct client *client)
{
	pthread_mutex_lock(&lock);
	if (client->session)
		rio_server_session_close(client->session);
	pthread_mutex_unlock(&lock);
}

static void dismiss(struct client *client)
{
	if (!atomic_exchange(&client->dismissed, true) && !holder_dismiss(client, end_session))
		rio_server_session_close(client->session);
}

static bool is_in_force(const struct export *export)
{
	for (size_t i = 0; i < current->nr_ids; i++)
		if (current->ids[i].export == export)
			return true;
	return false;
}

/* Returns whether a verdict has changed, or may have. */
static bool judge_again(struct client *client, struct use *use)
{
	bool changed = use->nr_routes > ROUTES_MAX;

	for (unsigned int i = 0; i < MIN(use->nr_routes, ROUTES_MAX); i++) {
		struct route *route = &use->routes[i];
		struct verdict verdict = judge(client, &route->origin, use->export->id);

		if (verdict.export && verdict.export != use->export)
			verdict.err = LEFT_OUT;
		changed |= verdict.err != route->err ||
			   !rights_equal(&verdict.rights, &route->rights);
		pthread_mutex_lock(&client->lock);
		route->err = verdict.err;
		route->rights = verdict.rights;
		pthread_mutex_unlock(&client->lock);
	}
	return changed;
}

/* The library ends the session of a key whose secret has changed, too. */
static void find_key_again(struct client *client)
{
	const struct rio_keyfile *old = client->key;
	const struct rio_keyfile *key = key_by_label(current->ring, client->key_label);

	client->key = key && !memcmp(key->secret, old->secret, sizeof(key->secret)) ? key : NULL;
	if (!client->key)
		client->dismissed = true;
}

static void review(struct client *client)
{
	bool changed = false;
	struct use *use;

	if (client->key)
		find_key_again(client);
	SLIST_FOREACH(use, &client->uses, entry) {
		changed |= judge_again(client, use);
		if (!is_in_force(use->export) && !client->dismissed) {
			say("ending the session of %s, since %s is no longer exported",
			    client->name, use->export->path);
			dismiss(client);
		}
	}
	if (changed)
		holder_recall_everything(client);
}

/* A session that the new keys end cannot leave before it has been reviewed. */
struct policy *access_install(struct policy *policy, struct rio_server *server)
{
	struct policy *old = policy;
	struct client *client;
	int err;

	pthread_mutex_lock(&lock);
	err = rio_server_set_keys(server, policy->ring->keys, policy->ring->count);
	if (!err) {
		old = current;
		current = policy;
		TAILQ_FOREACH(client, &clients, entry)
			if (client->session)
				review(client);
		generation++;
	}
	pthread_mutex_unlock(&lock);
	if (err)
		say("cannot use the keys: %s", strerror(-err));
	return old;
}

void access_enter(struct client *client)
{
	static uint64_t last_id;
	const struct keyring *ring;

	pthread_mutex_lock(&lock);
	ring = current->ring;
	client->key = key_by_label(ring, client->key_label);
	if (client->key)
		memcpy(client->key_name, ring->names[client->key - ring->files].first,
		       RIO_KEYFILE_NAME_MAX);
	client->id = ++last_id;
	TAILQ_INSERT_TAIL(&clients, client, entry);
	nr_clients++;
	pthread_mutex_unlock(&lock);
}

void access_leave(struct client *client, bool server_stops)
{
	const struct use *use;

	pthread_mutex_lock(&lock);
	client->session = NULL;
	client->key = NULL;
	pthread_mutex_unlock(&lock);

	SLIST_FOREACH(use, &client->uses, entry)
		if (use->mounted && !server_stops)
			say("%s %s %s", client->name,
			    client->moves ? "went to another gateway for" :
			    client->dismissed ? "lost its mount of" : "unmounted", use->mounted);
}

void access_forget(struct client *client)
{
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&clients, client, entry);
	nr_clients--;
	pthread_mutex_unlock(&lock);
}

struct client **access_clients(void)
{
	struct client **all, *client;
	size_t count = 0;

	pthread_mutex_lock(&lock);
	all = calloc(nr_clients + 1, sizeof(*all));
	TAILQ_FOREACH(client, &clients, entry) {
		if (!all)
			break;
		client->refs++;
		all[count++] = client;
	}
	pthread_mutex_unlock(&lock);
	return all;
}

bool access_evict(uint64_t id)
{
	struct client *client;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(client, &clients, entry)
		if (client->id == id)
			break;
	if (client && client->session) {
		say("evicting %s", client->name);
		dismiss(client);
	}
	pthread_mutex_unlock(&lock);
	return client;
}
