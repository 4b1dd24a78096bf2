/* A list of numbered items that says at once which of two comes first, while they move about. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct order_item {
	uint64_t label;
	uint32_t prev, next;
};

typedef struct order_list {
	struct order_item *items;
	uint32_t head; /* stands before the first item and after the last */
} OrderList;

/* An empty list with room for the items below `count`. */
struct order_list order_list_new(uint32_t count);
void order_list_clear(struct order_list *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OrderList, order_list_clear)

void order_list_insert(struct order_list *list, uint32_t item, uint32_t after);
void order_list_remove(struct order_list *list, uint32_t item);

/* Labels rise along the list, and may change with any insertion. */
static inline uint64_t order_list_label(const struct order_list *list, uint32_t item)
{
	return list->items[item].label;
}

static inline uint32_t order_list_before(const struct order_list *list, uint32_t item)
{
	return list->items[item].prev;
}
