/* Ops that reorder or repeat elements. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/tensors.h"

bool infer_torch_transpose(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	bool is_given = torch_op(cx) == OP_ATEN_TRANSPOSE;
	dim_t a = is_given ? int_at(cx, 1, "dim0|axis0", DIM_UNKNOWN) : -1;
	dim_t b = is_given ? int_at(cx, 2, "dim1|axis1", DIM_UNKNOWN)
			   : -MIN(MAX(in->shape.count, 1), 2);
	int rank = in->shape.count;
	int64_t from[MAX_RANK];

	if (!can_place(in->shape, a) || !dim_is_const(b))
		return output_without_axes(cx, in, 0);
	if (!torch_axis(cx, &a, rank) || !torch_axis(cx, &b, rank) ||
	    (torch_op(cx) == OP_ATEN_T && !demand_rank(cx, in, 0, 2, "the input")))
		return false;
	for (int axis = 0; axis < rank; axis++)
		from[axis] = torch_op(cx) == OP_ATEN_NUMPY_T ? rank - 1 - axis : axis;
	if (torch_op(cx) != OP_ATEN_NUMPY_T) {
		from[a] = b;
		from[b] = a;
	}
	return output_fact(cx, permuted_fact(cx, in, from, rank));
}

/* Turns each into its place among `rank`. There can be no more of them than that. */
static bool read_distinct_axes(struct infer *cx, struct dims axes, int rank, int64_t *places,
			       axis_set *set)
{
	if (!operand_distinct_axes(cx, axes, rank, set))
		return false;
	for (int i = 0; i < axes.count; i++)
		places[i] = axes.at[i] < 0 ? axes.at[i] + rank : axes.at[i];
	return true;
}

bool infer_torch_permute(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims axes = ints_at(cx, 1, "dims");
	int64_t from[MAX_RANK];
	axis_set seen;

	if (!dims_all_const(axes))
		return output_without_axes(cx, in, 0);
	if (!operand_check_length(cx, axes, "dims") ||
	    !demand_rank(cx, in, axes.count, axes.count, "the input") ||
	    !read_distinct_axes(cx, axes, axes.count, from, &seen))
		return false;
	return output_fact(cx, permuted_fact(cx, in, from, axes.count));
}

bool infer_torch_movedim(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims source = ints_at(cx, 1, "source"), destination = ints_at(cx, 2, "destination");
	int64_t old[MAX_RANK], new[MAX_RANK], from[MAX_RANK];
	int rank = in->shape.count;
	axis_set moved, taken;

	if (rank <= 0 || !dims_all_const(source) || !dims_all_const(destination))
		return output_without_axes(cx, in, 0);
	if (!infer_demand_equal(cx, source.count, destination.count,
				"the numbers of sources and of destinations") ||
	    !read_distinct_axes(cx, source, rank, old, &moved) ||
	    !read_distinct_axes(cx, destination, rank, new, &taken))
		return false;
	for (int i = 0; i < source.count; i++)
		from[new[i]] = old[i];
	for (int axis = 0, next = 0; axis < rank; axis++) {
		if (axis_set_has(taken, axis))
			continue;
		while (axis_set_has(moved, next))
			next++;
		from[axis] = next++;
	}
	return output_fact(cx, permuted_fact(cx, in, from, rank));
}

static bool output_expanded(struct infer *cx, const struct fact *in, struct dims shape)
{
	return infer_broadcast_to(cx, in->shape, shape) &&
	       output_fact(cx, repeated_fact(cx, in, shape));
}

/* An entry of -1 keeps the size, and only a size of 1 can change. Unknown if the entry decides. */
static dim_t expanded_size(struct infer *cx, dim_t own, dim_t entry)
{
	if (entry != -1 && (dim_is_const(entry) || infer_proves_le(cx, 0, entry)))
		return entry;
	if (entry == -1 || infer_proves_le(cx, 2, own) || dim_same(own, dim_max(entry, 0)))
		return own;
	return own == 1 ? integer_abs(cx, entry) : DIM_UNKNOWN;
}

bool infer_torch_expand(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct argument target = argument_at(cx, 1, "size");
	struct dims entries = argument_ints(cx, target, DIMS_UNKNOWN);

	if (!operand_check_length(cx, entries, "the size"))
		return false;
	if (!dims_known(entries))
		return output_without_rank(cx, in);

	dim_t *sizes = infer_copy_dims(cx, entries);

	for (int axis = 0; axis < entries.count; axis++) {
		sizes[axis] = expanded_size(cx, layer_dim(in->shape, axis - entries.count),
					    entries.at[axis]);
		if (entries.at[axis] == DIM_UNKNOWN && sizes[axis] == DIM_UNKNOWN)
			sizes[axis] = argument_size_from(cx, target);
	}
	return output_expanded(cx, in, dims_of(sizes, entries.count));
}

