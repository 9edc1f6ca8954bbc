// SPDX-License-Identifier: GPL-2.0
/* A reload reads the files on a thread of its own, and the first loop swaps the result in. */
#include <stdio.h>
#include <sys/eventfd.h>

#include "access.h"
#include "advice.h"
#include "dispatch.h"
#include "handover.h"
#include "held.h"
#include "log.h"
#include "reload.h"

static struct rio_server *server;
static struct pool *loader;
static int loaded_event;

/* The loader reads @in_force, so the loop changes it only while none is at work. */
static struct policy *in_force;
static _Atomic(struct policy *) loaded;
static bool loading, wanted_again;

static void announce(const struct policy *policy, const struct policy *old)
{
	for (unsigned int i = 0; i < policy->nr_exports; i++) {
		bool known = false;

		for (unsigned int n = 0; old && n < old->nr_exports; n++)
			known |= old->exports[n] == policy->exports[i];
		if (!known)
			say("exporting %s on port %u", policy->exports[i]->path, options.port);
	}
}

static void load_job(struct job *job)
{
	struct policy *policy = policy_read(in_force);

	(void)job;
	if (policy && policy_start(policy, in_force)) {
		policy_free(policy);
		policy = NULL;
	}
	if (policy) {
		policy_advise(policy);
		handover_retry(policy);
	}
	loaded = policy;
	eventfd_write(loaded_event, 1);
}

void reload(void)
{
	static struct job job = { .run = load_job };

	wanted_again = loading;
	if (loading)
		say("another reload follows the one that is under way");
	else
		pool_submit(loader, &job);
	loading = true;
}

static void on_loaded(void *arg)
{
	struct policy *policy, *old;
	eventfd_t count;

	(void)arg;
	if (eventfd_read(loaded_event, &count))
		return;
	policy = atomic_exchange(&loaded, NULL);
	old = policy ? access_install(policy, server) : NULL;
	if (old == policy) {
		say("the reload has failed, and nothing has changed");
	} else {
		in_force = policy;
		announce(policy, old);
		held_resume(dispatch_start);
		say("reloaded the keys and exports: %u key(s) and %u export(s) in use, %u mistake(s)",
		    policy->ring->count, policy->nr_exports, policy_mistakes(policy));
	}
	policy_free(old);
	loading = false;
	if (wanted_again)
		reload();
}

/* Each cause but an empty folder of keys has been logged. */
static bool serves_nobody(const struct policy *policy)
{
	const struct keyring *ring = policy->ring;

	if (options.nr_keys && !ring->count && !ring->errors)
		say("%s holds no *.key file; make one with rioctl keygen", options.keys[0]);
	return (options.nr_keys && !ring->count) ||
	       (!policy->nr_exports && policy->config.mistakes);
}

int reload_prepare(void)
{
	in_force = policy_read(NULL);
	return !in_force || serves_nobody(in_force) ? -1 : 0;
}

int reload_start(struct rio_server *rpc_server)
{
	server = rpc_server;
	if (policy_start(in_force, NULL) || serves_nobody(in_force))
		return -1;
	policy_advise(in_force);
	if (access_install(in_force, server))
		return -1;

	loaded_event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	loader = loaded_event < 0 ? NULL : pool_create(1);
	if (!loader || rio_server_watch(server, loaded_event, on_loaded, NULL))
		return fail("cannot prepare for reloading: %m");
	return 0;
}

void reload_announce(void)
{
	announce(in_force, NULL);
	if (!in_force->nr_exports)
		say("exporting nothing on port %u", options.port);
}

/* The exports stay for serving_stop(). */
void reload_stop(void)
{
	pool_destroy(loader);
	keyring_free(in_force->ring);
	in_force->ring = NULL;
}

int check_configuration(void)
{
	struct policy *policy = policy_read(NULL);
	bool good;

	if (!policy)
		return -1;
	policy_advise(policy);
	policy_print(policy);
	good = !serves_nobody(policy) && !policy_mistakes(policy);
	policy_free(policy);
	return good ? 0 : -1;
}

/* It looks at no folder, since systemd's generators run before the disks are mounted. */
int list_configuration(void)
{
	const struct section *top, *section;
	struct config config;
	int err = config_read(&config, NULL);

	STAILQ_FOREACH(top, &config.exports, entry) {
		puts(top->name);
		for_each_section(section, top)
			if (section->subfolder)
				printf("%s/%s\n", top->name, section->subfolder);
	}
	err = err || config.mistakes ? -1 : 0;
	config_clear(&config);
	return err;
}
