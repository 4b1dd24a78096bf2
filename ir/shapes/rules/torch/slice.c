/* Ops that cut a tensor along an axis, or extend it. */
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/tensors.h"

static struct fact cut_along(struct infer *cx, const struct fact *in, int axis, struct cut cut)
{
	struct cut cuts[MAX_RANK];

	for (int i = 0; i < in->shape.count; i++)
		cuts[i] = i == axis ? cut : (struct cut){ 0, 1, in->shape.at[i] };
	return cut_fact(cx, in, cuts);
}

/* Counts a negative index from the end. */
static dim_t position_of(struct infer *cx, dim_t index, dim_t size)
{
	return dim_add(index, dim_mul(size, integer_less(cx, index, 0)));
}

static struct fact selected(struct infer *cx, const struct fact *in, int axis, dim_t position)
{
	struct fact part = cut_along(cx, in, axis, (struct cut){ position, 1, 1 });

	return contents_reshaped(cx, &part, shape_without_axis(cx, part.shape, axis));
}

/* Reads `start`, `end` and `step` from this place on. */
static bool read_cut(struct infer *cx, int place, dim_t size, struct cut *cut)
{
	struct argument start = argument_at(cx, place, "start"),
			end = argument_at(cx, place + 1, "end");
	dim_t from = argument_int(start, 0), to = argument_int(end, INT64_MAX);
	dim_t step = int_at(cx, place + 2, "step", 1);

	if (dim_is_const(step) && step < 1)
		return infer_fail(cx, "the step is %" PRId64 " but must be positive", step);
	*cut = cut_axis(cx, size, from, to, step);
	if (from == DIM_UNKNOWN || to == DIM_UNKNOWN)
		cut->size = argument_size_from(cx, to == DIM_UNKNOWN ? end : start);
	else if (cut->size == DIM_UNKNOWN)
		infer_lose(cx, "the sign of a bound or a step is not known");
	return true;
}

bool infer_torch_slice(struct infer *cx)
{
	if (torch_works_on_python_values(cx))
		return infer_torch_python_op(cx);

	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", 0);
	struct cut cut;

	if (!can_place(in->shape, axis))
		return output_without_axes(cx, in, 0);
	return infer_axis(cx, &axis, in->shape.count) &&
	       read_cut(cx, 2, in->shape.at[axis], &cut) &&
	       output_fact(cx, cut_along(cx, in, axis, cut));
}

bool infer_torch_narrow(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN);

	if (!can_place(in->shape, axis))
		return output_without_axes(cx, in, 0);
	if (!infer_axis(cx, &axis, in->shape.count))
		return false;

	dim_t size = in->shape.at[axis], start = int_at(cx, 2, "start", DIM_UNKNOWN);
	struct cut cut = { position_of(cx, start, size), 1, size_at(cx, 3, "length") };

	return infer_demand_at_most(cx, dim_add(cut.first, cut.size), size,
				    "the end of the part and the size of the axis") &&
	       output_fact(cx, cut_along(cx, in, axis, cut));
}

bool infer_torch_select(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	dim_t axis = int_at(cx, 1, "dim", DIM_UNKNOWN), index = int_at(cx, 2, "index", DIM_UNKNOWN);

	if (torch_overload_is(cx, "t"))
		return infer_torch_python_op(cx);
	if (!can_place(in->shape, axis))
		return output_without_axes(cx, in, -1);
	if (!infer_axis(cx, &axis, in->shape.count))
		return false;

	dim_t size = in->shape.at[axis];

	return operand_demand_in_range(cx, (struct extremes){ index, index }, size) &&
	       output_fact(cx, selected(cx, in, axis, position_of(cx, index, size)));
}

bool infer_torch_slice_scatter(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self"), *part = tensor_at(cx, 1, "src");
	int rank = in->shape.count - (torch_op(cx) == OP_ATEN_SELECT_SCATTER);

	return (rank < 0 || demand_rank(cx, part, rank, rank, "the source")) &&
	       output_like(cx, 0, in);
}

/* Splitting. */

/* A tensor and the axis along which it falls into parts. */
struct whole {
	const struct fact *fact;
	dim_t axis, size; /* the axis is unknown unless it is checked */
};

static bool read_whole(struct infer *cx, int place, struct whole *whole)
{
	*whole = (struct whole){ tensor_at(cx, 0, "self"), int_at(cx, place, "dim", 0),
				 DIM_UNKNOWN };
	if (!can_place(whole->fact->shape, whole->axis)) {
		whole->axis = DIM_UNKNOWN;
		return true;
	}
	if (!infer_axis(cx, &whole->axis, whole->fact->shape.count))
		return false;
	whole->size = whole->fact->shape.at[whole->axis];
	return true;
}

