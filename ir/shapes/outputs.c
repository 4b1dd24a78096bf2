/* What a rule states: the facts of its outputs, and fresh symbols. */
#include "ir/shapes/analysis.h"

enum {
	MAX_STEM = 32,
	MAX_USES_SEARCHED = 64,
};

static GString *op_in_lower_case(const struct infer *cx)
{
	GString *name = g_string_sized_new(MAX_STEM);
	const char *op = (cx->whole ? cx->whole : cx)->node->type->name;
	const char *colon = cx->shapes->is_torch ? strrchr(op, ':') : NULL;

	for (const char *c = colon ? colon : op; *c && name->len < MAX_STEM; c++)
		if (g_ascii_isalpha(*c) || (name->len && g_ascii_isdigit(*c)))
			g_string_append_c(name, g_ascii_tolower(*c));
	return name;
}

static void avoid_input_names(struct shapes *shapes, GString *name)
{
	while (input_symbols_have_name(shapes_symbols(shapes), name->str))
		g_string_append_c(name, '_');
}

/* The op, the id of the node in the main block, and a count: nonzero_12_2. */
static dim_t fresh_symbol(struct infer *cx, enum symbol_kind kind, int64_t min, int64_t max)
{
	struct shapes *shapes = cx->shapes;
	g_autoptr(GString) name = op_in_lower_case(cx);

	g_string_append_printf(name, "_%u", shapes->top->id);
	if (shapes->n_fresh++)
		g_string_append_printf(name, "_%u", shapes->n_fresh);
	avoid_input_names(shapes, name);
	dim_t symbol =
		dim_symbol(&(struct symbol){ name->str, kind, min, max, infer_site(cx)->id });

	if (needs_budget(shapes->top))
		g_hash_table_insert(shapes->fresh_numbers, (void *)dim_as_symbol(symbol),
				    GUINT_TO_POINTER(shapes->n_fresh));
	infer_spend(cx, COST_SYMBOL);
	return symbol;
}

dim_t infer_fresh_size(struct infer *cx, bool from_data)
{
	return fresh_symbol(cx, from_data ? SYMBOL_DATA : SYMBOL_LOST, 0, MAX_SYMBOL_SIZE);
}

static dim_t assume_at_most(struct infer *cx, dim_t size, dim_t max)
{
	if (!dim_is_const(max))
		cx->place.premises =
			premises_add(cx->shapes->premises, cx->place.premises, size, max);
	return size;
}

dim_t infer_data_size(struct infer *cx, int64_t min, dim_t max)
{
	min = CLAMP(min, 0, MAX_SYMBOL_SIZE);
	if (dim_upper_bound(max) <= min)
		return min;
	dim_t size = fresh_symbol(cx, SYMBOL_DATA, min, MIN(dim_upper_bound(max), MAX_SYMBOL_SIZE));

	return assume_at_most(cx, size, max);
}

/* Of several nodes in one block that apply this op to this input, the first; otherwise NULL. */
static const struct node *first_twin(const struct node *node)
{
	const struct node *first = NULL;
	int searched = 0;

	for_each_use (use, node->in[0]) {
		const struct node *other = use->node;

		if (searched++ == MAX_USES_SEARCHED)
			break;
		if (other != node && other->op == node->op && other->block == node->block &&
		    (!first || other->id < first->id))
			first = other;
	}
	return first && node->id < first->id ? node : first;
}

/*
 * The name includes the input's id, so that it stays true if an edit gives the first node another.
 */
dim_t infer_count_of_input(struct infer *cx, dim_t max)
{
	const struct node *first = cx->node == cx->shapes->top ? first_twin(cx->node) : NULL;
	int64_t bound = MIN(dim_upper_bound(max), MAX_SYMBOL_SIZE);

	if (!first || bound <= 0)
		return infer_data_size(cx, 0, max);
	g_autoptr(GString) name = op_in_lower_case(cx);

	g_string_append_printf(name, "_%u_of_%u", first->id, cx->node->in[0]->id);
	avoid_input_names(cx->shapes, name);
	return assume_at_most(
		cx, dim_symbol(&(struct symbol){ name->str, SYMBOL_DATA, 0, bound, first->id }),
		max);
}

dim_t infer_size_from(struct infer *cx, int index)
{
	const struct value *input = node_input(cx->node, index);

	if (cx->whole)
		return infer_fresh_size(cx, cx->from_data);
	return infer_fresh_size(cx, input && value_state(cx->shapes, input)->from_data);
}

const struct fact *infer_intern(struct infer *cx, const struct fact *fact)
{
	if (cx->node->n_in && fact == cx->inputs[0])
		return fact;
	struct shapes *shapes = cx->shapes;
	int64_t work = shapes->facts.work;

	fact = fact_table_intern(&shapes->facts, fact);
	budget_spend(&shapes->budget, shapes->facts.work - work);
	return fact;
}

const struct fact *infer_name_sizes(struct infer *cx, const struct fact *fact, bool from_data)
{
	fact = infer_intern(cx, fact);
	if (!has_doubtful_size(fact))
		return fact;
	struct fact named = *fact;
	dim_t *sizes = infer_copy_dims(cx, fact->shape);

	for (int i = 0; i < fact->shape.count; i++)
		if (sizes[i] == DIM_UNKNOWN)
			sizes[i] = infer_fresh_size(cx, from_data);
	named.shape.at = sizes;
	return fact_table_intern(&cx->shapes->facts, &named);
}

/* From here on it is a premise that the sizes are not negative. */
static bool check_sizes(struct infer *cx, struct dims shape)
{
	for (int i = 0; i < shape.count; i++) {
		if (dim_upper_bound(shape.at[i]) < 0)
			return infer_fail(cx, "the result would have a negative size: %s",
					  infer_dims_text(cx, shape));
		if (dim_lower_bound(shape.at[i]) < 0)
			cx->place.premises = premises_add(cx->shapes->premises, cx->place.premises,
							  0, shape.at[i]);
	}
	return true;
}

bool infer_output(struct infer *cx, int index, const struct fact *fact)
{
	if (!infer_has_output(cx, index))
		return true;
	if (fact->kind == TYPE_TENSOR && fact->shape.count > MAX_RANK)
		return infer_fail(cx, "the result would have rank %d, and the limit is %d",
				  fact->shape.count, MAX_RANK);
	fact = infer_intern(cx, fact);
	if (has_doubtful_size(fact)) {
		if (!check_sizes(cx, fact->shape))
			return false;
		fact = infer_name_sizes(cx, fact, false);
	}
	cx->outputs[index] = fact;
	return true;
}

bool infer_output_tensor(struct infer *cx, int index, enum dtype dtype, struct dims shape)
{
	const struct fact *first = infer_input(cx, 0);
	struct fact fact = fact_tensor(dtype, shape);
	bool is_first = first->kind == TYPE_TENSOR && first->dtype == dtype &&
			first->shape.at == shape.at && first->shape.count == shape.count &&
			!first->contents && !first->extremes;

	return infer_output(cx, index, is_first ? first : &fact);
}

bool infer_unknown(struct infer *cx)
{
	return infer_lose(cx, "there is no shape rule for this op");
}
