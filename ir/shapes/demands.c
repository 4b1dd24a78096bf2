/* The conditions that rules put on their inputs, and broadcasting. */
#include "ir/shapes/analysis.h"

static bool record_demand(struct infer *cx, enum demand_kind relation, dim_t a, dim_t b,
			  const char *what)
{
	if (dim_is_known(a) && dim_is_known(b))
		infer_record(cx, (struct finding){ FINDING_DEMAND, .relation = relation, .a = a,
						   .b = b, .what = what });
	return true;
}

static void assume_le(struct infer *cx, dim_t a, dim_t b)
{
	cx->place.premises = premises_add(cx->shapes->premises, cx->place.premises, a, b);
}

static bool always_le(struct infer *cx, dim_t a, dim_t b)
{
	return premises_prove(cx->shapes->premises, 0, a, b);
}

bool infer_proves_le(struct infer *cx, dim_t a, dim_t b)
{
	return premises_prove(cx->shapes->premises, cx->place.premises, a, b);
}

bool infer_demand_equal(struct infer *cx, dim_t a, dim_t b, const char *what)
{
	if (a == b || a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return true;
	if (dim_proves_different(a, b))
		return infer_fail(cx, "%s differ: %s and %s", what, infer_dim_text(cx, a),
				  infer_dim_text(cx, b));
	if (dim_is_known(a) && dim_is_known(b)) {
		assume_le(cx, a, b);
		assume_le(cx, b, a);
	}
	return record_demand(cx, DEMAND_EQUAL, a, b, what);
}

bool infer_demand_at_most(struct infer *cx, dim_t a, dim_t b, const char *what)
{
	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN || always_le(cx, a, b))
		return true;
	if ((dim_is_const(a) && dim_is_const(b)) || always_le(cx, dim_add(b, 1), a))
		return infer_fail(cx, "%s: %s is more than %s", what, infer_dim_text(cx, a),
				  infer_dim_text(cx, b));
	assume_le(cx, a, b);
	return record_demand(cx, DEMAND_AT_MOST, a, b, what);
}

bool infer_demand_multiple(struct infer *cx, dim_t a, dim_t b, const char *what)
{
	if (b == 0)
		return infer_demand_equal(cx, a, 0, what);
	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN || a == b)
		return true;
	dim_t rest = dim_mod(a, b);

	if (rest == 0)
		return true;
	if (dim_proves_different(rest, 0))
		return infer_fail(cx, "%s: %s is not a multiple of %s", what, infer_dim_text(cx, a),
				  infer_dim_text(cx, b));
	return record_demand(cx, DEMAND_MULTIPLE, a, b, what);
}

static int how_telling(dim_t dim)
{
	if (dim_is_const(dim))
		return 4;
	if (!dim_is_known(dim))
		return dim != DIM_UNKNOWN;
	return dim_mentions(dim, SYMBOL_DATA) ? 2 : 3;
}

bool infer_unify(struct infer *cx, dim_t *dim, dim_t other, const char *what)
{
	if (*dim == other)
		return true;
	if (!infer_demand_equal(cx, *dim, other, what))
		return false;
	if (how_telling(other) > how_telling(*dim))
		*dim = other;
	return true;
}

bool infer_axis(struct infer *cx, int64_t *axis, int rank)
{
	if (*axis < -rank || *axis >= rank)
		return infer_fail(cx, "axis %" PRId64 " is out of range for rank %d", *axis, rank);
	if (*axis < 0)
		*axis += rank;
	return true;
}

static bool has_rank_within(const struct fact *tensor, int min, int max)
{
	return !dims_known(tensor->shape) ||
	       (tensor->shape.count >= min && tensor->shape.count <= max);
}

bool demand_rank(struct infer *cx, const struct fact *tensor, int min, int max, const char *name)
{
	if (has_rank_within(tensor, min, max))
		return true;
	int rank = tensor->shape.count;
	const char *limit = rank < min ? "at least " : "at most ";

	return infer_fail(cx, "%s has rank %d but must have rank %s%d", name, rank,
			  min == max ? "" : limit, rank < min ? min : max);
}

bool infer_check_rank(struct infer *cx, int index, int min, int max)
{
	const struct fact *input = infer_input(cx, index);

	return has_rank_within(input, min, max) ||
	       demand_rank(cx, input, min, max, arena_printf(cx->scratch, "input %d", index));
}

