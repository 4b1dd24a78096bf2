/* Ops that read or write the elements that another tensor names. */
#include "passes/evaluate/kernel.h"

static bool read_index(const struct array *indices, int64_t at, int64_t size, int64_t *index)
{
	if (!dtype_is_integer(indices->dtype) || at >= indices->count)
		return false;
	*index = array_int(indices, at);
	return wrap_index(index, size);
}

bool evaluate_gather(const struct operation *op)
{
	const struct array *in = op->in[0], *indices = op->in[1];
	struct lanes lanes;
	int64_t index, filled = 0;

	if (!in->count || !array_lanes(in, operation_int(op, "axis", 0), &lanes))
		return false;
	for (int64_t row = 0; row < lanes.outer; row++)
		for (int64_t i = 0; i < indices->count; i++, filled += lanes.inner)
			if (!read_index(indices, i, lanes.size, &index) ||
			    !array_copy(op->out[0], filled, in,
					(row * lanes.size + index) * lanes.inner, lanes.inner))
				return false;
	return filled == op->out[0]->count;
}

/* Copies between the data and a tensor that lists the named parts of it, in either direction. */
static bool transfer(const struct operation *op, bool scatters, int64_t listed, int64_t named,
		     int64_t count)
{
	return scatters ? array_copy(op->out[0], named, op->in[2], listed, count)
			: array_copy(op->out[0], listed, op->in[0], named, count);
}

static bool transfer_elements(const struct operation *op, bool scatters)
{
	const struct array *in = op->in[0], *indices = op->in[1];
	struct cursor at = { indices };
	struct lanes lanes;
	int64_t index;

	if (indices->rank != in->rank || !array_lanes(in, operation_int(op, "axis", 0), &lanes))
		return false;
	for (int axis = 0; axis < in->rank; axis++) {
		if (axis == lanes.axis)
			continue;
		if (indices->dims[axis] > in->dims[axis])
			return false;
		at.strides[axis] = array_span(in, axis + 1, in->rank);
	}
	for (int64_t i = 0; i < indices->count; i++, cursor_advance(&at))
		if (!read_index(indices, i, lanes.size, &index) ||
		    !transfer(op, scatters, i, at.position + index * lanes.inner, 1))
			return false;
	return true;
}

static bool transfer_slices(const struct operation *op, bool scatters)
{
	const struct array *in = op->in[0], *indices = op->in[1];
	int64_t batch_rank = operation_int(op, "batch_dims", 0);
	int64_t depth = indices->rank ? indices->dims[indices->rank - 1] : 0;

	if (depth < 1 || batch_rank < 0 || batch_rank >= indices->rank ||
	    batch_rank + depth > in->rank)
		return false;
	int64_t run = array_span(in, (int)(batch_rank + depth), in->rank);
	int64_t per_batch = array_span(indices, (int)batch_rank, indices->rank - 1);

	for (int64_t i = 0; i < indices->count / depth; i++) {
		int64_t slice = i / per_batch, index;

		if (slice >= array_span(in, 0, (int)batch_rank))
			return false;
		for (int64_t k = 0; k < depth; k++) {
			if (!read_index(indices, i * depth + k, in->dims[batch_rank + k], &index))
				return false;
			slice = slice * in->dims[batch_rank + k] + index;
		}
		if (!transfer(op, scatters, i * run, slice * run, run))
			return false;
	}
	return true;
}

bool evaluate_gather_elements(const struct operation *op)
{
	return transfer_elements(op, false);
}

bool evaluate_gather_nd(const struct operation *op)
{
	return transfer_slices(op, false);
}

static bool overwrites(const struct operation *op)
{
	return !strcmp(attr_string(node_attr(op->node, "reduction"), "none"), "none");
}

bool evaluate_scatter_elements(const struct operation *op)
{
	return overwrites(op) && evaluate_reshape(op) && transfer_elements(op, true);
}

bool evaluate_scatter_nd(const struct operation *op)
{
	return overwrites(op) && evaluate_reshape(op) && transfer_slices(op, true);
}
