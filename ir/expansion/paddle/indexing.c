/* Ops that read or write the elements which another tensor picks. */
#include "ir/expansion/paddle/operands.h"

static struct value *indices_in(struct expander *ex, const char *slot)
{
	return ex_cast(ex, ex_input(ex, slot), DTYPE_INT64);
}

/* A column of indices counts as a vector. */
static struct value *without_column(struct expander *ex, struct value *indices)
{
	return ex_rank(ex, indices) == 2 ? ex_squeeze(ex, indices, INTS(1)) : indices;
}

static void expand_gather(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int axis = ex_axis(ex, ex_int_argument(ex, "Axis", "axis", 0), ex_rank(ex, x));

	ex_output(ex, "Out", ex_gather(ex, x, without_column(ex, ex_input(ex, "Index")), axis));
}

static void expand_index_select(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int axis = ex_axis(ex, ex_attr_int(ex, "dim|axis", 0), ex_rank(ex, x));

	ex_output(ex, "Out", ex_gather(ex, x, ex_flattened(ex, ex_input(ex, "Index")), axis));
}

static void expand_gather_nd(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_GATHER_ND, ex_input(ex, "X"), indices_in(ex, "Index")));
}

/* index_sample has no axis, and picks within each row. */
static void expand_take_along_axis(struct expander *ex)
{
	struct attr axis = ex_int_attr(ex, "axis", ex_attr_int(ex, "Axis|axis", 1));

	ex_output(ex, "Result|Out",
		  ex_node(ex, OP_GATHER_ELEMENTS,
			  VALUES(ex_input(ex, "Input|X"), ex_input(ex, "Index")), ATTRS(axis)));
}

/* ONNX Runtime chooses only among some types. */
static struct value *choose(struct expander *ex, struct value *condition, struct value *a,
			    struct value *b)
{
	enum dtype dtype = ex_fact(b)->dtype;

	if (dtype != DTYPE_BOOL && dtype != DTYPE_INT8 && dtype != DTYPE_INT16)
		return EX(ex, OP_WHERE, condition, a, b);
	struct value *chosen = EX(ex, OP_WHERE, condition, ex_cast(ex, a, DTYPE_INT32),
				  ex_cast(ex, b, DTYPE_INT32));

	return ex_cast(ex, chosen, dtype);
}

static void look_up(struct expander *ex, struct value *ids)
{
	struct value *rows = ex_gather(ex, ex_input(ex, "W"), ids, 0);
	int64_t padding = ex_attr_int(ex, "padding_idx", -1);

	if (padding != -1) {
		struct value *is_padding =
			EX(ex, OP_EQUAL, ids, ex_int(ex, ex_dtype(ex, ids), padding));

		rows = choose(ex, ex_unsqueeze(ex, is_padding, INTS(-1)),
			      ex_int(ex, ex_dtype(ex, rows), 0), rows);
	}
	ex_output(ex, "Out", rows);
}

static void expand_embedding(struct expander *ex)
{
	look_up(ex, ex_input(ex, "Ids"));
}

static void expand_lookup_table(struct expander *ex)
{
	look_up(ex, ex_squeeze(ex, ex_input(ex, "Ids"), INTS(-1)));
}

static void encode_one_hot(struct expander *ex, struct value *ids)
{
	struct value *depth =
		ex_scalar_argument(ex, "depth_tensor|Depth", "depth", DTYPE_INT64, -1);
	struct value *levels = ex_tensor(ex, DTYPE_FLOAT32, INTS(2), (float[]){ 0, 1 });

	/* ONNX counts a negative index from the end, and gives zeros for one beyond it. */
	if (ex_attr_int(ex, "allow_out_of_range", false))
		ids = ex_replace_negative(ex, ids, depth);
	/* It takes no scalar. */
	struct ints added = ex_counting(ex, 0, !ex_fact(ids)->shape.count);
	struct value *code =
		EX(ex, OP_ONE_HOT, ex_unsqueeze(ex, ids, added), ex_folded(ex, depth), levels);

	ex_output(ex, "Out",
		  ex_cast(ex, ex_squeeze(ex, code, added),
			  ex_attr_dtype(ex, "dtype", DTYPE_FLOAT32)));
}

static void expand_one_hot(struct expander *ex)
{
	encode_one_hot(ex, indices_in(ex, "X"));
}

static void expand_one_hot_of_column(struct expander *ex)
{
	encode_one_hot(ex, ex_squeeze(ex, indices_in(ex, "X"), INTS(-1)));
}

static void expand_where(struct expander *ex)
{
	ex_output(ex, "Out",
		  choose(ex, ex_input(ex, "Condition"), ex_input(ex, "X"), ex_input(ex, "Y")));
}

