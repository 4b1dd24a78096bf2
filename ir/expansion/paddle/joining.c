/* Ops that join, split, repeat or pad tensors. */
#include "ir/expansion/paddle/nn.h"

static void expand_concat(struct expander *ex)
{
	struct value_list given = ex_inputs(ex, "X");
	struct value **parts = ex_alloc(ex, given.count * sizeof(void *));
	int64_t axis = ex_int_argument(ex, "AxisTensor|Axis", "axis", 0);

	/* Where a program from before Paddle 2.5 joins scalars, it knew them as vectors of one. */
	for (uint32_t i = 0; i < given.count; i++)
		parts[i] = ex_fact(given.at[i])->shape.count ? given.at[i]
							     : ex_flattened(ex, given.at[i]);
	ex_output(ex, "Out", ex_concat(ex, (struct value_list){ given.count, parts }, axis));
}

static void expand_stack(struct expander *ex)
{
	ex_output(ex, "Y", ex_stack(ex, ex_inputs(ex, "X"), ex_attr_int(ex, "axis", 0)));
}

static struct value **split(struct expander *ex, struct value *x, struct value *sizes, int axis,
			    int count)
{
	if (!count)
		ex_give_up(ex, "its results are not listed one by one");
	return ex_node_with(ex, OP_SPLIT, VALUES(x, sizes), ATTRS(ex_int_attr(ex, "axis", axis)),
			    count);
}

static struct value *split_sizes(struct expander *ex, struct value *whole, int count)
{
	int64_t equal_parts = ex_attr_int(ex, "num", 0);

	if (equal_parts > 0 && equal_parts != count)
		ex_fail(ex, "it makes %" PRId64 " parts but has %d outputs", equal_parts, count);
	if (equal_parts > 0) {
		struct value *parts = ex_vector(ex, INTS(count));

		return ex_folded(ex, EX(ex, OP_EXPAND, EX(ex, OP_DIV, whole, parts), parts));
	}
	/* One section may be -1, for the rest. */
	struct value *sections = ex_required_vector(ex, "SectionsTensorList|Sections", "sections");
	struct value *taken =
		EX(ex, OP_ADD, EX(ex, OP_REDUCE_SUM, sections), ex_int(ex, DTYPE_INT64, 1));

	return ex_replace_negative(ex, sections, EX(ex, OP_SUB, whole, ex_folded(ex, taken)));
}

static void expand_split(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int axis = ex_axis(ex, ex_int_argument(ex, "AxisTensor|Axis", "axis", 0), ex_rank(ex, x));
	int count = ex_output_count(ex, "Out");
	struct value *sizes = split_sizes(ex, ex_sizes(ex, x, axis, axis + 1), count);
	struct value **parts = split(ex, x, sizes, axis, count);

	for (int i = 0; i < count; i++)
		ex_output_at(ex, "Out", i, parts[i]);
}

static void expand_unstack(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int axis = ex_axis(ex, ex_attr_int(ex, "axis", 0), ex_rank(ex, x));
	int count = ex_output_count(ex, "Y|Out");
	struct value **parts = split(ex, x, ex_vector(ex, ex_repeated(ex, 1, count)), axis, count);
	struct value *axes = ex_vector(ex, INTS(axis));

	for (int i = 0; i < count; i++)
		ex_output_at(ex, "Y|Out", i, EX(ex, OP_SQUEEZE, parts[i], axes));
}

/* A size of -1 keeps what is there, as 1 does in ONNX. */
static void expand_expand(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *model = ex_input(ex, "Y");
	struct value *shape =
		model ? ex_all_sizes(ex, model)
		      : ex_required_vector(ex, "Shape|expand_shapes_tensor", "shape|target_shape");

	if (!model)
		shape = ex_replace_negative(ex, shape, ex_int(ex, DTYPE_INT64, 1));
	ex_output(ex, "Out", EX(ex, OP_EXPAND, x, shape));
}

static void expand_broadcast_tensors(struct expander *ex)
{
	struct value_list all = ex_broadcast_all(ex, ex_inputs(ex, "X"));

	for (uint32_t i = 0; i < all.count; i++)
		ex_output_at(ex, "Out", i, all.at[i]);
}

static void expand_tile(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *times = ex_required_vector(
		ex, "RepeatTimes|repeat_times_tensor|repeat_times|ExpandTimes|expand_times_tensor",
		"repeat_times|expand_times");
	int extra = ex_vector_length(ex, times) - ex_rank(ex, x);

	if (extra < 0)
		times = ex_concat(ex, VALUES(ex_vector(ex, ex_repeated(ex, 1, -extra)), times), 0);
	x = ex_unsqueeze(ex, x, ex_counting(ex, 0, extra));
	ex_output(ex, "Out", EX(ex, OP_TILE, x, ex_folded(ex, times)));
}

