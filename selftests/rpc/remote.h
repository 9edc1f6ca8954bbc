/* SPDX-License-Identifier: GPL-2.0 */
/* rio-testd in the server guest, and packet filters between the guests. */
#ifndef REMOTE_H
#define REMOTE_H

/* Shell commands. Dropping on input keeps the sender from hearing of it. */
#define FILTER(rule) \
	"nft \"table inet test { chain input { type filter hook input priority 0; " rule "; }; }\""
#define NO_FILTER "nft delete table inet test"
/* @code has no single quote. */
#define ON_SERVER(code) ". ../lib/guests.sh; on_server eval '" code "'"

void remote_start(void);
/* Closes the sessions, checks that exactly @runs handlers have run, and stops the server. */
void remote_finish(unsigned int runs);
/* Both guests drop all that arrives on @netdev, until the link is mended. */
void remote_cut(const char *netdev);
void remote_mend(void);

#endif /* REMOTE_H */
