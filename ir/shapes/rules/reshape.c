/* Ops that give the same elements, in the same order, another shape. */
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/operands.h"

/* Two products of sizes, less the factors that they share. */
struct quotient {
	dim_t above, below;
};

/*
 * Cancels factor by factor, which needs no formulas for most reshapes. A factor that may be zero
 * hides any difference between the rest, so it stays unless `below` is known not to be zero.
 */
static struct quotient cancel(struct infer *cx, struct dims above, struct dims below, int skip,
			      bool below_is_positive)
{
	struct quotient numbers = { 1, 1 }, formulas = { 1, 1 };
	axis_set cancelled = 0;

	for (int i = 0; i < below.count; i++) {
		dim_t size = below.at[i];
		int twin = 0;

		if (i == skip)
			continue;
		if (dim_is_const(size)) {
			numbers.below = dim_mul(numbers.below, size);
			continue;
		}
		while (twin < above.count &&
		       (above.at[twin] != size || axis_set_has(cancelled, twin)))
			twin++;
		if (twin < above.count && (below_is_positive || infer_proves_le(cx, 1, size)))
			cancelled |= (axis_set)1 << twin;
		else
			formulas.below = dim_mul(formulas.below, size);
	}
	for (int i = 0; i < above.count; i++) {
		dim_t *product = dim_is_const(above.at[i]) ? &numbers.above : &formulas.above;

		if (!axis_set_has(cancelled, i))
			*product = dim_mul(*product, above.at[i]);
	}

	int64_t common = numbers.above > 0 && numbers.below > 0
				 ? common_divisor(numbers.above, numbers.below)
				 : 1;

	return (struct quotient){ dim_mul(formulas.above, numbers.above / common),
				  dim_mul(formulas.below, numbers.below / common) };
}

/* Cancels one side against the other, as batch*seq against batch and seq. */
static struct quotient cancel_products(struct infer *cx, struct quotient counts)
{
	dim_t ratio = dim_exact_div(counts.above, counts.below);

	if (ratio != DIM_UNKNOWN && infer_proves_le(cx, 1, counts.below))
		return (struct quotient){ ratio, 1 };
	ratio = dim_exact_div(counts.below, counts.above);
	if (ratio != DIM_UNKNOWN && infer_proves_le(cx, 1, counts.above))
		return (struct quotient){ 1, ratio };
	return counts;
}

static bool demand_same_count(struct infer *cx, struct dims in, struct dims out)
{
	struct quotient counts = cancel(cx, in, out, -1, false);

	if (counts.above == counts.below)
		return true;
	counts = cancel_products(cx, counts);
	if (dim_proves_different(counts.above, counts.below))
		return infer_fail(cx, "the element counts differ: the data has %s and %s has %s",
				  infer_dim_text(cx, dims_product(in)), infer_dims_text(cx, out),
				  infer_dim_text(cx, dims_product(out)));
	return infer_demand_equal(cx, counts.above, counts.below, "the element counts");
}

/* Undoing a cut into blocks leaves a size of the data, by the demand that the cut has made. */
static dim_t proven_quotient(struct infer *cx, struct dims in, struct quotient counts)
{
	for (int axis = 0; axis < in.count; axis++) {
		dim_t rest = dim_exact_div(counts.above, in.at[axis]);

		if (infer_proves_le(cx, rest, counts.below) &&
		    infer_proves_le(cx, counts.below, rest))
			return in.at[axis];
	}
	return DIM_UNKNOWN;
}

/* Works out the size of the axis that the target gives as -1. */
static bool fill_open_axis(struct infer *cx, struct dims in, dim_t *sizes, int rank, int open)
{
	struct dims out = dims_of(sizes, rank);
	struct quotient counts = cancel(cx, in, out, open, true);

	if (counts.below == 0) {
		sizes[open] = DIM_UNKNOWN;
		return infer_lose(cx, "the target shape has both -1 and a size of 0");
	}
	if (dim_is_const(counts.above) && dim_is_const(counts.below) && counts.above % counts.below)
		return infer_fail(cx, "the data has %s elements, which do not fill %s evenly",
				  infer_dim_text(cx, dims_product(in)), infer_dims_text(cx, out));
	sizes[open] = dim_exact_div(counts.above, counts.below);
	if (sizes[open] == DIM_UNKNOWN)
		sizes[open] = proven_quotient(cx, in, counts);
	if (sizes[open] != DIM_UNKNOWN)
		return true;
	sizes[open] = dim_floordiv(counts.above, counts.below);
	return infer_demand_multiple(cx, counts.above, counts.below,
				     "the element count and the sizes beside -1");
}

