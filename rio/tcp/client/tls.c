// SPDX-License-Identifier: GPL-2.0
/*
 * TLS. The program tlshd does the handshake on our socket, and leaves kernel TLS on it.
 *
 * tlshd takes a pre-shared key from the kernel's key store, with its description as the
 * identity. The key is there only during the handshake, is on no keyring, and only root can
 * read it. rio's own key cannot be worked out from it.
 */
#include "private.h"

#if RIO_HAS_TLS
#include <keys/user-type.h>
#include <linux/cred.h>
#include <linux/key-type.h>
#include <net/handshake.h>
#include <net/tls.h>

/* For tlshd, which reports its timeout like a refusal. Our own deadline comes first. */
#define RIO_TLSHD_TIMEOUT_MS	30000

static struct key *rio_tcp_tls_key(const struct rio_tls_key *psk)
{
	char identity[2 * RIO_TLS_ID_SIZE + 1] = {};
	struct key *key;
	int err;

	bin2hex(identity, psk->id, sizeof(psk->id));
	key = rio_step_ptr(key_alloc(&key_type_user, identity, GLOBAL_ROOT_UID, GLOBAL_ROOT_GID,
				     current_cred(), KEY_USR_VIEW | KEY_USR_READ,
				     KEY_ALLOC_NOT_IN_QUOTA, NULL));
	if (IS_ERR(key))
		return key;
	err = key_instantiate_and_link(key, psk->secret, sizeof(psk->secret), NULL, NULL);
	if (!err)
		return key;
	key_put(key);
	return ERR_PTR(err);
}

/* The work item waits for @done before it frees the connection, and so may be queued first. */
static void rio_tcp_tls_done(void *data, int status, key_serial_t peer)
{
	struct rio_tcp_conn *conn = data;

	/* Older kernels pass tlshd's positive errno on. */
	WRITE_ONCE(conn->tls.status, -abs(status));
	queue_work(rio_tcp_wq, &conn->work);
	complete_all(&conn->tls.done);
}

/* Return: 0, after which @status stays -EINPROGRESS until the end; -ESRCH without tlshd. */
int rio_tcp_tls_start(struct rio_tcp_conn *conn)
{
	struct tls_handshake_args args = {
		.ta_sock = conn->socket.sock,
		.ta_done = rio_tcp_tls_done,
		.ta_data = conn,
		/* Without a name, tlshd would look one up, and fail if there is none. */
		.ta_peername = "rio",
		.ta_timeout_ms = RIO_TLSHD_TIMEOUT_MS,
		.ta_num_peerids = 1,
	};
	struct key *key = rio_tcp_tls_key(conn->base.config.tls);
	int err;

	if (IS_ERR(key))
		return PTR_ERR(key);
	conn->tls.key = key;
	conn->tls.status = -EINPROGRESS;
	args.ta_my_peerids[0] = key_serial(key);
	err = rio_step(tls_client_hello_psk(&args, GFP_KERNEL));
	conn->tls.asked = !err;
	return err;
}

/* Afterwards tlshd's answer is not awaited any more. It may be called again. */
void rio_tcp_tls_stop(struct rio_tcp_conn *conn)
{
	struct rio_tcp_tls *tls = &conn->tls;

	/* tlshd may have the socket by now, and is not to wait on it. */
	if (tls->asked && tls_handshake_cancel(conn->socket.sock->sk))
		kernel_sock_shutdown(conn->socket.sock, SHUT_RDWR);
	else if (tls->asked)
		wait_for_completion(&tls->done);
	tls->asked = false;
	if (tls->key) {
		key_revoke(tls->key);
		key_put(tls->key);
	}
	tls->key = NULL;
}

/* Whatever tlshd has said, nothing is sent unless the kernel encrypts both ways. */
int rio_tcp_tls_check(const struct rio_tcp_conn *conn)
{
	const struct sock *sk = conn->socket.sock->sk;
	const struct tcp_ulp_ops *ulp = inet_csk(sk)->icsk_ulp_ops;
	const struct tls_context *tls;

	if (!ulp || strcmp(ulp->name, "tls"))
		return -EIO;
	tls = tls_get_ctx(sk);
	return tls->tx_conf != TLS_BASE && tls->rx_conf != TLS_BASE ? 0 : -EIO;
}
#else
int rio_tcp_tls_start(struct rio_tcp_conn *conn)
{
	return -EOPNOTSUPP;
}

void rio_tcp_tls_stop(struct rio_tcp_conn *conn)
{
}

int rio_tcp_tls_check(const struct rio_tcp_conn *conn)
{
	return -EOPNOTSUPP;
}
#endif
