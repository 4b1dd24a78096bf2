/* Ops that make a tensor from attributes or sizes. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/integer.h"

static int clamp_axis(int64_t axis, int rank)
{
	return axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank);
}

bool output_sizes(struct infer *cx, struct dims shape)
{
	dim_t length = dims_known(shape) ? shape.count : DIM_UNKNOWN;
	struct fact out = fact_tensor(DTYPE_INT64, dims_of(&length, 1));
	struct element *contents = contents_add(cx, &out);

	for (int i = 0; contents && i < shape.count; i++)
		contents[i] = element_of_dim(shape.at[i]);
	return infer_output(cx, 0, &out);
}

bool infer_shape(struct infer *cx)
{
	struct dims shape = infer_input_shape(cx, 0);

	if (dims_known(shape))
		shape = dims_slice(shape, clamp_axis(infer_attr_int(cx, "start", 0), shape.count),
				   clamp_axis(infer_attr_int(cx, "end", shape.count), shape.count));
	return output_sizes(cx, shape);
}

bool infer_size(struct infer *cx)
{
	dim_t count = dims_product(infer_input_shape(cx, 0));

	return infer_output(cx, 0, scalar_fact(cx, DTYPE_INT64, element_of_dim(count)));
}

static bool output_listed(struct infer *cx, const struct attr *attr, enum dtype dtype)
{
	dim_t length = attr->count;
	struct fact out = fact_tensor(dtype, attr->is_list ? dims_of(&length, 1) : DIMS_SCALAR);
	struct element *contents = dtype == DTYPE_STRING ? NULL : contents_add(cx, &out);

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = dtype == DTYPE_INT64 ? element_of_dim(dim_const(attr->ints[i]))
						   : element_of_real(attr->floats[i]);
	return contents_output(cx, 0, &out);
}

bool infer_constant(struct infer *cx)
{
	static const char *const names[] = {
		"value",        "value_int",    "value_ints",    "value_float",
		"value_floats", "value_string", "value_strings", "sparse_value",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct attr *attr = infer_attr(cx, names[i]);

		if (!attr || (!attr->count && !attr->is_list))
			continue;
		if (attr->kind == ATTR_TENSOR && attr->count == 1)
			return infer_output(cx, 0, infer_fact_of_tensor(cx, attr->tensors[0]));
		if (attr->kind == ATTR_INT)
			return output_listed(cx, attr, DTYPE_INT64);
		if (attr->kind == ATTR_FLOAT)
			return output_listed(cx, attr, DTYPE_FLOAT32);
		if (attr->kind == ATTR_STRING)
			return output_listed(cx, attr, DTYPE_STRING);
	}
	return infer_fail(cx, "no attribute holds a value");
}

struct fact filled_fact(struct infer *cx, enum dtype dtype, struct dims shape,
			struct element filler)
{
	struct fact out = fact_tensor(dtype, shape);
	struct element *contents = contents_add(cx, &out);

	for (int i = 0; i < out.n_contents; i++)
		contents[i] = filler;
	if (filler.divisor == 1 && !dtype_is_float(dtype))
		contents_set_extremes(cx, &out, (struct extremes){ filler.dim, filler.dim });
	return out;
}

bool infer_constant_of_shape(struct infer *cx)
{
	const struct attr *value = infer_attr(cx, "value");
	struct dims sizes = infer_input_ints(cx, 0);
	struct element filler = element_of_real(0);

	if (!operand_check_dtype(cx, 0, DTYPE_INT64, "the shape") ||
	    !operand_check_length(cx, sizes, "the shape"))
		return false;

	struct fact out = fact_tensor(DTYPE_FLOAT32, operand_sizes(cx, sizes, 0));

	if (value) {
		if (value->kind != ATTR_TENSOR || value->count != 1 ||
		    value->tensors[0]->count != 1)
			return infer_fail(cx,
					  "the attribute value must be a tensor of one element");
		out.dtype = value->tensors[0]->dtype;
		filler = contents_only(infer_fact_of_tensor(cx, value->tensors[0]));
	}
	out = filled_fact(cx, out.dtype, out.shape, filler);
	return contents_output(cx, 0, &out);
}

dim_t range_steps(struct infer *cx, enum dtype dtype, struct element start, struct element limit,
		  struct element delta)
{
	if (!dtype_is_float(dtype))
		return integer_max(cx, dim_ceildiv(dim_sub(limit.dim, start.dim), delta.dim), 0);

	struct element span = element_binary(cx, OP_SUB, dtype, limit, start);
	struct element steps = element_binary(cx, OP_DIV, DTYPE_FLOAT64, span, delta);

	steps = element_unary(cx, OP_CEIL, DTYPE_FLOAT64, steps);
	return integer_max(cx, element_cast(cx, DTYPE_FLOAT64, DTYPE_INT64, steps).dim, 0);
}

static dim_t range_length(struct infer *cx, enum dtype dtype, const struct element bounds[3])
{
	for (int i = 0; i < 3; i++)
		if (element_is_unknown(bounds[i]))
			return infer_size_from(cx, i);
	if (!dtype_is_float(dtype))
		return range_steps(cx, dtype, bounds[0], bounds[1], bounds[2]);

	dim_t length = range_steps(cx, DTYPE_FLOAT64, bounds[0], bounds[1], bounds[2]);

	if (length != DIM_UNKNOWN &&
	    (dtype == DTYPE_FLOAT64 ||
	     length == range_steps(cx, DTYPE_FLOAT32, bounds[0], bounds[1], bounds[2])))
		return length;
	infer_lose(cx, "the length depends on how floats are rounded");
	return DIM_UNKNOWN;
}

/* Some engines add the step again and again and others multiply it, which floats can tell apart. */
static void range_contents(struct infer *cx, struct element start, struct element delta,
			   struct fact *out)
{
	struct element *contents = contents_add(cx, out), sum = start;

