// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* An AVL tree, sorted by start and then by order. Recursion goes no deeper than the tree. */
#include <stdbool.h>
#include <stddef.h>
#include <sys/param.h>

#include "intervals.h"

enum { LEFT, RIGHT };

static int height(const struct interval *node)
{
	return node ? node->height : 0;
}

static struct interval *older(struct interval *a, struct interval *b)
{
	return !a || (b && b->order < a->order) ? b : a;
}

static void rank(struct interval *node, struct interval *rival)
{
	if (!rival)
		return;
	if (rival->end > node->farthest->end) {
		if (rival->tag != node->farthest->tag)
			node->runner_up = node->farthest;
		node->farthest = rival;
	} else if (rival->tag != node->farthest->tag &&
		   (!node->runner_up || rival->end > node->runner_up->end)) {
		node->runner_up = rival;
	}
}

static struct interval *sum_up(struct interval *node)
{
	node->height = 1 + MAX(height(node->child[LEFT]), height(node->child[RIGHT]));
	node->farthest = node;
	node->runner_up = NULL;
	node->oldest = node;
	for (int side = LEFT; side <= RIGHT; side++) {
		const struct interval *child = node->child[side];

		if (!child)
			continue;
		rank(node, child->farthest);
		rank(node, child->runner_up);
		node->oldest = older(node->oldest, child->oldest);
	}
	return node;
}

/* Puts the child on @side in the place of @node. */
static struct interval *rotate(struct interval *node, int side)
{
	struct interval *top = node->child[side];

	node->child[side] = top->child[!side];
	top->child[!side] = sum_up(node);
	return sum_up(top);
}

static struct interval *balance(struct interval *node)
{
	int side = height(node->child[RIGHT]) > height(node->child[LEFT]);
	struct interval *tall = node->child[side];

	if (!tall || tall->height - height(node->child[!side]) < 2)
		return sum_up(node);
	if (tall->child[!side] && tall->child[!side]->height > height(tall->child[side]))
		node->child[side] = rotate(tall, !side);
	return rotate(node, side);
}

static int side_for(const struct interval *node, const struct interval *key)
{
	return key->start != node->start ? key->start > node->start : key->order > node->order;
}

static struct interval *insert(struct interval *node, struct interval *new)
{
	int side;

	if (!node)
		return sum_up(new);
	side = side_for(node, new);
	node->child[side] = insert(node->child[side], new);
	return balance(node);
}

void intervals_add(struct intervals *set, struct interval *new)
{
	new->child[LEFT] = NULL;
	new->child[RIGHT] = NULL;
	set->root = insert(set->root, new);
}

static struct interval *take_first(struct interval *node, struct interval **first)
{
	if (!node->child[LEFT]) {
		*first = node;
		return node->child[RIGHT];
	}
	node->child[LEFT] = take_first(node->child[LEFT], first);
	return balance(node);
}

static struct interval *erase(struct interval *node, const struct interval *old)
{
	struct interval *heir, *rest;

	if (node != old) {
		int side = side_for(node, old);

		node->child[side] = erase(node->child[side], old);
		return balance(node);
	}
	if (!node->child[RIGHT])
		return node->child[LEFT];
	rest = take_first(node->child[RIGHT], &heir);
	heir->child[LEFT] = node->child[LEFT];
	heir->child[RIGHT] = rest;
	return balance(heir);
}

void intervals_remove(struct intervals *set, struct interval *old)
{
	set->root = erase(set->root, old);
}

static bool reaches(const struct interval *node, uint64_t start, const void *but)
{
	if (node)
		node = but && node->farthest->tag == but ? node->runner_up : node->farthest;
	return node && node->end >= start;
}

static bool overlaps(const struct interval *node, uint64_t start, uint64_t end, const void *but)
{
	return node->start <= end && node->end >= start && (!but || node->tag != but);
}

/* If something on the left reaches @start and yet starts too late, so does all on the right. */
struct interval *intervals_first(const struct intervals *set, uint64_t start, uint64_t end,
				 const void *but)
{
	struct interval *node = set->root;

	while (node) {
		if (reaches(node->child[LEFT], start, but))
			node = node->child[LEFT];
		else if (overlaps(node, start, end, but))
			break;
		else
			node = node->child[RIGHT];
	}
	return node;
}

/* Once a node starts in time, all on its left do, so at most one branch is tried in vain. */
static struct interval *find_topmost(struct interval *node, uint64_t start, uint64_t end,
				     const void *but)
{
	for (; reaches(node, start, but); node = node->child[LEFT]) {
		struct interval *found;

		if (node->start > end)
			continue;
		if (overlaps(node, start, end, but))
			return node;
		found = find_topmost(node->child[RIGHT], start, end, but);
		if (found)
			return found;
	}
	return NULL;
}

struct interval *intervals_any(const struct intervals *set, uint64_t start, uint64_t end,
			       const void *but)
{
	return find_topmost(set->root, start, end, but);
}

static bool starts_within(const struct interval *node, uint64_t start, uint64_t end)
{
	return node->start >= start && node->start <= end;
}

struct interval *intervals_oldest(const struct intervals *set, uint64_t start, uint64_t end)
{
	struct interval *top = set->root, *oldest;

	while (top && !starts_within(top, start, end))
		top = top->child[top->start < start];
	oldest = top;

	/* On the way down to either bound, whole subtrees lie on the inner side. */
	for (int side = LEFT; top && side <= RIGHT; side++) {
		for (struct interval *node = top->child[side]; node;) {
			struct interval *inner = node->child[!side];

			if (!starts_within(node, start, end)) {
				node = inner;
				continue;
			}
			oldest = older(older(oldest, node), inner ? inner->oldest : NULL);
			node = node->child[side];
		}
	}
	return oldest;
}
