/* SPDX-License-Identifier: GPL-2.0 */
/* Keys as text, for modules that are given one. */
#ifndef _RIO_KEY_H
#define _RIO_KEY_H

#include <rio/rpc.h>

int rio_rpc_key_from_hex(u8 key[RIO_RPC_KEY_SIZE], const char *text);

#endif /* _RIO_KEY_H */
