/* Arrays of tensors, which are ONNX's sequences. */
#include "ir/expansion/paddle/arrays.h"

#include "ir/expansion/paddle/operands.h"
#include "ir/graph/uninitialized.h"

static struct value *empty_array(struct expander *ex, enum dtype dtype)
{
	return ex_node(ex, OP_SEQUENCE_EMPTY, (struct value_list){ 0 },
		       ATTRS(ex_int_attr(ex, "dtype", dtype)));
}

static void expand_create_array(struct expander *ex)
{
	ex_output(ex, "Out", empty_array(ex, ex_attr_dtype(ex, "dtype", DTYPE_FLOAT32)));
}

static void expand_assign_array(struct expander *ex)
{
	ex_output(ex, "Out", ex_input(ex, "X"));
}

static void expand_length(struct expander *ex)
{
	ex_output(ex, "Out",
		  ex_unsqueeze(ex, EX(ex, OP_SEQUENCE_LENGTH, ex_input(ex, "X")), INTS(0)));
}

static dim_t known_length(const struct value *array)
{
	return ex_fact(array)->kind == TYPE_SEQUENCE ? ex_fact(array)->length : DIM_UNKNOWN;
}

/* Whether the position is what an op has read as the length of this very array. */
static bool writes_at_length(struct expander *ex)
{
	const struct value *array = ex_original(ex_input(ex, "Array"));
	const struct node *producer = ex_original(ex_input(ex, "I"))->producer;

	return producer && producer->op == OP_EXPANDED &&
	       producer->type->definition->expand == expand_length && producer->n_in == 1 &&
	       producer->in[0] == array;
}

/* No ONNX op either replaces a member or adds one, so this stacks them and picks the new ones. */
static struct value *replace_or_append(struct expander *ex, struct value *array, struct value *x,
				       struct value *position)
{
	struct value *longer = EX(ex, OP_SEQUENCE_INSERT, array, x);
	const struct fact *all = ex_fact(longer);

	for (dim_t i = 0; all->members && i < all->length; i++)
		if (!dims_same(all->members[i]->shape, ex_fact(x)->shape))
			ex_give_up(ex,
				   "the position must be constant where members differ in shape");
	struct value *stacked =
		ex_node(ex, OP_CONCAT_FROM_SEQUENCE, VALUES(longer),
			ATTRS(ex_int_attr(ex, "axis", 0), ex_int_attr(ex, "new_axis", 1)));
	struct value *length = EX(ex, OP_SEQUENCE_LENGTH, array), *one = ex_int(ex, DTYPE_INT64, 1);
	struct value *places =
		ex_count_to(ex, EX(ex, OP_MAX, length, EX(ex, OP_ADD, position, one)));
	struct value *sources =
		EX(ex, OP_WHERE, EX(ex, OP_EQUAL, places, position), length, places);

	return ex_node(ex, OP_SPLIT_TO_SEQUENCE, VALUES(ex_gather(ex, stacked, sources, 0)),
		       ATTRS(ex_int_attr(ex, "keepdims", false)));
}

static void expand_write(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *array = ex_input(ex, "Array");
	struct value *position = ex_number_in(ex, "I", DTYPE_INT64);
	const struct fact *known = ex_fact(position);
	dim_t place = known->n_contents ? known->contents[0].dim : DIM_UNKNOWN;

	if (!array)
		array = empty_array(ex, ex_dtype(ex, x));
	dim_t length = known_length(array);

	if (dim_proves_le(dim_add(length, 1), place))
		ex_give_up(ex, "it leaves a gap in the array");
	if (dim_same(place, length) || writes_at_length(ex))
		array = EX(ex, OP_SEQUENCE_INSERT, array, x);
	else if (length == 0)
		array = EX(ex, OP_SEQUENCE_INSERT, array, x, position);
	else if (dim_proves_le(dim_add(place, 1), length))
		array = EX(ex, OP_SEQUENCE_ERASE, EX(ex, OP_SEQUENCE_INSERT, array, x, position),
			   EX(ex, OP_ADD, position, ex_int(ex, DTYPE_INT64, 1)));
	else
		array = replace_or_append(ex, array, x, position);
	ex_output(ex, "Out", array);
}

