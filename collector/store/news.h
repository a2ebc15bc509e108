// What the disk's thread has to tell, in order. Any thread may post or take.
#pragma once

#include "common/base/vec.h"

#include <pthread.h>
#include <stdbool.h>

enum news_kind {
	NEWS_FINISHED, // The path of a file that is in place and will not change again.
	NEWS_REMOVED,  // The path of one that retention has deleted.
	NEWS_WARNING,  // A sentence for the user.
	NEWS_NOTICE,   // One that tells of no trouble.
};

struct news_item {
	enum news_kind kind;
	char *text; // The taker frees it.
};

struct news {
	pthread_mutex_t lock;
	VEC(struct news_item) items;
	size_t taken;
};

#define NEWS_EMPTY ((struct news){ .lock = PTHREAD_MUTEX_INITIALIZER })

void news_post(struct news *news, enum news_kind kind, char *text); // Takes `text`, from malloc.
bool news_take(struct news *news, struct news_item *ret);
void news_free(struct news *news);
