/* Ops that cut or extend a tensor along some of its axes. */
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/operands.h"

static bool is_past_any_end(dim_t position)
{
	return dim_is_const(position) && position >= MAX_ELEMENTS;
}

static bool is_before_any_start(dim_t position)
{
	return dim_is_const(position) && position <= -MAX_ELEMENTS;
}

/* ONNX Runtime takes these two for "to the end", in whichever direction the slice runs. */
static bool is_open_end(dim_t end)
{
	return end == INT32_MAX || end == INT64_MAX;
}

/* Counts a negative position from the end. One far outside the axis comes back just outside it. */
static dim_t resolve(struct infer *cx, dim_t position, dim_t size)
{
	if (is_past_any_end(position))
		return size;
	if (is_before_any_start(position))
		return -1;
	return dim_add(position, dim_mul(size, integer_less(cx, position, 0)));
}

static struct cut cut_forward(struct infer *cx, dim_t size, dim_t start, dim_t end, dim_t step)
{
	dim_t from = resolve(cx, start, size);
	dim_t to = is_open_end(end) ? size : integer_min(cx, resolve(cx, end, size), size);
	/* The same as to - max(from, 0), but gives min(k, size) for the last k elements. */
	dim_t span = infer_proves_le(cx, 0, from) ? dim_sub(to, from)
						  : integer_min(cx, dim_sub(to, from), to);

	return (struct cut){ integer_max(cx, from, 0), step,
			     integer_max(cx, dim_ceildiv(span, step), 0) };
}

static struct cut cut_backward(struct infer *cx, dim_t size, dim_t start, dim_t end, dim_t step)
{
	dim_t last = dim_sub(size, 1), from = resolve(cx, start, size);
	dim_t to = is_open_end(end) ? -1 : integer_max(cx, resolve(cx, end, size), -1);

	if (from != last)
		from = integer_min(cx, integer_max(cx, from, 0), last);
	return (struct cut){ from, step,
			     integer_max(cx, dim_ceildiv(dim_sub(from, to), dim_sub(0, step)), 0) };
}

struct cut cut_axis(struct infer *cx, dim_t size, dim_t start, dim_t end, dim_t step)
{
	if (dim_is_const(step))
		step = CLAMP(step, -MAX_ELEMENTS, MAX_ELEMENTS);
	/* No run succeeds with a step of 0. */
	if (infer_proves_le(cx, 0, step))
		return cut_forward(cx, size, start, end, step);
	if (infer_proves_le(cx, step, 0))
		return cut_backward(cx, size, start, end, step);
	return (struct cut){ DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN };
}

/* The axes 0 up to `count`; unknown for a negative count. */
static struct dims leading_axes(struct infer *cx, int count)
{
	if (count < 0)
		return DIMS_UNKNOWN;

	dim_t *axes = infer_new_dims(cx, count);

	for (int axis = 0; axis < count; axis++)
		axes[axis] = axis;
	return dims_of(axes, count);
}

static bool check_entries(struct infer *cx, struct dims list, const char *name, int64_t expected)
{
	if (!dims_known(list) || list.count == expected)
		return true;
	return infer_fail(cx, "%s has %d entries, but the axes call for %" PRId64, name, list.count,
			  expected);
}

static bool output_without_axes(struct infer *cx, int input)
{
	int rank = infer_input_shape(cx, 0).count;

	infer_lose(cx, "the axes are not constant");
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   dims_of(operand_unknown_sizes(cx, rank, input), rank));
}

/* Exporters keep positions as a stored 0, 1, 2 ... and slice off as many as they need. */
static struct extremes sliced_extremes(struct infer *cx, const struct fact *in,
				       const struct cut *cuts)
{
	int cut_count = 0, axis = 0;

	for (int i = 0; i < in->shape.count; i++) {
		if (cuts[i].size != in->shape.at[i]) {
			cut_count++;
			axis = i;
		}
	}
	if (!cut_count)
		return contents_extremes(cx, in);
	if (cut_count > 1 || (in->dtype != DTYPE_INT64 && in->dtype != DTYPE_INT32) ||
	    cuts[axis].step != 1 || !dim_is_const(in->shape.at[axis]) || in != infer_input(cx, 0))
		return EXTREMES_UNKNOWN;

	struct dims all = infer_input_ints(cx, 0);

	if (all.count < 1 || all.count != in->shape.at[axis])
		return EXTREMES_UNKNOWN;
	for (int i = 1; i < all.count; i++)
		if (!dim_same(all.at[i], dim_add(all.at[0], i)))
			return EXTREMES_UNKNOWN;

	dim_t least = dim_add(all.at[0], cuts[axis].first);

	return (struct extremes){ least, dim_add(least, dim_sub(cuts[axis].size, 1)) };
}