	for (int i = 0; i < out->n_contents; i++) {
		struct element count = element_of_number(out->dtype, i);
		struct element product = element_binary(cx, OP_MUL, out->dtype, delta, count);

		product = element_binary(cx, OP_ADD, out->dtype, start, product);
		if (sum.dim == product.dim && sum.divisor == product.divisor)
			contents[i] = sum;
		sum = element_binary(cx, OP_ADD, out->dtype, sum, delta);
	}
}

static struct extremes range_extremes(struct infer *cx, dim_t start, dim_t limit, dim_t delta)
{
	/* The length as it is wherever the range is not empty. */
	dim_t length = dim_ceildiv(dim_sub(limit, start), delta);
	dim_t last = dim_add(start, dim_mul(dim_sub(length, 1), delta));

	if (infer_proves_le(cx, 0, delta))
		return (struct extremes){ start, last };
	return infer_proves_le(cx, delta, 0) ? (struct extremes){ last, start } : EXTREMES_UNKNOWN;
}

void range_elements(struct infer *cx, struct element start, struct element limit,
		    struct element delta, struct fact *out)
{
	range_contents(cx, start, delta, out);
	if (!out->contents && dtype_is_integer(out->dtype))
		contents_set_extremes(cx, out, range_extremes(cx, start.dim, limit.dim, delta.dim));
}

bool infer_range(struct infer *cx)
{
	struct element bounds[3];
	enum dtype dtype;

	if (!infer_common_dtype(cx, ALL_INPUTS, &dtype))
		return false;
	for (int i = 0; i < 3; i++) {
		if (!infer_check_rank(cx, i, 0, 1))
			return false;
		bounds[i] = contents_only(infer_input(cx, i));
	}
	if (bounds[2].divisor ? bounds[2].dim == 0 : bounds[2].real == 0)
		return infer_fail(cx, "delta is 0");

	dim_t length = range_length(cx, dtype, bounds);
	struct fact out = fact_tensor(dtype, dims_of(&length, 1));

	range_elements(cx, bounds[0], bounds[1], bounds[2], &out);
	return contents_output(cx, 0, &out);
}

/* PyTorch builds the repeats of repeat_interleave this way. */
static void one_hot_contents(struct infer *cx, int axis, struct fact *out)
{
	const struct fact *indices = infer_input(cx, 0), *values = infer_input(cx, 2);
	int64_t index[MAX_RANK];

	if (!indices->contents || values->n_contents != 2)
		return;

	struct element *contents = contents_add(cx, out);
	dim_t depth = out->shape.at[axis];

	for (int i = 0; contents && i < out->n_contents; i++) {
		contents_index(out->shape, i, index);

		int64_t place = index[axis];

		memmove(index + axis, index + axis + 1,
			(indices->shape.count - axis) * sizeof *index);

		struct element hot = contents_at(indices, index);

		/* Engines differ on fractions, and older opsets on negative indices. */
		if ((indices->dtype == DTYPE_INT64 || indices->dtype == DTYPE_INT32) &&
		    dim_is_const(hot.dim) && (hot.dim >= 0 || infer_opset(cx) >= 11))
			contents[i] =
				values->contents[hot.dim == place || hot.dim == place - depth];
	}
}

bool infer_one_hot(struct infer *cx)
{
	const struct fact *depth = infer_input(cx, 1);
	struct dims indices = infer_input_shape(cx, 0), shape = DIMS_UNKNOWN;
	dim_t size = element_cast(cx, depth->dtype, DTYPE_INT64, contents_only(depth)).dim;
	int64_t axis = infer_attr_int(cx, "axis", -1);

	if (!infer_demand_equal(cx, dims_product(infer_input_shape(cx, 2)), 2,
				"the number of values and the two that are needed"))
		return false;
	if (dims_known(indices)) {
		if (!infer_axis(cx, &axis, indices.count + 1))
			return false;
		if (size == DIM_UNKNOWN)
			size = infer_size_from(cx, 1);
		shape = shape_with_axis(cx, indices, axis, size);
	}

	struct fact out = fact_tensor(infer_input_dtype(cx, 2), shape);

	one_hot_contents(cx, axis, &out);
	return contents_output(cx, 0, &out);
}

/* The input's shape, and its type unless `dtype` names another. */
bool infer_filled_like(struct infer *cx)
{
	enum dtype dtype;

	return operand_dtype(cx, "dtype", infer_input_dtype(cx, 0), &dtype) &&
	       infer_output_tensor(cx, 0, dtype, infer_input_shape(cx, 0));
}

bool infer_eye_like(struct infer *cx)
{
	return infer_check_rank(cx, 0, 2, 2) && infer_filled_like(cx);
}

bool infer_random(struct infer *cx)
{
	struct dims shape = infer_attr_ints(cx, "shape");
	enum dtype dtype;

	if (!dims_known(shape))
		return infer_fail(cx, "the attribute shape is missing");
	return operand_dtype(cx, "dtype", DTYPE_FLOAT32, &dtype) &&
	       infer_output_tensor(cx, 0, dtype, shape);
}

bool infer_multinomial(struct infer *cx)
{
	struct dims in = infer_input_shape(cx, 0);
	enum dtype dtype;

	if (!infer_check_rank(cx, 0, 2, 2) || !operand_dtype(cx, "dtype", DTYPE_INT32, &dtype))
		return false;
	return infer_output_tensor(cx, 0, dtype,
				   DIMS(dims_known(in) ? in.at[0] : DIM_UNKNOWN,
					infer_attr_int(cx, "sample_size", 1)));
}