static struct fact part_of(struct infer *cx, const struct whole *whole, struct cut cut)
{
	const struct fact *in = whole->fact;

	if (whole->axis == DIM_UNKNOWN)
		return fact_tensor(in->dtype, shape_of_rank(cx, in->shape.count));
	return cut_along(cx, in, whole->axis, cut);
}

static bool output_parts(struct infer *cx, const struct whole *whole, struct dims sizes)
{
	struct fact *parts = infer_alloc(cx, sizes.count * sizeof(*parts));
	dim_t first = 0;

	for (int i = 0; i < sizes.count; i++) {
		parts[i] = part_of(cx, whole, (struct cut){ first, 1, sizes.at[i] });
		first = dim_add(first, sizes.at[i]);
	}
	return output_list(cx, parts, sizes.count);
}

static bool output_unlisted_parts(struct infer *cx, const struct whole *whole, dim_t size,
				  dim_t count)
{
	struct fact part = part_of(cx, whole, (struct cut){ DIM_UNKNOWN, 1, size });

	return output_uniform_list(cx, fact_tensor(part.dtype, part.shape), count);
}

static bool can_list(dim_t count)
{
	return count >= 0 && count <= MAX_SEQUENCE_MEMBERS;
}

/* If the list is unpacked at once, no run goes on with another number of parts. */
static dim_t unpacked_count(const struct infer *cx)
{
	const struct value *list = node_output(infer_node(cx), 0);
	const struct use *use = list ? list->uses : NULL;

	if (use && !use->next && use->node->op == OP_PRIM_LIST_UNPACK &&
	    use->node->block == list->block && use->node->n_out)
		return use->node->n_out;
	return DIM_UNKNOWN;
}

/* All but the last part have this size. */
static bool output_even_parts(struct infer *cx, const struct whole *whole, dim_t size, dim_t count)
{
	if (!dim_is_const(count) && unpacked_count(cx) != DIM_UNKNOWN &&
	    !infer_unify(cx, &count, unpacked_count(cx), "the numbers of parts made and unpacked"))
		return false;
	if (!can_list(count) || !count)
		return output_unlisted_parts(cx, whole,
					     dim_mod(whole->size, size) == 0 &&
							     infer_proves_le(cx, 1, whole->size)
						     ? size
						     : DIM_UNKNOWN,
					     count);

	dim_t *sizes = infer_new_dims(cx, count);

	for (int i = 0; i < count - 1; i++)
		sizes[i] = size;
	sizes[count - 1] = dim_sub(whole->size, dim_mul(size, count - 1));
	return output_parts(cx, whole, dims_of(sizes, count));
}

static bool output_given_parts(struct infer *cx, const struct whole *whole, struct argument given)
{
	struct dims entries = argument_ints(cx, given, DIMS_UNKNOWN);
	dim_t sum = 0;

	if (!can_list(entries.count))
		return output_unlisted_parts(cx, whole, DIM_UNKNOWN,
					     layer_dim(given.fact->shape, 0));

	struct dims sizes = operand_sizes(cx, entries, argument_source(cx, given));

	for (int i = 0; i < sizes.count; i++) {
		if (!infer_demand_at_most(cx, 0, sizes.at[i], "0 and the size of a part"))
			return false;
		sum = dim_add(sum, sizes.at[i]);
	}
	return infer_demand_equal(cx, sum, whole->size,
				  "the sum of the parts and the size of the axis") &&
	       output_parts(cx, whole, sizes);
}

bool infer_torch_split(struct infer *cx)
{
	struct argument given = argument_at(cx, 1, "split_size|split_sizes");
	dim_t size = argument_int(given, DIM_UNKNOWN);
	struct whole whole;

	if (torch_overload_is(cx, "str"))
		return infer_torch_python_op(cx);
	if (!read_whole(cx, 2, &whole))
		return false;
	if (argument_shape(given).count)
		return output_given_parts(cx, &whole, given);
	/* A size of 0 is allowed for an empty axis, which gives one part. */
	if (!infer_proves_le(cx, 1, size))
		return output_even_parts(cx, &whole, size,
					 dim_same(size, whole.size) ? 1 : DIM_UNKNOWN);

	dim_t count = dim_exact_div(whole.size, size);

	if (count == DIM_UNKNOWN)
		count = dim_ceildiv(whole.size, size);
	return output_even_parts(cx, &whole, size, integer_max(cx, count, 1));
}

