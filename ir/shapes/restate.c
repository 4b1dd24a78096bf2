/*
 * A size that is worked out early carries a min or max for cases that other nodes rule out, as when
 * Div rounds samples//80-3 toward zero. It is restated where it meets what those nodes demanded.
 */
#include "ir/shapes/analysis.h"

static bool has_extreme(dim_t dim)
{
	return !dim_is_const(dim) && dim_has_extreme(dim);
}

static bool mentions_extreme(const struct fact *fact)
{
	for (int i = 0; i < fact->shape.count; i++)
		if (has_extreme(fact->shape.at[i]))
			return true;
	for (int i = 0; fact->contents && i < fact->n_contents; i++)
		if (fact->contents[i].divisor && has_extreme(fact->contents[i].dim))
			return true;
	return false;
}

static bool premises_show_le(dim_t a, dim_t b, void *cx)
{
	return infer_proves_le(cx, a, b);
}

static dim_t restate(struct infer *cx, dim_t dim)
{
	dim_t plainer = dim_decide_extremes(dim, premises_show_le, cx);

	return plainer == DIM_UNKNOWN ? dim : plainer;
}

static const struct fact *restate_fact(struct infer *cx, const struct fact *given)
{
	struct fact fact = *given;
	dim_t *sizes = infer_copy_dims(cx, fact.shape);

	for (int i = 0; i < fact.shape.count; i++) {
		sizes[i] = restate(cx, sizes[i]);
		if (dim_upper_bound(sizes[i]) < 0) /* the premises contradict each other */
			return given;
	}
	fact.shape.at = sizes;
	if (fact.contents) {
		struct element *contents =
			arena_copy(cx->scratch, fact.contents, fact.n_contents * sizeof *contents);

		for (int i = 0; i < fact.n_contents; i++)
			if (contents[i].divisor)
				contents[i].dim = restate(cx, contents[i].dim);
		fact.contents = contents;
	}
	return fact_table_intern(&cx->shapes->facts, &fact);
}

void restate_inputs(struct infer *cx)
{
	for (uint32_t i = 0; cx->place.premises && i < cx->node->n_in; i++)
		if (cx->inputs[i] && mentions_extreme(cx->inputs[i]))
			cx->inputs[i] = restate_fact(cx, cx->inputs[i]);
}
