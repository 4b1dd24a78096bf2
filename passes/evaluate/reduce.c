/* Ops that sum or rank elements along axes. They work in doubles, and so refuse huge integers. */
#include "passes/evaluate/kernel.h"

#include <math.h>

/* Runtimes differ on where a NaN ranks. */
static bool is_ordinary(enum dtype dtype, double number)
{
	return dtype_is_float(dtype) ? !isnan(number) : fabs(number) < MAX_EXACT_INTEGER;
}

static bool holds_ordinary_numbers(const struct array *array)
{
	if (!array->count || !dtype_has_arithmetic(array->dtype))
		return false;
	for (int64_t i = 0; i < array->count; i++)
		if (!is_ordinary(array->dtype, array_real(array, i)))
			return false;
	return true;
}

static double first_total(enum op op)
{
	return op == OP_REDUCE_MAX   ? -INFINITY
	       : op == OP_REDUCE_MIN ? INFINITY
				     : (double)(op == OP_REDUCE_PROD);
}

static double next_total(enum op op, double total, double x)
{
	switch (op) {
	case OP_REDUCE_MAX:
		return MAX(total, x);
	case OP_REDUCE_MIN:
		return MIN(total, x);
	case OP_REDUCE_PROD:
		return total * x;
	case OP_REDUCE_L1:
		return total + fabs(x);
	case OP_REDUCE_L2:
	case OP_REDUCE_SUM_SQUARE:
		return total + x * x;
	case OP_REDUCE_LOG_SUM_EXP:
		return total + exp(x);
	default:
		return total + x;
	}
}

/* The total itself must fit the type, or a runtime's would overflow on the way. */
static bool store_total(enum op op, struct array *out, int64_t index, double total, int64_t terms)
{
	if (!array_set_real(out, index, total) || !isfinite(array_real(out, index)))
		return false;
	switch (op) {
	case OP_REDUCE_MEAN:
		return array_set_real(out, index, total / (double)terms);
	case OP_REDUCE_L2:
		return array_set_real(out, index, sqrt(total));
	case OP_REDUCE_LOG_SUM:
	case OP_REDUCE_LOG_SUM_EXP:
		return dtype_is_float(out->dtype) && isnormal(total) &&
		       array_set_real(out, index, log(total));
	default:
		return true;
	}
}

/* The input's shape with a size of 1 for each axis that is reduced. */
static bool describe_totals(const struct operation *op, struct array *totals)
{
	struct int_list axes;

	*totals = *op->in[0];
	if (!operation_list(op, "axes", 1, &axes) ||
	    (!axes.count && operation_int(op, "noop_with_empty_axes", 0)))
		return false;
	for (int i = 0; i < (axes.count ? axes.count : totals->rank); i++) {
		int64_t axis = axes.count ? axes.at[i] : i;

		if (!wrap_index(&axis, totals->rank))
			return false;
		totals->dims[axis] = 1;
	}
	return array_span(totals, 0, totals->rank) == op->out[0]->count;
}

bool evaluate_reduce(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0], shape;
	g_autofree double *totals = g_try_new(double, out->count);
	struct cursor at;

	if (!totals || !holds_ordinary_numbers(in) || !describe_totals(op, &shape) ||
	    !cursor_broadcast(&at, in, &shape))
		return false;
	for (int64_t i = 0; i < out->count; i++)
		totals[i] = first_total(op->node->op);
	for (int64_t i = 0; i < in->count; i++, cursor_advance(&at)) {
		totals[at.position] =
			next_total(op->node->op, totals[at.position], array_real(in, i));
		if (!is_ordinary(in->dtype, totals[at.position]))
			return false;
	}
	for (int64_t i = 0; i < out->count; i++)
		if (!store_total(op->node->op, out, i, totals[i], in->count / out->count))
			return false;
	return true;
}

bool evaluate_cum_sum(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];
	bool exclusive = operation_int(op, "exclusive", 0),
	     reverse = operation_int(op, "reverse", 0);
	struct int_list axis;
	struct lanes lanes;

	if (!holds_ordinary_numbers(in) || in->count != out->count ||
	    !operation_list(op, "axis", 1, &axis) || !array_lanes(in, axis.at[0], &lanes))
		return false;
	for (int64_t lane = 0; lane < lanes.outer * lanes.inner; lane++) {
		double total = 0, last = 0;

		for (int64_t i = 0; i < lanes.size; i++) {
			int64_t at = lane_position(lanes, lane, reverse ? lanes.size - 1 - i : i);

			total += exclusive ? last : array_real(in, at);
			if (!is_ordinary(in->dtype, total) || !array_set_real(out, at, total))
				return false;
			total = array_real(out, at);
			last = array_real(in, at);
		}
	}
	return true;
}

bool evaluate_arg_extreme(const struct operation *op)
{
	const struct array *in = op->in[0];
	double sign = op->node->op == OP_ARG_MAX ? 1 : -1;
	bool takes_last = operation_int(op, "select_last_index", 0);
	struct lanes lanes;

	if (!holds_ordinary_numbers(in) || !array_lanes(in, operation_int(op, "axis", 0), &lanes) ||
	    op->out[0]->count != lanes.outer * lanes.inner)
		return false;
	for (int64_t lane = 0; lane < op->out[0]->count; lane++) {
		double best = -INFINITY;

		for (int64_t i = 0; i < lanes.size; i++) {
			double number = sign * array_real(in, lane_position(lanes, lane, i));

			if (number > best || (takes_last && number == best)) {
				best = number;
				array_set_real(op->out[0], lane, (double)i);
			}
		}
	}
	return true;
}

struct entrant {
	double key;
	int64_t index;
};

static int compare_entrants(const void *left, const void *right)
{
	const struct entrant *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

bool evaluate_top_k(const struct operation *op)
{
	const struct array *in = op->in[0];
	int64_t axis = operation_int(op, "axis", -1);
	double sign = operation_int(op, "largest", 1) ? -1 : 1;
	struct lanes all, top;

	if (op->node->n_out != 2 || op->out[1]->count != op->out[0]->count ||
	    !operation_int(op, "sorted", 1) || !holds_ordinary_numbers(in) ||
	    !array_lanes(in, axis, &all) || !array_lanes(op->out[0], axis, &top) ||
	    top.size > all.size || top.outer != all.outer || top.inner != all.inner)
		return false;
	g_autofree struct entrant *entrants = g_try_new(struct entrant, all.size);

	for (int64_t lane = 0; entrants && lane < all.outer * all.inner; lane++) {
		for (int64_t i = 0; i < all.size; i++)
			entrants[i] = (struct entrant){
				sign * array_real(in, lane_position(all, lane, i)), i
			};
		qsort(entrants, all.size, sizeof(*entrants), compare_entrants);
		for (int64_t i = 0; i < top.size; i++) {
			int64_t at = lane_position(top, lane, i), index = entrants[i].index;

			array_copy(op->out[0], at, in, lane_position(all, lane, index), 1);
			array_set_real(op->out[1], at, (double)index);
		}
	}
	return entrants;
}
