/* Ops that make a tensor from a few numbers, or from positions. */
#include "passes/evaluate/kernel.h"

#include <math.h>

bool evaluate_constant_of_shape(const struct operation *op)
{
	const struct attr *attr = node_attr(op->node, "value");

	if (!attr)
		return true;
	if (attr->kind != ATTR_TENSOR || attr->count != 1 || attr->tensors[0]->count != 1)
		return false;
	g_autoptr(GBytes) bytes = tensor_read(attr->tensors[0], NULL);
	struct array *out = op->out[0];

	if (!bytes)
		return false;
	struct array filler = { attr->tensors[0]->dtype, .count = 1,
				.data = (void *)g_bytes_get_data(bytes, NULL) };

	if (!array_copy(out, 0, &filler, 0, 1))
		return false;
	for (int64_t filled = 1; filled < out->count; filled *= 2)
		array_copy(out, filled, out, 0, MIN(filled, out->count - filled));
	return true;
}

/* The step is added again and again, with the rounding that this brings. */
bool evaluate_range(const struct operation *op)
{
	const struct array *step = op->in[2];
	struct array *out = op->out[0];

	if (step->count != 1 || step->dtype != out->dtype || !dtype_has_arithmetic(out->dtype) ||
	    (dtype_is_float(out->dtype) && dtype_bits(out->dtype) < 32) ||
	    !array_copy(out, 0, op->in[0], 0, 1))
		return false;
	for (int64_t i = 1; i < out->count; i++) {
		if (dtype_is_float(out->dtype))
			array_set_real(out, i, array_real(out, i - 1) + array_real(step, 0));
		else
			dtype_store_int(
				out->dtype, out->data, i,
				(int64_t)((uint64_t)array_int(out, i - 1) + array_int(step, 0)));
	}
	return true;
}

bool evaluate_eye_like(const struct operation *op)
{
	struct array *out = op->out[0];
	int64_t k = operation_int(op, "k", 0);

	if (out->rank != 2 || !dtype_has_arithmetic(out->dtype))
		return false;
	for (int64_t row = 0; row < out->dims[0]; row++)
		if (k >= -row && k < out->dims[1] - row)
			array_set_real(out, row * out->dims[1] + row + k, 1);
	return true;
}

bool evaluate_one_hot(const struct operation *op)
{
	const struct array *indices = op->in[0];
	struct array *out = op->out[0];
	struct lanes lanes;

	if (!array_lanes(out, operation_int(op, "axis", -1), &lanes) ||
	    indices->count != lanes.outer * lanes.inner || !dtype_has_arithmetic(indices->dtype))
		return false;
	for (int64_t lane = 0; lane < indices->count; lane++) {
		double hot = array_real(indices, lane);

		if (hot != trunc(hot) || (hot < 0 && op->node->type->opset < 11))
			return false;
		if (hot < 0)
			hot += (double)lanes.size;
		for (int64_t i = 0; i < lanes.size; i++)
			if (!array_copy(out, lane_position(lanes, lane, i), op->in[2],
					(double)i == hot, 1))
				return false;
	}
	return true;
}

bool evaluate_non_zero(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];
	struct cursor at = { in };
	int64_t found = 0, column = 0;

	if (!dtype_has_arithmetic(in->dtype) || out->count != in->rank * in->count)
		return false;
	for (int64_t i = 0; i < in->count; i++)
		found += array_real(in, i) != 0;
	for (int64_t i = 0; i < in->count; i++, cursor_advance(&at)) {
		if (array_real(in, i) == 0)
			continue;
		for (int axis = 0; axis < in->rank; axis++)
			dtype_store_int(out->dtype, out->data, axis * found + column,
					at.index[axis]);
		column++;
	}
	out->dims[1] = found;
	out->count = in->rank * found;
	return true;
}
