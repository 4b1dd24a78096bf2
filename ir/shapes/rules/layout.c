/* Ops that reorder or repeat elements. */
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/operands.h"

/* The side of a block whose square still fits a size. */
#define MAX_BLOCK_SIZE ((int64_t)1 << 28)

static bool check_permutation(struct infer *cx, struct dims perm, int rank)
{
	axis_set seen = 0;

	if (perm.count != rank)
		return infer_fail(cx, "perm %s has %d entries, but the data has rank %d",
				  infer_dims_text(cx, perm), perm.count, rank);
	for (int i = 0; i < rank; i++) {
		if (perm.at[i] < 0 || perm.at[i] >= rank || axis_set_has(seen, perm.at[i]))
			return infer_fail(cx, "perm %s is not a permutation of the axes 0 to %d",
					  infer_dims_text(cx, perm), rank - 1);
		seen |= (axis_set)1 << perm.at[i];
	}
	return true;
}

struct fact permuted_fact(struct infer *cx, const struct fact *in, const int64_t *from, int rank)
{
	int64_t index[MAX_RANK], source[MAX_RANK];
	dim_t *sizes = infer_new_dims(cx, rank);

	for (int axis = 0; axis < in->shape.count; axis++)
		sizes[axis] = in->shape.at[from[axis]];

	struct fact out = fact_tensor(in->dtype, rank < 0 ? DIMS_UNKNOWN : dims_of(sizes, rank));
	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++) {
		contents_index(out.shape, i, index);
		for (int axis = 0; axis < rank; axis++)
			source[from[axis]] = index[axis];
		contents[i] = contents_at(in, source);
	}
	out.extremes = in->extremes;
	return out;
}

bool infer_transpose(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims perm = infer_attr_ints(cx, "perm");
	int rank = dims_known(in->shape) ? in->shape.count : perm.count;
	int64_t from[MAX_RANK];

	if (!operand_check_length(cx, perm, "perm") ||
	    (dims_known(perm) && !check_permutation(cx, perm, rank)))
		return false;
	for (int axis = 0; axis < rank; axis++)
		from[axis] = dims_known(perm) ? perm.at[axis] : rank - 1 - axis;

	struct fact out = permuted_fact(cx, in, from, rank);

	return infer_output(cx, 0, &out);
}

struct fact repeated_fact(struct infer *cx, const struct fact *in, struct dims shape)
{
	struct fact out = fact_tensor(in->dtype, shape);
	struct element *contents = in->n_contents ? contents_add(cx, &out) : NULL;
	int64_t index[MAX_RANK];

	for (int i = 0; contents && i < out.n_contents; i++) {
		int64_t *own = index + shape.count - in->shape.count;

		contents_index(shape, i, index);
		for (int axis = 0; axis < in->shape.count; axis++)
			own[axis] %= in->shape.at[axis];
		contents[i] = contents_at(in, own);
	}
	if (!contents)
		contents_set_extremes(cx, &out, contents_extremes(cx, in));
	return out;
}

bool infer_expand(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims target = infer_input_ints(cx, 1);
	struct fact out = fact_tensor(in->dtype, DIMS_UNKNOWN);

	if (!operand_check_dtype(cx, 1, DTYPE_INT64, "the shape") ||
	    !operand_check_length(cx, target, "the shape"))
		return false;
	for (int axis = 0; axis < target.count; axis++)
		if (dim_is_const(target.at[axis]) && target.at[axis] < 0)
			return infer_fail(cx, "the shape %s has a negative size",
					  infer_dims_text(cx, target));
	if (!infer_broadcast(cx, in->shape, operand_sizes(cx, target, 1), &out.shape))
		return false;
	out = repeated_fact(cx, in, out.shape);
	return contents_output(cx, 0, &out);
}

