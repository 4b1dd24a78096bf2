/* Ops that rearrange, cut or extend a tensor. */
#include "passes/evaluate/kernel.h"

static bool copy_along(struct array *out, const struct array *in, struct cursor *at)
{
	for (int64_t i = 0; i < out->count; i++, cursor_advance(at))
		if (!array_copy(out, i, in, at->position, 1))
			return false;
	return true;
}

bool evaluate_reshape(const struct operation *op)
{
	return op->in[0]->count == op->out[0]->count &&
	       array_copy(op->out[0], 0, op->in[0], 0, op->out[0]->count);
}

bool evaluate_expand(const struct operation *op)
{
	struct cursor at;

	return cursor_broadcast(&at, op->out[0], op->in[0]) &&
	       (evaluate_reshape(op) || copy_along(op->out[0], op->in[0], &at));
}

bool evaluate_transpose(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct cursor at = { op->out[0] };
	struct int_list perm;

	if (!operation_list(op, "perm", 1, &perm) || op->out[0]->rank != in->rank)
		return false;
	for (int i = 0; i < in->rank; i++) {
		int64_t axis = perm.count ? perm.at[i] : in->rank - 1 - i;

		if (!wrap_index(&axis, in->rank) || in->dims[axis] != op->out[0]->dims[i])
			return false;
		at.strides[i] = array_span(in, (int)axis + 1, in->rank);
	}
	return copy_along(op->out[0], in, &at);
}

bool evaluate_slice(const struct operation *op)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];
	struct int_list starts, axes, steps;
	struct cursor at = { out };

	if (!operation_list(op, "starts", 1, &starts) || !operation_list(op, "axes", 3, &axes) ||
	    !operation_list(op, "steps", 4, &steps) || out->rank != in->rank || !in->count)
		return false;
	for (int axis = 0; axis < in->rank; axis++)
		at.strides[axis] = array_span(in, axis + 1, in->rank);
	for (int i = 0; i < starts.count; i++) {
		int64_t axis = axes.count ? axes.at[i] : i, step = steps.count ? steps.at[i] : 1;

		if (!wrap_index(&axis, in->rank))
			return false;
		int64_t size = in->dims[axis], stride = array_span(in, (int)axis + 1, in->rank);
		int64_t start = starts.at[i] < 0 ? starts.at[i] + size : starts.at[i];

		at.position += CLAMP(start, 0, size - 1) * stride;
		at.strides[axis] = CLAMP(step, -size, size) * stride;
	}
	return copy_along(out, in, &at);
}

bool evaluate_concat(const struct operation *op)
{
	struct lanes whole;
	int64_t filled = 0;

	if (!array_lanes(op->out[0], operation_int(op, "axis", 1), &whole))
		return false;
	int64_t row = whole.size * whole.inner;

	for (uint32_t k = 0; k < op->node->n_in && op->in[k]; k++) {
		int64_t run = op->in[k]->count / whole.outer;

		for (int64_t i = 0; run && i < whole.outer; i++)
			if (!array_copy(op->out[0], i * row + filled, op->in[k], i * run, run))
				return false;
		filled += run;
	}
	return filled == row;
}

bool evaluate_split(const struct operation *op)
{
	struct lanes whole;
	int64_t taken = 0;

	if (!array_lanes(op->in[0], operation_int(op, "axis", 0), &whole) || !whole.outer)
		return false;
	int64_t row = whole.size * whole.inner;

	for (uint32_t k = 0; k < op->node->n_out; k++) {
		int64_t run = op->out[k]->count / whole.outer;

		for (int64_t i = 0; run && i < whole.outer; i++)
			if (!array_copy(op->out[k], i * run, op->in[0], i * row + taken, run))
				return false;
		taken += run;
	}
	return taken == row;
}

enum border {
	BORDER_CONSTANT,
	BORDER_EDGE,
	BORDER_REFLECT,
	BORDER_WRAP,
	BORDER_COUNT
};

/* The index that stands for one outside the axis; it stays outside where the filler does. */
static int64_t index_within(enum border border, int64_t index, int64_t size)
{
	switch (border) {
	case BORDER_EDGE:
		return CLAMP(index, 0, size - 1);
	case BORDER_REFLECT:
		return index < 0 ? -index : index < size ? index : 2 * (size - 1) - index;
	case BORDER_WRAP:
		return (index % size + size) % size;
	default:
		return index;
	}
}

/* The output starts so many elements before the input along each axis. NULL fills with zeros. */
static bool extend(const struct operation *op, const int64_t *before, enum border border,
		   const struct array *filler)
{
	const struct array *in = op->in[0];
	struct array *out = op->out[0];
	struct cursor at = { out };

	if (in->rank != out->rank || (!in->count && border != BORDER_CONSTANT))
		return false;
	for (int64_t i = 0; i < out->count; i++, cursor_advance(&at)) {
		int64_t position = 0;

		for (int axis = 0; axis < in->rank && position >= 0; axis++) {
			int64_t size = in->dims[axis];
			int64_t index = index_within(border, at.index[axis] - before[axis], size);

			position = index >= 0 && index < size ? position * size + index : -1;
		}
		if (position >= 0 ? !array_copy(out, i, in, position, 1)
				  : border != BORDER_CONSTANT ||
					    (filler && !array_copy(out, i, filler, 0, 1)))
			return false;
	}
	return true;
}

bool evaluate_tile(const struct operation *op)
{
	return extend(op, (int64_t[MAX_RANK]){ 0 }, BORDER_WRAP, NULL);
}

bool evaluate_pad(const struct operation *op)
{
	static const char *const modes[BORDER_COUNT] = { "constant", "edge", "reflect", "wrap" };
	const char *mode = attr_string(node_attr(op->node, "mode"), "constant");
	const struct array *filler = operation_input(op, 2);
	double number = attr_float(node_attr(op->node, "value"), 0), room = 0;
	struct array given = { op->in[0]->dtype, .count = 1, .data = &room };
	int64_t before[MAX_RANK] = { 0 };
	struct int_list pads, axes;
	int border = 0;

	while (border < BORDER_COUNT && strcmp(mode, modes[border]) != 0)
		border++;
	if (border == BORDER_COUNT || !operation_list(op, "pads", 1, &pads) || !pads.count ||
	    !operation_list(op, "axes", 3, &axes))
		return false;
	for (int i = 0; i < pads.count; i++)
		if (pads.at[i] < (border == BORDER_CONSTANT ? INT32_MIN : 0) ||
		    pads.at[i] > INT32_MAX)
			return false;
	for (int i = 0; i < pads.count / 2; i++) {
		int64_t axis = axes.count ? axes.at[i] : i;

		if (!wrap_index(&axis, op->in[0]->rank))
			return false;
		before[axis] = pads.at[i];
	}
	if (node_attr(op->node, "value")) {
		if (!dtype_has_arithmetic(given.dtype) || !array_set_real(&given, 0, number))
			return false;
		filler = &given;
	}
	return extend(op, before, border, filler);
}

bool evaluate_trilu(const struct operation *op)
{
	struct array *out = op->out[0];
	struct cursor at = { out };
	bool upper = operation_int(op, "upper", 1);
	struct int_list k;

	if (out->rank < 2 || !operation_list(op, "k", 1, &k))
		return false;
	for (int64_t i = 0; i < out->count; i++, cursor_advance(&at)) {
		int64_t diagonal = at.index[out->rank - 1] - at.index[out->rank - 2];

		if ((upper ? diagonal >= k.at[0] : diagonal <= k.at[0]) &&
		    !array_copy(out, i, op->in[0], i, 1))
			return false;
	}
	return true;
}
