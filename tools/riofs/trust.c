// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE ignores the reply to a GETATTR that an invalidation has crossed, and then checks the
 * caller's rights by the mode and owner that it had before. A new mount's root has no rights at
 * all. So no recall may invalidate while new rights can be on their way to the kernel.
 *
 * They get no timeout until the kernel has them, which leaves nothing to invalidate. A thread
 * that asks again has dealt with its last reply.
 */
#include <sys/param.h>

#include "clock.h"
#include "lease.h"
#include "mount.h"
#include "store.h"
#include "trust.h"

/* Without a thread that asks twice, the kernel is taken to have new rights after this. */
#define SETTLE_NS	NS_PER_S

/* A timeout starts when its reply is written, and the daemon may be frozen before that. */
static __thread uint64_t longest_ns;	/* of those in this thread's reply */
static _Atomic unsigned int unwritten;	/* replies that have any */
static _Atomic uint64_t written_until_ns;
static uint64_t inherited_until_ns;

/*
 * For a thread that is slow to take its reply. A change that is not recalled returns later than
 * this after the term; see rio_term_trusted().
 */
static uint64_t late_ns(void)
{
	return lease_term_ns() / 32;
}

static bool has_rights(const struct trust *t, const struct rio_fs_attr *attr)
{
	return t->mode == attr->mode && t->uid == attr->uid && t->gid == attr->gid;
}

void trust_impose(struct trust *t, const struct rio_fs_attr *attr)
{
	t->mode = attr->mode;
	t->uid = attr->uid;
	t->gid = attr->gid;
	t->changed_ns = 0;
}

void trust_inherit(struct trust *t)
{
	t->inherited = true;
	t->acl_ns = store->made_ns;
	if (!inherited_until_ns)
		inherited_until_ns = store->leases_on ? store->lease_end_ns :
				     now_ns() + MAX(mnt.file_cache_ns, mnt.dir_cache_ns);
}

uint64_t trust_grant(struct trust *t, const struct rio_backing_seen *seen, uint64_t lifetime_ns,
		     pid_t asker)
{
	const struct rio_fs_attr *attr = &seen->attr;

	t->leased = lifetime_ns || lease_kinds(attr, seen->asked_ns) & RIO_FS_LEASE_META;
	if (!has_rights(t, attr)) {
		trust_impose(t, attr);
		t->changed_ns = now_ns();
		t->asker = -1;
	}
	if (t->changed_ns) {
		if ((asker < 0 || asker != t->asker) && now_ns() < t->changed_ns + SETTLE_NS) {
			t->asker = asker < 0 ? t->asker : asker;
			return 0;
		}
		t->changed_ns = 0;
	}
	if (!lifetime_ns)
		return 0;
	t->granted = true;
	if (!longest_ns)
		unwritten++;
	longest_ns = MAX(longest_ns, lifetime_ns);
	return lifetime_ns;
}

void trust_replied(void)
{
	if (!longest_ns)
		return;
	raise_to(&written_until_ns, now_ns() + longest_ns);
	longest_ns = 0;
	unwritten--;
}

/* The kernel keeps an ACL with no timeout, */
void trust_note_acl(struct trust *t)
{
	t->acl_ns = now_ns();
}

/* but forgets it before each GETATTR. */
void trust_note_getattr(struct trust *t)
{
	if (t->acl_ns && t->acl_ns + late_ns() < now_ns())
		t->acl_ns = 0;
}

static bool may_be_trusted(const struct trust *t, uint32_t kinds)
{
	if (t->acl_ns && kinds & RIO_FS_LEASE_META)
		return true;
	if (t->inherited && now_ns() < inherited_until_ns + late_ns())
		return true;
	return t->granted && (unwritten || now_ns() < written_until_ns + late_ns());
}

/* Outside a term, changes return before they are recalled. */
static bool may_await_rights(const struct trust *t)
{
	return t->changed_ns || !t->leased || !lease_left_ns();
}

/* Even with nothing to invalidate, that keeps a slow reply from replacing a newer one. */
bool trust_revoke(struct trust *t, uint32_t kinds)
{
	bool invalidates = may_be_trusted(t, kinds) || !may_await_rights(t);

	t->granted = false;
	t->inherited = false;
	if (kinds & RIO_FS_LEASE_META)
		t->leased = false;
	if (invalidates)
		t->acl_ns = 0;
	return invalidates;
}
