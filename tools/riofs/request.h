/* SPDX-License-Identifier: GPL-2.0 */
/* Which of FUSE's requests have been begun, so that the next daemon can tell when they come again. */
#ifndef RIOFS_REQUEST_H
#define RIOFS_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct fuse_in_header;

int requests_restore(void);

/* A worker calls the first pair once, and the second around each request. */
int request_thread_begin(void);
void request_thread_end(void);
void request_begin(const struct fuse_in_header *in);
void request_end(const struct fuse_in_header *in);

/* Whether an earlier daemon had begun the thread's request, if that changes names or appends. */
bool request_may_have_run(void);
/* For an open: the id that an earlier daemon gave it, which the kernel never heard; or 0. */
uint64_t request_made_before(void);
void request_made(uint64_t id);

/* Waits until no request is in progress that could not be repeated, and holds new ones back. */
bool requests_pause(const struct timespec *until);
void requests_continue(void);

#endif
