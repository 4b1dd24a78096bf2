/* Ops that move the elements of images among channels, windows and frames. */
#include "ir/expansion/paddle/nn.h"

static int64_t read_factor(struct expander *ex, const char *name)
{
	int64_t factor = ex_attr_int(ex, name, 1);

	if (factor < 1 || factor > INT32_MAX)
		ex_fail(ex, "its attribute %.*s is %" PRId64, (int)strcspn(name, "|"), name,
			factor);
	return ex_has_failed(ex) ? 1 : factor;
}

static struct value *image_input(struct expander *ex)
{
	return nn_channels_first(ex, ex_input(ex, "X"));
}

static void output_image(struct expander *ex, struct value *image)
{
	ex_output(ex, "Out", nn_channels_back(ex, image));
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
static struct value *image_windows(struct expander *ex, struct value *image,
				   const char *kernel_attr)
{
	struct ints kernel = read_list(ex, kernel_attr, 2, 0);
	struct ints strides = read_list(ex, "strides", 2, 1);
	struct ints dilations = read_list(ex, "dilations", 2, 1);
	struct value *windows =
		EX(ex, OP_PAD, image, ex_vector(ex, read_list(ex, "paddings", 4, 0)), NULL,
		   ex_vector(ex, INTS(2, 3)));

	for (int i = 1; i >= 0; i--)
		windows = ex_gather(ex, windows,
				    window_positions(ex, windows, 2 + i, kernel.at[i],
						     strides.at[i], dilations.at[i]),
				    2 + i);
	if (ex_rank(ex, windows) != 6)
		ex_fail(ex, "its input must have rank 4");
	return windows;
}

static struct value *unfolded(struct expander *ex, struct value *image)
{
	struct value *windows =
		ex_transpose(ex, image_windows(ex, image, "kernel_sizes"), INTS(0, 1, 2, 4, 3, 5));

	return ex_merge_axes(ex, ex_merge_axes(ex, windows, 4, 6), 1, 4);
}

static void expand_unfold(struct expander *ex)
{
	ex_output(ex, "Y", unfolded(ex, ex_input(ex, "X")));
}

/* Unfolding an image of the pixels' numbers tells where each element goes. 0 is the padding. */
static void expand_fold(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *sizes = ex_vector(ex, read_list(ex, "output_sizes", 2, 0));
	struct value *end = nn_with(ex, OP_ADD, EX(ex, OP_REDUCE_PROD, sizes), 1);
	struct value *numbers =
		nn_slice(ex, ex_count_to(ex, ex_element(ex, end, 0)), 0, 1, INT64_MAX);
	struct value *places =
		unfolded(ex, ex_unsqueeze(ex, EX(ex, OP_RESHAPE, numbers, sizes), INTS(0, 1)));

	x = EX(ex, OP_RESHAPE, x,
	       ex_concat(ex, VALUES(ex_vector(ex, INTS(0, -1)), ex_sizes(ex, places, 1, 3)), 0));
	x = ex_merge_axes(ex, x, 2, 4);
	struct value *sums = ex_node(
		ex, OP_SCATTER_ELEMENTS,
		VALUES(ex_filled(ex, ex_spliced_shape(ex, x, 2, 3, end), nn_number(ex, x, 0)),
		       ex_broadcast_like(ex, ex_flattened(ex, places), x), x),
		ATTRS(ex_int_attr(ex, "axis", 2), ex_text_attr(ex, "reduction", "add")));

	ex_output(ex, "Y",
		  EX(ex, OP_RESHAPE, nn_slice(ex, sums, 2, 1, INT64_MAX),
		     ex_spliced_shape(ex, x, 2, 3, sizes)));
}

static void expand_im2sequence(struct expander *ex)
{
	struct value *windows = ex_transpose(ex, image_windows(ex, ex_input(ex, "X"), "kernels"),
					     INTS(0, 3, 5, 1, 2, 4));

	if (ex_input(ex, "Y"))
		ex_give_up(ex, "nndb does not cut images to sizes of their own");
	ex_output(ex, "Out",
		  ex_node(ex, OP_FLATTEN, VALUES(windows), ATTRS(ex_int_attr(ex, "axis", 3))));
}

/* Of [clip, frame, channel, ...]; the frame that comes in at one end is zeros. */
static struct value *delayed(struct expander *ex, struct value *clips, int64_t from, int64_t to,
			     int delay)
{
	struct value *padded =
		EX(ex, OP_PAD, nn_slice(ex, clips, 2, from, to),
		   ex_vector(ex, INTS(delay > 0, delay < 0)), NULL, ex_vector(ex, INTS(1)));

	return nn_slice(ex, padded, 1, delay<0, delay> 0 ? -1 : INT64_MAX);
}

/* A share of the channels comes from the frame before, and another from the one after. */
static void expand_temporal_shift(struct expander *ex)
{
	struct value *frames = image_input(ex);
	double ratio = ex_attr_real(ex, "shift_ratio", 0.25);
	double share = dtype_round(DTYPE_FLOAT32, (double)ex_size(ex, frames, 1) * ratio);

	if (!(ratio > 0 && ratio <= 0.5)) {
		ex_fail(ex, "its shift_ratio is %g, not above 0 and at most 0.5", ratio);
		return;
	}
	struct value *sizes = ex_vector(ex, INTS(-1, read_factor(ex, "seg_num")));
	struct value *clips = EX(ex, OP_RESHAPE, frames, ex_spliced_shape(ex, frames, 0, 1, sizes));
	int64_t early = (int64_t)share, late = (int64_t)MIN(2 * share, 0x1p62);

	clips = ex_concat(ex,
			  VALUES(delayed(ex, clips, 0, early, 1),
				 delayed(ex, clips, early, late, -1),
				 nn_slice(ex, clips, 2, late, INT64_MAX)),
			  2);
	output_image(ex, EX(ex, OP_RESHAPE, clips, ex_all_sizes(ex, frames)));
}

const struct op_definition paddle_images[] = {
	PADDLE_OP("shuffle_channel", expand_channel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("channel_shuffle", expand_channel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("pixel_shuffle", expand_pixel_shuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("pixel_unshuffle", expand_pixel_unshuffle, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("unfold", expand_unfold, FAMILY_MOVEMENT, "X", "Y"),
	DESC_OP("im2sequence", expand_im2sequence, FAMILY_MOVEMENT, "X Y?", "Out", "Y"),
	PADDLE_OP("fold", expand_fold, FAMILY_MOVEMENT, "X", "Y"),
	PADDLE_OP("temporal_shift", expand_temporal_shift, FAMILY_MOVEMENT, "X", "Out"),
	{ 0 },
};