static void expand_read(struct expander *ex)
{
	ex_output(ex, "Out",
		  EX(ex, OP_SEQUENCE_AT, ex_input(ex, "X|Input"),
		     ex_number_in(ex, "I|Starts", DTYPE_INT64)));
}

static void expand_pop(struct expander *ex)
{
	struct value *array = ex_input(ex, "X");
	struct value *position = ex_int(ex, DTYPE_INT64, ex_attr_int(ex, "index", -1));

	ex_output(ex, "Array", EX(ex, OP_SEQUENCE_ERASE, array, position));
	ex_output(ex, "Out", EX(ex, OP_SEQUENCE_AT, array, position));
}

static void expand_to_tensor(struct expander *ex)
{
	ex_output(
		ex, "Out",
		ex_node(ex, OP_CONCAT_FROM_SEQUENCE, VALUES(ex_input(ex, "X")),
			ATTRS(ex_int_attr(ex, "axis", ex_attr_int(ex, "axis", 0)),
			      ex_int_attr(ex, "new_axis", ex_attr_int(ex, "use_stack", 0) != 0))));
}

static int64_t clamped_bound(struct expander *ex, struct value *bounds, int64_t length)
{
	int64_t bound = ex_known_int(ex, bounds, "the bound of a part of an array");

	return CLAMP(bound < 0 ? bound + length : bound, 0, length);
}

void expand_array_slice(struct expander *ex)
{
	struct value *array = ex_input(ex, "Input");
	struct value *starts =
		ex_required_vector(ex, "StartsTensor|StartsTensorList|Starts", "starts");
	dim_t length = known_length(array);

	if (ex_attr_ints(ex, "decrease_axis").count) {
		ex_output(ex, "Out", EX(ex, OP_SEQUENCE_AT, array, ex_element(ex, starts, 0)));
		return;
	}
	if (ex_has_attr(ex, "strides"))
		ex_give_up(ex, "nndb does not step through an array");
	if (length < 0 || length > MAX_SEQUENCE_MEMBERS) {
		ex_give_up(ex, "the length of the array must be constant");
		return;
	}
	int64_t start = clamped_bound(ex, starts, length);
	int64_t end = clamped_bound(
		ex, ex_required_vector(ex, "EndsTensor|EndsTensorList|Ends", "ends"), length);

	for (int64_t i = length - 1; i >= 0; i--)
		if (i < start || i >= end)
			array = EX(ex, OP_SEQUENCE_ERASE, array, ex_int(ex, DTYPE_INT64, i));
	ex_output(ex, "Out", array);
}

const struct op_definition paddle_arrays[] = {
	DESC_OP(OP_NAME_EMPTY_ARRAY, expand_create_array, FAMILY_CONTROL, "", "Out"),
	PIR_OP("create_array", expand_create_array, FAMILY_CONTROL, "", "Out"),
	PIR_OP("assign_array", expand_assign_array, FAMILY_CONTROL, "X", "Out"),
	DESC_OP("write_to_array", expand_write, FAMILY_CONTROL, "X I Array?", "Out", "I"),
	PIR_OP("array_write_", expand_write, FAMILY_CONTROL, "Array X I", "Out", "I"),
	DESC_OP("read_from_array", expand_read, FAMILY_CONTROL, "X I", "Out", "I"),
	PIR_OP("array_read", expand_read, FAMILY_CONTROL, "X I", "Out", "I"),
	PIR_OP("slice_array_dense", expand_read, FAMILY_CONTROL, "Input Starts*", "Out", "Starts"),
	PIR_OP("slice_array", expand_array_slice, FAMILY_CONTROL, "Input Starts* Ends*", "Out",
	       "Starts Ends"),
	PIR_OP("array_pop", expand_pop, FAMILY_CONTROL, "X", "Array Out"),
	DESC_OP("lod_array_length", expand_length, FAMILY_CONTROL, "X", "Out", .shape_only = "X"),
	PIR_OP("array_length", expand_length, FAMILY_CONTROL, "X", "Out", .shape_only = "X"),
	DESC_OP("tensor_array_to_tensor", expand_to_tensor, FAMILY_CONTROL, "X", "Out OutIndex~"),
	PIR_OP("array_to_tensor", expand_to_tensor, FAMILY_CONTROL, "X", "Out OutIndex~"),
	{ 0 },
};
