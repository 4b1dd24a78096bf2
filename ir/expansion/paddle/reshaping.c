/* Ops that keep every element, and change only its type, its place or nothing. */
#include "ir/expansion/paddle/operands.h"

static void expand_copy(struct expander *ex)
{
	ex_output(ex, "Out", ex_input(ex, "X|In"));
}

static void expand_cast(struct expander *ex)
{
	enum dtype dtype = ex_attr_dtype(ex, "out_dtype|dtype", DTYPE_UNKNOWN);

	if (!dtype)
		ex_fail(ex, "it does not say which type to cast to");
	ex_output(ex, "Out", ex_cast(ex, ex_input(ex, "X"), dtype));
}

static void expand_reshape(struct expander *ex)
{
	struct value *shape = ex_required_vector(ex, "ShapeTensor|Shape", "shape|dims");

	ex_output(ex, "Out", EX(ex, OP_RESHAPE, ex_input(ex, "X"), shape));
}

static void expand_flatten_to_matrix(struct expander *ex)
{
	struct attr axis = ex_int_attr(ex, "axis", ex_attr_int(ex, "axis", 1));

	ex_output(ex, "Out", ex_node(ex, OP_FLATTEN, VALUES(ex_input(ex, "X")), ATTRS(axis)));
}

static void expand_flatten(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int rank = ex_rank(ex, x);

	if (!rank) {
		ex_output(ex, "Out", ex_flattened(ex, x));
		return;
	}
	int first = ex_axis(ex, ex_attr_int(ex, "start_axis", 1), rank);
	int last = ex_axis(ex, ex_attr_int(ex, "stop_axis", 1), rank);

	if (last < first)
		ex_fail(ex, "it starts at axis %d but stops at axis %d", first, last);
	ex_output(ex, "Out", ex_merge_axes(ex, x, first, last + 1));
}

/*
 * Paddle leaves an axis whose size is not 1. As it does in the shapes that it declares, we take an
 * open size to be 1 if its axis is named, and otherwise to be larger. A run knows the sizes.
 */
static void expand_squeeze(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_ints_argument(ex, "Axes|axes", "axes");

	if (!axes.count) {
		ex_assume_open_sizes_exceed_one(ex, x, "a size that squeeze is taken to keep");
		ex_output(ex, "Out", EX(ex, OP_SQUEEZE, x));
		return;
	}
	int rank = ex_rank(ex, x);
	struct ints dropped = { 0, ex_new_ints(ex, rank).at };

	axes = ex_axes(ex, axes, MAX(rank, 1));
	for (int axis = 0; axis < rank; axis++)
		if (ints_contain(axes, axis) && !dim_proves_different(known_size(x, axis), 1))
			dropped.at[dropped.count++] = axis;
	ex_output(ex, "Out", ex_squeeze(ex, x, dropped));
}

/* Paddle puts in one axis after another, where ONNX names their places in the result. */
static void expand_unsqueeze(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct ints axes = ex_ints_argument(ex, "AxesTensorList|AxesTensor|Axes", "axes");

	if (axes.count > MAX_RANK)
		ex_fail(ex, "it adds %d axes, which no tensor can have", axes.count);
	for (int i = 0; axes.count > 1 && i < axes.count && !ex_has_failed(ex); i++) {
		axes.at[i] = ex_axis(ex, axes.at[i], ex_rank(ex, x) + i + 1);
		for (int earlier = 0; earlier < i; earlier++)
			axes.at[earlier] += axes.at[earlier] >= axes.at[i];
	}
	ex_output(ex, "Out", ex_unsqueeze(ex, x, axes));
}

static void expand_transpose(struct expander *ex)
{
	struct ints order = ex_attr_ints(ex, "axis|perm");

	ex_output(ex, "Out", ex_transpose(ex, ex_input(ex, "X"), ex_axes(ex, order, order.count)));
}

static int64_t read_factor(struct expander *ex, const char *name)
{
	int64_t factor = ex_attr_int(ex, name, 1);

	if (factor < 1 || factor > INT32_MAX)
		ex_fail(ex, "its factor is %" PRId64, factor);
	return ex_has_failed(ex) ? 1 : factor;
}

static bool has_channels_last(struct expander *ex)
{
	return !strcmp(ex_attr_text(ex, "data_format", "NCHW"), "NHWC");
}