/* Paddle 1 repeats the tensor until it has the shape of the other. */
static void expand_tile_as(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *times = EX(ex, OP_DIV, ex_all_sizes(ex, ex_input(ex, "target_tensor")),
				 ex_all_sizes(ex, x));

	ex_output(ex, "Out", EX(ex, OP_TILE, x, ex_folded(ex, times)));
}

static void expand_meshgrid(struct expander *ex)
{
	struct value_list given = ex_inputs(ex, "X");
	struct value **lines = ex_alloc(ex, given.count * sizeof(void *));

	if (given.count > MAX_RANK) {
		ex_fail(ex, "it makes %u axes, which no tensor can have", given.count);
		return;
	}
	for (uint32_t i = 0; i < given.count; i++)
		lines[i] = EX(ex, OP_SHAPE, ex_flattened(ex, given.at[i]));
	struct value *shape =
		ex_folded(ex, ex_concat(ex, (struct value_list){ given.count, lines }, 0));

	for (uint32_t i = 0; i < given.count; i++) {
		struct value *line =
			ex_along_axis(ex, ex_flattened(ex, given.at[i]), i, given.count);

		ex_output_at(ex, "Out", i, EX(ex, OP_EXPAND, line, shape));
	}
}

/* Each position, as often as its count says. */
static struct value *repeated_positions(struct expander *ex, struct value *counts)
{
	struct value *most = ex_as_scalar(ex, EX(ex, OP_REDUCE_MAX, counts), DTYPE_INT64);
	struct value *is_taken =
		EX(ex, OP_LESS, ex_count_to(ex, most), ex_unsqueeze(ex, counts, INTS(1)));

	return ex_gather(ex, EX(ex, OP_NON_ZERO, is_taken), ex_int(ex, DTYPE_INT64, 0), 0);
}

static void expand_repeat_interleave(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *counts = ex_input(ex, "RepeatsTensor");
	int rank = ex_rank(ex, x), axis = ex_axis(ex, ex_attr_int(ex, "dim|axis", 0), rank);
	struct ints times = ex_repeated(ex, 1, rank + 1);

	if (ex_has_failed(ex))
		return;
	if (counts) {
		counts = EX(ex, OP_EXPAND, ex_cast(ex, counts, DTYPE_INT64),
			    ex_sizes(ex, x, axis, axis + 1));
		ex_output(ex, "Out", ex_gather(ex, x, repeated_positions(ex, counts), axis));
		return;
	}
	times.at[axis + 1] = ex_attr_int(ex, "Repeats|repeats", 0);
	x = EX(ex, OP_EXPAND, ex_unsqueeze(ex, x, INTS(axis + 1)), ex_vector(ex, times));
	ex_output(ex, "Out", ex_merge_axes(ex, x, axis, axis + 2));
}

static const char *padding_mode(struct expander *ex)
{
	static const char *const modes[][2] = {
		{ "constant", "constant" }, { "reflect", "reflect" }, { "edge", "edge" },
		{ "replicate", "edge" },    { "circular", "wrap" },
	};
	const char *mode = ex_attr_text(ex, "mode", "constant");

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
		if (!strcmp(mode, modes[i][0]))
			return modes[i][1];
	ex_fail(ex, "its mode is none of constant, reflect, edge, replicate and circular");
	return "constant";
}

/* Paddle lists what comes before and after axis by axis, and ONNX all that comes before first. */
static void pad_axes(struct expander *ex, struct ints axes)
{
	struct value *x = ex_input(ex, "X"), *filler = NULL;
	struct value *paddings = ex_required_vector(ex, "Paddings", "paddings");
	int rank = ex_rank(ex, x), count = ex_vector_length(ex, paddings);
	struct ints places = ex_repeated(ex, count, 2 * rank);
	const char *mode = padding_mode(ex);

	if (count != 2 * axes.count)
		ex_fail(ex, "it has %d paddings for %d axes", count, axes.count);
	axes = ex_axes(ex, axes, rank);
	for (int64_t i = 0; i < axes.count; i++) {
		places.at[axes.at[i]] = 2 * i;
		places.at[rank + axes.at[i]] = 2 * i + 1;
	}
	paddings = ex_concat(ex, VALUES(paddings, ex_vector(ex, INTS(0))), 0);
	if (!strcmp(mode, "constant"))
		filler = ex_folded(ex, ex_scalar_argument(ex, "PadValue|pad_value",
							  "pad_value|value", ex_dtype(ex, x), 0));
	ex_output(ex, "Out",
		  ex_node(ex, OP_PAD, VALUES(x, ex_pick(ex, paddings, places), filler),
			  ATTRS(ex_text_attr(ex, "mode", mode))));
}

