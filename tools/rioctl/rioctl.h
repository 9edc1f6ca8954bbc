/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands of rioctl share. */
#ifndef RIOCTL_H
#define RIOCTL_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include <rio/librio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define EXIT_USAGE		2
#define NS_PER_MS		UINT64_C(1000000)
#define NS_PER_SECOND		UINT64_C(1000000000)

/* A command gets the arguments from its own name on, and returns the exit status. */
int abort_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int calls_main(int argc, char **argv);
int clients_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int evict_main(int argc, char **argv);
int exports_main(int argc, char **argv);
int keygen_main(int argc, char **argv);
int locks_main(int argc, char **argv);
int mounts_main(int argc, char **argv);
int ping_main(int argc, char **argv);
int restart_main(int argc, char **argv);
int stat_main(int argc, char **argv);
int trace_main(int argc, char **argv);

/* system.c */
extern volatile sig_atomic_t interrupted;

/* From here on, a signal that would end the program sets @interrupted. */
void catch_interrupts(void);
__attribute__((format(printf, 1, 2), noreturn)) void die(const char *format, ...);
/* Like reallocarray(), but running out of memory is fatal. */
void *resize(void *array, size_t count, size_t size);
uint64_t now_ns(void);
/* Returns early if interrupted. */
void sleep_until(uint64_t ns);
/* Reads a file's first line, without the newline. It is empty after a failure. */
__attribute__((format(printf, 3, 4)))
bool read_line(char *line, size_t size, const char *path_format, ...);

/* sessions.c */
struct rio *open_device(unsigned int depth);
/* Returns the length of an array, which the caller frees, or a negative errno. */
int list_sessions(struct rio *rio, struct rio_session_info **sessions);
/* The same, where a failure is fatal. */
int need_sessions(struct rio *rio, struct rio_session_info **sessions);
const char *session_state_name(const struct rio_session_info *session);
/* Writes the JSON members "label" and "peer". */
void print_session_names(const struct rio_session_info *session);

/* procedures.c */
#define PROCEDURE_NAME_MAX 48

const char *procedure_name(char name[PROCEDURE_NAME_MAX], uint32_t service, uint16_t procedure);

/* stopped.c */
struct process {
	int pid;
	int parent;
	bool stopped;
	bool traced;	/* held by a debugger, perhaps only for one system call */
	char name[64];
};

/* Returns false if the process is gone. */
bool process_read(int pid, struct process *process);
/* Finds the stopped processes that have /dev/rio open. The caller frees the array. */
size_t find_stopped(struct process **processes);

#endif /* RIOCTL_H */
