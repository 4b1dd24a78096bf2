#include "ir/expansion/paddle/operands.h"

/* A filled tensor of up to this many elements is written out. */
enum {
	MAX_SPELLED_OUT = 16
};

static void store_element(enum dtype dtype, void *data, int index, struct element element)
{
	if (dtype_is_float(dtype))
		dtype_store_real(dtype, data, index, element_to_real(element));
	else
		dtype_store_int(dtype, data, index, element.dim);
}

/* The known elements are repeated as often as it takes to fill the shape. */
static struct value *constant_from(struct expander *ex, const struct fact *known, struct dims shape)
{
	int count = (int)dims_product(shape);
	void *data = ex_alloc(ex, dtype_bytes(known->dtype, count));
	struct ints sizes = ex_new_ints(ex, shape.count);

	for (int i = 0; i < sizes.count; i++)
		sizes.at[i] = shape.at[i];
	for (int i = 0; i < count; i++)
		store_element(known->dtype, data, i, known->contents[i % known->n_contents]);
	return ex_tensor(ex, known->dtype, sizes, data);
}

static bool has_known_elements(const struct value *value)
{
	const struct fact *fact = ex_fact(value);

	return fact_is_constant(fact) && fact->n_contents && dtype_bits(fact->dtype) >= 8;
}

struct value *ex_folded(struct expander *ex, struct value *value)
{
	if (!has_known_elements(value) || value_constant(value))
		return value;
	return constant_from(ex, ex_fact(value), ex_fact(value)->shape);
}

struct value *ex_required_vector(struct expander *ex, const char *slot, const char *attr)
{
	struct value *vector = ex_vector_argument(ex, slot, attr);

	if (vector)
		return ex_folded(ex, vector);
	ex_fail(ex, "its attribute %.*s is missing", (int)strcspn(attr, "|"), attr);
	return ex_vector(ex, ex_new_ints(ex, 0));
}

struct value *ex_number_in(struct expander *ex, const char *slot, enum dtype dtype)
{
	return ex_folded(ex, ex_as_scalar(ex, ex_input(ex, slot), dtype));
}

int ex_vector_length(struct expander *ex, const struct value *vector)
{
	int64_t length = ex_size(ex, vector, 0);

	if (length > 2 * MAX_RANK)
		ex_fail(ex, "a list of %" PRId64 " numbers is longer than any shape", length);
	return ex_has_failed(ex) ? 0 : (int)length;
}

struct value *ex_gather(struct expander *ex, struct value *value, struct value *indices, int axis)
{
	return ex_node(ex, OP_GATHER, VALUES(value, indices), ATTRS(ex_int_attr(ex, "axis", axis)));
}

struct value *ex_pick(struct expander *ex, struct value *vector, struct ints places)
{
	bool is_whole = known_size(vector, 0) == places.count;

	for (int i = 0; i < places.count; i++)
		is_whole &= places.at[i] == i;
	return is_whole ? vector : ex_folded(ex, ex_gather(ex, vector, ex_vector(ex, places), 0));
}

struct value *ex_element(struct expander *ex, struct value *vector, int place)
{
	return ex_folded(ex, ex_gather(ex, vector, ex_int(ex, DTYPE_INT64, place), 0));
}

struct value *ex_replace_negative(struct expander *ex, struct value *vector, struct value *by)
{
	const struct fact *fact = ex_fact(vector);
	bool may_be_negative = !fact->contents;

	for (int i = 0; fact->contents && i < fact->n_contents; i++)
		may_be_negative |= dim_lower_bound(fact->contents[i].dim) < 0;
	if (!may_be_negative)
		return vector;
	struct value *is_negative = EX(ex, OP_LESS, vector, ex_int(ex, DTYPE_INT64, 0));

	return ex_folded(ex, EX(ex, OP_WHERE, ex_folded(ex, is_negative), by, vector));
}

struct ints ex_counting(struct expander *ex, int64_t first, int count)
{
	struct ints numbers = ex_new_ints(ex, count);

	for (int i = 0; i < numbers.count; i++)
		numbers.at[i] = first + i;
	return numbers;
}

struct ints ex_repeated(struct expander *ex, int64_t number, int count)
{
	struct ints numbers = ex_new_ints(ex, count);