/* There may be fewer chunks than are asked for, unless the axis is empty. */
bool infer_torch_chunk(struct infer *cx)
{
	dim_t chunks = int_at(cx, 1, "chunks", DIM_UNKNOWN), count = DIM_UNKNOWN;
	struct whole whole;

	if (!read_whole(cx, 2, &whole) ||
	    !infer_demand_at_most(cx, 1, chunks, "1 and the number of chunks"))
		return false;

	dim_t size = dim_ceildiv(whole.size, chunks);

	if (dim_mod(whole.size, chunks) == 0)
		count = chunks;
	else if (infer_proves_le(cx, 1, whole.size))
		count = dim_ceildiv(whole.size, size);
	return output_even_parts(cx, &whole, size, count);
}

bool infer_torch_tensor_split(struct infer *cx)
{
	struct argument given = argument_at(cx, 1, "sections|indices|tensor_indices_or_sections");
	bool has_indices = argument_shape(given).count != 0;
	struct dims indices = argument_ints(cx, given, DIMS_UNKNOWN);
	dim_t count = argument_int(given, DIM_UNKNOWN);
	struct whole whole;

	if (has_indices)
		count = dims_known(indices) ? indices.count + 1 : DIM_UNKNOWN;
	if (!read_whole(cx, 2, &whole))
		return false;
	if (!can_list(count))
		return output_unlisted_parts(cx, &whole, DIM_UNKNOWN, count);

	struct fact *parts = infer_alloc(cx, count * sizeof(*parts));

	for (int i = 0; i < count; i++) {
		struct cut cut = { DIM_UNKNOWN, 1, dim_ceildiv(dim_sub(whole.size, i), count) };

		if (has_indices)
			cut = cut_axis(cx, whole.size, i ? indices.at[i - 1] : 0,
				       i < indices.count ? indices.at[i] : INT64_MAX, 1);
		parts[i] = part_of(cx, &whole, cut);
	}
	return output_list(cx, parts, count);
}

bool infer_torch_unbind(struct infer *cx)
{
	struct whole whole;

	if (!read_whole(cx, 1, &whole))
		return false;

	const struct fact *in = whole.fact;

	if (whole.axis == DIM_UNKNOWN)
		return output_uniform_list(
			cx, fact_tensor(in->dtype, shape_of_rank(cx, in->shape.count - 1)),
			DIM_UNKNOWN);
	if (!can_list(whole.size) || !whole.size)
		return output_uniform_list(
			cx, fact_tensor(in->dtype, shape_without_axis(cx, in->shape, whole.axis)),
			whole.size);

	struct fact *parts = infer_alloc(cx, whole.size * sizeof(*parts));

	for (int i = 0; i < whole.size; i++)
		parts[i] = selected(cx, in, whole.axis, i);
	return output_list(cx, parts, whole.size);
}

/* The pads come in pairs, from the last axis backwards. */
bool infer_torch_pad(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");
	struct argument given = argument_at(cx, 1, "pad|padding");
	struct dims pads = argument_ints(cx, given, DIMS_UNKNOWN);
	bool reflects = torch_op(cx) == OP_ATEN_REFLECTION_PAD1D ||
			(torch_op(cx) == OP_ATEN_PAD &&
			 !g_strcmp0(argument_string(argument_at(cx, 2, "mode"), ""), "reflect"));
	int rank = in->shape.count;

	if (rank < 0 || !dims_known(pads) || pads.count == 1)
		return output_without_axes(cx, in, 0);
	if (pads.count % 2 || pads.count > 2 * rank)
		return infer_fail(cx,
				  "there are %d pads, but they come in pairs for at most %d axes",
				  pads.count, rank);

	dim_t *sizes = infer_copy_dims(cx, in->shape);

	for (int i = 0; i < pads.count; i += 2) {
		dim_t *size = &sizes[rank - 1 - i / 2];

		if (reflects && !infer_demand_at_most(
					cx, dim_add(dim_max(pads.at[i], pads.at[i + 1]), 1), *size,
					"the reach of the reflection and the size of the axis"))
			return false;
		*size = padded_size(*size, dim_add(pads.at[i], pads.at[i + 1]));
		if (*size == DIM_UNKNOWN)
			*size = argument_size_from(cx, given);
	}
	return infer_output_tensor(cx, 0, in->dtype, dims_of(sizes, rank));
}
