/* The facts that come from the file: of inputs, stored tensors and declared types. */
#include "ir/shapes/exported.h"

struct input_symbols *shapes_symbols(struct shapes *shapes)
{
	const struct block *main = shapes->graph->main;

	if (shapes->symbols)
		return shapes->symbols;
	shapes->sizes_are_stale = false;
	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (main->inputs[i]->declared && main->inputs[i]->declared->by_user)
			shapes->sizes_are_stale = true;
	shapes->symbols = input_symbols_new(shapes->graph, shapes->is_for_rewrites);
	shapes->sizes_are_stale |= export_range_is_left(shapes);
	shapes->types_are_stale = export_types_are_left(shapes->graph);
	if (shapes->sizes_are_stale)
		shapes->exported_sizes = export_match_sizes(shapes);
	return shapes->symbols;
}

dim_t shapes_named_size(struct shapes *shapes, const char *spelling)
{
	return input_symbols_resolve(shapes_symbols(shapes), spelling);
}

bool shapes_sizes_are_stale(struct shapes *shapes)
{
	shapes_symbols(shapes);
	return shapes->sizes_are_stale;
}

enum trust {
	TRUST_RANK,
	TRUST_NUMBERS,
	TRUST_NAMES,
};

static dim_t size_of(struct shapes *shapes, const struct declared_dim *dim, enum trust trust)
{
	if (trust >= TRUST_NUMBERS && dim->size >= 0)
		return dim->size;
	if (trust == TRUST_NAMES && dim->name)
		return shapes->exported_sizes ? export_size(shapes->exported_sizes, dim->name)
					      : shapes_named_size(shapes, dim->name);
	return DIM_UNKNOWN;
}

static const struct fact *fact_of_type(struct shapes *shapes, const struct type *type,
				       enum trust trust)
{
	if (!type)
		return &fact_unknown;
	struct fact fact = { type->kind, type->dtype, DIMS_UNKNOWN, .length = DIM_UNKNOWN };
	dim_t sizes[MAX_RANK];

	if (!g_strcmp0(type->spelling, "NoneType")) {
		fact.length = 0;
	} else if (type->kind != TYPE_TENSOR) {
		/* A name need not stand for the same size in each member. */
		bool has_many = type->kind != TYPE_OPTIONAL;

		fact.member = fact_of_type(shapes, type->element,
					   has_many ? MIN(trust, TRUST_NUMBERS) : trust);
	} else if (type->rank >= 0 && type->rank <= MAX_RANK) {
		for (int i = 0; i < type->rank; i++)
			sizes[i] = size_of(shapes, &type->dims[i], trust);
		fact.shape = dims_of(sizes, type->rank);
	}
	return fact_table_intern(&shapes->facts, &fact);
}

const struct fact *infer_fact_of_type(struct infer *cx, const struct type *type)
{
	return fact_of_type(cx->shapes, type, TRUST_NUMBERS);
}

/* Goes through an input's type as input_symbols_shapes does. */
struct feed {
	struct shapes *shapes;
	const struct value *input;
	const struct dims *next;
	int n_lost;
};

static const struct fact *fed_tensor(struct feed *feed, const struct type *type)
{
	struct dims shape = feed->next ? *feed->next++ : DIMS_UNKNOWN;
	dim_t sizes[MAX_RANK];

	for (int i = 0; i < shape.count; i++, feed->n_lost++) {
		sizes[i] = shape.at[i];
		if (sizes[i] != DIM_UNKNOWN)
			continue;
		/* It is a list's length, or a binding has made a formula negative or too large. */
		g_autofree char *name =
			g_strdup_printf("input_%u_%d", feed->input->id, feed->n_lost);

		sizes[i] = dim_symbol(&(struct symbol){ name, SYMBOL_LOST, 0, MAX_SYMBOL_SIZE });
	}
	struct fact tensor = fact_tensor(type->dtype, dims_of(sizes, shape.count));

	return fact_table_intern(&feed->shapes->facts, &tensor);
}

static const struct fact *keys_of(struct shapes *shapes, const struct type *type)
{
	g_autofree const struct fact **keys = g_new(const struct fact *, type->n_members);

	for (uint32_t i = 0; i < type->n_members; i++) {
		const char *name = type->member_names[i];
		struct fact key = { TYPE_OPAQUE, .length = DIM_UNKNOWN,
				    .text = fact_text_of(name, strlen(name)) };

		if (!key.text)
			return NULL;
		keys[i] = fact_table_intern(&shapes->facts, &key);
	}
	return fact_table_intern(
		&shapes->facts,
		&(struct fact){ TYPE_SEQUENCE, .length = type->n_members, .members = keys });
}