	for (int i = 0; i < numbers.count; i++)
		numbers.at[i] = number;
	return numbers;
}

struct ints ex_axes(struct expander *ex, struct ints axes, int rank)
{
	if (axes.count > MAX_RANK)
		ex_fail(ex, "it names %d axes but the rank is %d", axes.count, rank);
	for (int i = 0; i < axes.count; i++)
		axes.at[i] = ex_axis(ex, axes.at[i], rank);
	return ex_has_failed(ex) ? ex_new_ints(ex, 0) : axes;
}

bool ints_contain(struct ints numbers, int64_t number)
{
	for (int i = 0; i < numbers.count; i++)
		if (numbers.at[i] == number)
			return true;
	return false;
}

dim_t known_size(const struct value *value, int axis)
{
	struct dims shape = ex_fact(value)->shape;

	return axis >= 0 && axis < shape.count ? shape.at[axis] : DIM_UNKNOWN;
}

bool may_be_empty(const struct value *value)
{
	struct dims shape = ex_fact(value)->shape;

	for (int i = 0; i < shape.count; i++)
		if (shape.at[i] == 0 || dim_mentions(shape.at[i], SYMBOL_DATA))
			return true;
	return false;
}

struct value *ex_sizes(struct expander *ex, struct value *value, int from, int to)
{
	return ex_folded(ex, ex_shape(ex, value, from, to));
}

struct value *ex_all_sizes(struct expander *ex, struct value *value)
{
	return ex_folded(ex, EX(ex, OP_SHAPE, value));
}

struct value *ex_count_to(struct expander *ex, struct value *end)
{
	return EX(ex, OP_RANGE, ex_int(ex, DTYPE_INT64, 0), end, ex_int(ex, DTYPE_INT64, 1));
}

struct value *ex_positions(struct expander *ex, struct value *value, int axis)
{
	return ex_count_to(ex, ex_element(ex, EX(ex, OP_SHAPE, value), axis));
}

struct value *ex_reshape_exactly(struct expander *ex, struct value *value, struct value *shape)
{
	return ex_node(ex, OP_RESHAPE, VALUES(value, shape),
		       ATTRS(ex_int_attr(ex, "allowzero", 1)));
}

struct value *ex_spliced_shape(struct expander *ex, struct value *value, int from, int to,
			       struct value *sizes)
{
	int rank = ex_rank(ex, value);
	struct value *parts[3];
	uint32_t count = 0;

	if (from > 0)
		parts[count++] = ex_sizes(ex, value, 0, from);
	parts[count++] = sizes;
	if (to < rank)
		parts[count++] = ex_sizes(ex, value, to, rank);
	return ex_folded(ex, ex_concat(ex, (struct value_list){ count, parts }, 0));
}

/* A constant shape, in which 0 keeps a size and -1 takes the rest. NULL if none says it. */
static struct value *merged_shape(struct expander *ex, struct dims shape, int from, int to)
{
	struct ints sizes = ex_new_ints(ex, from + 1 + shape.count - to);

	for (int i = 0; i < shape.count; i++)
		if (dim_lower_bound(shape.at[i]) < 1 || (i >= to && !dim_is_const(shape.at[i])))
			return NULL;
	sizes.at[from] = -1;
	for (int i = to; i < shape.count; i++)
		sizes.at[from + 1 + i - to] = shape.at[i];
	return ex_vector(ex, sizes);
}

struct value *ex_merge_axes(struct expander *ex, struct value *value, int from, int to)
{
	int rank = ex_rank(ex, value);

	if (ex_has_failed(ex) || to - from == 1)
		return value;
	if (from == 0 && to == rank)
		return ex_flattened(ex, value);
	if (rank - (to - from) == 1)
		return ex_node(ex, OP_FLATTEN, VALUES(value),
			       ATTRS(ex_int_attr(ex, "axis", from ? from : to)));
	struct value *shape = merged_shape(ex, ex_fact(value)->shape, from, to);

	if (shape)
		return EX(ex, OP_RESHAPE, value, shape);
	struct value *merged = ex_folded(ex, EX(ex, OP_REDUCE_PROD, ex_shape(ex, value, from, to)));

	return ex_reshape_exactly(ex, value, ex_spliced_shape(ex, value, from, to, merged));
}

