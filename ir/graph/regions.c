#include "ir/graph/regions.h"

/* Members that nothing takes out stay apart, lest a concatenation merge its operands. */
enum {
	MAX_LOOSE_MEMBERS = 64
};

static struct region *entry(const struct region_table *table, region_t region)
{
	return &g_array_index(table->all, struct region, region);
}

void region_table_init(struct region_table *table)
{
	table->all = g_array_new(false, false, sizeof(struct region));
	table->pending = g_array_new(false, false, sizeof(region_t));
	region_new(table); /* NO_REGION */
}

void region_table_clear(struct region_table *table)
{
	for (guint i = 0; i < table->all->len; i++)
		g_clear_pointer(&entry(table, i)->members, g_array_unref);
	g_array_unref(table->all);
	g_array_unref(table->pending);
}

region_t region_new(struct region_table *table)
{
	struct region region = { table->all->len };

	g_array_append_val(table->all, region);
	return region.parent;
}

region_t region_find(const struct region_table *table, region_t region)
{
	while (entry(table, region)->parent != region) {
		struct region *step = entry(table, region);

		region = step->parent = entry(table, step->parent)->parent;
	}
	return region;
}

struct region *region_get(const struct region_table *table, region_t region)
{
	return entry(table, region_find(table, region));
}

static guint count_members(const struct region *region)
{
	return region->members ? region->members->len : 0;
}

static region_t *member_at(const struct region *region, guint place)
{
	return &g_array_index(region->members, region_t, place);
}

static void add_member(struct region *region, region_t member)
{
	if (!region->members)
		region->members = g_array_new(false, false, sizeof(region_t));
	g_array_append_val(region->members, member);
}

/* Leaves in `*kept` what stands for both. */
static void merge_later(struct region_table *table, region_t *kept, region_t other)
{
	if (*kept && other)
		g_array_append_vals(table->pending, (region_t[]){ *kept, other }, 2);
	else if (other)
		*kept = other;
}

static void forget_places(struct region_table *table, struct region *region)
{
	region->by_place = false;
	if (count_members(region) <= (region->is_read ? 1 : MAX_LOOSE_MEMBERS))
		return;
	for (guint i = 1; i < region->members->len; i++)
		merge_later(table, member_at(region, 0), *member_at(region, i));
	g_array_set_size(region->members, 1);
}

static void absorb(struct region_table *table, struct region *kept, struct region *other)
{
	kept->write = MAX(kept->write, other->write);
	kept->is_outside |= other->is_outside;
	kept->is_read |= other->is_read;
	if (!other->members)
		return;
	if (!kept->members) {
		kept->members = g_steal_pointer(&other->members);
		kept->by_place = other->by_place;
		return;
	}
	if (kept->by_place && other->by_place && kept->members->len == other->members->len) {
		for (guint i = 0; i < other->members->len; i++)
			merge_later(table, member_at(kept, i), *member_at(other, i));
	} else {
		g_array_append_vals(kept->members, other->members->data, other->members->len);
		forget_places(table, kept);
	}
	g_clear_pointer(&other->members, g_array_unref);
}

static void merge_pending(struct region_table *table)
{
	while (table->pending->len) {
		guint last = table->pending->len - 2;
		region_t a = region_find(table, g_array_index(table->pending, region_t, last));
		region_t b = region_find(table, g_array_index(table->pending, region_t, last + 1));

		g_array_set_size(table->pending, last);
		if (a == b)
			continue;
		entry(table, MAX(a, b))->parent = MIN(a, b);
		absorb(table, entry(table, MIN(a, b)), entry(table, MAX(a, b)));
	}
}

void region_merge(struct region_table *table, region_t a, region_t b)
{
	merge_later(table, &a, b);
	merge_pending(table);
}

void region_pack(struct region_table *table, region_t container, region_t member)
{
	if (!container)
		return;
	struct region *region = region_get(table, container);

	region->by_place |= !region->members;
	if (region->by_place)
		add_member(region, member);
	else
		region_put(table, container, member);
}

void region_put(struct region_table *table, region_t container, region_t member)
{
	if (!container)
		return;
	add_member(region_get(table, container), member);
	forget_places(table, region_get(table, container));
	merge_pending(table);
}

region_t region_take(struct region_table *table, region_t container, int64_t place)
{
	if (!container)
		return NO_REGION;
	region_t member = region_new(table);
	struct region *region = region_get(table, container);

	region->is_read = true;
	if (region->by_place && place >= 0 && place < count_members(region)) {
		merge_later(table, member_at(region, place), member);
		merge_pending(table);
	} else {
		region_put(table, container, member);
	}
	return member;
}
