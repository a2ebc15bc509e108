#include "collector/store/news.h"

void news_post(struct news *news, enum news_kind kind, char *text)
{
	pthread_mutex_lock(&news->lock);
	vec_push(&news->items, (struct news_item){ kind, text });
	pthread_mutex_unlock(&news->lock);
}

bool news_take(struct news *news, struct news_item *ret)
{
	pthread_mutex_lock(&news->lock);
	bool has_any = news->taken < news->items.count;

	if (has_any)
		*ret = news->items.items[news->taken++];
	else
		news->taken = news->items.count = 0;
	pthread_mutex_unlock(&news->lock);
	return has_any;
}

void news_free(struct news *news)
{
	for (struct news_item item; news_take(news, &item);)
		free(item.text);
	vec_free(&news->items);
}