struct value *ex_flattened(struct expander *ex, struct value *value)
{
	if (ex_fact(value)->shape.count == 1)
		return value;
	return EX(ex, OP_RESHAPE, value, ex_vector(ex, INTS(-1)));
}

struct value *ex_along_axis(struct expander *ex, struct value *vector, int axis, int rank)
{
	struct ints others = ex_counting(ex, 0, rank - 1);

	for (int i = axis; i < others.count; i++)
		others.at[i]++;
	return ex_unsqueeze(ex, vector, others);
}

static bool have_same_shape(const struct value *a, const struct value *b)
{
	return dims_known(ex_fact(a)->shape) && dims_same(ex_fact(a)->shape, ex_fact(b)->shape);
}

struct value *ex_broadcast_like(struct expander *ex, struct value *value, struct value *model)
{
	if (have_same_shape(value, model))
		return value;
	return EX(ex, OP_EXPAND, value, ex_all_sizes(ex, model));
}

struct value_list ex_broadcast_all(struct expander *ex, struct value_list values)
{
	struct value **all = ex_alloc(ex, values.count * sizeof(void *));

	for (uint32_t i = 0; i < values.count; i++)
		all[0] = i ? ex_broadcast_like(ex, all[0], values.at[i]) : values.at[0];
	for (uint32_t i = 1; i < values.count; i++)
		all[i] = ex_broadcast_like(ex, values.at[i], all[0]);
	return (struct value_list){ values.count, all };
}

struct value *ex_stack(struct expander *ex, struct value_list values, int64_t axis)
{
	struct value **layers = ex_alloc(ex, values.count * sizeof(void *));
	struct value *axes = ex_vector(ex, INTS(axis));

	for (uint32_t i = 0; i < values.count; i++)
		layers[i] = EX(ex, OP_UNSQUEEZE, values.at[i], axes);
	return ex_concat(ex, (struct value_list){ values.count, layers }, axis);
}

struct value *ex_filled(struct expander *ex, struct value *shape, struct value *scalar)
{
	if (!has_known_elements(scalar))
		return EX(ex, OP_EXPAND, scalar, shape);
	struct value *filler = constant_from(ex, ex_fact(scalar), DIMS(1));

	if (ex_has_failed(ex))
		return scalar;
	struct value *filled = ex_node(ex, OP_CONSTANT_OF_SHAPE, VALUES(shape),
				       ATTRS(ex_tensor_attr(ex, "value", filler)));
	struct dims sizes = ex_fact(filled)->shape;

	if (!dims_all_const(sizes) || dims_product(sizes) < 0 ||
	    dims_product(sizes) > MAX_SPELLED_OUT)
		return filled;
	return constant_from(ex, ex_fact(scalar), sizes);
}

/* Older programs have an attribute for each type, all but one of them empty. */
static const char *listing_attribute(struct expander *ex)
{
	static const char *const names[] = { "values",      "fp32_values",  "fp64_values",
					     "fp16_values", "int32_values", "int64_values",
					     "bool_values" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (ex_attr_reals(ex, names[i]).count)
			return names[i];
	return names[0];
}

struct value *ex_listed_tensor(struct expander *ex, enum dtype dtype, struct ints shape)
{
	const char *name = listing_attribute(ex);
	struct reals reals = ex_attr_reals(ex, name);
	struct ints integers = ex_attr_ints(ex, name);
	void *data = ex_alloc(ex, reals.count * sizeof(int64_t));
	bool is_shape = shape.count <= MAX_RANK;

	for (int i = 0; i < shape.count; i++)
		is_shape &= shape.at[i] >= 0 && shape.at[i] <= INT32_MAX;
	if (!is_shape || dims_product(dims_of(shape.at, shape.count)) != reals.count)
		ex_fail(ex, "its %d values do not fill its shape", reals.count);
	struct value *zero = ex_int(ex, dtype, 0);

	if (ex_has_failed(ex))
		return zero;
	for (int i = 0; i < reals.count; i++) {
		if (dtype_is_float(dtype))
			dtype_store_real(dtype, data, i, reals.at[i]);
		else
			dtype_store_int(dtype, data, i,
					dtype == DTYPE_BOOL ? reals.at[i] != 0 : integers.at[i]);
	}
	return ex_tensor(ex, dtype, shape, data);
}
