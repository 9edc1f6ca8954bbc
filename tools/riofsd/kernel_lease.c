// SPDX-License-Identifier: GPL-2.0
/*
 * fanotify tells of a write only afterwards, which is too late for close-to-open. A kernel
 * lease holds back whoever opens the file for writing, our own workers too. It is given up
 * when the clients have given back their CONTENT leases, and with them their cached opens.
 */
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>

#include "common/container.h"
#include "kernel_lease.h"
#include "lease.h"

struct kernel_lease {
	int fd;				/* first, for tsearch() */
	struct desc *desc;		/* with a reference, so it is never evicted */
	LIST_ENTRY(kernel_lease) entry;	/* until it breaks */
	bool breaking;
	struct lease_waiter waiter;
};

/* Guards what follows and node->kernel_lease. It comes before node_lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, kernel_lease) intact;
static void *by_fd;
static unsigned int count;

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static bool install(struct desc *desc)
{
	struct kernel_lease *kl;

	if (desc->node->kernel_lease || count >= descs_max() / 4 ||
	    fcntl(desc->fd, F_SETSIG, KERNEL_LEASE_SIGNAL) || fcntl(desc->fd, F_SETLEASE, F_RDLCK))
		return false;
	kl = malloc(sizeof(*kl));
	if (kl)
		*kl = (struct kernel_lease){ .fd = desc->fd, .desc = desc };
	if (!kl || !tsearch(kl, &by_fd, compare)) {
		fcntl(desc->fd, F_SETLEASE, F_UNLCK);
		free(kl);
		return false;
	}
	LIST_INSERT_HEAD(&intact, kl, entry);
	desc->node->kernel_lease = kl;
	count++;
	return true;
}

void kernel_lease_take(struct node *node, const struct export *export)
{
	struct desc *desc;
	bool taken;

	if (node->kernel_lease || desc_get(node, export, RIO_FS_OPEN_READ, &desc))
		return;
	pthread_mutex_lock(&lock);
	taken = install(desc);
	pthread_mutex_unlock(&lock);
	if (!taken)
		desc_put(desc);
}

bool kernel_lease_holds(struct node *node)
{
	bool holds;

	pthread_mutex_lock(&lock);
	holds = node->kernel_lease && !node->kernel_lease->breaking;
	pthread_mutex_unlock(&lock);
	return holds;
}

static void end_and_unlock(struct kernel_lease *kl)
{
	fcntl(kl->fd, F_SETLEASE, F_UNLCK);
	tdelete(kl, &by_fd, compare);
	kl->desc->node->kernel_lease = NULL;
	count--;
	pthread_mutex_unlock(&lock);
	desc_put(kl->desc);
	free(kl);
}

void kernel_lease_drop(struct node *node,
		       bool (*is_unneeded)(const struct node *node, const void *arg),
		       const void *arg)
{
	struct kernel_lease *kl;
	bool drop;

	if (!node->kernel_lease)
		return;
	pthread_mutex_lock(&lock);
	kl = node->kernel_lease;
	pthread_mutex_lock(&node_lock);
	drop = kl && !kl->breaking && is_unneeded(node, arg);
	pthread_mutex_unlock(&node_lock);
	if (drop) {
		LIST_REMOVE(kl, entry);
		end_and_unlock(kl);
	} else {
		pthread_mutex_unlock(&lock);
	}
}

static void recalled(struct lease_waiter *waiter)
{
	pthread_mutex_lock(&lock);
	end_and_unlock(container_of(waiter, struct kernel_lease, waiter));
}

/* F_GETLEASE tells what a lease that is being broken has to become. */
static bool is_wanted(const struct kernel_lease *kl)
{
	return !kl->breaking && fcntl(kl->fd, F_GETLEASE) != F_RDLCK;
}

static struct kernel_lease *find_wanted(int fd)
{
	struct kernel_lease *kl, **found;

	if (fd >= 0) {
		found = tfind(&fd, &by_fd, compare);
		return found && is_wanted(*found) ? *found : NULL;
	}
	LIST_FOREACH(kl, &intact, entry)
		if (is_wanted(kl))
			break;
	return kl;
}

void kernel_lease_break(int fd)
{
	for (;;) {
		struct lease_change change = { .kinds = RIO_FS_LEASE_CONTENT };
		struct kernel_lease *kl;

		pthread_mutex_lock(&lock);
		kl = find_wanted(fd);
		if (kl) {
			kl->breaking = true;
			LIST_REMOVE(kl, entry);
		}
		pthread_mutex_unlock(&lock);
		if (!kl)
			return;
		change.key = fid_hash(&kl->desc->node->fid);
		kl->waiter.done = recalled;
		if (!leases_changed(&change, 1, NULL, &kl->waiter))
			recalled(&kl->waiter);
	}
}