static void expand_masked_fill(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");

	ex_output(ex, "Out",
		  choose(ex, ex_cast(ex, ex_input(ex, "Mask"), DTYPE_BOOL),
			 ex_cast(ex, ex_input(ex, "Value"), ex_dtype(ex, x)), x));
}

static void expand_nonzero(struct expander *ex)
{
	struct value *condition = ex_cast(ex, ex_input(ex, "Condition"), DTYPE_BOOL);

	if (!ex_fact(condition)->shape.count)
		ex_give_up(ex, "nndb does not list the places of a scalar");
	ex_output(ex, "Out", ex_transpose(ex, EX(ex, OP_NON_ZERO, condition), INTS(1, 0)));
}

static void expand_masked_select(struct expander *ex)
{
	struct value_list both =
		ex_broadcast_all(ex, VALUES(ex_input(ex, "X"), ex_input(ex, "Mask")));

	ex_output(ex, "Y",
		  EX(ex, OP_COMPRESS, ex_flattened(ex, both.at[0]), ex_flattened(ex, both.at[1])));
}

static struct value *scatter_nd(struct expander *ex, struct value *x, struct value *indices,
				struct value *updates, bool adds)
{
	return ex_node(ex, OP_SCATTER_ND, VALUES(x, indices, updates),
		       adds ? ATTRS(ex_text_attr(ex, "reduction", "add")) : NO_ATTRS);
}

/* Without `overwrite`, a row becomes the sum of its updates alone. */
static void expand_scatter(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *updates = ex_input(ex, "Updates");
	struct value *rows = ex_unsqueeze(ex, without_column(ex, indices_in(ex, "Ids")), INTS(-1));
	bool adds = !ex_attr_int(ex, "overwrite", true);

	if (adds)
		x = scatter_nd(
			ex, x, rows,
			ex_filled(ex, ex_all_sizes(ex, updates), ex_int(ex, ex_dtype(ex, x), 0)),
			false);
	ex_output(ex, "Out", scatter_nd(ex, x, rows, updates, adds));
}

static void expand_scatter_nd_add(struct expander *ex)
{
	ex_output(ex, "Out",
		  scatter_nd(ex, ex_input(ex, "X"), indices_in(ex, "Index"),
			     ex_input(ex, "Updates"), true));
}

/* One vector of indices for each axis that the tensors cover; a mask covers as many as it has. */
static struct value_list indices_by_axis(struct expander *ex, struct value_list given)
{
	struct value **indices = ex_alloc(ex, MAX_RANK * sizeof(void *));
	uint32_t count = 0;

	for (uint32_t i = 0; i < given.count; i++) {
		bool is_mask = ex_dtype(ex, given.at[i]) == DTYPE_BOOL;
		int covered = is_mask ? ex_rank(ex, given.at[i]) : 1;
		struct value *places = is_mask ? EX(ex, OP_NON_ZERO, given.at[i]) : NULL;

		if (!covered || count + covered > MAX_RANK)
			ex_give_up(ex, "its indices cover no axis, or too many");
		for (int axis = 0; axis < covered && !ex_has_failed(ex); axis++)
			indices[count++] = is_mask ? ex_element(ex, places, axis)
						   : ex_cast(ex, given.at[i], DTYPE_INT64);
	}
	return (struct value_list){ count, indices };
}

static void expand_index_put(struct expander *ex)
{
	struct value *x = ex_input(ex, "x|X"), *value = ex_input(ex, "value|Value");
	struct value_list by_axis = indices_by_axis(ex, ex_inputs(ex, "indices|Indices"));
	struct value *indices = ex_stack(ex, ex_broadcast_all(ex, by_axis), -1);
	struct value *region = EX(ex, OP_GATHER_ND, x, indices);

	value = ex_squeeze(ex, value, ex_counting(ex, 0, ex_rank(ex, value) - ex_rank(ex, region)));
	ex_output(ex, "out|Out",
		  scatter_nd(ex, x, indices, ex_broadcast_like(ex, value, region),
			     ex_attr_int(ex, "accumulate", false)));
}

static struct value *scatter_elements(struct expander *ex, struct value_list operands, int64_t axis,
				      const char *reduction)
{
	return ex_node(
		ex, OP_SCATTER_ELEMENTS, operands,
		ATTRS(ex_int_attr(ex, "axis", axis), ex_text_attr(ex, "reduction", reduction)));
}

