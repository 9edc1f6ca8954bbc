/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The spy stands between librio-server and the libraries that it calls, by the linker's
 * --wrap, and passes each call on to the real one. It can make a call fail instead, and it
 * keeps its own account of what the server holds and has posted. It knows nothing of the
 * library's insides, and acts only while host_is_running is set.
 *
 * In every case that links it, a grant without a posted receive fails the case at once.
 */
#ifndef SPY_H
#define SPY_H

#include <infiniband/verbs.h>

#include "host.h"

/*
 * A step is a call that can fail. It is known by its place in the code and by how often that
 * place has been visited since this call, which does not depend on the timing of other steps.
 * Makes @count steps in a row fail, from the first at which no failure has begun before. Only
 * the first @visits of each place are considered.
 */
void spy_fail_next(unsigned int visits, unsigned int count);
/* Lets every step succeed again. Return: the first function that failed, or NULL. */
const char *spy_stop_failing(void);
/* Whether a failure has ever begun at @function. */
bool spy_has_failed(const char *function);
/* Fails the case if the server still holds memory, a descriptor or an object of a device. */
void spy_expect_nothing_held(void);

/* While set, the server's sends seem never to complete. */
extern bool spy_hides_sends;
/* So many of the next READs leave out their last byte, and still succeed. */
extern unsigned int spy_short_reads;
/* The completion queue of the newest connection's receives can never be polled again. */
void spy_break_receive_cq(void);
/* While set, the server finds none of the device's events. */
extern bool spy_holds_events;
/* While set, a low-water event reaches the server as an error of that queue. */
extern bool spy_turns_limit_to_error;
/* How many events of @type the server has read. */
unsigned int spy_events(enum ibv_event_type type);

/* The rest is for the spy's own files. WRAP() starts the definition of a stand-in. */
#define WRAP(type, name, ...)			\
	type __real_##name(__VA_ARGS__);	\
	type __wrap_##name(__VA_ARGS__);	\
	type __wrap_##name(__VA_ARGS__)

/* Whether the calling stand-in is to fail. If so, errno is ENOMEM. */
#define FAILS(name) spy_step_fails(#name, __builtin_return_address(0))
bool spy_step_fails(const char *function, const void *address);
/* Return: @object, which may be NULL. */
void *spy_hold(const char *kind, void *object);
/* @err is what the function that frees @object returned. Return: @err. */
int spy_release(uintptr_t object, int err);

#endif /* SPY_H */
