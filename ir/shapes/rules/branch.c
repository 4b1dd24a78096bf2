/* If. */
#include "ir/shapes/rules/body.h"

static const char *const branch_names[] = { "then_branch", "else_branch" };

bool branch_run_decided(struct infer *cx, struct body *taken, struct body *other)
{
	body_run(cx, taken);
	cx->place.premises = taken->place.premises;
	for (int i = 0; i < infer_output_count(cx); i++)
		infer_output(cx, i, taken->results[i]);
	if (!cx->place.is_trial) {
		bool from_data = cx->from_data;

		other->place.is_unreached = true;
		body_run(cx, other);
		cx->from_data = from_data;
	}
	return true;
}

/* Exporters put these under an If for the very reason that they do not fit every input. */
static bool is_guarded(const struct finding *clash)
{
	return clash->op == OP_SQUEEZE || clash->op == OP_OPTIONAL_GET_ELEMENT ||
	       clash->op == OP_SEQUENCE_AT;
}

void branch_excuse_clashes(struct infer *cx, guint first_finding, const char *branch,
			   bool may_be_taken)
{
	for (guint i = first_finding; i < cx->shapes->findings->len; i++) {
		struct finding *clash = &g_array_index(cx->shapes->findings, struct finding, i);

		if (clash->kind != FINDING_ERROR)
			continue;
		clash->kind = may_be_taken && !is_guarded(clash) ? FINDING_WARNING : FINDING_LOSS;
		clash->text = infer_keep_text(
			cx, arena_printf(cx->scratch, "%s, so %s cannot run", clash->text, branch));
	}
}

/* A condition that is a formula of the input sizes selects between two sizes by arithmetic. */
static const struct fact *either(struct infer *cx, dim_t condition, const struct fact *if_true,
				 const struct fact *if_false)
{
	struct fact both = *fact_join(cx, if_true, if_false);
	dim_t *sizes = infer_copy_dims(cx, both.shape);

	if (!dim_is_known(condition) || dim_lower_bound(condition) < 0 ||
	    dim_upper_bound(condition) > 1)
		condition = DIM_UNKNOWN;
	for (int i = 0; i < both.shape.count; i++) {
		dim_t gain = dim_sub(if_true->shape.at[i], if_false->shape.at[i]);

		if (sizes[i] == DIM_UNKNOWN && dim_is_known(gain) &&
		    !dim_mentions(gain, SYMBOL_DATA))
			sizes[i] = dim_add(if_false->shape.at[i], dim_mul(condition, gain));
	}
	both.shape.at = sizes;
	return infer_intern(cx, &both);
}

void branch_output_either(struct infer *cx, int index, dim_t condition, const struct fact *if_true,
			  const struct fact *if_false)
{
	if (dims_known(if_true->shape) && dims_known(if_false->shape) &&
	    !dims_same(if_true->shape, if_false->shape)) {
		cx->rank_varies |= if_true->shape.count != if_false->shape.count;
		infer_lose(cx, arena_printf(cx->scratch,
					    "either branch may run, and they give %s and %s",
					    infer_dims_text(cx, if_true->shape),
					    infer_dims_text(cx, if_false->shape)));
	}
	output_with_fresh_sizes(cx, index, either(cx, condition, if_true, if_false));
}

static bool output_either(struct infer *cx, dim_t condition, const struct body *branches)
{
	for (int i = 0; i < infer_output_count(cx); i++) {
		const struct fact *a = branches[0].results[i], *b = branches[1].results[i];

		if (a->is_unset)
			a = b;
		else if (b->is_unset)
			b = a;
		if (a->kind == TYPE_TENSOR && b->kind == TYPE_TENSOR && a->dtype && b->dtype &&
		    a->dtype != b->dtype)
			return infer_fail_as(cx, "type", "the branches give output %d as %s and %s",
					     i, dtype_name(a->dtype), dtype_name(b->dtype));
		branch_output_either(cx, i, condition, a, b);
	}
	return true;
}

bool infer_if(struct infer *cx)
{
	struct body branches[2];
	dim_t condition = infer_input_int(cx, 0);
	enum dtype dtype = infer_input_dtype(cx, 0);

	if (dtype && dtype != DTYPE_BOOL)
		return infer_fail_as(cx, "type", "the condition is %s, not bool",
				     dtype_name(dtype));
	if (!infer_demand_equal(cx, dims_product(infer_input_shape(cx, 0)), 1,
				"the number of conditions and 1"))
		return false;
	for (int i = 0; i < 2; i++)
		if (!body_open(cx, &branches[i], branch_names[i], 0, infer_output_count(cx)))
			return false;
	if (infer_proves_le(cx, 1, condition))
		return branch_run_decided(cx, &branches[0], &branches[1]);
	if (infer_proves_le(cx, condition, 0))
		return branch_run_decided(cx, &branches[1], &branches[0]);
	for (int i = 0; i < 2; i++) {
		body_run(cx, &branches[i]);
		body_close(cx, &branches[i], false);
	}
	if (branches[0].has_clashed == branches[1].has_clashed)
		return output_either(cx, condition, branches);
	int clashed = branches[1].has_clashed;

	branch_excuse_clashes(cx, branches[0].first_finding,
			      clashed ? "the else_branch" : "the then_branch", true);
	for (int i = 0; i < infer_output_count(cx); i++)
		infer_output(cx, i, branches[!clashed].results[i]);
	return true;
}
