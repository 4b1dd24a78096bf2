/* What a rule reads: its node, the inputs and the attributes. */
#include "ir/shapes/analysis.h"

const struct node *infer_node(const struct infer *cx)
{
	return cx->node;
}

int infer_opset(const struct infer *cx)
{
	/* A model that forgot to import a domain most likely means a recent version. */
	return cx->node->type->opset ? cx->node->type->opset : INT16_MAX;
}

int infer_input_count(const struct infer *cx)
{
	return cx->node->n_in;
}

int infer_output_count(const struct infer *cx)
{
	return cx->node->n_out;
}

bool infer_has_input(const struct infer *cx, int index)
{
	return (uint32_t)index < cx->node->n_in && cx->inputs[index];
}

bool infer_has_output(const struct infer *cx, int index)
{
	return node_output(cx->node, index);
}

const struct fact *infer_input(const struct infer *cx, int index)
{
	return infer_has_input(cx, index) ? cx->inputs[index] : &fact_unknown;
}

struct dims infer_input_shape(const struct infer *cx, int index)
{
	return infer_input(cx, index)->shape;
}

enum dtype infer_input_dtype(const struct infer *cx, int index)
{
	const struct fact *fact = infer_input(cx, index);

	return fact->kind == TYPE_TENSOR ? fact->dtype : DTYPE_UNKNOWN;
}

static const struct element *long_constant(struct infer *cx, int index, int count)
{
	const struct value *value = node_input(cx->node, index);
	const struct tensor *tensor = value ? value_constant(value) : NULL;

	if (!tensor || tensor->count != count || max_contents(tensor->dtype) < 0 ||
	    count <= max_contents(tensor->dtype))
		return NULL;
	struct element *elements = arena_new(cx->scratch, struct element, count);

	return read_elements(tensor, elements) ? elements : NULL;
}

struct dims infer_input_ints(struct infer *cx, int index)
{
	const struct fact *fact = infer_input(cx, index);
	const struct element *elements = fact->contents;
	dim_t count = elements ? fact->n_contents : dims_product(fact->shape);

	if (count < 0 || count > MAX_LIST_LENGTH)
		return DIMS_UNKNOWN;
	dim_t *numbers = arena_alloc_raw(cx->scratch, count * sizeof(dim_t));

	infer_spend(cx, count * COST_NUMBER);
	if (!elements)
		elements = long_constant(cx, index, count);
	for (int i = 0; i < count; i++)
		numbers[i] = elements ? element_as_int(elements[i]) : DIM_UNKNOWN;
	return dims_of(numbers, count);
}

dim_t infer_input_int(struct infer *cx, int index)
{
	return fact_only_int(infer_input(cx, index));
}

/* Follows references outwards, to the caller's attribute or else the function's default. */
static const struct attr *resolve(const struct attr *attr, const struct frame **frame)
{
	if (!attr || !attr->reference)
		return attr;
	const struct frame *inner = *frame;

	if (!inner)
		return NULL;
	const struct function *function = inner->call->type->function;

	*frame = inner->outer;
	const struct attr *given = resolve(node_attr(inner->call, attr->reference), frame);

	if (given)
		return given;
	*frame = inner;
	given = attrs_find(function->attrs, function->n_attrs, attr->reference);
	return given && given->kind != ATTR_NONE && !given->reference ? given : NULL;
}

const struct attr *attr_in_frame(const struct node *node, const char *name,
				 const struct frame **frame)
{
	return resolve(node_attr(node, name), frame);
}

const struct attr *infer_attr_and_frame(const struct infer *cx, const char *name,
					const struct frame **frame)
{
	const struct attr *attr = cx->node->n_attrs ? node_attr(cx->node, name) : NULL;

	*frame = cx->place.frame;
	for (const struct frame *at = *frame; attr && attr->reference && at; at = at->outer)
		infer_spend(cx, ((int64_t)at->call->n_attrs + at->call->type->function->n_attrs) *
					COST_NUMBER);
	return resolve(attr, frame);
}

const struct attr *infer_attr(const struct infer *cx, const char *name)
{
	const struct frame *frame;

	return infer_attr_and_frame(cx, name, &frame);
}

static int64_t plain_number(int64_t number)
{
	return dim_is_const(number) ? number : INT64_MIN;
}

int64_t infer_attr_int(const struct infer *cx, const char *name, int64_t fallback)
{
	const struct attr *attr = infer_attr(cx, name);
	int64_t number = attr ? attr_int(attr, fallback) : fallback;

	return number == fallback ? fallback : plain_number(number);
}

const char *infer_attr_string(const struct infer *cx, const char *name, const char *fallback)
{
	const char *text = attr_string(infer_attr(cx, name), fallback);

	infer_spend(cx, text ? strlen(text) * COST_NUMBER : 0);
	return text;
}

struct dims infer_attr_ints(struct infer *cx, const char *name)
{
	const struct attr *attr = infer_attr(cx, name);

	if (!attr || attr->kind != ATTR_INT || attr->count > INT32_MAX)
		return DIMS_UNKNOWN;
	dim_t *numbers = arena_alloc_raw(cx->scratch, attr->count * sizeof(dim_t));

	infer_spend(cx, (int64_t)attr->count * COST_NUMBER);
	for (uint32_t i = 0; i < attr->count; i++)
		numbers[i] = plain_number(attr->ints[i]);
	return dims_of(numbers, attr->count);
}

void infer_spend(const struct infer *cx, int64_t cost)
{
	budget_spend(&cx->shapes->budget, cost);
}

void *infer_alloc(struct infer *cx, size_t size)
{
	infer_spend(cx, size / sizeof(dim_t) * COST_NUMBER);
	return arena_alloc(cx->scratch, size);
}

dim_t *infer_new_dims(struct infer *cx, int count)
{
	dim_t *dims = arena_alloc_raw(cx->scratch, MAX(count, 0) * sizeof(dim_t));

	infer_spend(cx, MAX(count, 0) * COST_NUMBER);
	for (int i = 0; i < count; i++)
		dims[i] = DIM_UNKNOWN;
	return dims;
}

dim_t *infer_copy_dims(struct infer *cx, struct dims dims)
{
	dim_t *copy = arena_alloc_raw(cx->scratch, MAX(dims.count, 0) * sizeof(dim_t));

	for (int i = 0; i < dims.count; i++)
		copy[i] = dims.at[i];
	return copy;
}

struct dims infer_join_dims(struct infer *cx, struct dims head, struct dims tail)
{
	if (!dims_known(head) || !dims_known(tail))
		return DIMS_UNKNOWN;
	int count = head.count + tail.count;
	dim_t *both = arena_alloc_raw(cx->scratch, count * sizeof(dim_t));

	for (int i = 0; i < count; i++)
		both[i] = i < head.count ? head.at[i] : tail.at[i - head.count];
	return dims_of(both, count);
}

const char *infer_dim_text(struct infer *cx, dim_t dim)
{
	g_autoptr(GString) text = g_string_new(NULL);

	dim_format(text, dim);
	return arena_strdup(cx->scratch, text->str);
}

const char *infer_dims_text(struct infer *cx, struct dims dims)
{
	g_autoptr(GString) text = g_string_new(NULL);

	dims_format(text, dims);
	return arena_strdup(cx->scratch, text->str);
}