struct target {
	struct dims in, entries;
	bool zero_copies;
	int input; /* that holds the entries */
	int open;  /* the entry that is -1; negative if there is none */
};

static bool find_open_axis(struct infer *cx, struct target *target)
{
	target->open = -1;
	for (int axis = 0; axis < target->entries.count; axis++) {
		dim_t entry = target->entries.at[axis];

		if (!dim_is_const(entry) || entry > 0)
			continue;
		if (entry < -1)
			return infer_fail(cx, "the target shape %s has a size below -1",
					  infer_dims_text(cx, target->entries));
		if (entry == -1 && target->open >= 0)
			return infer_fail(cx, "the target shape %s has more than one -1",
					  infer_dims_text(cx, target->entries));
		if (entry == -1)
			target->open = axis;
		else if (target->zero_copies && dims_known(target->in) && axis >= target->in.count)
			return infer_fail(
				cx, "the 0 in %s copies axis %d, but the data has rank %d",
				infer_dims_text(cx, target->entries), axis, target->in.count);
	}
	return true;
}

/* The size that a 0 at this axis stands for. */
static dim_t copied_size(const struct target *target, int axis)
{
	if (!dims_known(target->in))
		return DIM_UNKNOWN;
	/* Past the data's rank no run succeeds with a 0. */
	return axis < target->in.count ? target->in.at[axis] : 0;
}

static bool may_be_open(struct infer *cx, const struct target *target, dim_t entry)
{
	return target->open < 0 && !infer_proves_le(cx, 0, entry);
}

/* The size that an entry gives if that is plain; unknown if a 0 or a -1 might make it another. */
static dim_t plain_size(struct infer *cx, const struct target *target, int axis)
{
	dim_t entry = target->entries.at[axis], copied = copied_size(target, axis);

	if (dim_is_const(entry))
		return entry == 0 && target->zero_copies ? copied : entry;
	if (entry == DIM_UNKNOWN || entry == copied || infer_proves_le(cx, 1, entry))
		return entry;
	if (may_be_open(cx, target, entry))
		return DIM_UNKNOWN;
	/* A 0 does no harm if the size that it copies is then 0 too. */
	if (!target->zero_copies || copied == 0 || dim_exact_div(copied, entry) != DIM_UNKNOWN ||
	    dim_exact_div(entry, copied) > 0)
		return entry;
	return DIM_UNKNOWN;
}

/* The axis of the data whose size, over a block size beside this entry, is the entry; or -1. */
static int find_divided_axis(const struct target *target, int axis, axis_set taken, dim_t *block)
{
	for (int side = 1; side >= -1; side -= 2) {
		*block = axis + side >= 0 && axis + side < target->entries.count
				 ? target->entries.at[axis + side]
				 : 0;
		for (int own = 0; *block > 1 && own < target->in.count; own++)
			if (!axis_set_has(taken, own) && !dim_is_const(target->in.at[own]) &&
			    dim_same(dim_floordiv(target->in.at[own], *block),
				     target->entries.at[axis]))
				return own;
	}
	return -1;
}

/*
 * Whether a 0 at this axis would ask for more elements than there are, as it does where an image
 * is cut into blocks: [h//8, 8, w//8, 8]. A size with n >= 1 blocks is at most n * (2*block - 1).
 */
