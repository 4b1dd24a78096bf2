/*
 * Pointers by node id or value id. It costs what it holds, so a few nodes of a million are cheap.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
	ID_PAGE = 2048
};

/* One that is all zero is empty and ready. */
struct id_map {
	void ***pages;
	uint32_t n_pages;
};

static inline void *id_map_get(const struct id_map *map, uint32_t id)
{
	void **page = id / ID_PAGE < map->n_pages ? map->pages[id / ID_PAGE] : NULL;

	return page ? page[id % ID_PAGE] : NULL;
}

static inline void id_map_set(struct id_map *map, uint32_t id, const void *item)
{
	uint32_t page = id / ID_PAGE;

	if (page >= map->n_pages)
		map->pages = g_renew(void **, map->pages, page + 1);
	while (page >= map->n_pages)
		map->pages[map->n_pages++] = NULL;
	if (!map->pages[page])
		map->pages[page] = g_new0(void *, ID_PAGE);
	map->pages[page][id % ID_PAGE] = (void *)item;
}

static inline void id_map_clear(struct id_map *map)
{
	for (uint32_t i = 0; i < map->n_pages; i++)
		g_free(map->pages[i]);
	g_free(map->pages);
	*map = (struct id_map){ 0 };
}