/* Opset 1 repeats along one axis, which a third input names. */
static bool read_single_repeat(struct infer *cx, int rank, struct dims *repeats)
{
	int64_t axis = infer_input_int(cx, 2);
	dim_t *counts = infer_new_dims(cx, rank);

	*repeats = dims_of(counts, rank);
	if (!dim_is_const(axis))
		return true;
	if (!infer_axis(cx, &axis, rank))
		return false;
	for (int i = 0; i < rank; i++)
		counts[i] = i == axis ? infer_input_int(cx, 1) : 1;
	return true;
}

bool infer_tile(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims repeats = infer_input_ints(cx, 1);
	int rank = in->shape.count;
	dim_t sizes[MAX_RANK];

	if (rank < 0)
		return infer_output_tensor(cx, 0, in->dtype, DIMS_UNKNOWN);
	if (infer_has_input(cx, 2) && !read_single_repeat(cx, rank, &repeats))
		return false;
	if (dims_known(repeats) && repeats.count != rank)
		return infer_fail(cx, "there are %d repeats, but the data has rank %d",
				  repeats.count, rank);
	for (int axis = 0; axis < rank; axis++) {
		bool known = dims_known(repeats) && repeats.at[axis] != DIM_UNKNOWN;

		sizes[axis] = dim_mul(in->shape.at[axis],
				      known ? repeats.at[axis] : infer_size_from(cx, 1));
	}

	struct fact out = repeated_fact(cx, in, dims_of(sizes, rank));

	return contents_output(cx, 0, &out);
}

/* The input's batch, channels, height and width, and the side of a block. */
static bool read_blocks(struct infer *cx, dim_t sizes[4], int64_t *block)
{
	struct dims shape = infer_input_shape(cx, 0);

	*block = infer_attr_int(cx, "blocksize", 0);
	for (int axis = 0; axis < 4; axis++)
		sizes[axis] = shape.count == 4 ? shape.at[axis] : DIM_UNKNOWN;
	if (*block < 1 || *block > MAX_BLOCK_SIZE)
		return infer_fail(cx, "blocksize is %" PRId64 ", but must be from 1 to %" PRId64,
				  *block, MAX_BLOCK_SIZE);
	return infer_check_rank(cx, 0, 4, 4);
}

bool infer_depth_to_space(struct infer *cx)
{
	dim_t in[4];
	int64_t block;

	if (!read_blocks(cx, in, &block) ||
	    !infer_demand_multiple(cx, in[1], block * block, "the channels and the block's area"))
		return false;
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(in[0], dim_floordiv(in[1], block * block),
					dim_mul(in[2], block), dim_mul(in[3], block)));
}

bool infer_space_to_depth(struct infer *cx)
{
	dim_t in[4];
	int64_t block;

	if (!read_blocks(cx, in, &block) ||
	    !infer_demand_multiple(cx, in[2], block, "the height and the block size") ||
	    !infer_demand_multiple(cx, in[3], block, "the width and the block size"))
		return false;
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(in[0], dim_mul(in[1], block * block),
					dim_floordiv(in[2], block), dim_floordiv(in[3], block)));
}

bool infer_reverse_sequence(struct infer *cx)
{
	struct dims shape = infer_input_shape(cx, 0), lengths = infer_input_shape(cx, 1);
	int64_t batch = infer_attr_int(cx, "batch_axis", 1),
		time = infer_attr_int(cx, "time_axis", 0);

	if ((batch != 0 || time != 1) && (batch != 1 || time != 0))
		return infer_fail(cx,
				  "batch_axis and time_axis are %" PRId64 " and %" PRId64
				  ", but one must be 0 and the other 1",
				  batch, time);
	if (!infer_check_rank(cx, 0, 2, MAX_RANK) || !infer_check_rank(cx, 1, 1, 1))
		return false;
	if (dims_known(shape) && dims_known(lengths) &&
	    !infer_demand_equal(cx, shape.at[batch], lengths.at[0],
				"the batch size and the number of lengths"))
		return false;
	return infer_same_as_input(cx);
}

bool infer_trilu(struct infer *cx)
{
	return infer_check_rank(cx, 0, 2, MAX_RANK) && infer_same_as_input(cx);
}
