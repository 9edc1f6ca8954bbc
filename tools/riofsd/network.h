/* SPDX-License-Identifier: GPL-2.0 */
/* Ranges of IP addresses. An IPv4 address is kept in its IPv6 form, ::ffff:192.0.2.7. */
#ifndef RIOFSD_NETWORK_H
#define RIOFSD_NETWORK_H

#include <netinet/in.h>
#include <stdbool.h>

#define NETWORK_TEXT_MAX	(INET6_ADDRSTRLEN + 4)

struct network {
	struct in6_addr address;
	unsigned int bits;
};

/* Takes ADDRESS, ADDRESS/BITS or "any". */
bool network_parse(const char *text, struct network *network);
const char *network_format(const struct network *network, char text[NETWORK_TEXT_MAX]);
/* The connection that a call came on, as far as rights depend on it. */
struct origin {
	struct in6_addr address;
	bool encrypted;
};

bool network_contains(const struct network *network, const struct in6_addr *address);

void address_of(const struct sockaddr *sockaddr, struct in6_addr *address);

#endif
