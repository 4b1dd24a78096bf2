#include "passes/subscript.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

#include <inttypes.h>

struct range {
	int64_t first, step, count;
	bool is_index; /* so its axis is dropped */
};

static bool parse_bound(char *text, int64_t *number, GError **err)
{
	return !*g_strstrip(text) ||
	       g_ascii_string_to_signed(text, 10, -MAX_ELEMENTS, MAX_ELEMENTS, number, NULL) ||
	       fail(err, "`%s` is not an index; write as in [0, :3, ..., -1]", text);
}

static bool parse_index(char *text, int64_t size, struct range *range, GError **err)
{
	int64_t index = INT64_MAX;

	if (!parse_bound(text, &index, err))
		return false;
	if (index == INT64_MAX)
		return fail(err, "an index is missing");
	if (index < -size || index >= size)
		return fail(err, "index %" PRId64 " is outside a size of %" PRId64, index, size);
	*range = (struct range){ index < 0 ? index + size : index, 1, 1, true };
	return true;
}

static bool parse_range(char *text, int64_t size, struct range *range, GError **err)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 3);
	int64_t step = 1;

	if (g_strv_length(parts) < 2)
		return parse_index(text, size, range, err);
	if (parts[2] && !parse_bound(parts[2], &step, err))
		return false;
	if (!step)
		return fail(err, "a step cannot be 0");
	int64_t ends[2] = { step > 0 ? 0 : size, step > 0 ? size : -size - 1 };

	for (int i = 0; i < 2; i++) {
		if (!parse_bound(parts[i], &ends[i], err))
			return false;
		ends[i] += ends[i] < 0 ? size : 0;
		ends[i] = CLAMP(ends[i], -(step < 0), size - (step < 0));
	}
	int64_t span = step > 0 ? ends[1] - ends[0] : ends[0] - ends[1];

	*range = (struct range){ ends[0], step, span > 0 ? (span - 1) / ABS(step) + 1 : 0 };
	return true;
}

static bool parse_ranges(const char *text, const struct tensor *tensor, struct range *ranges,
			 GError **err)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", -1);
	int count = (int)g_strv_length(parts), dots = -1;

	for (int i = 0; i < count; i++)
		if (!strcmp(g_strstrip(parts[i]), "...") && dots < 0)
			dots = i;
	count -= count > 1 && !*parts[count - 1];
	if (count - (dots >= 0) > tensor->rank)
		return fail(err, "there are %d indices for a rank of %d", count - (dots >= 0),
			    tensor->rank);
	for (int axis = 0; axis < tensor->rank; axis++)
		ranges[axis] = (struct range){ 0, 1, tensor->dims[axis] };
	for (int i = 0; i < count; i++) {
		int axis = dots >= 0 && i > dots ? tensor->rank - (count - i) : i;

		if (i != dots && !parse_range(parts[i], tensor->dims[axis], &ranges[axis], err))
			return false;
	}
	return true;
}

static void copy_element(uint8_t *to, int64_t place, const uint8_t *from, int64_t index, int bits)
{
	if (bits >= 8)
		memcpy(to + place * (bits / 8), from + index * (bits / 8), bits / 8);
	else
		to[place * bits / 8] |=
			(from[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1))
			<< place * bits % 8;
}

static int64_t source_index(const struct tensor *tensor, const struct range *ranges, int64_t place)
{
	int64_t index = 0, stride = 1;

	for (int axis = tensor->rank - 1; axis >= 0; axis--) {
		index += (ranges[axis].first + place % ranges[axis].count * ranges[axis].step) *
			 stride;
		place /= ranges[axis].count;
		stride *= tensor->dims[axis];
	}
	return index;
}

static bool slice_tensor(struct literal *data, const char *text, struct arena *arena, GError **err)
{
	const struct tensor *whole = data->tensor;
	bool of_strings = whole->storage == STORED_AS_STRINGS && !whole->defect;
	int bits = of_strings ? 8 * sizeof(struct blob) : dtype_bits(whole->dtype);
	g_autofree struct range *ranges = g_new(struct range, whole->rank + 1);
	g_autoptr(GBytes) bytes = NULL;

	if (!parse_ranges(text, whole, ranges, err) ||
	    (!of_strings && !(bytes = tensor_read(whole, err))))
		return false;
	int64_t *dims = arena_new(arena, int64_t, whole->rank);
	struct tensor part = { .dtype = whole->dtype, .dims = dims, .count = 1 };

	for (int axis = 0; axis < whole->rank; axis++) {
		if (!ranges[axis].is_index)
			dims[part.rank++] = ranges[axis].count;
		part.count *= ranges[axis].count;
	}
	const void *from = of_strings ? whole->strings : g_bytes_get_data(bytes, NULL);
	void *to = arena_alloc(arena, part.count * bits / 8 + 1);

	for (int64_t i = 0; i < part.count && !interrupted; i++)
		copy_element(to, i, from, source_index(whole, ranges, i), bits);
	part.storage = of_strings ? STORED_AS_STRINGS : STORED_IN_MEMORY;
	part.strings = of_strings ? to : NULL;
	part.data = of_strings ? NULL : to;
	part.length = of_strings ? (uint64_t)part.count : dtype_bytes(part.dtype, part.count);
	*data = literal_tensor(arena_copy(arena, &part, sizeof(part)));
	return keep_going(err);
}

static bool take_entry(struct literal *data, const char *key, GError **err)
{
	for (uint32_t i = 0; i + 1 < data->count; i += 2) {
		g_autofree char *number = g_strdup_printf("%" PRId64, data->items[i].integer);

		if (!strcmp(key, literal_as_string(&data->items[i], number))) {
			*data = data->items[i + 1];
			return true;
		}
	}
	return fail(err, "the dict has no key `%s`", key);
}

static bool take_items(struct literal *data, char *text, struct arena *arena, GError **err)
{
	struct range range;

	if (!parse_range(text, data->count, &range, err))
		return false;
	struct literal *items = arena_new(arena, struct literal, range.count);

	for (int64_t i = 0; i < range.count; i++)
		items[i] = data->items[range.first + i * range.step];
	*data = range.is_index ? *items : literal_items(data->kind, items, range.count);
	return true;
}

static bool take_part(struct literal *data, char *text, struct arena *arena, GError **err)
{
	if (data->kind == LITERAL_TENSOR)
		return slice_tensor(data, text, arena, err);
	if (data->kind == LITERAL_DICT)
		return take_entry(data, g_strstrip(text), err);
	return literal_has_items(data) ? take_items(data, text, arena, err)
				       : fail(err, "there is nothing for [%s] to index", text);
}

bool subscript_apply(struct literal *data, const char *subscripts, struct arena *arena,
		     GError **err)
{
	for (const char *at = subscripts; *at;) {
		const char *end = strchr(at, ']');

		if (*at != '[' || !end)
			return fail(err, "`%s` is not a subscript such as [0, :3]", at);
		g_autofree char *text = g_strndup(at + 1, end - at - 1);

		if (!take_part(data, text, arena, err))
			return false;
		at = end + 1;
	}
	return true;
}