static struct value *image_input(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");

	return has_channels_last(ex) ? ex_transpose(ex, x, INTS(0, 3, 1, 2)) : x;
}

static void output_image(struct expander *ex, struct value *image)
{
	ex_output(ex, "Out",
		  has_channels_last(ex) ? ex_transpose(ex, image, INTS(0, 2, 3, 1)) : image);
}

static struct value *shuffle_channels(struct expander *ex, struct value *x, int64_t groups)
{
	struct value *shape = ex_spliced_shape(ex, x, 1, 2, ex_vector(ex, INTS(groups, -1)));
	struct value *grouped = EX(ex, OP_RESHAPE, x, shape);

	return EX(ex, OP_RESHAPE, ex_transpose(ex, grouped, INTS(0, 2, 1, 3, 4)),
		  ex_all_sizes(ex, x));
}

static void expand_channel_shuffle(struct expander *ex)
{
	output_image(ex, shuffle_channels(ex, image_input(ex), read_factor(ex, "group|groups")));
}

static void expand_pixel_shuffle(struct expander *ex)
{
	struct attr block = ex_int_attr(ex, "blocksize", read_factor(ex, "upscale_factor"));

	output_image(ex, ex_node(ex, OP_DEPTH_TO_SPACE, VALUES(image_input(ex)),
				 ATTRS(block, ex_text_attr(ex, "mode", "CRD"))));
}

/* ONNX orders the channels by their place in the block first, and Paddle last. */
static void expand_pixel_unshuffle(struct expander *ex)
{
	int64_t factor = read_factor(ex, "downscale_factor");
	struct value *deep = ex_node(ex, OP_SPACE_TO_DEPTH, VALUES(image_input(ex)),
				     ATTRS(ex_int_attr(ex, "blocksize", factor)));

	output_image(ex, shuffle_channels(ex, deep, factor * factor));
}

/* Which elements along an axis each window reads, as [place in the window, window]. */
static struct value *window_positions(struct expander *ex, struct value *padded, int axis,
				      int64_t kernel, int64_t stride, int64_t dilation)
{
	if (MIN(kernel, MIN(stride, dilation)) < 1 || MAX(kernel, dilation) > INT32_MAX) {
		ex_fail(ex, "a kernel size, stride or dilation is out of range");
		return padded;
	}
	int64_t span = (kernel - 1) * dilation + 1;
	struct value *zero = ex_int(ex, DTYPE_INT64, 0);
	struct value *end = EX(ex, OP_SUB, ex_element(ex, EX(ex, OP_SHAPE, padded), axis),
			       ex_int(ex, DTYPE_INT64, span - 1));
	struct value *starts = EX(ex, OP_RANGE, zero, end, ex_int(ex, DTYPE_INT64, stride));
	struct value *offsets = EX(ex, OP_RANGE, zero, ex_int(ex, DTYPE_INT64, span),
				   ex_int(ex, DTYPE_INT64, dilation));

	return EX(ex, OP_ADD, ex_folded(ex, ex_unsqueeze(ex, offsets, INTS(1))), starts);
}

static struct ints read_list(struct expander *ex, const char *name, int count, int64_t fallback)
{
	struct ints numbers = ex_attr_ints(ex, name);

	if (numbers.count && numbers.count != count)
		ex_fail(ex, "its attribute %.*s has %d numbers, not %d", (int)strcspn(name, "|"),
			name, numbers.count, count);
	return numbers.count == count ? numbers : ex_repeated(ex, fallback, count);
}

/* As [batch, channel, row in the window, window's row, column in the window, window's column]. */
static struct value *image_windows(struct expander *ex, const char *kernel_attr)
{
	struct ints kernel = read_list(ex, kernel_attr, 2, 0);
	struct ints strides = read_list(ex, "strides", 2, 1);
	struct ints dilations = read_list(ex, "dilations", 2, 1);
	struct value *windows =
		EX(ex, OP_PAD, ex_input(ex, "X"), ex_vector(ex, read_list(ex, "paddings", 4, 0)),
		   NULL, ex_vector(ex, INTS(2, 3)));

	for (int i = 1; i >= 0; i--)
		windows = ex_gather(ex, windows,
				    window_positions(ex, windows, 2 + i, kernel.at[i],
						     strides.at[i], dilations.at[i]),
				    2 + i);
	if (ex_rank(ex, windows) != 6)
		ex_fail(ex, "its input must have rank 4");
	return windows;
}

