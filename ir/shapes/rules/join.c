/* Concat and Split. */
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/operands.h"

static bool is_empty(struct dims shape)
{
	for (int axis = 0; axis < shape.count; axis++)
		if (shape.at[axis] == 0)
			return true;
	return false;
}

/* The first shape that is known and not empty, or else the first that is known. */
static struct dims leading_shape(const struct infer *cx)
{
	struct dims first = DIMS_UNKNOWN;

	for (int i = 0; i < infer_input_count(cx); i++) {
		struct dims shape = infer_input_shape(cx, i);

		if (dims_known(shape) && !is_empty(shape))
			return shape;
		if (!dims_known(first))
			first = shape;
	}
	return first;
}

static bool inputs_agree(const struct infer *cx, int rank, int axis, dim_t size)
{
	for (int i = 0; i < infer_input_count(cx); i++) {
		struct dims shape = infer_input_shape(cx, i);

		if (shape.count == rank ? shape.at[axis] != size : !dims_known(shape))
			return false;
	}
	return true;
}

/*
 * The size along an axis that is not joined. ONNX Runtime does not compare the shape of an empty
 * input with the others, so only inputs that surely have elements demand anything.
 */
static bool unify_axis(struct infer *cx, int rank, int axis, dim_t *size)
{
	dim_t sure = DIM_UNKNOWN, likely = DIM_UNKNOWN;
	bool disputed = false;

	for (int i = 0; i < infer_input_count(cx); i++) {
		struct dims shape = infer_input_shape(cx, i);

		if (shape.count != rank)
			continue;

		dim_t own = shape.at[axis];

		if (!contents_exist(cx, shape)) {
			disputed |= dim_is_known(own) && dim_is_known(likely) && own != likely;
			likely = dim_is_known(likely) ? likely : own;
		} else if (sure == DIM_UNKNOWN) {
			sure = own;
		} else if (!infer_unify(cx, &sure, own,
					"the sizes along an axis that is not joined")) {
			return false;
		}
	}
	*size = sure != DIM_UNKNOWN ? sure : disputed ? DIM_UNKNOWN : likely;
	if (*size == DIM_UNKNOWN)
		infer_lose(cx,
			   "the inputs may be empty, and differ along an axis that is not joined");
	return true;
}

static void concat_contents(struct infer *cx, struct facts parts, int axis, struct fact *out)
{
	struct element *contents = contents_add(cx, out);

	if (!contents)
		return;

	int rows = contents_count(dims_slice(out->shape, 0, axis));
	int inner = contents_count(dims_slice(out->shape, axis + 1, out->shape.count));
	int row_length = out->n_contents / rows, offset = 0;

	for (int i = 0; i < parts.count; i++) {
		const struct fact *in = parts.at[i];
		dim_t size = axis < in->shape.count ? in->shape.at[axis] : DIM_UNKNOWN;

		if (size < 0 || size > (row_length - offset) / inner)
			return;

		int length = size * inner;

		for (int row = 0; length && in->n_contents == rows * length && row < rows; row++)
			memcpy(contents + row * row_length + offset, in->contents + row * length,
			       length * sizeof *contents);
		offset += length;
	}
}

static struct extremes concat_extremes(struct infer *cx, struct facts parts)
{
	struct extremes all = EXTREMES_UNKNOWN;

	for (int i = 0; i < parts.count; i++) {
		const struct fact *in = parts.at[i];

		if (!tells_elements(in) || !contents_exist(cx, in->shape))
			return EXTREMES_UNKNOWN;

		struct extremes own = contents_extremes(cx, in);

		all.least = i ? integer_min(cx, all.least, own.least) : own.least;
		all.greatest = i ? integer_max(cx, all.greatest, own.greatest) : own.greatest;
	}
	return all;
}

void concat_elements(struct infer *cx, struct facts parts, int axis, struct fact *out)
{
	concat_contents(cx, parts, axis, out);
	if (!out->contents)
		contents_set_extremes(cx, out, concat_extremes(cx, parts));
}

