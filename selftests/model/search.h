/* SPDX-License-Identifier: GPL-2.0 */
/* Visiting every state of a model. */
#ifndef MODEL_SEARCH_H
#define MODEL_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define STATE_MAX		384

/* How surely a move happens, in rising order. */
enum urge {
	IMPOSSIBLE,	/* and the state is untouched */
	OPTIONAL,	/* a fault, or a user's wish: progress may not depend on it */
	SLOW,		/* happens, after any length of time */
	PROMPT,
};

/**
 * struct model - what to explore
 * @size: of a state, which starts as zeros and is compared byte by byte
 * @nr_moves: moves are numbered from 0
 * @start: makes the first state
 * @move: tries one move
 * @check_rest: sees each state that has no prompt move, and its surest move
 */
struct model {
	size_t size;
	unsigned int nr_moves;
	void (*start)(void *state);
	enum urge (*move)(void *state, unsigned int move);
	void (*check_rest)(const void *state, enum urge surest);
};

/*
 * Also checks that the moves that are not optional come to an end by themselves.
 * Return: the number of states, or 0 after printing the shortest way to a violation.
 */
size_t explore(const struct model *model);

_Noreturn void violated(const char *what);

#define forbid(condition, what)		((condition) ? violated(what) : (void)0)

/* A line of the trace. Silent until a violation is replayed. */
extern bool replaying;
void narrate(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define tell(...)			(replaying ? narrate(__VA_ARGS__) : (void)0)

#endif /* MODEL_SEARCH_H */
