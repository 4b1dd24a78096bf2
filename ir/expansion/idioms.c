/* Constants, attributes, and the small runs of nodes that many expansions need. */
#include "ir/expansion/state.h"

static void *keep(struct expander *ex, const void *data, size_t size)
{
	return arena_copy(ex->arena, data, size);
}

struct attr ex_ints_attr(struct expander *ex, const char *name, struct ints numbers)
{
	return (struct attr){ name, ATTR_INT, true, numbers.count,
			      .ints = keep(ex, numbers.at, numbers.count * sizeof(int64_t)) };
}

struct attr ex_int_attr(struct expander *ex, const char *name, int64_t number)
{
	return (struct attr){ name, ATTR_INT, .count = 1,
			      .ints = keep(ex, &number, sizeof(number)) };
}

struct attr ex_real_attr(struct expander *ex, const char *name, double number)
{
	float rounded = (float)dtype_round(DTYPE_FLOAT32, number);

	return (struct attr){ name, ATTR_FLOAT, .count = 1,
			      .floats = keep(ex, &rounded, sizeof(rounded)) };
}

struct attr ex_text_attr(struct expander *ex, const char *name, const char *text)
{
	struct blob blob = { text, strlen(text) };

	return (struct attr){ name, ATTR_STRING, .count = 1,
			      .strings = keep(ex, &blob, sizeof(blob)) };
}

static struct attr tensor_attr(struct expander *ex, const char *name, const struct tensor *tensor)
{
	return (struct attr){ name, ATTR_TENSOR, .count = 1,
			      .tensors = keep(ex, &tensor, sizeof(void *)) };
}

struct attr ex_tensor_attr(struct expander *ex, const char *name, const struct value *constant)
{
	return tensor_attr(ex, name, value_constant(constant));
}

struct value *ex_tensor(struct expander *ex, enum dtype dtype, struct ints shape, const void *data)
{
	const struct tensor *tensor = tensor_new(ex->arena, dtype, shape.count, shape.at, data);

	return ex_node(ex, OP_CONSTANT, (struct value_list){ 0 },
		       ATTRS(tensor_attr(ex, "value", tensor)));
}

struct value *ex_vector(struct expander *ex, struct ints numbers)
{
	return ex_tensor(ex, DTYPE_INT64, INTS(numbers.count), numbers.at);
}

static struct value *scalar(struct expander *ex, enum dtype dtype, int64_t integer, double real)
{
	uint64_t data[2] = { 0 };

	if (dtype_is_float(dtype))
		dtype_store_real(dtype, data, 0, real);
	else if (dtype == DTYPE_BOOL)
		dtype_store_int(dtype, data, 0, real != 0);
	else if (dtype_is_integer(dtype))
		dtype_store_int(dtype, data, 0, integer);
	else
		ex_give_up(ex, "nndb does not compute with %s", dtype_name(dtype));
	return ex_tensor(ex, dtype_bits(dtype) ? dtype : DTYPE_FLOAT32, (struct ints){ 0 }, data);
}

struct value *ex_real(struct expander *ex, enum dtype dtype, double number)
{
	return scalar(ex, dtype, whole_part(number), number);
}

struct value *ex_int(struct expander *ex, enum dtype dtype, int64_t number)
{
	return scalar(ex, dtype, number, (double)number);
}

struct value *ex_cast(struct expander *ex, struct value *value, enum dtype dtype)
{
	if (ex_fact(value)->dtype == dtype)
		return value;
	return ex_node(ex, OP_CAST, VALUES(value), ATTRS(ex_int_attr(ex, "to", dtype)));
}

struct value *ex_transpose(struct expander *ex, struct value *value, struct ints order)
{
	bool moves = ex_fact(value)->shape.count != order.count;

	for (int i = 0; i < order.count; i++)
		moves |= order.at[i] != i;
	if (!moves)
		return value;
	return ex_node(ex, OP_TRANSPOSE, VALUES(value), ATTRS(ex_ints_attr(ex, "perm", order)));
}

struct value *ex_unsqueeze(struct expander *ex, struct value *value, struct ints axes)
{
	return axes.count ? EX(ex, OP_UNSQUEEZE, value, ex_vector(ex, axes)) : value;
}

struct value *ex_squeeze(struct expander *ex, struct value *value, struct ints axes)
{
	return axes.count ? EX(ex, OP_SQUEEZE, value, ex_vector(ex, axes)) : value;
}

struct value *ex_concat(struct expander *ex, struct value_list values, int64_t axis)
{
	if (values.count == 1)
		return values.at[0];
	return ex_node(ex, OP_CONCAT, values, ATTRS(ex_int_attr(ex, "axis", axis)));
}

struct value *ex_shape(struct expander *ex, struct value *value, int from, int to)
{
	return ex_node(ex, OP_SHAPE, VALUES(value),
		       ATTRS(ex_int_attr(ex, "start", from), ex_int_attr(ex, "end", to)));
}

struct value *ex_as_scalar(struct expander *ex, struct value *value, enum dtype dtype)
{
	if (ex_fact(value)->shape.count)
		value = EX(ex, OP_RESHAPE, value, ex_vector(ex, (struct ints){ 0 }));
	return ex_cast(ex, value, dtype);
}

static struct value *as_vector(struct expander *ex, struct value *value)
{
	int rank = ex_fact(value)->shape.count;

	if (rank == 0)
		value = ex_unsqueeze(ex, value, INTS(0));
	else if (rank != 1)
		value = EX(ex, OP_RESHAPE, value, ex_vector(ex, INTS(-1)));
	return ex_cast(ex, value, DTYPE_INT64);
}

struct value *ex_vector_argument(struct expander *ex, const char *slot, const char *attr)
{
	struct value_list given = ex_inputs(ex, slot);
	struct value **parts = ex_alloc(ex, given.count * sizeof(void *));

	if (!given.count)
		return ex_has_attr(ex, attr) ? ex_vector(ex, ex_attr_ints(ex, attr)) : NULL;
	for (uint32_t i = 0; i < given.count; i++)
		parts[i] = as_vector(ex, given.at[i]);
	return ex_concat(ex, (struct value_list){ given.count, parts }, 0);
}

static const char *input_called(struct expander *ex, const struct value *input)
{
	return arena_printf(ex->arena, "its input %s", input->name);
}

struct ints ex_ints_argument(struct expander *ex, const char *slot, const char *attr)
{
	const struct value *first = ex_input(ex, slot);

	if (!first)
		return ex_attr_ints(ex, attr);
	return ex_known_ints(ex, ex_vector_argument(ex, slot, NULL), input_called(ex, first));
}

int64_t ex_int_argument(struct expander *ex, const char *slot, const char *attr, int64_t fallback)
{
	const struct value *given = ex_input(ex, slot);

	return given ? ex_known_int(ex, given, input_called(ex, given))
		     : ex_attr_int(ex, attr, fallback);
}

struct value *ex_scalar_argument(struct expander *ex, const char *slot, const char *attr,
				 enum dtype dtype, double fallback)
{
	struct value *given = ex_input(ex, slot);

	if (given)
		return ex_as_scalar(ex, given, dtype);
	return scalar(ex, dtype, ex_attr_int(ex, attr, whole_part(fallback)),
		      ex_attr_real(ex, attr, fallback));
}
