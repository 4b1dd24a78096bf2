#include "passes/evaluate/kernel.h"

#include <math.h>

/* Far more than fits in memory, and small enough that no stride or position overflows. */
#define MAX_SPAN ((int64_t)1 << 40)

bool array_describe(struct array *array, enum dtype dtype, int rank, const int64_t *dims)
{
	int64_t span = 1;

	if (dtype_bits(dtype) < 8 || rank < 0 || rank > MAX_RANK)
		return false;
	*array = (struct array){ dtype, rank, .count = 1 };
	for (int axis = 0; axis < rank; axis++) {
		if (dims[axis] < 0 || dims[axis] > MAX_SPAN / span)
			return false;
		span *= MAX(dims[axis], 1);
		array->count *= array->dims[axis] = dims[axis];
	}
	return true;
}

bool operation_list(const struct operation *op, const char *attribute, uint32_t input,
		    struct int_list *list)
{
	const struct attr *attr = node_attr(op->node, attribute);
	const struct array *array = operation_input(op, input);
	int64_t count = attr ? attr->count : array ? array->count : 0;

	if (count > (int64_t)G_N_ELEMENTS(list->at) || (attr && attr->kind != ATTR_INT) ||
	    (array && !dtype_is_integer(array->dtype)))
		return false;
	*list = (struct int_list){ (int)count };
	for (int i = 0; i < list->count; i++)
		list->at[i] = attr ? attr->ints[i] : array_int(array, i);
	return true;
}

bool wrap_index(int64_t *index, int64_t size)
{
	if (*index < 0)
		*index += size;
	return *index >= 0 && *index < size;
}

bool dtype_has_arithmetic(enum dtype dtype)
{
	return dtype == DTYPE_BOOL || dtype_is_integer(dtype) ||
	       (dtype_is_float(dtype) && dtype_bits(dtype) >= 16);
}

bool array_set_real(struct array *array, int64_t index, double number)
{
	enum dtype dtype = array->dtype;

	if (dtype_is_float(dtype)) {
		dtype_store_real(dtype, array->data, index, number);
		return true;
	}
	bool is_unsigned = dtype_is_unsigned(dtype);
	double whole = dtype == DTYPE_BOOL ? number != 0 : trunc(number);
	double end = ldexp(1, MIN(dtype_bits(dtype) - !is_unsigned, 63));

	if (!(whole >= (is_unsigned ? 0 : -end) && whole < end))
		return false;
	dtype_store_int(dtype, array->data, index, (int64_t)whole);
	return true;
}

bool array_copy(struct array *to, int64_t at, const struct array *from, int64_t first,
		int64_t count)
{
	size_t width = dtype_bits(to->dtype) / 8;

	if (to->dtype != from->dtype || at < 0 || at > to->count - count || first < 0 ||
	    first > from->count - count)
		return false;
	if (count)
		memcpy((char *)to->data + at * width, (const char *)from->data + first * width,
		       count * width);
	return true;
}

int64_t array_span(const struct array *array, int from, int to)
{
	int64_t product = 1;

	for (int axis = from; axis < to; axis++)
		product *= array->dims[axis];
	return product;
}

bool array_lanes(const struct array *array, int64_t axis, struct lanes *lanes)
{
	if (!wrap_index(&axis, array->rank))
		return false;
	*lanes = (struct lanes){ (int)axis, array_span(array, 0, (int)axis), array->dims[axis],
				 array_span(array, (int)axis + 1, array->rank) };
	return true;
}

bool cursor_broadcast(struct cursor *cursor, const struct array *shape, const struct array *array)
{
	if (!array || array->rank > shape->rank)
		return false;
	int added = shape->rank - array->rank;

	*cursor = (struct cursor){ shape };
	for (int axis = 0; axis < array->rank; axis++) {
		if (array->dims[axis] == 1)
			continue;
		if (array->dims[axis] != shape->dims[added + axis])
			return false;
		cursor->strides[added + axis] = array_span(array, axis + 1, array->rank);
	}
	return true;
}
