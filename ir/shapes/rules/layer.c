#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/operands.h"

struct dims layer_with_last(struct infer *cx, struct dims shape, dim_t last)
{
	return shape.count < 1 ? DIMS_UNKNOWN : shape_with_size(cx, shape, shape.count - 1, last);
}

struct dims layer_channels_first(struct infer *cx, struct dims shape)
{
	if (shape.count < 3)
		return shape;
	return infer_join_dims(cx, DIMS(shape.at[0], shape.at[shape.count - 1]),
			       dims_slice(shape, 1, shape.count - 1));
}

struct dims layer_channels_last(struct infer *cx, struct dims shape)
{
	if (shape.count < 3)
		return shape;
	dim_t *dims = infer_copy_dims(cx, shape);

	for (int axis = 2; axis < shape.count; axis++)
		dims[axis - 1] = shape.at[axis];
	dims[shape.count - 1] = shape.at[1];
	return dims_of(dims, shape.count);
}

struct dims layer_input_sizes(struct infer *cx, int index)
{
	struct dims sizes = infer_input_ints(cx, index);

	/* So many can only be a mistake, and symbols are never freed. */
	return sizes.count > MAX_RANK ? sizes : operand_sizes(cx, sizes, index);
}

dim_t layer_input_size(struct infer *cx, int index)
{
	dim_t size = infer_input_int(cx, index);

	return size == DIM_UNKNOWN ? infer_size_from(cx, index) : size;
}

int64_t layer_attr_length(const struct infer *cx, const char *name)
{
	const struct attr *attr = infer_attr(cx, name);

	return attr ? attr->count : 0;
}

bool layer_attr_count(struct infer *cx, const char *name, int64_t fallback, int64_t *count)
{
	*count = infer_attr_int(cx, name, fallback);
	if (*count >= 1)
		return true;
	if (infer_attr(cx, name))
		infer_fail(cx, "%s is %" PRId64 " but must be at least 1", name, *count);
	else
		infer_fail(cx, "the attribute %s is missing", name);
	return false;
}

bool layer_demand_shape(struct infer *cx, int index, struct dims shape, const char *what)
{
	struct dims given = infer_input_shape(cx, index);

	if (!dims_known(given) || !dims_known(shape))
		return true;
	if (!infer_check_rank(cx, index, shape.count, shape.count))
		return false;
	for (int axis = 0; axis < shape.count; axis++) {
		if (dim_proves_different(given.at[axis], shape.at[axis]))
			return infer_fail(cx, "%s differ: %s and %s", what,
					  infer_dims_text(cx, given), infer_dims_text(cx, shape));
		infer_demand_equal(cx, given.at[axis], shape.at[axis], what);
	}
	return true;
}

bool layer_demand_elements(struct infer *cx, int index, dim_t count, const char *what)
{
	struct dims given = infer_input_shape(cx, index);

	return !dims_known(given) || infer_demand_equal(cx, dims_product(given), count, what);
}

bool layer_divide(struct infer *cx, dim_t whole, dim_t parts, const char *what, dim_t *part)
{
	*part = dim_floordiv(whole, parts);
	return infer_demand_multiple(cx, whole, parts, what);
}

bool layer_output_like(struct infer *cx, int output, int input)
{
	return infer_output_tensor(cx, output, infer_input_dtype(cx, input),
				   infer_input_shape(cx, input));
}
