/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* Hosts and ports, from text and back. */
#ifndef RIO_COMMON_ADDRESS_H
#define RIO_COMMON_ADDRESS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#define RIO_ADDRESS_TEXT_MAX 80
/* Between the items of a list of gateways. mount(8) passes on the quotes around a list. */
#define RIO_GATEWAY_SEPARATORS	"+,; \t\r\n\""

/*
 * Resolves HOST, HOST:PORT, an IPv6 address, [IPV6] or [IPV6]:PORT; @port serves
 * where @text has none. Returns how many addresses it stored, 1 to @max, or a
 * negative errno with a line for people in @why.
 */
int rio_address_resolve(const char *text, uint16_t port, struct sockaddr_storage *addrs,
			size_t max, char *why, size_t why_size);
/* Writes 192.0.2.7:7471 or [2001:db8::7]:7471, and returns @text. */
const char *rio_address_format(const void *sockaddr, char text[RIO_ADDRESS_TEXT_MAX]);

#endif /* RIO_COMMON_ADDRESS_H */
