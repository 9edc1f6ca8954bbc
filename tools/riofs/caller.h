/* SPDX-License-Identifier: GPL-2.0 */
/* The process whose request this thread serves, and when to stop waiting for its sake. */
#ifndef RIOFS_CALLER_H
#define RIOFS_CALLER_H

#include <errno.h>
#include <fuse_lowlevel.h>
#include <pthread.h>
#include <stdbool.h>

/* @pid is 0 for the kernel's own requests. @closing: the request is a FLUSH. */
void caller_begin(pid_t pid, bool closing);
/* From here on nothing interrupts this thread. It may be called twice. */
void caller_end(void);
/* Once true, this thread's system calls are interrupted until the request ends. */
bool caller_gave_up(void);
/* Undoes a giving up, so that the request can wait again. A dying caller gives up anew. */
void caller_forgive(void);
/* Between a call with true and one with false, any signal makes the caller give up. */
void caller_heed_signals(fuse_req_t req, bool heed);

/* These return 0, perhaps early, or -EINTR if the caller gave up. */
int caller_sleep(unsigned int ms);
int caller_wait(pthread_cond_t *cond, pthread_mutex_t *mutex);

/* For the main thread: call callers_watch() when this descriptor is readable, ... */
int callers_start(void);
/* ... or after as many milliseconds as it last returned, if that is not negative. */
int callers_watch(void);

#endif