static bool zero_asks_too_much(struct infer *cx, const struct target *target, int axis)
{
	if (target->open >= 0 || !contents_exist(cx, target->in))
		return false;

	dim_t *most = infer_copy_dims(cx, target->in),
	      *least = infer_copy_dims(cx, target->entries);
	axis_set taken = 0;

	for (int i = 0; i < target->entries.count; i++) {
		dim_t block;
		int own = find_divided_axis(target, i, taken, &block);

		if (may_be_open(cx, target, least[i]))
			return false;
		if (own >= 0)
			taken |= (axis_set)1 << own;
		if (own >= 0 && i != axis)
			most[own] = dim_add(block, block - 1);
		else if (own >= 0 && own != axis)
			most[own] = block - 1;
		if (i == axis || least[i] == 0)
			least[i] = copied_size(target, i);
		else if (own >= 0 || !infer_proves_le(cx, 1, least[i]))
			least[i] = 1;
	}

	struct quotient counts = cancel(cx, dims_of(most, target->in.count),
					dims_of(least, target->entries.count), -1, true);

	return infer_proves_le(cx, dim_add(counts.above, 1), counts.below);
}

/* The size that the other axes leave for this one, if they are all known to be positive. */
static struct quotient size_left_over(struct infer *cx, const struct target *target,
				      const dim_t *sizes, int axis)
{
	struct quotient unknown = { DIM_UNKNOWN, DIM_UNKNOWN };

	for (int other = 0; other < target->entries.count; other++)
		if (other != axis && !infer_proves_le(cx, 1, sizes[other]))
			return unknown;
	if (!dims_known(target->in))
		return unknown;
	return cancel(cx, target->in, dims_of(sizes, target->entries.count), axis, true);
}

static dim_t doubtful_size(struct infer *cx, const struct target *target, const dim_t *sizes,
			   int axis)
{
	dim_t entry = target->entries.at[axis];
	struct quotient left = size_left_over(cx, target, sizes, axis);
	dim_t size = dim_exact_div(left.above, left.below);

	/* For an entry that is not negative, this is the copied size at 0 and the entry above. */
	if (size == DIM_UNKNOWN && !may_be_open(cx, target, entry))
		size = dim_add(entry,
			       dim_mul(copied_size(target, axis), dim_sub(1, dim_min(entry, 1))));
	if (size == DIM_UNKNOWN)
		size = dim_floordiv(left.above, left.below);
	if (size != DIM_UNKNOWN)
		return size;
	if (entry == DIM_UNKNOWN)
		return infer_size_from(cx, target->input);
	if (dims_known(target->in))
		infer_lose(cx, "a size in the target shape may be 0 or -1");
	return DIM_UNKNOWN;
}

bool reshape_shape(struct infer *cx, struct dims in, struct dims entries, bool zero_copies,
		   int input, struct dims *result)
{
	struct target target = { in, entries, zero_copies, input };
	int rank = entries.count;

	if (!operand_check_length(cx, entries, "the target shape") || !find_open_axis(cx, &target))
		return false;
	if (rank < 0) {
		*result = operand_sizes(cx, entries, input);
		return true;
	}

	dim_t *sizes = infer_new_dims(cx, rank);

	*result = dims_of(sizes, rank);
	for (int axis = 0; axis < rank; axis++) {
		sizes[axis] = plain_size(cx, &target, axis);
		if (sizes[axis] != DIM_UNKNOWN || !zero_asks_too_much(cx, &target, axis))
			continue;
		sizes[axis] = target.entries.at[axis];
		if (!infer_demand_at_most(cx, 1, sizes[axis], "one block and the number of blocks"))
			return false;
	}
	for (int axis = 0; axis < rank; axis++)
		if (sizes[axis] == DIM_UNKNOWN)
			sizes[axis] = doubtful_size(cx, &target, sizes, axis);
	if (dims_known(in))
		return target.open >= 0 ? fill_open_axis(cx, in, sizes, rank, target.open)
					: demand_same_count(cx, in, *result);
	if (target.open >= 0)
		sizes[target.open] = DIM_UNKNOWN;
	return true;
}

bool infer_reshape(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims shape;

	if (!infer_has_input(cx, 1) && !infer_attr(cx, "shape"))
		return infer_fail(cx, "the target shape is missing");
	return operand_check_dtype(cx, 1, DTYPE_INT64, "the target shape") &&
	       reshape_shape(cx, in->shape, operand_list(cx, "shape", 1),
			     !infer_attr_int(cx, "allowzero", 0), 1, &shape) &&
	       contents_output_reshaped(cx, in, shape);
}

