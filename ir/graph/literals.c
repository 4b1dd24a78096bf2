#include "ir/graph/literals.h"

static bool has_text(const struct literal *literal)
{
	return literal->kind == LITERAL_STRING || literal->kind == LITERAL_DEVICE ||
	       literal->kind == LITERAL_OBJECT;
}

struct literal literal_copy(struct arena *arena, const struct literal *literal)
{
	struct literal copy = *literal;

	if (has_text(literal))
		copy.text.data = arena_copy(arena, literal->text.data, literal->text.size);
	if (!literal_has_items(literal))
		return copy;
	struct literal *items = arena_new(arena, struct literal, literal->count);

	for (uint32_t i = 0; i < literal->count; i++)
		items[i] = literal_copy(arena, &literal->items[i]);
	copy.items = items;
	return copy;
}

const struct literal *literal_field(const struct literal *record, const char *name)
{
	static const struct literal none = { LITERAL_NONE };

	for (uint32_t i = 0; record && record->kind == LITERAL_DICT && i + 1 < record->count;
	     i += 2)
		if (record->items[i].kind == LITERAL_STRING &&
		    !strcmp(record->items[i].text.data, name))
			return &record->items[i + 1];
	return &none;
}

int64_t literal_as_int(const struct literal *literal, int64_t fallback)
{
	return literal->kind == LITERAL_INT || literal->kind == LITERAL_BOOL ? literal->integer
									     : fallback;
}

const char *literal_as_string(const struct literal *literal, const char *fallback)
{
	return has_text(literal) ? literal->text.data : fallback;
}