bool unify_dtype(struct infer *cx, enum dtype *dtype, enum dtype other)
{
	if (*dtype && other && *dtype != other)
		return infer_fail_as(cx, "type", "the types differ: %s and %s", dtype_name(*dtype),
				     dtype_name(other));
	*dtype = *dtype ? *dtype : other;
	return true;
}

bool infer_common_dtype(struct infer *cx, input_set inputs, enum dtype *dtype)
{
	*dtype = DTYPE_UNKNOWN;
	for (uint32_t i = 0; i < cx->node->n_in; i++) {
		const struct fact *input = cx->inputs[i];

		if (input && input->kind == TYPE_TENSOR && input_set_has(inputs, i) &&
		    !unify_dtype(cx, dtype, input->dtype))
			return false;
	}
	return true;
}

static const char broadcast_sizes[] = "the sizes to broadcast";

static bool is_never_one(struct infer *cx, dim_t size)
{
	return dim_is_const(size) ? size != 1
				  : always_le(cx, 2, size) || dim_proves_different(size, 1);
}

/* The larger size wins, except that 0 wins over 1. */
static dim_t broadcast_formulas(struct infer *cx, dim_t a, dim_t b)
{
	dim_t size = dim_max(a, b);

	if (infer_proves_le(cx, 2, a) || infer_proves_le(cx, 2, b))
		return infer_proves_le(cx, 2, a) ? a : b;
	if (infer_proves_le(cx, 1, a) && infer_proves_le(cx, 1, b))
		return size;
	/* The larger also wins if the smaller is 0 only where both are. */
	if (infer_proves_le(cx, b, a) && infer_proves_le(cx, dim_min(a, 1), b))
		return a;
	if (infer_proves_le(cx, a, b) && infer_proves_le(cx, dim_min(b, 1), a))
		return b;
	if (!dim_is_known(a) || !dim_is_known(b))
		return DIM_UNKNOWN;
	return dim_mul(size, dim_min(dim_min(a, b), 1));
}

static bool broadcast_size(struct infer *cx, dim_t a, dim_t b, dim_t *size)
{
	bool a_wins = is_never_one(cx, a), b_wins = is_never_one(cx, b);

	if (a_wins && b_wins) {
		*size = a;
		if (dim_proves_different(a, b))
			return infer_fail(cx, "the sizes %s and %s do not broadcast",
					  infer_dim_text(cx, a), infer_dim_text(cx, b));
		return infer_unify(cx, size, b, broadcast_sizes);
	}
	if (a_wins || b_wins)
		*size = a_wins ? a : b;
	else
		*size = broadcast_formulas(cx, a, b);
	return record_demand(cx, DEMAND_BROADCAST, a, b, broadcast_sizes);
}

bool infer_broadcast(struct infer *cx, struct dims a, struct dims b, struct dims *result)
{
	if (!dims_known(a) || !dims_known(b)) {
		*result = DIMS_UNKNOWN;
		return true;
	}
	struct dims longer = a.count >= b.count ? a : b;
	dim_t *sizes = NULL;

	for (int back = 1; back <= MIN(a.count, b.count); back++) {
		dim_t left = a.at[a.count - back], right = b.at[b.count - back];
		dim_t size = left == 1 ? right : left;

		if (left != right && left != 1 && right != 1 &&
		    !broadcast_size(cx, left, right, &size))
			return false;
		if (size == longer.at[longer.count - back])
			continue;
		if (!sizes)
			sizes = infer_copy_dims(cx, longer);
		sizes[longer.count - back] = size;
	}
	*result = sizes ? dims_of(sizes, longer.count) : longer;
	return true;
}

bool infer_broadcast_to(struct infer *cx, struct dims from, struct dims to)
{
	bool fits = !dims_known(to) || from.count <= to.count;

	for (int back = 1; fits && back <= MIN(from.count, to.count); back++) {
		dim_t size = from.at[from.count - back], target = to.at[to.count - back];

		if (size == 1 || size == target)
			continue;
		if (target != 1 && !is_never_one(cx, size))
			record_demand(cx, DEMAND_BROADCAST, size, target, broadcast_sizes);
		else if (dim_proves_different(size, target))
			fits = false;
		else
			infer_demand_equal(cx, size, target, broadcast_sizes);
	}
	return fits || infer_fail(cx, "%s does not broadcast to %s", infer_dims_text(cx, from),
				  infer_dims_text(cx, to));
}