static void expand_unfold(struct expander *ex)
{
	struct value *windows =
		ex_transpose(ex, image_windows(ex, "kernel_sizes"), INTS(0, 1, 2, 4, 3, 5));

	ex_output(ex, "Y", ex_merge_axes(ex, ex_merge_axes(ex, windows, 4, 6), 1, 4));
}

static void expand_im2sequence(struct expander *ex)
{
	struct value *windows =
		ex_transpose(ex, image_windows(ex, "kernels"), INTS(0, 3, 5, 1, 2, 4));

	if (ex_input(ex, "Y"))
		ex_give_up(ex, "nndb does not cut images to sizes of their own");
	ex_output(ex, "Out",
		  ex_node(ex, OP_FLATTEN, VALUES(windows), ATTRS(ex_int_attr(ex, "axis", 3))));
}

#define SHAPED "X Shape? ShapeTensor?*"
#define UNSQUEEZED "X AxesTensor? AxesTensorList?*"

const struct op_definition paddle_reshaping[] = {
	PADDLE_OP("assign", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("assign_out_", expand_copy, FAMILY_MOVEMENT, "X Output", "Out",
	       .shape_only = "Output"),
	PADDLE_OP("share_data", expand_copy, FAMILY_MOVEMENT, "X", "Out", .view = true),
	PADDLE_OP("memcpy", expand_copy, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("print", expand_copy, FAMILY_OTHER, "In", "Out"),
	DESC_OP("lod_reset", expand_copy, FAMILY_MOVEMENT, "X Y?", "Out"),
	PADDLE_OP("cast", expand_cast, FAMILY_MOVEMENT, "X", "Out"),

	DESC_OP("reshape", expand_reshape, FAMILY_MOVEMENT, SHAPED, "Out", "Shape ShapeTensor",
		.view = true),
	DESC_OP("reshape2", expand_reshape, FAMILY_MOVEMENT, SHAPED, "Out XShape~",
		"Shape ShapeTensor", .view = true),
	PIR_OP("reshape", expand_reshape, FAMILY_MOVEMENT, "X Shape*", "Out XShape~", "Shape",
	       .view = true),
	DESC_OP("flatten", expand_flatten_to_matrix, FAMILY_MOVEMENT, "X", "Out", .view = true),
	DESC_OP("flatten2", expand_flatten_to_matrix, FAMILY_MOVEMENT, "X", "Out XShape~",
		.view = true),
	DESC_OP("flatten_contiguous_range", expand_flatten, FAMILY_MOVEMENT, "X", "Out XShape~",
		.view = true),
	PIR_OP("flatten", expand_flatten, FAMILY_MOVEMENT, "X", "Out XShape~", .view = true),
	DESC_OP("squeeze", expand_squeeze, FAMILY_MOVEMENT, "X", "Out", .view = true),
	DESC_OP("squeeze2", expand_squeeze, FAMILY_MOVEMENT, "X", "Out XShape~", .view = true),
	PIR_OP("squeeze", expand_squeeze, FAMILY_MOVEMENT, "X Axes*", "Out XShape~", "Axes",
	       .view = true),
	DESC_OP("unsqueeze", expand_unsqueeze, FAMILY_MOVEMENT, UNSQUEEZED, "Out",
		"AxesTensor AxesTensorList", .view = true),
	DESC_OP("unsqueeze2", expand_unsqueeze, FAMILY_MOVEMENT, UNSQUEEZED, "Out XShape~",
		"AxesTensor AxesTensorList", .view = true),
	PIR_OP("unsqueeze", expand_unsqueeze, FAMILY_MOVEMENT, "X Axes*", "Out XShape~", "Axes",
	       .view = true),
	PADDLE_OP("transpose", expand_transpose, FAMILY_MOVEMENT, "X", "Out"),
	DESC_OP("transpose2", expand_transpose, FAMILY_MOVEMENT, "X", "Out XShape~"),

	PADDLE_OP("shuffle_channel", expand_channel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("channel_shuffle", expand_channel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("pixel_shuffle", expand_pixel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("pixel_unshuffle", expand_pixel_unshuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("unfold", expand_unfold, FAMILY_MOVEMENT, "X", "Y"),
	DESC_OP("im2sequence", expand_im2sequence, FAMILY_MOVEMENT, "X Y?", "Out", "Y"),
	{ 0 },
};