bool infer_flatten(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	int64_t axis = infer_attr_int(cx, "axis", 1);
	int rank = in->shape.count;

	if (rank < 0)
		return contents_output_reshaped(cx, in, DIMS(axis ? DIM_UNKNOWN : 1, DIM_UNKNOWN));
	if (axis != rank && !infer_axis(cx, &axis, rank))
		return false;
	return contents_output_reshaped(cx, in,
					DIMS(dims_product(dims_slice(in->shape, 0, axis)),
					     dims_product(dims_slice(in->shape, axis, rank))));
}

/* False if some size may or may not be 1. */
static bool find_unit_axes(struct infer *cx, struct dims shape, axis_set *units)
{
	*units = 0;
	for (int axis = 0; axis < shape.count; axis++) {
		dim_t is_one = integer_equal(cx, shape.at[axis], 1);

		if (!dim_is_const(is_one))
			return false;
		*units |= (axis_set)is_one << axis;
	}
	return true;
}

/* States the rank alone, or not even that if it is negative. */
static bool output_without_axes(struct infer *cx, const struct fact *in, int rank)
{
	infer_lose(cx, "the axes are not constant");
	return contents_output_reshaped(
		cx, in,
		rank < 0 ? DIMS_UNKNOWN : dims_of(operand_unknown_sizes(cx, rank, 1), rank));
}

bool infer_squeeze(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims axes = operand_list(cx, "axes", 1);
	dim_t sizes[MAX_RANK];
	axis_set dropped;
	int rank = 0;

	if (!operand_check_dtype(cx, 1, DTYPE_INT64, "the axes"))
		return false;
	if (!dims_known(in->shape))
		return contents_output_reshaped(cx, in, DIMS_UNKNOWN);
	/* Several unknown axes may name one twice. */
	if (!dims_all_const(axes))
		return output_without_axes(cx, in, axes.count == 1 ? in->shape.count - 1 : -1);
	if (!operand_axis_set(cx, axes, in->shape.count, &dropped))
		return false;
	if (!axes.count && !find_unit_axes(cx, in->shape, &dropped)) {
		infer_lose(cx, "no axes are given, and a dynamic size may or may not be 1");
		return contents_output_reshaped(cx, in, DIMS_UNKNOWN);
	}
	for (int axis = 0; axis < in->shape.count; axis++) {
		dim_t size = in->shape.at[axis];

		if (!axis_set_has(dropped, axis))
			sizes[rank++] = size;
		else if (dim_proves_different(size, 1))
			return infer_fail(cx, "axis %d has size %s, not 1", axis,
					  infer_dim_text(cx, size));
		else if (!infer_demand_equal(cx, size, 1, "the size of a squeezed axis and 1"))
			return false;
	}
	return contents_output_reshaped(cx, in, dims_of(sizes, rank));
}

bool infer_unsqueeze(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims axes = operand_list(cx, "axes", 1);
	dim_t sizes[MAX_RANK];
	axis_set added;

	if (!infer_has_input(cx, 1) && !infer_attr(cx, "axes"))
		return infer_fail(cx, "the axes are missing");
	if (!operand_check_dtype(cx, 1, DTYPE_INT64, "the axes"))
		return false;
	if (!dims_known(in->shape))
		return contents_output_reshaped(cx, in, DIMS_UNKNOWN);
	if (axes.count > MAX_RANK - in->shape.count)
		return infer_fail(cx, "the result would have more than %d axes", MAX_RANK);

	int rank = in->shape.count + axes.count;

	if (!dims_all_const(axes))
		return output_without_axes(cx, in, dims_known(axes) ? rank : -1);
	if (!operand_distinct_axes(cx, axes, rank, &added))
		return false;
	for (int axis = 0, kept = 0; axis < rank; axis++)
		sizes[axis] = axis_set_has(added, axis) ? 1 : in->shape.at[kept++];
	return contents_output_reshaped(cx, in, dims_of(sizes, rank));
}