static void expand_index_add(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *added = ex_input(ex, "AddValue");
	int rank = ex_rank(ex, x), axis = ex_axis(ex, ex_attr_int(ex, "axis", 0), rank);
	struct value *indices =
		ex_broadcast_like(ex, ex_along_axis(ex, ex_input(ex, "Index"), axis, rank), added);

	ex_output(ex, "Out", scatter_elements(ex, VALUES(x, indices, added), axis, "add"));
}

static const char *put_reduction(struct expander *ex)
{
	static const char *const names[][2] = {
		{ "assign", "none" },  { "add", "add" },  { "mul", "mul" },
		{ "multiply", "mul" }, { "amax", "max" }, { "amin", "min" },
	};
	const char *name = ex_attr_text(ex, "Reduce|reduce", "assign");

	if (strcmp(name, "assign") != 0 && !ex_attr_int(ex, "Include_self|include_self", true))
		ex_give_up(ex, "nndb does not reduce without the element that is there");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!strcmp(name, names[i][0]))
			return names[i][1];
	ex_give_up(ex, "nndb can only assign, add, multiply, or take the least or greatest");
	return "none";
}

/* There may be more values than indices. */
static void expand_put_along_axis(struct expander *ex)
{
	struct value *indices = ex_input(ex, "Index"), *values = ex_input(ex, "Value");
	struct value *origin = ex_vector(ex, ex_repeated(ex, 0, ex_rank(ex, indices)));

	if (!dims_same(ex_fact(values)->shape, ex_fact(indices)->shape))
		values = EX(ex, OP_SLICE, values, origin, ex_all_sizes(ex, indices));
	ex_output(ex, "Result",
		  scatter_elements(ex, VALUES(ex_input(ex, "Input"), indices, values),
				   ex_attr_int(ex, "Axis|axis", 0), put_reduction(ex)));
}

const struct op_definition paddle_indexing[] = {
	PADDLE_OP("gather", expand_gather, FAMILY_MOVEMENT, "X Index Axis?", "Out", "Axis"),
	PADDLE_OP("gather_nd", expand_gather_nd, FAMILY_MOVEMENT, "X Index", "Out"),
	PADDLE_OP("index_select", expand_index_select, FAMILY_MOVEMENT, "X Index", "Out"),
	PADDLE_OP("index_sample", expand_take_along_axis, FAMILY_MOVEMENT, "X Index", "Out"),
	PADDLE_OP("take_along_axis", expand_take_along_axis, FAMILY_MOVEMENT, "Input Index",
		  "Result"),
	DESC_OP("lookup_table", expand_lookup_table, FAMILY_MOVEMENT, "Ids W", "Out"),
	DESC_OP("lookup_table_v2", expand_embedding, FAMILY_MOVEMENT, "Ids W", "Out"),
	PIR_OP("embedding", expand_embedding, FAMILY_MOVEMENT, "Ids W", "Out"),
	DESC_OP("one_hot", expand_one_hot_of_column, FAMILY_MOVEMENT, "X depth_tensor?", "Out",
		"depth_tensor"),
	DESC_OP("one_hot_v2", expand_one_hot, FAMILY_MOVEMENT, "X depth_tensor?", "Out",
		"depth_tensor"),
	PIR_OP("one_hot", expand_one_hot, FAMILY_MOVEMENT, "X Depth", "Out", "Depth"),

	PADDLE_OP("where", expand_where, FAMILY_ARITHMETIC, "Condition X Y", "Out"),
	PIR_OP("masked_fill", expand_masked_fill, FAMILY_ARITHMETIC, "X Mask Value", "Out"),
	DESC_OP("where_index", expand_nonzero, FAMILY_MOVEMENT, "Condition", "Out", "Condition"),
	PIR_OP("nonzero", expand_nonzero, FAMILY_MOVEMENT, "Condition", "Out", "Condition"),
	PADDLE_OP("masked_select", expand_masked_select, FAMILY_MOVEMENT, "X Mask", "Y", "Mask"),

	PADDLE_OP("scatter", expand_scatter, FAMILY_MOVEMENT, "X Ids Updates", "Out"),
	PADDLE_OP("scatter_nd_add", expand_scatter_nd_add, FAMILY_MOVEMENT, "X Index Updates",
		  "Out"),
	DESC_OP("index_put", expand_index_put, FAMILY_MOVEMENT, "x indices* value", "out"),
	PIR_OP("index_put", expand_index_put, FAMILY_MOVEMENT, "X Indices* Value", "Out"),
	PADDLE_OP("index_add", expand_index_add, FAMILY_MOVEMENT, "X Index AddValue", "Out"),
	PADDLE_OP("put_along_axis", expand_put_along_axis, FAMILY_MOVEMENT, "Input Index Value",
		  "Result"),
	{ 0 },
};
