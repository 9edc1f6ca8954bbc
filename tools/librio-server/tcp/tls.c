// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * TLS 1.3 with a pre-shared key and a fresh key exchange, by OpenSSL. The server has no
 * certificate, so a client that lacks a key gets no further. After the handshake it sends
 * nothing but data: a client's kernel takes neither a ticket nor a KeyUpdate.
 */
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "private.h"

/* The cipher that kernels and adapters do fastest, by its name and by its number. */
#define SUITE		"TLS_AES_128_GCM_SHA256"
#define SUITE_ID	((const unsigned char[]){ 0x13, 0x01 })

struct rs_tls {
	SSL_CTX *context;
	BIO_METHOD *socket;	/* OpenSSL's own could raise SIGPIPE */
};

static int bio_read(BIO *bio, char *data, size_t len, size_t *done)
{
	struct rs_tcp_conn *conn = BIO_get_data(bio);

	*done = rs_socket_recv(conn, &(struct iovec){ data, len }, 1, len);
	BIO_clear_retry_flags(bio);
	if (!*done)
		BIO_set_retry_read(bio);
	return !!*done;
}

static int bio_write(BIO *bio, const char *data, size_t len, size_t *done)
{
	struct rs_tcp_conn *conn = BIO_get_data(bio);

	*done = rs_socket_send(conn, &(struct iovec){ (void *)data, len }, 1, conn->sends_more);
	BIO_clear_retry_flags(bio);
	if (!*done)
		BIO_set_retry_write(bio);
	return !!*done;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
	(void)bio;
	(void)number;
	(void)pointer;
	return command == BIO_CTRL_FLUSH;
}

static SSL_SESSION *session_for(SSL *ssl, const uint8_t *secret)
{
	SSL_SESSION *session = SSL_SESSION_new();

	if (session && SSL_SESSION_set1_master_key(session, secret, RIO_TLS_SECRET_SIZE) &&
	    SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, SUITE_ID)) &&
	    SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
		return session;
	SSL_SESSION_free(session);
	return NULL;
}

/* An unknown identity ends the handshake, so that one hello cannot have many looked up. */
static int find_key(SSL *ssl, const unsigned char *identity, size_t len, SSL_SESSION **session)
{
	const struct rs_tcp_conn *conn = BIO_get_data(SSL_get_rbio(ssl));
	uint8_t id[RIO_TLS_ID_SIZE], secret[RIO_TLS_SECRET_SIZE];
	char text[2 * sizeof(id) + 1] = "";

	if (len != sizeof(text) - 1)
		return 0;
	memcpy(text, identity, len);
	if (!OPENSSL_hexstr2buf_ex(id, sizeof(id), &len, text, '\0') || len != sizeof(id) ||
	    !conn->tcp->all->find_tls_key(conn->tcp->arg, id, sizeof(id), secret))
		return 0;
	*session = session_for(ssl, secret);
	OPENSSL_cleanse(secret, sizeof(secret));
	return !!*session;
}

static const char *last_error(void)
{
	const char *text = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return text ?: "the peer has ended it";
}

static bool set_up(struct rs_tls *tls)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	tls->context = context;
	tls->socket = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "rio");
	if (!context || !tls->socket)
		return false;
	SSL_CTX_set_psk_find_session_callback(context, find_key);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	SSL_CTX_set_read_ahead(context, 1);
	return SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
	       SSL_CTX_set_ciphersuites(context, SUITE) && SSL_CTX_set_num_tickets(context, 0) &&
	       BIO_meth_set_read_ex(tls->socket, bio_read) &&
	       BIO_meth_set_write_ex(tls->socket, bio_write) &&
	       BIO_meth_set_ctrl(tls->socket, bio_control);
}

struct rs_tls *rs_tls_create(struct rs_loop *loop)
{
	struct rs_tls *tls = calloc(1, sizeof(*tls));

	if (!tls || set_up(tls))
		return tls;
	rs_log(loop, LOG_ERR, "cannot set up TLS: %s", last_error());
	rs_tls_destroy(tls);
	return NULL;
}

void rs_tls_destroy(struct rs_tls *tls)
{
	if (!tls)
		return;
	SSL_CTX_free(tls->context);
	BIO_meth_free(tls->socket);
	free(tls);
}

/* The handshake runs inside the first reads. On failure, rs_tls_end() still follows. */
int rs_tls_start(struct rs_tls *tls, struct rs_tcp_conn *conn)
{
	BIO *bio;

	conn->ssl = SSL_new(tls->context);
	bio = conn->ssl ? BIO_new(tls->socket) : NULL;
	if (!bio) {
		ERR_clear_error();
		return -ENOMEM;
	}
	BIO_set_data(bio, conn);
	BIO_set_init(bio, 1);
	SSL_set_bio(conn->ssl, bio, bio);
	SSL_set_accept_state(conn->ssl);
	return 0;
}

void rs_tls_end(struct rs_tcp_conn *conn)
{
	SSL_free(conn->ssl);
}

/* A read or a write has not succeeded. SSL_get_error() would also count others' old errors. */
static void check(struct rs_tcp_conn *conn)
{
	char cause[128];

	if (conn->error || (SSL_want(conn->ssl) != SSL_NOTHING && !ERR_peek_error()))
		return;
	snprintf(cause, sizeof(cause), "TLS: %s", last_error());
	rio_stream_fail(&conn->stream, cause);
}

/* Reads into the first entry only, which a record mostly fills or falls short of anyway. */
uint32_t rs_tls_recv(struct rs_tcp_conn *conn, struct iovec *vec)
{
	size_t done;

	if (!conn->readable && !SSL_has_pending(conn->ssl))
		return 0;
	ERR_clear_error();
	if (SSL_read_ex(conn->ssl, vec->iov_base, vec->iov_len, &done))
		return done;
	check(conn);
	return 0;
}

/* Writes one record. Small pieces are gathered, since a record costs far more than a copy. */
uint32_t rs_tls_send(struct rs_tcp_conn *conn, struct iovec *vec, unsigned int nr, uint32_t len,
		     bool more)
{
	char record[SSL3_RT_MAX_PLAIN_LENGTH];
	size_t size = MIN(len, sizeof(record)), done = 0;
	const void *data = vec->iov_base;
	int ok;

	if (vec->iov_len < size) {
		for (; done < size && nr--; vec++) {
			size_t part = MIN(vec->iov_len, size - done);

			memcpy(record + done, vec->iov_base, part);
			done += part;
		}
		data = record;
	}
	conn->sends_more = more || size < len;
	ERR_clear_error();
	ok = SSL_write_ex(conn->ssl, data, size, &done);
	conn->sends_more = false;
	if (ok)
		return done;
	check(conn);
	return 0;
}
