/*
 * Quantization. Paddle keeps the whole numbers in floats, and its scale is the largest size that
 * they stand for, not one step.
 */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

enum {
	ROUND_TO_EVEN,
	ROUND_AWAY,
};

static double top_of_bits(double bits)
{
	return pow(2, bits - 1) - 1;
}

static double top(struct expander *ex)
{
	double most = ex_attr_real(ex, "qmax", top_of_bits(ex_attr_real(ex, "bit_length", 8)));

	nn_refuse(ex, most == 448 || most == 57344, "8-bit floats");
	return most;
}

/* A negative axis stands for one scale for everything. */
static struct value *laid_out(struct expander *ex, struct value *scale, int64_t axis)
{
	if (axis < 0)
		return ex_as_scalar(ex, scale, ex_dtype(ex, scale));
	int rank = ex_rank(ex, ex_input(ex, "X"));

	return nn_along(ex, nn_reshape(ex, scale, INTS(-1)), ex_axis(ex, axis, rank), rank);
}

static struct value *quantize(struct expander *ex, struct value *scale, int64_t rounding)
{
	struct value *x = ex_input(ex, "X");
	double most = top(ex);
	struct value *divisor = EX(ex, OP_WHERE, nn_with(ex, OP_GREATER, scale, 1e-30), scale,
				   nn_with(ex, OP_ADD, scale, 1e-6));
	struct value *factor = nn_with(ex, OP_MUL, EX(ex, OP_RECIPROCAL, divisor), most);

	if (ex_attr_int(ex, "round_type", rounding) == ROUND_TO_EVEN)
		return nn_clip(ex, EX(ex, OP_ROUND, EX(ex, OP_MUL, x, factor)), -most - 1, most);
	x = EX(ex, OP_MAX, EX(ex, OP_MIN, x, scale), EX(ex, OP_NEG, scale));
	return nn_round_away(ex, EX(ex, OP_MUL, x, factor));
}

static struct value *dequantize(struct expander *ex, struct value *x, struct value *scale,
				double most)
{
	return nn_with(ex, OP_DIV, EX(ex, OP_MUL, ex_cast(ex, x, ex_dtype(ex, scale)), scale),
		       most);
}

static void refuse_training(struct expander *ex, bool is_test_by_default)
{
	nn_refuse(ex, !ex_attr_int(ex, "is_test", is_test_by_default),
		  "a scale that it still learns");
}

/* Paddle ignores the zero point in both directions. */
static void expand_quantize_linear(struct expander *ex)
{
	struct value *scale = laid_out(ex, ex_input(ex, "Scale"), ex_attr_int(ex, "quant_axis", 0));

	if (ex_attr_int(ex, "only_observer", 0)) {
		ex_output(ex, "Y", ex_input(ex, "X"));
		return;
	}
	refuse_training(ex, true);
	ex_output(ex, "Y", quantize(ex, scale, ROUND_TO_EVEN));
	ex_output(ex, "OutScale", ex_input(ex, "Scale"));
}

static void expand_dequantize_linear(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	struct value *scale = laid_out(ex, ex_input(ex, "Scale"), ex_attr_int(ex, "quant_axis", 0));

	ex_output(ex, "Y",
		  ex_attr_int(ex, "only_observer", 0) ? x : dequantize(ex, x, scale, top(ex)));
}

static struct value *largest_size(struct expander *ex, int64_t channel_axis)
{
	struct value *sizes = EX(ex, OP_ABS, ex_input(ex, "X"));
	int rank = ex_rank(ex, sizes),
	    kept = channel_axis < 0 ? -1 : ex_axis(ex, channel_axis, rank);
	struct ints axes = ex_counting(ex, 0, rank - (kept >= 0));

	for (int i = kept; i >= 0 && i < axes.count; i++)
		axes.at[i]++;
	return nn_reshape(ex, axes.count ? nn_reduce(ex, OP_REDUCE_MAX, sizes, axes, false) : sizes,
			  INTS(-1));
}

