#include "ir/shapes/exported.h"

/* Export assumes that no size is 0 or 1, but the program that it gives lets those in. */
enum {
	ASSUMED_MIN = 2
};

static bool is_exported(const struct graph *graph)
{
	return !strcmp(graph->format, "pt2");
}

/* NULL unless the model's input at this place has a declared shape. */
static const struct type *shaped_input(const struct graph *graph, uint32_t place)
{
	const struct value *input = graph->main->inputs[place];
	const struct type *type = value_is_model_input(input) ? value_declared_type(input) : NULL;

	return type && type->kind == TYPE_TENSOR && type->rank >= 0 ? type : NULL;
}

static dim_t ranged_size(struct shapes *shapes, const struct declared_dim *dim)
{
	return dim->name && (dim->min || dim->max) ? shapes_named_size(shapes, dim->name)
						   : DIM_UNKNOWN;
}

static bool is_outside_range(const struct declared_dim *dim, dim_t size)
{
	return dim_is_const(size) &&
	       (size < MAX(dim->min, ASSUMED_MIN) || (dim->max && size > dim->max));
}

bool export_range_is_left(struct shapes *shapes)
{
	const struct graph *graph = shapes->graph;

	for (uint32_t i = 0; graph->n_bindings && i < graph->main->n_inputs; i++) {
		const struct type *type = shaped_input(graph, i);

		for (int axis = 0; type && axis < type->rank; axis++) {
			const struct declared_dim *dim = &type->dims[axis];

			if (is_outside_range(dim, ranged_size(shapes, dim)))
				return true;
		}
	}
	return false;
}

static const struct type *as_exported(const struct type *type)
{
	while (type && type->replaced)
		type = type->replaced;
	return type;
}

bool export_types_are_left(const struct graph *graph)
{
	for (uint32_t i = 0; is_exported(graph) && i < graph->main->n_inputs; i++) {
		const struct type *type = shaped_input(graph, i), *first = as_exported(type);

		if (type && (type->dtype != first->dtype || type->rank != first->rank))
			return true;
	}
	return false;
}

static dim_t size_now(const char *name, void *sizes)
{
	const dim_t *size = g_hash_table_lookup(sizes, name);

	return size ? *size : DIM_UNKNOWN;
}

dim_t export_size(GHashTable *sizes, const char *spelling)
{
	dim_t size = dim_parse(spelling, size_now, sizes);

	return dim_upper_bound(size) < 0 ? DIM_UNKNOWN : size;
}

/* False if the input's sizes are not among those that export let in, as far as `sizes` tells. */
static bool match_input(struct shapes *shapes, uint32_t place, GHashTable *sizes, bool learns)
{
	const struct value *input = shapes->graph->main->inputs[place];
	const struct type *type = shaped_input(shapes->graph, place), *first = as_exported(type);
	const struct dims *now = input_symbols_shapes(shapes->symbols, input);
	bool is_given = input->declared && input->declared->by_user;

	if (!type || type->spelling)
		return !is_given && !(now && now->count > 0);
	if (!now || now->count != first->rank || (is_given && first == type))
		return false;
	for (int axis = 0; axis < first->rank; axis++) {
		const struct declared_dim *dim = &first->dims[axis];
		const dim_t *size = &now->at[axis];

		if (*size == DIM_UNKNOWN ||
		    (dim->size < 0 && (!dim->name || is_outside_range(dim, *size))))
			return false;
		if (learns && dim->size < 0)
			g_hash_table_insert(sizes, (char *)dim->name, (void *)size);
		if (!learns && *size != (dim->size < 0 ? export_size(sizes, dim->name) : dim->size))
			return false;
	}
	return true;
}

GHashTable *export_match_sizes(struct shapes *shapes)
{
	g_autoptr(GHashTable) sizes = g_hash_table_new(g_str_hash, g_str_equal);

	if (!is_exported(shapes->graph) || shapes->types_are_stale)
		return NULL;
	for (int learns = 1; learns >= 0; learns--)
		for (uint32_t i = 0; i < shapes->graph->main->n_inputs; i++)
			if (!match_input(shapes, i, sizes, learns))
				return NULL;
	return g_steal_pointer(&sizes);
}

static const struct node *first_user(const struct value *value)
{
	const struct node *first = NULL;

	for_each_use (use, value)
		if (use->node->op != OP_RETURN && (!first || use->node->id < first->id))
			first = use->node;
	return first;
}

static void add_bound(GArray *demands, const struct node *node, dim_t low, dim_t high)
{
	struct demand demand = { node, DEMAND_AT_MOST, low, high,
				 "the range that its input was exported for" };

	if (!dim_proves_le(low, high))
		g_array_append_val(demands, demand);
}

void export_list_ranges(struct shapes *shapes, GArray *demands)
{
	const struct graph *graph = shapes->graph;

	for (uint32_t i = 0; is_exported(graph) && i < graph->main->n_inputs; i++) {
		const struct type *type = shaped_input(graph, i);
		const struct node *user = first_user(graph->main->inputs[i]);

		for (int axis = 0; type && user && axis < type->rank; axis++) {
			const struct declared_dim *dim = &type->dims[axis];
			dim_t size = ranged_size(shapes, dim);

			if (size != DIM_UNKNOWN && dim->min > ASSUMED_MIN)
				add_bound(demands, user, dim->min, size);
			if (size != DIM_UNKNOWN && dim->max)
				add_bound(demands, user, size, dim->max);
		}
	}
}

/* Export calls such sizes u0, u1 and so on. */
static dim_t note_unbacked(const char *name, void *found)
{
	*(bool *)found |= name[0] == 'u' && g_ascii_isdigit(name[1]);
	return dim_symbol(&(struct symbol){ name, SYMBOL_INPUT, 0, MAX_SYMBOL_SIZE });
}

void export_name_data_sizes(struct infer *cx, const struct type *type, struct fact *fact)
{
	if (!is_exported(cx->shapes->graph) || type->rank <= 0 || type->rank != fact->shape.count)
		return;
	dim_t *sizes = infer_copy_dims(cx, fact->shape);

	for (int i = 0; i < type->rank; i++) {
		bool is_unbacked = false;

		if (sizes[i] == DIM_UNKNOWN && type->dims[i].name)
			dim_parse(type->dims[i].name, note_unbacked, &is_unbacked);
		if (is_unbacked)
			sizes[i] = infer_fresh_size(cx, true);
	}
	fact->shape.at = sizes;
}
