#include "ir/shapes/rules/operands.h"

struct dims operand_list(struct infer *cx, const char *attribute, int input)
{
	if (infer_has_input(cx, input))
		return infer_input_ints(cx, input);

	struct dims list = infer_attr_ints(cx, attribute);

	return dims_known(list) ? list : DIMS_SCALAR;
}

bool operand_check_length(struct infer *cx, struct dims list, const char *name)
{
	if (list.count <= MAX_RANK)
		return true;
	return infer_fail(cx, "%s has %d entries, but a tensor has at most %d axes", name,
			  list.count, MAX_RANK);
}

bool operand_check_dtype(struct infer *cx, int input, enum dtype dtype, const char *name)
{
	enum dtype found = infer_input_dtype(cx, input);

	if (found == dtype || found == DTYPE_UNKNOWN)
		return true;
	return infer_fail(cx, "%s must be %s, not %s", name, dtype_name(dtype), dtype_name(found));
}

bool operand_check_indices(struct infer *cx, int input, const char *name)
{
	enum dtype found = infer_input_dtype(cx, input);

	if (found == DTYPE_INT64 || found == DTYPE_INT32 || found == DTYPE_UNKNOWN)
		return true;
	return infer_fail(cx, "%s must be int32 or int64, not %s", name, dtype_name(found));
}

bool operand_axis_set(struct infer *cx, struct dims axes, int rank, axis_set *set)
{
	*set = 0;
	for (int i = 0; i < axes.count; i++) {
		int64_t axis = axes.at[i];

		if (!infer_axis(cx, &axis, rank))
			return false;
		*set |= (axis_set)1 << axis;
	}
	return true;
}

bool operand_distinct_axes(struct infer *cx, struct dims axes, int rank, axis_set *set)
{
	if (!operand_axis_set(cx, axes, rank, set))
		return false;
	return __builtin_popcountll(*set) == axes.count ||
	       infer_fail(cx, "the axes %s name one twice", infer_dims_text(cx, axes));
}

struct dims reduced_shape(struct infer *cx, struct dims in, axis_set axes, bool keep)
{
	dim_t *sizes = infer_new_dims(cx, in.count);
	int rank = 0;

	for (int axis = 0; axis < in.count; axis++)
		if (keep || !axis_set_has(axes, axis))
			sizes[rank++] = axis_set_has(axes, axis) ? 1 : in.at[axis];
	return dims_of(sizes, rank);
}

struct dims shape_with_axis(struct infer *cx, struct dims shape, int axis, dim_t size)
{
	return infer_join_dims(cx, infer_join_dims(cx, dims_slice(shape, 0, axis), DIMS(size)),
			       dims_slice(shape, axis, shape.count));
}

struct dims shape_without_axis(struct infer *cx, struct dims shape, int axis)
{
	return reduced_shape(cx, shape, (axis_set)1 << axis, false);
}

struct dims shape_with_size(struct infer *cx, struct dims shape, int axis, dim_t size)
{
	if (!dims_known(shape))
		return shape;

	dim_t *sizes = infer_copy_dims(cx, shape);

	sizes[axis] = size;
	return dims_of(sizes, shape.count);
}

struct dims operand_sizes(struct infer *cx, struct dims sizes, int input)
{
	if (!dims_known(sizes)) {
		infer_lose(cx, "the length of the shape is not a known number");
		return sizes;
	}

	dim_t *copy = infer_copy_dims(cx, sizes);

	for (int i = 0; i < sizes.count; i++)
		if (copy[i] == DIM_UNKNOWN)
			copy[i] = infer_size_from(cx, input);
	return dims_of(copy, sizes.count);
}

dim_t *operand_unknown_sizes(struct infer *cx, int count, int input)
{
	dim_t *sizes = infer_new_dims(cx, count);

	for (int i = 0; i < count; i++)
		sizes[i] = infer_size_from(cx, input);
	return sizes;
}

bool operand_dtype(struct infer *cx, const char *attribute, enum dtype fallback, enum dtype *dtype)
{
	const struct attr *attr = infer_attr(cx, attribute);
	const char *name = attr_string(attr, NULL);
	int64_t code = attr_int(attr, 0);

	if (!attr)
		*dtype = fallback;
	else
		*dtype = name ? dtype_from_name(name) : dtype_from_onnx(code);
	/* A code past ours may belong to a newer ONNX. */
	if (attr && *dtype == DTYPE_UNKNOWN && code <= 0)
		return infer_fail(cx, "the attribute %s names no element type", attribute);
	return true;
}

bool operand_demand_in_range(struct infer *cx, struct extremes indices, dim_t size)
{
	dim_t least = indices.least, greatest = indices.greatest;
	bool too_high =
		dim_is_const(greatest) && greatest >= 0 && infer_proves_le(cx, size, greatest);
	bool too_low = dim_is_const(least) && least < 0 && infer_proves_le(cx, size, -(least + 1));

	if (too_high || too_low)
		return infer_fail(cx, "index %" PRId64 " is out of range for an axis of size %s",
				  too_high ? greatest : least, infer_dim_text(cx, size));
	return infer_demand_at_most(cx, dim_add(greatest, 1), size,
				    "the reach of the indices and the size of the axis") &&
	       infer_demand_at_most(cx, dim_sub(0, least), size,
				    "the reach of the negative indices and the size of the axis");
}