static const struct fact *fed(struct feed *feed, const struct type *type)
{
	struct fact_table *table = &feed->shapes->facts;

	if (type && type->kind == TYPE_TENSOR)
		return fed_tensor(feed, type);
	if (type && type->kind == TYPE_OPTIONAL && type->element &&
	    type->element->kind != TYPE_OPTIONAL)
		return fact_table_intern(table, &(struct fact){ TYPE_OPTIONAL,
								.member = fed(feed, type->element),
								.length = DIM_UNKNOWN });
	struct fact fact = *fact_of_type(feed->shapes, type, TRUST_NUMBERS);

	if (!type || !type->n_members || type->kind == TYPE_OPTIONAL)
		return fact_table_intern(table, &fact);
	g_autofree const struct fact **members = g_new(const struct fact *, type->n_members);

	for (uint32_t i = 0; i < type->n_members; i++)
		members[i] = fed(feed, type->members[i]);
	fact.length = type->n_members;
	fact.members = members;
	if (type->kind == TYPE_MAP && type->dtype == DTYPE_STRING && type->member_names)
		fact.keys = keys_of(feed->shapes, type);
	return fact_table_intern(table, &fact);
}

const struct fact *fact_of_input(struct shapes *shapes, const struct value *input)
{
	struct feed feed = { shapes, input, input_symbols_shapes(shapes_symbols(shapes), input) };

	return fed(&feed, value_declared_type(input));
}

const struct fact *fact_with_declared(struct shapes *shapes, const struct fact *fact,
				      const struct type *type)
{
	shapes_symbols(shapes);
	if (shapes->types_are_stale && !type->spelling)
		return fact;
	bool sizes_hold = !shapes->sizes_are_stale || shapes->exported_sizes;
	const struct fact *declared = fact_of_type(
		shapes, type, sizes_hold && !shapes->is_for_rewrites ? TRUST_NAMES : TRUST_RANK);
	struct fact both = *fact;

	if (fact->kind == TYPE_UNKNOWN)
		return declared;
	if (fact->kind != declared->kind)
		return fact;
	if (!both.dtype)
		both.dtype = declared->dtype;
	if (!dims_known(both.shape))
		both.shape = declared->shape;
	if (!both.member)
		both.member = declared->member;
	return fact_table_intern(&shapes->facts, &both);
}

bool read_elements(const struct tensor *tensor, struct element *elements)
{
	g_autoptr(GBytes) bytes = NULL;
	const void *data = tensor->data;
	bool is_float = dtype_is_float(tensor->dtype);

	if (!tensor_is_readable(tensor))
		return false;
	if (tensor->storage != STORED_IN_MEMORY) {
		if (!(bytes = tensor_read(tensor, NULL)))
			return false;
		data = g_bytes_get_data(bytes, NULL);
	}
	for (int64_t i = 0; i < tensor->count; i++) {
		if (is_float) {
			elements[i] = element_of_real(dtype_load_real(tensor->dtype, data, i));
			continue;
		}
		int64_t number = dtype_load_int(tensor->dtype, data, i);
		bool wrapped = number < 0 && tensor->dtype == DTYPE_UINT64;

		if (tensor->dtype == DTYPE_BOOL)
			number = number != 0;
		elements[i] = element_of_dim(wrapped ? DIM_UNKNOWN : dim_const(number));
	}
	return true;
}

const struct fact *fact_of_tensor(struct shapes *shapes, const struct tensor *tensor)
{
	struct element contents[MAX_INT_CONTENTS];

	if (!tensor)
		return &fact_unknown;
	struct fact fact = fact_tensor(tensor->dtype, dims_of(tensor->dims, tensor->rank));

	for (int i = 0; i < tensor->rank; i++)
		if (tensor->dims[i] < 0)
			fact.shape = DIMS_UNKNOWN;
	if (tensor->count >= 0 && tensor->count <= MAX_INT_CONTENTS &&
	    tensor->count <= max_contents(tensor->dtype) && read_elements(tensor, contents)) {
		fact.contents = contents;
		fact.n_contents = tensor->count;
	}
	return fact_table_intern(&shapes->facts, &fact);
}

const struct fact *infer_fact_of_tensor(struct infer *cx, const struct tensor *tensor)
{
	return fact_of_tensor(cx->shapes, tensor);
}
