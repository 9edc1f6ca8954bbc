// SPDX-License-Identifier: GPL-2.0
/*
 * A breadth-first search finds the violations, so the first is one of the
 * nearest. A depth-first search then looks for loops.
 *
 * States differ in few places, so each is cut into pieces and stored as the
 * numbers of those.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "search.h"
#include "set.h"

#define PIECE		64
#define PIECES_MAX	(STATE_MAX / PIECE)

struct state {
	_Alignas(8) char piece[PIECES_MAX][PIECE];
};

enum mark { UNSEEN, ON_PATH, LOOP_FREE };

/* How a state was first reached. */
struct origin {
	uint32_t parent;
	uint16_t move;
	uint8_t mark;
};

/* A state whose moves are being tried. */
struct visit {
	uint32_t number;
	unsigned int move;
};

static struct search {
	const struct model *model;
	unsigned int nr_pieces;
	struct set pieces[PIECES_MAX];
	struct set states;
	struct origin *origins;
	uint32_t origins_room;
	struct visit *path;
	struct visit now;
	jmp_buf escape;
	const char *violation;
	unsigned int steps_told;
	bool step_begins;
} search;

bool replaying;

void narrate(const char *format, ...)
{
	va_list args;

	if (search.step_begins)
		printf("# %3u. ", ++search.steps_told);
	else
		printf("#        ");
	search.step_begins = false;
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void violated(const char *what)
{
	search.violation = what;
	longjmp(search.escape, 1);
}

static void load(uint32_t number, struct state *state)
{
	const uint32_t *key = set_key(&search.states, number);

	for (unsigned int i = 0; i < search.nr_pieces; i++)
		memcpy(state->piece[i], set_key(&search.pieces[i], key[i]), PIECE);
}

/* Return: the number of @state, which is the first or follows from the visit @from. */
static uint32_t store(const struct state *state, const struct visit *from)
{
	uint32_t key[PIECES_MAX] = {}, fresh = search.states.count, number;

	if (fresh)
		memcpy(key, set_key(&search.states, from->number), search.states.key_size);
	for (unsigned int i = 0; i < search.nr_pieces; i++)
		if (!fresh || memcmp(state->piece[i], set_key(&search.pieces[i], key[i]), PIECE))
			key[i] = set_add(&search.pieces[i], state->piece[i]);
	number = set_add(&search.states, key);
	if (number != fresh)
		return number;
	if (search.origins_room != search.states.room) {
		search.origins_room = search.states.room;
		search.origins = resize(search.origins, search.origins_room, sizeof(struct origin));
	}
	search.origins[number] = (struct origin) { from->number, from->move, UNSEEN };
	return number;
}

/* Stores what follows from a state. A violation leaves the culprit in search.now. */
static void expand(uint32_t number)
{
	const struct model *model = search.model;
	enum urge urge, surest = IMPOSSIBLE;
	struct visit *now = &search.now;
	struct state state;

	load(number, &state);
	for (*now = (struct visit) { number, 0 }; now->move < model->nr_moves; now->move++) {
		urge = model->move(&state, now->move);
		if (urge == IMPOSSIBLE)
			continue;
		surest = urge > surest ? urge : surest;
		store(&state, now);
		load(number, &state);
	}
	if (surest != PROMPT)
		model->check_rest(&state, surest);
}

static void tell_step(const struct visit *step)
{
	struct state state;

	load(step->number, &state);
	search.step_begins = true;
	if (step->move < search.model->nr_moves)
		search.model->move(&state, step->move);
	else
		narrate("nothing else is bound to happen soon");
}

static void tell_way_to(uint32_t number)
{
	const struct origin *origin = &search.origins[number];

	if (!number)
		return;
	tell_way_to(origin->parent);
	tell_step(&(struct visit) { origin->parent, origin->move });
}

/* Return: whether @visit has a further move that must happen, to the state @next. */
static bool next_sure_move(struct visit *visit, uint32_t *next)
{
	struct state state;

	load(visit->number, &state);
	for (; visit->move < search.model->nr_moves; visit->move++) {
		enum urge urge = search.model->move(&state, visit->move);

		if (urge == IMPOSSIBLE)
			continue;
		if (urge != OPTIONAL) {
			*next = store(&state, visit);
			if (search.origins[*next].mark != LOOP_FREE)
				return true;
		}
		load(visit->number, &state);
	}
	return false;
}

static void tell_loop(uint32_t start, const struct visit *last)
{
	const struct visit *step = search.path;

	replaying = true;
	tell_way_to(start);
	printf("# and then, for ever:\n");
	while (step->number != start)
		step++;
	for (; step <= last; step++)
		tell_step(step);
	search.violation = "a livelock";
}

static void find_loop_from(uint32_t next)
{
	size_t depth = 0;

	do {
		if (search.origins[next].mark == ON_PATH) {
			tell_loop(next, &search.path[depth - 1]);
			return;
		}
		search.origins[next].mark = ON_PATH;
		search.path[depth++] = (struct visit) { next, 0 };
		while (depth && !next_sure_move(&search.path[depth - 1], &next)) {
			search.origins[search.path[--depth].number].mark = LOOP_FREE;
			if (depth)
				search.path[depth - 1].move++;
		}
	} while (depth);
}

static void visit_all(void)
{
	struct state first = {};

	search.model->start(&first);
	store(&first, &search.now);
	for (uint32_t i = 0; i < search.states.count; i++)
		expand(i);

	search.path = resize(NULL, search.states.count, sizeof(*search.path));
	for (uint32_t i = 0; i < search.states.count && !search.violation; i++)
		if (search.origins[i].mark == UNSEEN)
			find_loop_from(i);
}

size_t explore(const struct model *model)
{
	search = (struct search) { .model = model, .nr_pieces = (model->size + PIECE - 1) / PIECE };
	search.states.key_size = search.nr_pieces * sizeof(uint32_t);
	for (unsigned int i = 0; i < PIECES_MAX; i++)
		search.pieces[i].key_size = PIECE;

	/* The replay of a violation ends in that violation, and so comes here again. */
	if (!setjmp(search.escape)) {
		visit_all();
	} else if (!replaying) {
		replaying = true;
		tell_way_to(search.now.number);
		tell_step(&search.now);
	}
	replaying = false;
	if (search.violation)
		printf("# violation: %s\n", search.violation);

	for (unsigned int i = 0; i < PIECES_MAX; i++)
		set_free(&search.pieces[i]);
	set_free(&search.states);
	free(search.origins);
	free(search.path);
	return search.violation ? 0 : search.states.count;
}