bool infer_torch_expand_as(struct infer *cx)
{
	return output_expanded(cx, tensor_at(cx, 0, "self"), tensor_at(cx, 1, "other")->shape);
}

static bool output_any_tensors(struct infer *cx)
{
	return output_uniform_list(cx, *as_tensor(NULL), DIM_UNKNOWN);
}

bool infer_torch_broadcast_tensors(struct infer *cx)
{
	struct facts tensors = tensors_at(cx, 0, "tensors");
	struct fact *members = infer_alloc(cx, MAX(tensors.count, 0) * sizeof(*members));
	struct dims shape = DIMS_SCALAR;

	for (int i = 0; i < tensors.count; i++)
		if (!infer_broadcast(cx, shape, tensors.at[i]->shape, &shape))
			return false;
	for (int i = 0; i < tensors.count; i++)
		members[i] = repeated_fact(cx, tensors.at[i], shape);
	return tensors.count < 0 ? output_any_tensors(cx) : output_list(cx, members, tensors.count);
}

bool infer_torch_meshgrid(struct infer *cx)
{
	struct facts tensors = tensors_at(cx, 0, "tensors");
	const char *indexing = argument_string(argument_at(cx, 1, "indexing"), "ij");
	int count = tensors.count;

	if (count < 0 || count > MAX_RANK)
		return output_any_tensors(cx);

	struct fact *members = infer_alloc(cx, count * sizeof(*members));
	dim_t *sizes = infer_new_dims(cx, count);
	bool swapped = count > 1 && !g_strcmp0(indexing, "xy");

	for (int i = 0; i < count; i++) {
		if (!demand_rank(cx, tensors.at[i], 0, 1, "a tensor"))
			return false;
		if (indexing || i > 1)
			sizes[swapped && i < 2 ? 1 - i : i] = dims_product(tensors.at[i]->shape);
		members[i] = fact_tensor(tensors.at[i]->dtype, dims_of(sizes, count));
	}
	return output_list(cx, members, count);
}

/* Both lists line up at their ends. Only `tile` takes fewer counts than there are axes. */
bool infer_torch_repeat(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct dims counts = sizes_at(cx, 1, "repeats|dims");
	bool is_tile = torch_op(cx) == OP_ATEN_TILE;

	if (!dims_known(counts) || !dims_known(in->shape))
		return infer_output_tensor(cx, 0, in->dtype,
					   shape_of_rank(cx, is_tile ? -1 : counts.count));
	if (!is_tile && !demand_rank(cx, in, 0, counts.count, "the input"))
		return false;

	int rank = MAX(counts.count, in->shape.count);
	dim_t *sizes = infer_new_dims(cx, rank);

	for (int back = 1; back <= rank; back++)
		sizes[rank - back] =
			dim_mul(back > counts.count ? 1 : layer_dim(counts, -back),
				back > in->shape.count ? 1 : layer_dim(in->shape, -back));
	return output_fact(cx, repeated_fact(cx, in, dims_of(sizes, rank)));
}

/* What an axis of this size grows to, with a count for each element or one for all. */
static dim_t interleaved_size(struct infer *cx, struct argument repeats, dim_t size,
			      int total_place)
{
	struct dims counts = argument_ints(cx, repeats, DIMS_UNKNOWN);
	dim_t total = dims_known(counts) ? 0 : DIM_UNKNOWN;

	for (int i = 0; i < counts.count; i++)
		total = dim_add(total, counts.at[i]);
	if (counts.count == 1)
		total = dim_mul(total, size);
	if (total == DIM_UNKNOWN)
		total = int_at(cx, total_place, "output_size", DIM_UNKNOWN);
	return total == DIM_UNKNOWN ? argument_size_from(cx, repeats) : total;
}

bool infer_torch_repeat_interleave(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct argument repeats = argument_at(cx, 1, "repeats"), given = argument_at(cx, 2, "dim");
	struct dims flat = DIMS(dims_product(in->shape));
	struct dims shape = argument_is_none(given) ? flat : in->shape;
	dim_t axis = argument_int(given, 0);

	if (!can_place(shape, axis))
		return output_without_rank(cx, in);
	if (!infer_axis(cx, &axis, shape.count))
		return false;
	shape = shape_with_size(cx, shape, axis, interleaved_size(cx, repeats, shape.at[axis], 3));
	return infer_output_tensor(cx, 0, in->dtype, shape);
}

bool infer_torch_repeat_indices(struct infer *cx)
{
	struct argument repeats = argument_at(cx, 0, "repeats");

	return infer_output_tensor(cx, 0, argument_tensor_dtype(repeats),
				   DIMS(interleaved_size(cx, repeats, 1, 1)));
}