static void expand_pad(struct expander *ex)
{
	pad_axes(ex, ex_counting(ex, 0, ex_rank(ex, ex_input(ex, "X"))));
}

static int first_spatial_axis(struct expander *ex)
{
	return nn_has_channels_last(ex) ? 1 : 2;
}

static void expand_pad2d(struct expander *ex)
{
	pad_axes(ex, ex_counting(ex, first_spatial_axis(ex), 2));
}

static void expand_pad3d(struct expander *ex)
{
	int depth = first_spatial_axis(ex);

	pad_axes(ex, INTS(depth + 2, depth + 1, depth));
}

const struct op_definition paddle_joining[] = {
	DESC_OP("concat", expand_concat, FAMILY_MOVEMENT, "X* AxisTensor?", "Out", "AxisTensor"),
	PIR_OP("concat", expand_concat, FAMILY_MOVEMENT, "X* Axis", "Out", "Axis"),
	PADDLE_OP("stack", expand_stack, FAMILY_MOVEMENT, "X*", "Y"),
	DESC_OP("split", expand_split, FAMILY_MOVEMENT, "X AxisTensor? SectionsTensorList?*",
		"Out*", "AxisTensor SectionsTensorList"),
	PIR_OP("split", expand_split, FAMILY_MOVEMENT, "X Sections* Axis", "Out*", "Sections Axis"),
	PIR_OP("split_with_num", expand_split, FAMILY_MOVEMENT, "X Axis", "Out*", "Axis"),
	PADDLE_OP("unstack", expand_unstack, FAMILY_MOVEMENT, "X", "Y*"),
	PADDLE_OP("unbind", expand_unstack, FAMILY_MOVEMENT, "X", "Out*"),

	DESC_OP("expand_v2", expand_expand, FAMILY_MOVEMENT, "X Shape? expand_shapes_tensor?*",
		"Out", "Shape expand_shapes_tensor"),
	PIR_OP("expand", expand_expand, FAMILY_MOVEMENT, "X Shape*", "Out", "Shape"),
	DESC_OP("expand_as_v2", expand_expand, FAMILY_MOVEMENT, "X Y?", "Out", .shape_only = "Y"),
	PIR_OP("expand_as", expand_expand, FAMILY_MOVEMENT, "X Y?", "Out", .shape_only = "Y"),
	PADDLE_OP("broadcast_tensors", expand_broadcast_tensors, FAMILY_MOVEMENT, "X*", "Out*"),
	DESC_OP("expand", expand_tile, FAMILY_MOVEMENT, "X ExpandTimes? expand_times_tensor?*",
		"Out", "ExpandTimes expand_times_tensor"),
	DESC_OP("expand_as", expand_tile_as, FAMILY_MOVEMENT, "X target_tensor", "Out",
		.shape_only = "target_tensor"),
	DESC_OP("tile", expand_tile, FAMILY_MOVEMENT, "X RepeatTimes? repeat_times_tensor?*", "Out",
		"RepeatTimes repeat_times_tensor"),
	PIR_OP("tile", expand_tile, FAMILY_MOVEMENT, "X RepeatTimes*", "Out", "RepeatTimes"),
	PADDLE_OP("meshgrid", expand_meshgrid, FAMILY_MOVEMENT, "X*", "Out*"),
	DESC_OP("repeat_interleave", expand_repeat_interleave, FAMILY_MOVEMENT, "X RepeatsTensor?",
		"Out", "RepeatsTensor"),
	PIR_OP("repeat_interleave", expand_repeat_interleave, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("repeat_interleave_with_tensor_index", expand_repeat_interleave, FAMILY_MOVEMENT,
	       "X RepeatsTensor", "Out", "RepeatsTensor"),

	DESC_OP("pad", expand_pad, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("pad", expand_pad, FAMILY_MOVEMENT, "X PadValue", "Out"),
	DESC_OP("pad2d", expand_pad2d, FAMILY_MOVEMENT, "X Paddings?", "Out", "Paddings"),
	PADDLE_OP("pad3d", expand_pad3d, FAMILY_MOVEMENT, "X Paddings?*", "Out", "Paddings"),
	{ 0 },
};
