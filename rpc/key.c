// SPDX-License-Identifier: GPL-2.0
/*
 * Keys as text.
 */
#include <linux/string.h>
#include <rio/key.h>

#include "compat/compat.h"

/**
 * rio_rpc_key_from_hex() - read a key's secret
 * @key: where to put it
 * @text: 64 hexadecimal digits of either case, with any white space around them
 *
 * Context: any.
 * Return: 0, or -EINVAL if @text is anything else.
 */
int rio_rpc_key_from_hex(u8 key[RIO_RPC_KEY_SIZE], const char *text)
{
	text = skip_spaces(text);
	if (hex2bin(key, text, RIO_RPC_KEY_SIZE) || *skip_spaces(text + 2 * RIO_RPC_KEY_SIZE))
		return -EINVAL;
	return 0;
}
EXPORT_SYMBOL_RIO(rio_rpc_key_from_hex);
