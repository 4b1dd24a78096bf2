#include "ir/engines/feed.h"

void feed_free(struct feed *feed)
{
	g_ptr_array_unref(feed->files);
	g_ptr_array_unref(feed->remarks);
	g_hash_table_unref(feed->sizes);
	arena_clear(&feed->arena);
	g_free(feed);
}
