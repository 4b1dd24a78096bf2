/* What the evaluation of an op is written with. The first output is never empty. */
#pragma once

#include "passes/evaluate/evaluate.h"

typedef bool kernel(const struct operation *op);

kernel evaluate_unary, evaluate_binary, evaluate_comparison, evaluate_where, evaluate_clip,
	evaluate_cast;
kernel evaluate_reshape, evaluate_transpose, evaluate_expand, evaluate_tile, evaluate_slice,
	evaluate_concat, evaluate_split, evaluate_pad, evaluate_trilu;
kernel evaluate_gather, evaluate_gather_elements, evaluate_gather_nd, evaluate_scatter_elements,
	evaluate_scatter_nd;
kernel evaluate_constant_of_shape, evaluate_range, evaluate_eye_like, evaluate_one_hot,
	evaluate_non_zero;
kernel evaluate_reduce, evaluate_cum_sum, evaluate_arg_extreme, evaluate_top_k;

/* Doubles hold every integer up to here. */
#define MAX_EXACT_INTEGER 0x1p53

static inline const struct array *operation_input(const struct operation *op, uint32_t index)
{
	return index < op->node->n_in ? op->in[index] : NULL;
}

static inline int64_t operation_int(const struct operation *op, const char *name, int64_t fallback)
{
	return attr_int(node_attr(op->node, name), fallback);
}

struct int_list {
	int count;
	int64_t at[2 * MAX_RANK];
};

/* From the attribute or the input, whichever there is; otherwise empty. */
bool operation_list(const struct operation *op, const char *attribute, uint32_t input,
		    struct int_list *list);
/* Counts a negative index or axis from the end. False if it lies outside. */
bool wrap_index(int64_t *index, int64_t size);

static inline int64_t array_int(const struct array *array, int64_t index)
{
	return dtype_load_int(array->dtype, array->data, index);
}

static inline double array_real(const struct array *array, int64_t index)
{
	return dtype_load_real(array->dtype, array->data, index);
}

/* Whether it is a bool, an integer, or a float of 16 bits or more. */
bool dtype_has_arithmetic(enum dtype dtype);
/* Stores a number in any such type. False for one that an integer type cannot hold, once cut. */
bool array_set_real(struct array *array, int64_t index, double number);
/* Copies a run of elements. False if the types differ or the run lies outside either array. */
bool array_copy(struct array *to, int64_t at, const struct array *from, int64_t first,
		int64_t count);
/* The product of the sizes from one axis up to another. */
int64_t array_span(const struct array *array, int from, int to);

/* An array seen as [outer, size, inner] around one axis. */
struct lanes {
	int axis;
	int64_t outer, size, inner;
};

bool array_lanes(const struct array *array, int64_t axis, struct lanes *lanes);

/* Where element `step` of one of the outer * inner lanes lies. */
static inline int64_t lane_position(struct lanes lanes, int64_t lane, int64_t step)
{
	return (lane / lanes.inner * lanes.size + step) * lanes.inner + lane % lanes.inner;
}

/* Goes through the indices of `shape` in order, and keeps the position in another array. */
struct cursor {
	const struct array *shape;
	int64_t position;
	int64_t index[MAX_RANK], strides[MAX_RANK];
};

/* Follows an array that is broadcast to the shape. False if it cannot be. */
bool cursor_broadcast(struct cursor *cursor, const struct array *shape, const struct array *array);

static inline void cursor_advance(struct cursor *cursor)
{
	for (int axis = cursor->shape->rank; axis-- > 0;) {
		cursor->position += cursor->strides[axis];
		if (++cursor->index[axis] < cursor->shape->dims[axis])
			return;
		cursor->position -= cursor->strides[axis] * cursor->index[axis];
		cursor->index[axis] = 0;
	}
}