struct fact cut_fact(struct infer *cx, const struct fact *in, const struct cut *cuts)
{
	int rank = in->shape.count;
	int64_t index[MAX_RANK];
	dim_t *sizes = infer_new_dims(cx, rank);

	for (int axis = 0; axis < rank; axis++)
		sizes[axis] = cuts[axis].size;

	struct fact out = fact_tensor(in->dtype, dims_of(sizes, rank));
	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++) {
		contents_index(out.shape, i, index);
		for (int axis = 0; axis < rank; axis++)
			index[axis] =
				dim_add(cuts[axis].first, dim_mul(index[axis], cuts[axis].step));
		contents[i] = contents_at(in, index);
	}
	if (!contents)
		contents_set_extremes(cx, &out, sliced_extremes(cx, in, cuts));
	return out;
}

/* Stands in for a size that the starts, the ends or the steps keep from us. */
static dim_t hidden_size(struct infer *cx, dim_t start, dim_t end, dim_t step)
{
	if (start == DIM_UNKNOWN || end == DIM_UNKNOWN || step == DIM_UNKNOWN)
		return infer_size_from(cx, end == DIM_UNKNOWN ? 2 : start == DIM_UNKNOWN ? 1 : 4);
	infer_lose(cx, "the sign of a bound or a step is not known");
	return DIM_UNKNOWN;
}

bool infer_slice(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims starts = operand_list(cx, "starts", 1), ends = operand_list(cx, "ends", 2);
	struct dims axes = operand_list(cx, "axes", 3), steps = DIMS_UNKNOWN;
	struct cut cuts[MAX_RANK];
	axis_set cut_axes;

	if (!infer_has_input(cx, 2) && !infer_attr(cx, "ends"))
		return infer_fail(cx, "the ends are missing");
	if (!operand_check_indices(cx, 1, "the starts") ||
	    !operand_check_indices(cx, 2, "the ends") ||
	    !operand_check_length(cx, starts, "starts") || !operand_check_length(cx, ends, "ends"))
		return false;
	if (!dims_known(in->shape))
		return infer_output_tensor(cx, 0, in->dtype, DIMS_UNKNOWN);
	if (!axes.count)
		axes = leading_axes(cx, MAX(starts.count, ends.count));
	if (!dims_all_const(axes))
		return output_without_axes(cx, infer_has_input(cx, 3) ? 3 : 1);
	if (infer_has_input(cx, 4))
		steps = infer_input_ints(cx, 4);
	if (!check_entries(cx, starts, "starts", axes.count) ||
	    !check_entries(cx, ends, "ends", axes.count) ||
	    !check_entries(cx, steps, "steps", axes.count) ||
	    !operand_distinct_axes(cx, axes, in->shape.count, &cut_axes))
		return false;

	for (int axis = 0; axis < in->shape.count; axis++)
		cuts[axis] = (struct cut){ 0, 1, in->shape.at[axis] };
	for (int i = 0; i < axes.count; i++) {
		dim_t start = dims_at_or(starts, i, DIM_UNKNOWN),
		      end = dims_at_or(ends, i, DIM_UNKNOWN);
		dim_t step = infer_has_input(cx, 4) ? dims_at_or(steps, i, DIM_UNKNOWN) : 1;
		int64_t axis = axes.at[i] < 0 ? axes.at[i] + in->shape.count : axes.at[i];

		if (step == 0)
			return infer_fail(cx, "the step along axis %" PRId64 " is 0", axis);
		cuts[axis] = cut_axis(cx, in->shape.at[axis], start, end, step);
		if (cuts[axis].size == DIM_UNKNOWN)
			cuts[axis].size = hidden_size(cx, start, end, step);
	}

	struct fact out = cut_fact(cx, in, cuts);

	return contents_output(cx, 0, &out);
}

