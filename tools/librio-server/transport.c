// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* What every transport does for a connect request that gets nowhere, or whose connection ends. */
#include "common/address.h"
#include "transport.h"

/* Logs and counts a refusal of @peer, and makes @wire its reject. @error is an errno, or 0. */
void rs_refusal(struct rs_loop *loop, const void *peer, enum rio_refusal reason, int error,
		struct rio_reject *wire)
{
	char name[RIO_ADDRESS_TEXT_MAX];

	rs_log(loop, reason == RIO_REFUSE_STOPPING ? LOG_INFO : LOG_WARNING, "refused %s: %s%s%s",
	       rio_address_format(peer, name), rio_refusal_text(reason), error ? ": " : "",
	       error ? rs_strerror(error) : "");
	loop->count.refusals++;
	rio_reject_build(wire, reason);
}

/* Gives up the place that the first loop took for a request, and its count as a connection. */
void rs_transports_uncount(struct rs_transports *all, struct rs_loop *loop, uint32_t affinity)
{
	rs_place_put(&all->places, affinity);
	if (!--all->connections)
		rs_loop_poke(loop->all[0]);
}
