/* Dietz and Sleator's labels: an insertion relabels a logarithmic number of items on average. */
#include "passes/partition/order_list.h"

/* No two neighbours are put further apart, so the labels never run out. */
#define SPACING ((uint64_t)1 << 24)

struct order_list order_list_new(uint32_t count)
{
	struct order_list list = { g_new(struct order_item, (size_t)count + 1), count };

	list.items[count] = (struct order_item){ 0, count, count };
	return list;
}

void order_list_clear(struct order_list *list)
{
	g_free(list->items);
}

static uint64_t distance(const struct order_list *list, uint32_t from, uint32_t to)
{
	return (to == list->head ? UINT64_MAX : list->items[to].label) - list->items[from].label;
}

/* Spreads out the shortest run after the item that is sparse enough for its length. */
static void make_room(struct order_list *list, uint32_t after)
{
	struct order_item *items = list->items;
	uint64_t count = 1, label = items[after].label;
	uint32_t end = items[after].next;

	for (; distance(list, after, end) <= count * count; count++)
		end = items[end].next;
	uint64_t spacing = MIN(distance(list, after, end) / count, SPACING);

	for (uint32_t item = items[after].next; item != end; item = items[item].next)
		items[item].label = label += spacing;
}

void order_list_insert(struct order_list *list, uint32_t item, uint32_t after)
{
	struct order_item *items = list->items;
	uint32_t next = items[after].next;

	make_room(list, after);
	items[item] = (struct order_item){
		items[after].label + MIN(distance(list, after, next) / 2, SPACING), after, next
	};
	items[after].next = items[next].prev = item;
}

void order_list_remove(struct order_list *list, uint32_t item)
{
	struct order_item *items = list->items;

	items[items[item].prev].next = items[item].next;
	items[items[item].next].prev = items[item].prev;
}
