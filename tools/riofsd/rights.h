/* SPDX-License-Identifier: GPL-2.0 */
/* What a client may do on an export that admits it. */
#ifndef RIOFSD_RIGHTS_H
#define RIOFSD_RIGHTS_H

#include <endian.h>
#include <stdbool.h>
#include <sys/types.h>

#include <rio/fs.h>

#define NOBODY	65534

enum squash { SQUASH_NONE, SQUASH_ROOT, SQUASH_ALL };

/* Each call takes a copy, since a reload can change them. */
struct rights {
	bool read_only;
	enum squash squash;
	uid_t anon_uid;
	gid_t anon_gid;
};

static inline bool is_squashed(const struct rights *rights, unsigned int id)
{
	return rights->squash == SQUASH_ALL || (rights->squash == SQUASH_ROOT && !id);
}

static inline uid_t squash_uid(const struct rights *rights, uid_t uid)
{
	return is_squashed(rights, uid) ? rights->anon_uid : uid;
}

static inline gid_t squash_gid(const struct rights *rights, gid_t gid)
{
	return is_squashed(rights, gid) ? rights->anon_gid : gid;
}

static inline bool rights_equal(const struct rights *a, const struct rights *b)
{
	return a->read_only == b->read_only && a->squash == b->squash &&
	       a->anon_uid == b->anon_uid && a->anon_gid == b->anon_gid;
}

static inline const char *squash_name(enum squash squash)
{
	return squash == SQUASH_ALL ? "all" : squash == SQUASH_ROOT ? "root" : "none";
}

/* The flags of MOUNT and EXPORTS. */
static inline __le32 rights_flags(const struct rights *rights)
{
	return htole32((rights->read_only ? RIO_FS_MOUNT_RDONLY : 0) |
		       (rights->squash ? RIO_FS_MOUNT_SQUASH : 0) |
		       (rights->squash == SQUASH_ALL ? RIO_FS_MOUNT_SQUASH_ALL : 0));
}

#endif
