// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* From the names of hosts, servers and gateways to the kernel's addresses. */
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "private.h"

struct gateways {
	struct rio_dev_gateway *all;
	int count;
	uint16_t port;
	sa_family_t source;
	struct rio_error *error;
};

static int no_memory(struct rio_error *error)
{
	explain(error, "out of memory");
	return -ENOMEM;
}

int rio_host_resolve(const char *host, uint16_t port, struct rio_dev_addr *addrs, size_t max,
		     struct rio_error *error)
{
	struct sockaddr_storage found[RIO_DEV_GATEWAYS_MAX + 1];
	int count = rio_address_resolve(host, port, found, max, error->text, sizeof(error->text));

	for (int i = 0; i < count; i++)
		memcpy(&addrs[i], &found[i], sizeof(*addrs));
	return count;
}

int rio_server_resolve(const char *list, const char *separators, uint16_t port,
		       struct rio_dev_gateway *server, struct rio_error *error)
{
	char *copy = strdup(list), *rest = copy;
	int ret = copy ? 0 : no_memory(error);

	*server = (struct rio_dev_gateway){};
	while (rest && ret >= 0) {
		if (server->nr_addrs == RIO_DEV_ADDRS_MAX) {
			explain(error, "a server may have at most %u addresses", RIO_DEV_ADDRS_MAX);
			ret = -EINVAL;
			break;
		}
		ret = rio_host_resolve(strsep(&rest, separators), port,
				       &server->addrs[server->nr_addrs++], 1, error);
	}
	free(copy);
	return ret < 0 ? ret : 0;
}

static bool share_address(const struct rio_dev_gateway *a, const struct rio_dev_gateway *b)
{
	for (unsigned int i = 0; i < a->nr_addrs; i++)
		for (unsigned int n = 0; n < b->nr_addrs; n++)
			if (!memcmp(&a->addrs[i], &b->addrs[n], sizeof(a->addrs[i])))
				return true;
	return false;
}

/* One that is named twice keeps the longer of its lists. */
static int add(struct gateways *g, const struct rio_dev_gateway *gateway)
{
	int place;

	for (int i = 0; i < g->count; i++) {
		if (!share_address(&g->all[i], gateway))
			continue;
		if (gateway->nr_addrs > g->all[i].nr_addrs)
			g->all[i] = *gateway;
		return 0;
	}
	if (g->count == RIO_DEV_GATEWAYS_MAX) {
		explain(g->error, "a session may have at most %u gateways", RIO_DEV_GATEWAYS_MAX);
		return -EINVAL;
	}
	place = (int)arc4random_uniform(g->count + 1);
	g->all[g->count++] = g->all[place];
	g->all[place] = *gateway;
	return 0;
}

/* Each address of a name is a gateway, unless the source address cannot reach it. */
static int add_name(struct gateways *g, const char *name)
{
	struct rio_dev_addr addrs[RIO_DEV_GATEWAYS_MAX + 1];
	int count = rio_host_resolve(name, g->port, addrs, RIO_DEV_GATEWAYS_MAX + 1, g->error);
	int err = count < 0 ? count : 0;
	bool choosy = false;

	for (int i = 0; i < count; i++)
		choosy |= addrs[i].family == g->source;
	for (int i = 0; i < count && !err; i++)
		if (!choosy || addrs[i].family == g->source)
			err = add(g, &(struct rio_dev_gateway){ .addrs = { addrs[i] }, .nr_addrs = 1 });
	return err;
}

static int add_item(struct gateways *g, const char *item, const char *separators)
{
	struct rio_dev_gateway gateway;

	if (!strpbrk(item, separators))
		return add_name(g, item);
	return rio_server_resolve(item, separators, g->port, &gateway, g->error) ?: add(g, &gateway);
}

int rio_gateways_resolve(const struct rio_config *config, uint16_t port, sa_family_t source,
			 struct rio_dev_gateway *all, struct rio_error *error)
{
	struct gateways g = { all, 0, port, source, error };
	char *copy = strdup(config->gateways), *rest = copy;
	int err = copy ? add_item(&g, config->server, ",") : no_memory(error);

	while (rest && !err) {
		const char *item = strsep(&rest, RIO_GATEWAY_SEPARATORS);

		err = *item ? add_item(&g, item, "/") : 0;
	}
	free(copy);
	return err ?: g.count;
}
