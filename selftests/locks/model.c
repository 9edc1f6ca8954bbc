// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>
#include <sys/mman.h>

#include "model.h"

struct model *model;

void model_start(void)
{
	pthread_mutexattr_t shared;

	model = mmap(NULL, sizeof(*model), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (model == MAP_FAILED)
		err(1, "mmap");
	pthread_mutexattr_init(&shared);
	pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&model->mutex, &shared);
}

void model_lower(struct view *view, enum kind kind, int start, int end, enum type type)
{
	pthread_mutex_lock(&model->mutex);
	for (int byte = start; byte <= end; byte++)
		if (view->held[kind][byte] > type)
			view->held[kind][byte] = type;
	pthread_mutex_unlock(&model->mutex);
}

/* Returns a view in which another owner's lock keeps that of @own from being @type. */
static struct view *find_rival(const struct view *own, int file, enum kind kind, int byte,
			       enum type type, enum kind *its_kind)
{
	for (int i = 0; type && i < ACTORS * KINDS; i++) {
		struct view *view = &model->views[i / KINDS][file];
		enum kind other = i % KINDS;

		if ((view != own || other != kind) && (other == FLOCK) == (kind == FLOCK) &&
		    view->held[other][byte] + type > EXCLUSIVE && view->held[other][byte] &&
		    !view->owed) {
			*its_kind = other;
			return view;
		}
	}
	return NULL;
}

static void lose(struct view *view, int file, enum kind kind, int byte)
{
	static const char *const names[] = { "fcntl()", "open file description", "flock()" };

	if (!model_allows_loss(view)) {
		pthread_mutex_unlock(&model->mutex);
		errx(1, "two holders: actor %d still has its %s lock on byte %d of file %d",
		     (int)(view - model->views[0]) / FILES, names[kind], byte, file);
	}
	view->owed = true;
}

void model_grant(int actor, int file, enum kind kind, int start, int end, enum type type,
		 unsigned int lapses)
{
	struct view *own = &model->views[actor][file], *rival;
	enum kind other;
	bool stale;

	pthread_mutex_lock(&model->mutex);
	/* Either may be the loser, if the answer is from before a short grace period. */
	stale = lapses != model->lapses;
	for (int byte = start; byte <= end; byte++) {
		while (!stale && (rival = find_rival(own, file, kind, byte, type, &other)))
			lose(rival, file, other, byte);
		if (stale && find_rival(own, file, kind, byte, type, &other))
			break;
		own->held[kind][byte] = type;
	}
	pthread_mutex_unlock(&model->mutex);
}

void model_restore(int actor, int file, enum kind kind, const unsigned char *before)
{
	struct view *own = &model->views[actor][file];
	enum kind other;

	pthread_mutex_lock(&model->mutex);
	for (int byte = 0; byte < BYTES; byte++) {
		if (before[byte] > own->held[kind][byte] &&
		    find_rival(own, file, kind, byte, before[byte], &other))
			lose(own, file, kind, byte);
		own->held[kind][byte] = before[byte];
	}
	pthread_mutex_unlock(&model->mutex);
}

bool model_close(struct view *view)
{
	bool owed;

	pthread_mutex_lock(&model->mutex);
	owed = view->owed;
	view->owed = false;
	memset(view->held, 0, sizeof(view->held));
	pthread_mutex_unlock(&model->mutex);
	return owed;
}

bool model_owes(const struct view *view)
{
	bool owed;

	pthread_mutex_lock(&model->mutex);
	owed = view->owed;
	pthread_mutex_unlock(&model->mutex);
	return owed;
}

bool model_allows_loss(const struct view *view)
{
	return view->excused || view->opened != model->lapses || view->opened % 2;
}
