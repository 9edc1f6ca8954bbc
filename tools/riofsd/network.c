// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/parse.h"
#include "network.h"

#define IPV4_AT		96	/* bits before an IPv4 address in its IPv6 form */

static void map_ipv4(struct in_addr v4, struct in6_addr *address)
{
	*address = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4.s_addr } };
}

void address_of(const struct sockaddr *sockaddr, struct in6_addr *address)
{
	if (sockaddr->sa_family == AF_INET)
		map_ipv4(((const struct sockaddr_in *)sockaddr)->sin_addr, address);
	else if (sockaddr->sa_family == AF_INET6)
		*address = ((const struct sockaddr_in6 *)sockaddr)->sin6_addr;
	else
		*address = in6addr_any;
}

bool network_parse(const char *text, struct network *network)
{
	size_t len = strcspn(text, "/");
	char host[INET6_ADDRSTRLEN] = "";
	unsigned int before = 0;
	struct in_addr v4;
	uint64_t bits;

	*network = (struct network){};
	if (!strcasecmp(text, "any") || !strcmp(text, "*"))
		return true;
	if (len >= sizeof(host))
		return false;
	memcpy(host, text, len);
	if (inet_pton(AF_INET, host, &v4) == 1) {
		map_ipv4(v4, &network->address);
		before = IPV4_AT;
	} else if (inet_pton(AF_INET6, host, &network->address) != 1) {
		return false;
	}
	bits = 128 - before;
	if (text[len] && rio_parse_number(text + len + 1, 0, bits, &bits))
		return false;
	network->bits = before + bits;
	return true;
}

const char *network_format(const struct network *network, char text[NETWORK_TEXT_MAX])
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&network->address) && network->bits >= IPV4_AT;

	inet_ntop(v4 ? AF_INET : AF_INET6, network->address.s6_addr + (v4 ? IPV4_AT / 8 : 0), text,
		  INET6_ADDRSTRLEN);
	if (network->bits < 128)
		sprintf(strchr(text, '\0'), "/%u", network->bits - (v4 ? IPV4_AT : 0));
	return network->bits ? text : "any";
}

bool network_contains(const struct network *network, const struct in6_addr *address)
{
	unsigned int whole = network->bits / 8, rest = network->bits % 8;
	const uint8_t *a = network->address.s6_addr, *b = address->s6_addr;

	return !memcmp(a, b, whole) && (!rest || !((a[whole] ^ b[whole]) >> (8 - rest)));
}
