// SPDX-License-Identifier: GPL-2.0
/* The tables of holders and of their owners. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "holder.h"
#include "ids.h"

/* An owner has one id on all files, so that the server can find deadlocks. */
struct identity {
	struct owner owner;
	uint64_t id;
	unsigned int holders;
};

struct holders holders = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.keeper_needed = PTHREAD_COND_INITIALIZER,
	.all = TAILQ_HEAD_INITIALIZER(holders.all),
};

static void *identities, *current_holders;
static struct ids owner_ids;

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = left, *b = right;

	return a->id != b->id ? (a->id < b->id ? -1 : 1) : a->flock - b->flock;
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return compare_owners(&a->owner, &b->owner) ?: memcmp(&a->fh, &b->fh, sizeof(a->fh));
}

static void identity_put(struct identity *identity)
{
	if (--identity->holders)
		return;
	tdelete(identity, &identities, compare_owners);
	if (identity->id)
		ids_remove(&owner_ids, identity->id);
	free(identity);
}

static struct identity *identity_get(struct owner owner)
{
	struct identity **found = tfind(&owner, &identities, compare_owners), *identity;

	if (found) {
		(*found)->holders++;
		return *found;
	}
	identity = malloc(sizeof(*identity));
	if (!identity)
		return NULL;
	*identity = (struct identity){ owner, ids_add(&owner_ids, identity), 1 };
	if (identity->id && tsearch(identity, &identities, compare_owners))
		return identity;
	identity_put(identity);
	return NULL;
}

struct holder *holder_find(const struct node *node, struct owner owner)
{
	struct holder key, **found;

	key.owner = owner;
	key.fh = node->fh;
	found = tfind(&key, &current_holders, compare_holders);
	return found ? *found : NULL;
}

static struct holder *create(const struct node *node, struct owner owner)
{
	struct identity *identity = identity_get(owner);
	struct holder *h = identity ? malloc(sizeof(*h)) : NULL;

	if (h) {
		*h = (struct holder){
			.owner = owner,
			.fh = node->fh,
			.identity = identity,
			.id = identity->id,
			.turn_ended = PTHREAD_COND_INITIALIZER,
		};
		if (tsearch(h, &current_holders, compare_holders)) {
			TAILQ_INSERT_TAIL(&holders.all, h, link);
			return h;
		}
	}
	if (identity)
		identity_put(identity);
	free(h);
	return NULL;
}

static bool claim_add(struct holder *h, struct file *file)
{
	struct claim *claim;

	LIST_FOREACH(claim, &h->claims, holder_link)
		if (claim->file == file)
			return true;
	claim = malloc(sizeof(*claim));
	if (!claim)
		return false;
	*claim = (struct claim){ .holder = h, .file = file };
	LIST_INSERT_HEAD(&h->claims, claim, holder_link);
	LIST_INSERT_HEAD(&file->claims, claim, file_link);
	return true;
}

void claim_drop(struct claim *claim)
{
	LIST_REMOVE(claim, holder_link);
	LIST_REMOVE(claim, file_link);
	free(claim);
}

struct holder *holder_get(struct file *file, struct owner owner)
{
	struct holder *h = holder_find(file->node, owner) ?: create(file->node, owner);

	if (!h)
		return NULL;
	h->users++;
	h->grants[RIO_FS_LOCK_UNLOCK] = file->remote.grant;
	if (claim_add(h, file))
		return h;
	holder_put(h);
	return NULL;
}

static void retire(struct holder *h)
{
	if (!h->identity)
		return;
	tdelete(h, &current_holders, compare_holders);
	identity_put(h->identity);
	h->identity = NULL;
}

/* A new holder of the same owner would get the same id, and not wait for this one's calls. */
bool holder_retire(struct holder *h)
{
	if (h->identity && h->identity->holders > 1)
		return false;
	retire(h);
	return true;
}

void holder_put(struct holder *h)
{
	struct claim *claim, *next;

	if (--h->users || h->ranges.count)
		return;
	if (h->stray) {
		h->stray = false;
		keeper_repair(h, 0, RIO_FS_LOCK_EOF);
		return;
	}
	for (claim = LIST_FIRST(&h->claims); claim; claim = next) {
		next = LIST_NEXT(claim, holder_link);
		claim_drop(claim);
	}
	retire(h);
	TAILQ_REMOVE(&holders.all, h, link);
	pthread_cond_destroy(&h->turn_ended);
	free(h);
}

bool holder_weakens(const struct holder *h, const struct range *range)
{
	struct range held;

	if (range->type != RIO_FS_LOCK_READ)
		return false;
	for (uint64_t at = range->start; ranges_first(&h->ranges, at, range->end, &held);
	     at = held.end + 1)
		if (held.type == RIO_FS_LOCK_WRITE)
			return true;
	return false;
}

void holder_lose(struct holder *h, int err)
{
	struct claim *claim;

	say_limited("process %u has lost its locks on a file: %s", h->pid,
		    err == -ENOLCK ? "the server gave them up while we were away" : strerror(-err));
	LIST_FOREACH(claim, &h->claims, holder_link)
		claim->file->lost_lock = true;
	ranges_set(&h->ranges, &no_lock, SIZE_MAX);
	h->unheard = false;
	h->unsettled = true;
	keeper_repair(h, 0, RIO_FS_LOCK_EOF);
}
