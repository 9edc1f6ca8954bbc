// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Hosts and ports, from text and back. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include "address.h"
#include "escape.h"
#include "parse.h"

/* Cuts @text in two. Returns what is wrong with it, or NULL. */
static const char *split(char *text, char **host, uint16_t *port)
{
	char *colon = strchr(text, ':');
	uint64_t number;

	if (*text == '[') {
		char *bracket = strchr(++text, ']');

		if (!bracket || (bracket[1] && bracket[1] != ':'))
			return "write an IPv6 address as [ADDRESS] or [ADDRESS]:PORT";
		*bracket = '\0';
		colon = bracket[1] ? bracket + 1 : NULL;
	} else if (colon != strrchr(text, ':')) {
		colon = NULL;
	}
	if (colon) {
		*colon = '\0';
		if (rio_parse_number(colon + 1, 1, UINT16_MAX, &number))
			return "the port must be a number from 1 to 65535";
		*port = (uint16_t)number;
	}
	*host = rio_trim(text);
	return **host ? NULL : "it names no host";
}

/* The resolver would read 192.0.2.010 as octal, and 192.0.2 as 192.0.0.2. */
static const char *check_ipv4(const char *host)
{
	unsigned int parts = 0;

	if (host[strspn(host, "0123456789.")] || !strcmp(host, "0"))
		return NULL;
	for (const char *part = host; part; part = strchr(part, '.')) {
		part += *part == '.';
		if (part[0] == '0' && part[1] && part[1] != '.')
			return "write an IPv4 address without leading zeros";
		parts++;
	}
	return parts == 4 ? NULL : "an IPv4 address has four numbers";
}

int rio_address_resolve(const char *text, uint16_t port, struct sockaddr_storage *addrs,
			size_t max, char *why, size_t why_size)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char copy[NI_MAXHOST], service[8], *host = NULL;
	const char *problem = "it is too long";
	struct addrinfo *list;
	size_t count = 0;
	int err;

	if ((size_t)snprintf(copy, sizeof(copy), "%s", text) < sizeof(copy))
		problem = split(rio_trim(copy), &host, &port);
	if (!problem)
		problem = check_ipv4(host);
	if (problem) {
		snprintf(why, why_size, "bad address '%s': %s", RIO_ESCAPED(text), problem);
		return -EINVAL;
	}

	snprintf(service, sizeof(service), "%u", port);
	err = getaddrinfo(host, service, &hints, &list);
	if (err) {
		snprintf(why, why_size, "cannot resolve '%s': %s; check the name, or give an address",
			 RIO_ESCAPED(host), err == EAI_SYSTEM ? strerror(errno) : gai_strerror(err));
		return -ENXIO;
	}
	for (const struct addrinfo *ai = list; ai && count < max; ai = ai->ai_next) {
		memset(&addrs[count], 0, sizeof(*addrs));
		memcpy(&addrs[count++], ai->ai_addr, ai->ai_addrlen);
	}
	freeaddrinfo(list);
	return (int)count;
}

const char *rio_address_format(const void *sockaddr, char text[RIO_ADDRESS_TEXT_MAX])
{
	const struct sockaddr *addr = sockaddr;
	bool v6 = addr->sa_family == AF_INET6;
	char host[64], port[8];

	if (getnameinfo(addr, v6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in),
			host, sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		snprintf(text, RIO_ADDRESS_TEXT_MAX, "(no address)");
	else
		snprintf(text, RIO_ADDRESS_TEXT_MAX, v6 ? "[%s]:%s" : "%s:%s", host, port);
	return text;
}