static void pad_contents(struct infer *cx, const struct fact *in, const dim_t *before,
			 struct fact *out)
{
	int64_t index[MAX_RANK];

	if (!in->n_contents || !dims_all_const(dims_of(before, in->shape.count)) ||
	    strcmp(infer_attr_string(cx, "mode", "constant"), "constant") != 0)
		return;

	struct element *contents = contents_add(cx, out);
	struct element filler = element_of_real(attr_float(infer_attr(cx, "value"), 0));

	filler = infer_has_input(cx, 2) ? contents_only(infer_input(cx, 2))
					: element_cast(cx, DTYPE_FLOAT32, in->dtype, filler);
	for (int i = 0; i < out->n_contents; i++) {
		contents_index(out->shape, i, index);
		for (int axis = 0; axis < in->shape.count; axis++)
			index[axis] = dim_sub(index[axis], before[axis]);
		contents[i] =
			contents_position(in->shape, index) < 0 ? filler : contents_at(in, index);
	}
}

/* Padding to an even size gives 2*((n+1)//2): unlike 2*(n-n//2), it merges with later divisions. */
dim_t padded_size(dim_t size, dim_t padding)
{
	if (!dim_is_const(padding) && dim_same(padding, dim_mod(size, 2)))
		return dim_mul(2, dim_ceildiv(size, 2));
	return dim_add(size, padding);
}

bool infer_pad(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims pads = operand_list(cx, infer_attr(cx, "paddings") ? "paddings" : "pads", 1);
	struct fact out = fact_tensor(DTYPE_UNKNOWN, DIMS_UNKNOWN);
	int rank = in->shape.count;
	dim_t before[MAX_RANK] = { 0 };

	if (!operand_check_dtype(cx, 1, DTYPE_INT64, "the pads") ||
	    !infer_common_dtype(cx, INPUT(0) | INPUT(2), &out.dtype))
		return false;
	if (rank < 0)
		return infer_output(cx, 0, &out);

	struct dims axes =
		infer_has_input(cx, 3) ? infer_input_ints(cx, 3) : leading_axes(cx, rank);
	dim_t *sizes = infer_copy_dims(cx, in->shape);

	if (!dims_all_const(axes))
		return output_without_axes(cx, 3);
	if (!check_entries(cx, pads, "pads", 2 * (int64_t)axes.count))
		return false;
	for (int i = 0; i < axes.count; i++) {
		int64_t axis = axes.at[i];

		if (!infer_axis(cx, &axis, rank))
			return false;
		before[axis] = dims_at_or(pads, i, DIM_UNKNOWN);
		sizes[axis] = padded_size(
			in->shape.at[axis],
			dim_add(before[axis], dims_at_or(pads, axes.count + i, DIM_UNKNOWN)));
		if (sizes[axis] == DIM_UNKNOWN)
			sizes[axis] = infer_size_from(cx, 1);
	}
	out.shape = dims_of(sizes, rank);
	pad_contents(cx, in, before, &out);
	return contents_output(cx, 0, &out);
}

bool infer_center_crop_pad(struct infer *cx)
{
	const struct fact *in = infer_input(cx, 0);
	struct dims window = infer_input_ints(cx, 1), axes = infer_attr_ints(cx, "axes");
	int rank = in->shape.count;

	if (!operand_check_indices(cx, 1, "the shape") ||
	    !operand_check_length(cx, window, "the shape"))
		return false;
	if (rank < 0)
		return infer_output_tensor(cx, 0, in->dtype,
					   dims_known(axes) ? DIMS_UNKNOWN
							    : operand_sizes(cx, window, 1));
	if (!dims_known(axes))
		axes = leading_axes(cx, rank);
	if (!check_entries(cx, window, "the shape", axes.count))
		return false;

	dim_t *sizes = infer_copy_dims(cx, in->shape);

	for (int i = 0; i < axes.count; i++) {
		int64_t axis = axes.at[i];
		dim_t size = dims_at_or(window, i, DIM_UNKNOWN);

		if (!infer_axis(cx, &axis, rank))
			return false;
		sizes[axis] = size == DIM_UNKNOWN ? infer_size_from(cx, 1) : size;
	}
	return infer_output_tensor(cx, 0, in->dtype, dims_of(sizes, rank));
}