/* The row's op says whether the numbers stay quantized or are turned back. */
static void fake_quantize(struct expander *ex, int64_t axis)
{
	struct value *stored = ex_input(ex, "InScale");
	struct value *scales = stored ? stored : largest_size(ex, axis);
	struct value *scale = laid_out(ex, scales, axis), *result = quantize(ex, scale, ROUND_AWAY);

	if (stored)
		refuse_training(ex, false);
	if (ex_row_op(ex) == OP_DEQUANTIZE_LINEAR)
		result = dequantize(ex, result, scale, top(ex));
	ex_output(ex, "Out", result);
	ex_output(ex, "OutScale", scales);
}

static void expand_fake_quantize(struct expander *ex)
{
	fake_quantize(ex, -1);
}

static void expand_fake_quantize_channels(struct expander *ex)
{
	fake_quantize(ex, ex_attr_int(ex, "quant_axis", 0));
}

static void expand_fake_dequantize(struct expander *ex)
{
	ex_output(ex, "Out",
		  dequantize(ex, ex_input(ex, "X"), laid_out(ex, ex_input(ex, "Scale"), -1),
			     ex_attr_real(ex, "max_range", 127)));
}

/* With two scales it follows a layer, and undoes those of the weights and of the input. */
static void expand_fake_dequantize_channels(struct expander *ex)
{
	struct value_list scales = ex_inputs(ex, "Scales");
	struct reals bits = ex_attr_reals(ex, "quant_bits");
	struct value *x = ex_input(ex, "X");
	int64_t axis = scales.count == 1 ? ex_attr_int(ex, "quant_axis", 0)
					 : ex_attr_int(ex, "x_num_col_dims", 1);

	if (scales.count > 2 || (uint32_t)bits.count < scales.count) {
		ex_fail(ex, "it needs one or two scales, and quant_bits for each");
		return;
	}
	for (uint32_t i = 0; i < scales.count; i++)
		x = dequantize(ex, x, laid_out(ex, scales.at[i], i ? -1 : axis),
			       top_of_bits(bits.at[i]));
	ex_output(ex, "Out", x);
}

static void expand_observer(struct expander *ex)
{
	ex_output(ex, "Out", ex_input(ex, "X"));
}

#define QUANTIZATION(name, expand, ...) PADDLE_OP(name, expand, FAMILY_QUANTIZATION, __VA_ARGS__)
#define LINEAR                                                                                     \
	"X Scale ZeroPoint? InAccum? InState?", "Y OutState~InState OutAccum~InAccum "             \
						"OutScale~Scale"
#define MEASURED "X", "Out OutScale~"
#define AVERAGED                                                                                   \
	"X InScale InAccum? InState?", "Out OutScale~InScale OutState~InState OutAccum~InAccum"
#define AND_BACK .op = OP_DEQUANTIZE_LINEAR

const struct op_definition paddle_quantization[] = {
	QUANTIZATION("quantize_linear", expand_quantize_linear, LINEAR),
	QUANTIZATION("dequantize_linear", expand_dequantize_linear, LINEAR),
	QUANTIZATION("fake_quantize_abs_max", expand_fake_quantize, MEASURED),
	QUANTIZATION("fake_quantize_dequantize_abs_max", expand_fake_quantize, MEASURED, AND_BACK),
	QUANTIZATION("fake_channel_wise_quantize_dequantize_abs_max", expand_fake_quantize_channels,
		     MEASURED, AND_BACK),
	QUANTIZATION("fake_quantize_moving_average_abs_max", expand_fake_quantize, AVERAGED),
	QUANTIZATION("fake_quantize_dequantize_moving_average_abs_max", expand_fake_quantize,
		     AVERAGED, AND_BACK),
	QUANTIZATION("fake_quantize_range_abs_max", expand_fake_quantize, "X InScale Iter?",
		     "Out OutScale~InScale OutScales~"),
	QUANTIZATION("fake_dequantize_max_abs", expand_fake_dequantize, "X Scale", "Out"),
	QUANTIZATION("dequantize_abs_max", expand_fake_dequantize, "X Scale", "Out"),
	QUANTIZATION("fake_channel_wise_dequantize_max_abs", expand_fake_dequantize_channels,
		     "X Scales*", "Out"),
	QUANTIZATION("moving_average_abs_max_scale", expand_observer, "X InAccum? InState?",
		     "Out? OutScale~ OutState~InState OutAccum~InAccum"),
	{ 0 },
};