bool infer_torch_rearranged(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct fact out = fact_tensor(in->dtype, in->shape);
	struct dims axes = torch_op(cx) == OP_ATEN_FLIP ? ints_at(cx, 1, "dims") : DIMS_UNKNOWN;
	struct cut cuts[MAX_RANK];
	axis_set flipped;

	contents_set_extremes(cx, &out, contents_extremes(cx, in));
	if (!in->contents || !dims_all_const(axes))
		return output_fact(cx, out);
	if (!operand_axis_set(cx, axes, MAX(in->shape.count, 1), &flipped))
		return false;
	for (int axis = 0; axis < in->shape.count; axis++) {
		dim_t size = in->shape.at[axis];

		cuts[axis] = axis_set_has(flipped, axis) ? (struct cut){ size - 1, -1, size }
							 : (struct cut){ 0, 1, size };
	}
	return output_fact(cx, cut_fact(cx, in, cuts));
}

bool infer_torch_pixel_shuffle(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t factor = int_at(cx, 1, "upscale_factor|downscale_factor", DIM_UNKNOWN);
	dim_t area = dim_mul(factor, factor);

	if (!dims_known(in->shape))
		return output_like(cx, 0, in);
	if (!demand_rank(cx, in, 3, MAX_RANK, "the input") ||
	    !infer_demand_at_most(cx, 1, factor, "1 and the factor"))
		return false;

	dim_t *sizes = infer_copy_dims(cx, in->shape), *image = sizes + in->shape.count - 3;
	bool is_up = torch_op(cx) == OP_ATEN_PIXEL_SHUFFLE;

	for (int axis = 0; axis < 3; axis++) {
		dim_t by = axis ? factor : area;

		if (is_up == (axis > 0))
			image[axis] = dim_mul(image[axis], by);
		else if (!layer_divide(cx, image[axis], by,
				       axis ? "the image's size and the factor"
					    : "the channels and the square of the factor",
				       &image[axis]))
			return false;
	}
	return infer_output_tensor(cx, 0, in->dtype, dims_of(sizes, in->shape.count));
}

bool infer_torch_as_strided(struct infer *cx)
{
	return infer_output_tensor(cx, 0, tensor_at(cx, 0, "self")->dtype, sizes_at(cx, 1, "size"));
}

static dim_t diagonal_length(struct infer *cx, dim_t rows, dim_t columns, dim_t offset)
{
	rows = dim_add(rows, integer_min(cx, offset, 0));
	columns = dim_sub(columns, integer_max(cx, offset, 0));
	return integer_max(cx, integer_min(cx, rows, columns), 0);
}

static bool read_axis_pair(struct infer *cx, dim_t *a, dim_t *b, int rank)
{
	return infer_axis(cx, a, rank) && infer_axis(cx, b, rank) &&
	       (*a != *b || infer_fail(cx, "dim1 and dim2 are the same axis"));
}

bool infer_torch_diagonal(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t a = int_at(cx, 2, "dim1", 0), b = int_at(cx, 3, "dim2", 1);

	if (!can_place(in->shape, a) || !dim_is_const(b))
		return output_without_axes(cx, in, -1);
	if (!read_axis_pair(cx, &a, &b, in->shape.count))
		return false;

	struct dims rest = reduced_shape(cx, in->shape, (axis_set)1 << a | (axis_set)1 << b, false);
	dim_t length =
		diagonal_length(cx, in->shape.at[a], in->shape.at[b], int_at(cx, 1, "offset", 0));

	return infer_output_tensor(cx, 0, in->dtype, infer_join_dims(cx, rest, DIMS(length)));
}

bool infer_torch_diag(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t offset = int_at(cx, 1, "diagonal", 0), rows = layer_dim(in->shape, 0);
	dim_t side = dim_add(rows, integer_abs(cx, offset));

	if (!dims_known(in->shape))
		return output_like(cx, 0, in);
	if (in->shape.count == 1)
		return infer_output_tensor(cx, 0, in->dtype, DIMS(side, side));
	return demand_rank(cx, in, 1, 2, "the input") &&
	       infer_output_tensor(cx, 0, in->dtype,
				   DIMS(diagonal_length(cx, rows, in->shape.at[1], offset)));
}

bool infer_torch_diag_embed(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t a = int_at(cx, 2, "dim1", -2), b = int_at(cx, 3, "dim2", -1);
	dim_t side = dim_add(layer_dim(in->shape, -1), integer_abs(cx, int_at(cx, 1, "offset", 0)));

	if (!can_place(in->shape, a) || !dim_is_const(b))
		return output_without_axes(cx, in, 1);
	if (!read_axis_pair(cx, &a, &b, in->shape.count + 1))
		return false;

	struct dims shape = dims_slice(in->shape, 0, in->shape.count - 1);

	shape = shape_with_axis(cx, shape_with_axis(cx, shape, MIN(a, b), side), MAX(a, b), side);
	return infer_output_tensor(cx, 0, in->dtype, shape);
}
