#include "passes/faults/supply.h"

#include "ir/formats/npz_writer.h"
#include "ir/graph/bounds.h"
#include "ir/graph/equal.h"
#include "passes/data_types.h"
#include "passes/inputs.h"

struct supply *supply_new(void)
{
	struct supply supply = { NULL, g_hash_table_new(NULL, NULL),
				 g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new() };

	return g_memdup2(&supply, sizeof(supply));
}

void supply_free(struct supply *supply)
{
	g_hash_table_unref(supply->by_value);
	g_hash_table_unref(supply->by_name);
	g_ptr_array_unref(supply->names);
	arena_clear(&supply->arena);
	g_free(supply);
}

static const struct type *within_optional(const struct type *type)
{
	static const struct type unknown = { TYPE_UNKNOWN, .rank = -1 };

	while (type && type->kind == TYPE_OPTIONAL)
		type = type->element;
	return type ? type : &unknown;
}

static const char *member_name(const char *name, const struct type *type, uint32_t index,
			       struct arena *arena)
{
	return type->member_names && index < type->n_members
		       ? arena_printf(arena, "%s.%s", name, type->member_names[index])
		       : arena_printf(arena, "%s.%u", name, index);
}

static void add_named(struct supply *supply, const char *name, const struct type *type,
		      const struct literal *data)
{
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1;

	if (g_hash_table_contains(supply->by_name, name))
		return;
	g_hash_table_insert(supply->by_name, (char *)name, (void *)data);
	g_ptr_array_add(supply->names, (char *)name);
	type = within_optional(type);
	for (uint32_t i = step - 1; literal_has_items(data) && i < data->count; i += step) {
		g_autofree char *keyed = literal_item_name(name, data, i);

		add_named(supply,
			  step > 1 ? arena_strdup(&supply->arena, keyed)
				   : member_name(name, type, i, &supply->arena),
			  input_member_type(type, i / step), &data->items[i]);
	}
}

void supply_add(struct supply *supply, const struct value *input, const struct literal *data)
{
	if (g_hash_table_contains(supply->by_value, input))
		return;
	g_hash_table_insert(supply->by_value, (void *)input, (void *)data);
	add_named(supply, input->name, value_declared_type(input), data);
}

void supply_add_feed(struct supply *supply, const struct feed *feed)
{
	supply->first = supply->first ? supply->first : feed;
	for (uint32_t i = 0; i < feed->count; i++)
		supply_add(supply, feed->inputs[i], &feed->data[i]);
}

/* Floats do not become integers: those would be other inputs. */
struct literal literal_as_type(const struct literal *data, const struct type *type,
			       struct arena *arena)
{
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1;

	type = within_optional(type);
	if (data->kind == LITERAL_TENSOR && type->kind == TYPE_TENSOR &&
	    (dtype_is_float(type->dtype) || !dtype_is_float(data->tensor->dtype)))
		return literal_tensor(tensor_cast(data->tensor, type->dtype, arena));
	if (!literal_has_items(data) || !data->count)
		return *data;
	struct literal *items = arena_copy(arena, data->items, data->count * sizeof(*items));

	for (uint32_t i = step - 1; i < data->count; i += step)
		items[i] = literal_as_type(&items[i], input_member_type(type, i / step), arena);
	return literal_items(data->kind, items, data->count);
}

static void gather_entries(const struct supply *supply, const char *name, const struct type *type,
			   GArray *items, struct arena *arena)
{
	const char *prefix = arena_printf(arena, "%s.", name), *last = NULL;

	for (guint i = 0; i < supply->names->len; i++) {
		const char *member = supply->names->pdata[i];

		if (!g_str_has_prefix(member, prefix) || (last && g_str_has_prefix(member, last)))
			continue;
		const char *key = member + strlen(prefix);
		struct literal entry[] = {
			type->dtype == DTYPE_STRING ? literal_string(key)
						    : literal_int(g_ascii_strtoll(key, NULL, 10)),
			*(struct literal *)g_hash_table_lookup(supply->by_name, member)
		};

		g_array_append_vals(items, entry, 2);
		last = arena_printf(arena, "%s.", member);
	}
}

static const struct literal *find_named(const struct supply *supply, const char *name,
					const struct type *type, int depth, struct arena *arena)
{
	const struct literal *data = g_hash_table_lookup(supply->by_name, name);
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct literal));

	if (data || depth > MAX_NESTING)
		return data;
	type = within_optional(type);
	if (type->kind == TYPE_MAP)
		gather_entries(supply, name, type, items, arena);
	while (type->kind == TYPE_SEQUENCE &&
	       (data = find_named(supply, member_name(name, type, items->len, arena),
				  input_member_type(type, items->len), depth + 1, arena)))
		g_array_append_vals(items, data, 1);
	if (!items->len || (input_type_is_tuple(type) && items->len < type->n_members))
		return NULL;
	struct literal whole = literal_items(
		type->kind == TYPE_MAP      ? LITERAL_DICT
		: input_type_is_tuple(type) ? LITERAL_TUPLE
					    : LITERAL_LIST,
		arena_copy(arena, items->data, items->len * sizeof(whole)), items->len);

	return arena_copy(arena, &whole, sizeof(whole));
}

const struct literal *supply_find(const struct supply *supply, const struct value *input,
				  struct arena *arena)
{
	const struct type *type = value_declared_type(input);
	const struct literal *data = g_hash_table_lookup(supply->by_value, input);

	if (!data && !(data = find_named(supply, input->name, type, 0, arena)))
		return NULL;
	struct literal typed = literal_as_type(data, type, arena);

	return arena_copy(arena, &typed, sizeof(typed));
}

static int64_t declared_size(const struct declared_dim *dim, const struct graph *graph)
{
	for (uint32_t i = 0; dim->size < 0 && i < graph->n_bindings; i++)
		if (!g_strcmp0(graph->bindings[i].symbol, dim->name))
			return graph->bindings[i].size;
	return dim->size;
}

bool feed_has_declared_sizes(const struct feed *feed, const struct graph *graph)
{
	for (uint32_t i = 0; i < feed->count; i++) {
		const struct type *type = within_optional(value_declared_type(feed->inputs[i]));

		if (feed->data[i].kind != LITERAL_TENSOR || type->rank < 0 ||
		    type->kind != TYPE_TENSOR)
			continue;
		const struct tensor *tensor = feed->data[i].tensor;

		if (tensor->rank != type->rank)
			return false;
		for (int axis = 0; axis < type->rank; axis++) {
			int64_t size = declared_size(&type->dims[axis], graph);

			if (size >= 0 && size != tensor->dims[axis])
				return false;
		}
	}
	return true;
}

static bool have_same_shape(const struct literal *a, const struct literal *b)
{
	if (a->kind != b->kind || (literal_has_items(a) && a->count != b->count))
		return false;
	for (uint32_t i = 0; literal_has_items(a) && i < a->count; i++)
		if (!have_same_shape(&a->items[i], &b->items[i]))
			return false;
	return a->kind != LITERAL_TENSOR || tensors_have_one_shape(a->tensor, b->tensor);
}

bool feeds_have_same_shapes(const struct feed *a, const struct feed *b)
{
	for (uint32_t i = 0; i < a->count; i++)
		if (!have_same_shape(&a->data[i], &b->data[i]))
			return false;
	return true;
}
