// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Closing a stream, and saying why. Any code may do so at any time, since it only marks the
 * stream. The host ends it at its next turn.
 */
#include "internal.h"

/* Return: whether this is its first failure, and is news. */
bool rio_stream_mark(struct rio_stream *s)
{
	if (s->failed)
		return false;
	WRITE_ONCE(s->failed, true);
	s->host->wake(s);
	return !s->parting;
}

void rio_stream_violation(struct rio_stream *s, const char *cause)
{
	if (!rio_stream_mark(s))
		return;
	s->host->count(s, RIO_STREAM_PROTOCOL_ERRORS);
	s->host->log(s, "closed %s: protocol error: %s", s->base.name, cause);
}

void rio_stream_time_out(struct rio_stream *s, const char *what, __u32 ms)
{
	if (!rio_stream_mark(s))
		return;
	s->host->count(s, RIO_STREAM_TIMEOUTS);
	s->host->log(s, "closed %s: %s for %u ms", s->base.name, what, ms);
}

void rio_stream_fail(struct rio_stream *s, const char *cause)
{
	s->host->lock(s);
	if (rio_stream_mark(s))
		s->host->log(s, "closed %s: %s", s->base.name, cause);
	s->host->unlock(s);
}

void rio_stream_close(struct rio_stream *s)
{
	s->host->lock(s);
	rio_stream_mark(s);
	s->host->unlock(s);
}
