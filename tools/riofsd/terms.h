/* SPDX-License-Identifier: GPL-2.0 */
/* The file that tells the next run which terms it has to wait for. Any thread. */
#ifndef RIOFSD_TERMS_H
#define RIOFSD_TERMS_H

#include <stdbool.h>
#include <stdint.h>

/* Call it after state_open(). Returns 0, or -1 after a message. */
int terms_open(const char *state_dir, uint16_t port);
void terms_close(void);

/* When the last term that an earlier run has left ends. The client @id has given up its own. */
uint64_t terms_earlier_end(uint64_t id);

/* Returns a slot for the client @id, or -EUSERS. */
int term_add(uint64_t id);
void term_set(unsigned int slot, uint64_t end_ns);
void term_remove(unsigned int slot);

/* These may wait for the disk, and are for one thread. The first returns 0 or -errno. */
int term_save(unsigned int slot);
void terms_save(void);

#endif
