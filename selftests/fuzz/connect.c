// SPDX-License-Identifier: GPL-2.0
/* The connection manager's private data: a request, an accept or a reject. */
#include <rio/proto/connect.h>
#include <rio/proto/credit.h>

#include "target.h"

#define PRIVATE_DATA_MAX	196

/* Under any terms that pass, a call can be sent and no timer is zero. */
static void check_usable(const struct rio_terms *terms)
{
	struct rio_credits credits;

	promise(terms->max_payload >= RIO_INLINE_MAX);
	promise(terms->credits <= terms->max_credits && terms->max_credits <= RIO_CREDITS_MAX);
	promise(terms->keepalive_ms >= RIO_KEEPALIVE_MIN_MS);
	promise(terms->keepalive_ms <= RIO_KEEPALIVE_MAX_MS);
	promise(rio_terms_within(terms, terms));

	rio_credits_init(&credits, RIO_CREDITS_MIN, terms->credits, terms->max_credits);
	promise(terms->credits >= RIO_CREDITS_MIN && rio_credits_may_send(&credits, false));
	promise(rio_credits_receive(&credits, terms->max_credits - terms->credits + 1));
	promise(!rio_credits_receive(&credits, terms->max_credits - terms->credits));
}

static bool check_terms(const void *data, size_t len)
{
	struct rio_connect given, built;
	struct rio_terms terms;
	enum rio_refusal flaw = rio_connect_parse(data, len, &terms);

	if (flaw) {
		/* Another try would meet the same peer. */
		promise(rio_refusal_errno(flaw) == -EPROTONOSUPPORT);
		return false;
	}
	promise(len >= sizeof(given));
	check_usable(&terms);

	memcpy(&given, data, sizeof(given));
	given.reserved0 = 0;
	given.reserved1[1] = 0;
	memset(&built, 0xa5, sizeof(built));
	rio_connect_build(&built, &terms);
	promise(!memcmp(&built, &given, sizeof(built)));
	return true;
}

static bool check_reject(const void *data, size_t len)
{
	unsigned int reason = rio_reject_parse(data, len);
	struct rio_reject built;

	if (!reason)
		return false;
	promise(len >= sizeof(built));
	promise(rio_refusal_errno(reason) < 0 && *rio_refusal_text(reason));
	rio_reject_build(&built, reason);
	promise(!memcmp(&built.magic, data, sizeof(built.magic)));
	promise(rio_reject_parse(&built, sizeof(built)) == reason);
	return true;
}

bool target_check(const uint8_t *data, size_t len)
{
	/* Private data may be absent, and has no alignment. */
	char *room = exact_copy(NULL, 0, len + 1);
	const void *copy = len ? memcpy(room + 1, data, len) : NULL;
	bool terms = check_terms(copy, len);
	bool reject = check_reject(copy, len);

	free(room);
	return terms || reject;
}

size_t target_sample(uint8_t data[SAMPLE_MAX])
{
	struct rio_connect connect;
	struct rio_reject reject;
	struct rio_terms terms;

	if (!pick(0, 3)) {
		rio_reject_build(&reject, pick(RIO_REFUSE_MAGIC, RIO_REFUSE_HANDSHAKE));
		memcpy(data, &reject, sizeof(reject));
		return sizeof(reject);
	}
	terms.features = pick(0, UINT32_MAX);
	terms.max_payload = pick(RIO_INLINE_MAX, UINT32_MAX);
	terms.keepalive_ms = pick(RIO_KEEPALIVE_MIN_MS, RIO_KEEPALIVE_MAX_MS);
	terms.affinity = pick(0, UINT32_MAX);
	terms.max_credits = pick(RIO_CREDITS_MIN, RIO_CREDITS_MAX);
	terms.credits = pick(RIO_CREDITS_MIN, terms.max_credits);
	rio_connect_build(&connect, &terms);
	memcpy(data, &connect, sizeof(connect));
	return pick(0, 1) ? sizeof(connect) : pick(sizeof(connect), PRIVATE_DATA_MAX);
}