bool infer_concat(struct infer *cx)
{
	struct dims leader = leading_shape(cx);
	struct fact out = fact_tensor(DTYPE_UNKNOWN, DIMS_UNKNOWN);
	int64_t axis = infer_attr_int(cx, "axis", 1);
	int rank = leader.count;
	dim_t sizes[MAX_RANK];

	if (infer_opset(cx) >= 4 && !infer_attr(cx, "axis"))
		return infer_fail(cx, "the attribute axis is missing");
	if (!infer_common_dtype(cx, ALL_INPUTS, &out.dtype))
		return false;
	if (rank < 0)
		return infer_output(cx, 0, &out);
	if (!infer_axis(cx, &axis, rank))
		return false;

	sizes[axis] = 0;
	for (int i = 0; i < infer_input_count(cx); i++) {
		struct dims shape = infer_input_shape(cx, i);

		if (dims_known(shape) && shape.count != rank && !is_empty(shape))
			return infer_fail(cx, "the ranks differ: %d and %d", rank, shape.count);
		sizes[axis] =
			dim_add(sizes[axis], axis < shape.count ? shape.at[axis] : DIM_UNKNOWN);
	}
	for (int other = 0; other < rank; other++) {
		if (other == axis)
			continue;
		sizes[other] = leader.at[other];
		if (!inputs_agree(cx, rank, other, sizes[other]) &&
		    !unify_axis(cx, rank, other, &sizes[other]))
			return false;
	}
	out.shape = dims_of(sizes, rank);
	concat_elements(cx, input_facts(cx), axis, &out);
	return contents_output(cx, 0, &out);
}

/* From opset 18 on the last part may be shorter than the others. */
static bool split_evenly(struct infer *cx, dim_t total, dim_t *parts, int count)
{
	int64_t wanted = infer_attr_int(cx, "num_outputs", count);
	bool uneven = infer_opset(cx) >= 18;
	dim_t part = uneven ? dim_ceildiv(total, count) : dim_floordiv(total, count);
	dim_t leading = dim_mul(part, count - 1);

	if (wanted != count)
		return infer_fail(cx, "num_outputs is %" PRId64 ", but the node has %d outputs",
				  wanted, count);
	for (int i = 0; i < count; i++)
		parts[i] = part;
	if (!uneven)
		return infer_demand_multiple(cx, total, count,
					     "the size of the axis and the number of parts");
	parts[count - 1] = dim_sub(total, leading);
	return infer_demand_at_most(cx, leading, total,
				    "the parts before the last and the size of the axis");
}

static bool split_as_given(struct infer *cx, dim_t total, struct dims given, dim_t *parts,
			   int count)
{
	int unknowns = 0;
	dim_t sum = 0;

	if (dims_known(given) && given.count != count)
		return infer_fail(cx, "split has %d entries, but the node has %d outputs",
				  given.count, count);
	for (int i = 0; i < count; i++) {
		parts[i] = dims_known(given) ? given.at[i] : DIM_UNKNOWN;
		if (parts[i] == DIM_UNKNOWN)
			unknowns++;
		else
			sum = dim_add(sum, parts[i]);
	}
	for (int i = 0; i < count; i++)
		if (parts[i] == DIM_UNKNOWN)
			parts[i] = unknowns == 1 && dims_known(given) ? dim_sub(total, sum)
								      : infer_size_from(cx, 1);
	return unknowns ||
	       infer_demand_equal(cx, sum, total, "the sum of the parts and the size of the axis");
}

static bool output_part(struct infer *cx, int output, int axis, dim_t offset, dim_t size)
{
	const struct fact *in = infer_input(cx, 0);
	dim_t sizes[MAX_RANK];
	int64_t index[MAX_RANK];

	memcpy(sizes, in->shape.at, in->shape.count * sizeof *sizes);
	sizes[axis] = size;

	struct fact out = fact_tensor(in->dtype, dims_of(sizes, in->shape.count));
	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++) {
		contents_index(out.shape, i, index);
		index[axis] = dim_add(index[axis], offset);
		contents[i] = contents_at(in, index);
	}
	return contents_output(cx, output, &out);
}

bool infer_split(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims given = operand_list(cx, "split", 1);
	int64_t axis = infer_attr_int(cx, "axis", 0);
	int count = infer_output_count(cx);
	dim_t *parts = infer_new_dims(cx, count), offset = 0;

	if (!dims_known(in->shape)) {
		for (int i = 0; i < count; i++)
			infer_output_tensor(cx, i, in->dtype, DIMS_UNKNOWN);
		return true;
	}
	if (!infer_axis(cx, &axis, in->shape.count) ||
	    !(given.count ? split_as_given(cx, in->shape.at[axis], given, parts, count)
			  : split_evenly(cx, in->shape.at[axis], parts, count)))
		return false;
	for (int i = 0; i < count; i++) {
		if (!output_part(cx, i, axis, offset, parts[i]))
			return false;
		offset = in->contents ? dim_add(offset, parts[i]) : DIM_UNKNOWN;
	}
	return true;
}
