// SPDX-License-Identifier: GPL-2.0
/*
 * FUSE ignores the reply to a GETATTR that an invalidation has crossed, and then checks the
 * caller's rights by the mode and owner that it had before. A new mount's root has no rights at
 * all. So no recall may invalidate while new rights are on their way to the kernel.
 *
 * A recall therefore invalidates only what the kernel still trusts, and new rights get no timeout
 * until the kernel has them. A thread that asks again has dealt with its last reply.
 */
#include "clock.h"
#include "lease.h"
#include "store.h"
#include "trust.h"

/*
 * For a thread that is slow to take its reply. A change that is not recalled returns later than
 * this after the usual term; see rio_term_trusted().
 */
#define LATE_NS		(250 * NS_PER_MS)
/* Without a thread that asks twice, the kernel is taken to have new rights after this. */
#define SETTLE_NS	NS_PER_S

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
	t->until_ns = store->leases_on ? store->lease_end_ns : UINT64_MAX;
	t->acl_ns = store->made_ns;
}

uint64_t trust_grant(struct trust *t, const struct rio_fs_attr *attr, uint64_t lifetime_ns,
		     pid_t asker)
{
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
	if (lifetime_ns && t->until_ns != UINT64_MAX)
		t->until_ns = leases_on() ? lease_latest_end_ns() : UINT64_MAX;
	return lifetime_ns;
}

/* The kernel keeps an ACL with no timeout, */
void trust_note_acl(struct trust *t)
{
	t->acl_ns = now_ns();
}

/* but forgets it before each GETATTR. */
void trust_note_getattr(struct trust *t)
{
	if (t->acl_ns && t->acl_ns + LATE_NS < now_ns())
		t->acl_ns = 0;
}

bool trust_revoke(struct trust *t, uint32_t kinds)
{
	if (t->until_ns < now_ns() - LATE_NS && !(t->acl_ns && kinds & RIO_FS_LEASE_META))
		return false;
	t->until_ns = 0;
	t->acl_ns = 0;
	return true;
}
