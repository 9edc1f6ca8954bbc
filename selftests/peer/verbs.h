/* SPDX-License-Identifier: GPL-2.0 */
/* What the scripted peer's files share, and tests do not need. */
#ifndef PEER_VERBS_H
#define PEER_VERBS_H

#include <rdma/rdma_cma.h>
#include <sys/queue.h>

#include "lib/provider.h"
#include "peer.h"

enum {
	PEER_SEND_MAX = 2 * PEER_FRAME_MAX,
	PEER_EXPOSED_MAX = 16,
};

struct peer_mail {
	STAILQ_ENTRY(peer_mail) node;
	struct peer_frame frame;
};

struct peer_exposed {
	struct ibv_mr *mr;
	struct ibv_mw *window;
};

/* Belongs to its struct peer. One send is in flight at a time. */
struct peer_verbs {
	LIST_ENTRY(peer_verbs) node;
	struct peer *peer;
	unsigned int number;		/* names it in the transcript */
	struct peer_stream *stream;	/* on TCP, in the place of all that is of verbs */
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_mr *mr;		/* the data, the send buffer and the receives */
	uint8_t *send_buffer;
	uint8_t *receives;
	struct peer_exposed exposed[PEER_EXPOSED_MAX];
	unsigned int nr_exposed;

	bool wants_srq;
	bool established;
	bool sending;
	enum ibv_wc_status send_status;
	bool ping_unanswered;
	unsigned int sent;		/* frames, */
	unsigned int returned;		/* and the credits granted to us since the start */
	STAILQ_HEAD(, peer_mail) inbox;
};

LIST_HEAD(peer_verbs_list, peer_verbs);
extern struct peer_verbs_list peer_all;

/* Fails the test with errno unless @ok. */

static inline void peer_must(bool ok, const char *what)
{
	if (!ok)
		peer_fail("%s: %m", what);
}

struct sockaddr_storage peer_parse_address(const char *host, unsigned int port);
struct peer *peer_new(void);
void peer_free(struct peer *p);
unsigned int peer_put_terms(struct peer *p, uint8_t *wire, const struct peer_terms *given);
void peer_take_terms(struct peer *p, uint8_t *wire, const void *data, size_t len);

struct peer *peer_tcp_accept(int listener, const struct peer_terms *terms);
void peer_tcp_reject(int listener, const uint8_t *reject);
struct peer *peer_tcp_connect(const char *host, unsigned int port, const struct peer_terms *terms,
			      unsigned int *reason);
void peer_stream_open(struct peer *p, int fd);
void peer_stream_close(struct peer *p);
int peer_stream_fd(const struct peer *p);
void peer_stream_poll(struct peer *p);
bool peer_stream_send(struct peer *p, const struct peer_frame *f, size_t len);
bool peer_stream_read(struct peer *p, struct peer_region region);
void peer_stream_write(struct peer *p, struct peer_region region);
uint8_t *peer_stream_expose(struct peer *p, uint32_t len, struct peer_region *region);

void peer_create_queues(struct peer *p, unsigned int receives);
void peer_destroy_queues(struct peer *p);
void peer_poll_completions(struct peer *p);
bool peer_post(struct peer *p, struct ibv_send_wr *wr);
bool peer_post_send(struct peer *p, size_t len, const uint32_t *invalidate_rkey);
void peer_poll_events(struct peer *p);
void peer_take_frame(struct peer *p, const uint8_t *buf, size_t len);
void peer_keep_alive(struct peer *p);
const char *peer_frame_name(const struct peer_frame *f);
const char *peer_message_name(unsigned int type);

#endif /* PEER_VERBS_H */
