// SPDX-License-Identifier: GPL-2.0
/* Both sides of the session handshake, with and without a key. */
#include <openssl/hmac.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "verbs.h"

enum {
	HELLO_SIZE = 80,
	CHALLENGE_SIZE = 40,
	PROOF_SIZE = 40,
	WELCOME_SIZE = 48,
	WELCOME_MAC = 16,
	NONCE_SIZE = 32,
	MAC_SIZE = 32,
	HELLO_KEY = 0x01,
};

static void randomize(void *buf, size_t len)
{
	peer_must(getrandom(buf, len, 0) == (ssize_t)len, "getrandom");
}

/* The client's proof, or with @welcome the server's. */
static void prove(uint8_t *mac, const struct peer *p, const struct peer_lane *lane,
		  const struct peer_frame *welcome)
{
	uint8_t text[1 + 2 * PEER_CONNECT_SIZE + HELLO_SIZE + CHALLENGE_SIZE + WELCOME_MAC];
	uint8_t *end = text;

	*end++ = welcome ? 0x53 : 0x43;
	end = mempcpy(end, p->request, PEER_CONNECT_SIZE);
	end = mempcpy(end, p->accept, PEER_CONNECT_SIZE);
	end = mempcpy(end, lane->hello.header, HELLO_SIZE);
	end = mempcpy(end, lane->challenge.header, CHALLENGE_SIZE);
	if (welcome)
		end = mempcpy(end, welcome->header, WELCOME_MAC);
	if (!HMAC(EVP_sha256(), lane->key, PEER_KEY_SIZE, text, end - text, mac, NULL))
		peer_fail("OpenSSL has no HMAC-SHA256");
}

static void take_hello(struct peer *p, struct peer_lane *lane)
{
	const uint8_t *hello = lane->hello.header;

	lane->hello = peer_expect(p, M_HELLO);
	if (!memcmp(lane->session, hello + 32, sizeof(lane->session)) &&
	    peer_get(hello, 16, 8) <= lane->generation)
		peer_fail("a HELLO whose generation does not rise");
	lane->lane = peer_get(hello, 4, 1);
	lane->wait_ms = peer_get(hello, 8, 4);
	lane->generation = peer_get(hello, 16, 8);
	lane->hello_epoch = peer_get(hello, 24, 8);
	memcpy(lane->session, hello + 32, sizeof(lane->session));
}

static void challenge(struct peer *p, struct peer_lane *lane)
{
	lane->challenge = peer_message(M_CHALLENGE, CHALLENGE_SIZE);
	randomize(lane->challenge.header + 8, NONCE_SIZE);
	peer_send(p, lane->challenge);
	lane->proof = peer_expect(p, M_PROOF);
}

struct peer_frame peer_prepare_welcome(struct peer *p, struct peer_lane *lane)
{
	struct peer_frame f = peer_message(M_WELCOME, WELCOME_SIZE);
	uint8_t mac[MAC_SIZE];
	unsigned int wanted;

	take_hello(p, lane);
	wanted = peer_get(lane->hello.header, 2, 2);
	while (!lane->epoch)
		randomize(&lane->epoch, sizeof(lane->epoch));
	peer_put(f.header, 2, 2, MIN(wanted, lane->slots ?: wanted));
	peer_put(f.header, 4, 4, lane->lease_ms ?: 90000);
	peer_put(f.header, 8, 8, lane->epoch);
	if (!lane->key)
		return f;

	if (lane->hello.header[1] != HELLO_KEY)
		peer_fail("a HELLO with flags %#x from a client with a key", lane->hello.header[1]);
	challenge(p, lane);
	prove(mac, p, lane, NULL);
	if (memcmp(mac, lane->proof.header + 8, MAC_SIZE) != 0)
		peer_fail("the client's proof is wrong");
	prove(f.header + WELCOME_MAC, p, lane, &f);
	return f;
}

void peer_welcome(struct peer *p, struct peer_lane *lane)
{
	peer_send(p, peer_prepare_welcome(p, lane));
}

struct peer_frame peer_hello(struct peer_lane *lane)
{
	struct peer_frame f = peer_message(M_HELLO, HELLO_SIZE);

	if (!peer_get(lane->session, 0, 8))
		randomize(lane->session, sizeof(lane->session));
	peer_put(f.header, 1, 1, lane->key ? HELLO_KEY : 0);
	peer_put(f.header, 2, 2, lane->slots ?: 16);
	peer_put(f.header, 4, 1, lane->lane);
	peer_put(f.header, 8, 4, lane->wait_ms ?: 600000);
	peer_put(f.header, 16, 8, ++lane->generation);
	peer_put(f.header, 24, 8, lane->epoch);
	memcpy(f.header + 32, lane->session, sizeof(lane->session));
	randomize(f.header + 48, NONCE_SIZE);
	lane->hello = f;
	return f;
}

static bool is_refused(struct peer *p)
{
	PEER_WAIT(peer_peek(p) || p->closed, "the server's next step in the handshake");
	return peer_peek(p) && peer_peek(p)->header[0] == M_REFUSE;
}

enum peer_refusal peer_open(struct peer *p, struct peer_lane *lane)
{
	uint8_t mac[MAC_SIZE] = {};
	struct peer_frame f;

	peer_send(p, peer_hello(lane));
	if (lane->key && !is_refused(p)) {
		lane->challenge = peer_expect(p, M_CHALLENGE);
		lane->proof = peer_message(M_PROOF, PROOF_SIZE);
		prove(lane->proof.header + 8, p, lane, NULL);
		peer_send(p, lane->proof);
	}
	if (is_refused(p)) {
		f = peer_expect(p, M_REFUSE);
		return error_of(&f);
	}

	f = peer_expect(p, M_WELCOME);
	if (lane->key)
		prove(mac, p, lane, &f);
	if (memcmp(mac, f.header + WELCOME_MAC, MAC_SIZE) != 0)
		peer_fail("the server's proof is wrong");
	lane->slots = peer_get(f.header, 2, 2);
	lane->lease_ms = peer_get(f.header, 4, 4);
	lane->epoch = peer_get(f.header, 8, 8);
	if (!lane->slots || !lane->epoch)
		peer_fail("a WELCOME without slots or without an epoch");
	return REFUSE_NONE;
}
