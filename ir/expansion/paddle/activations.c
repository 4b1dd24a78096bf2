/* Activations, softmax and dropout. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

static struct value *input(struct expander *ex)
{
	return ex_input(ex, "X");
}

static struct attr passed_on(struct expander *ex, const char *name, const char *attr,
			     double fallback)
{
	return ex_real_attr(ex, name, ex_attr_real(ex, attr, fallback));
}

static void give_node(struct expander *ex, enum op op, struct attr_list attrs)
{
	ex_output(ex, "Out", ex_node(ex, op, VALUES(input(ex)), attrs));
}

static void give_gated(struct expander *ex, struct value *gate)
{
	ex_output(ex, "Out", EX(ex, OP_MUL, input(ex), gate));
}

static void expand_as_is(struct expander *ex)
{
	give_node(ex, ex_row_op(ex), NO_ATTRS);
}

static void expand_relu6(struct expander *ex)
{
	ex_output(ex, "Out", nn_clip(ex, input(ex), 0, ex_attr_real(ex, "threshold", 6)));
}

static void expand_hard_tanh(struct expander *ex)
{
	ex_output(ex, "Out",
		  nn_clip(ex, input(ex), ex_attr_real(ex, "t_min", 0),
			  ex_attr_real(ex, "t_max", 24)));
}

static void expand_leaky_relu(struct expander *ex)
{
	give_node(ex, OP_LEAKY_RELU, ATTRS(passed_on(ex, "alpha", "alpha|negative_slope", 0.02)));
}

static void expand_rrelu(struct expander *ex)
{
	double slope = (ex_attr_real(ex, "lower", 1. / 8) + ex_attr_real(ex, "upper", 1. / 3)) / 2;

	nn_refuse(ex, !ex_attr_int(ex, "is_test", 0), "random slopes");
	give_node(ex, OP_LEAKY_RELU, ATTRS(ex_real_attr(ex, "alpha", slope)));
}

static void expand_prelu(struct expander *ex)
{
	struct value *x = input(ex), *slope = ex_input(ex, "Alpha");
	int rank = ex_rank(ex, x);

	if (nn_says(ex, "mode", "element")) {
		slope = EX(ex, OP_RESHAPE, slope, ex_sizes(ex, x, 1, rank));
	} else if (nn_says(ex, "mode", "channel")) {
		slope = ex_rank(ex, slope) == 1 ? slope : nn_reshape(ex, slope, INTS(-1));
		slope = nn_along(ex, slope, nn_channel_axis(ex, rank), rank);
	} else if (ex_rank(ex, slope) > rank) {
		slope = ex_as_scalar(ex, slope, ex_dtype(ex, x));
	}
	ex_output(ex, "Out", EX(ex, OP_PRELU, x, slope));
}

static void expand_elu(struct expander *ex)
{
	give_node(ex, ex_row_op(ex), ATTRS(passed_on(ex, "alpha", "alpha", 1)));
}

static void expand_selu(struct expander *ex)
{
	give_node(ex, OP_SELU,
		  ATTRS(passed_on(ex, "alpha", "alpha", 1.6732632423543772),
			passed_on(ex, "gamma", "scale", 1.0507009873554805)));
}

static void expand_gelu(struct expander *ex)
{
	struct value *x = input(ex), *curve;

	if (ex_attr_int(ex, "approximate", 0)) {
		curve = nn_with(ex, OP_MUL, nn_with(ex, OP_POW, x, 3), 0.044715);
		curve = nn_with(ex, OP_MUL, EX(ex, OP_ADD, x, curve), sqrt(2 / G_PI));
		curve = EX(ex, OP_TANH, curve);
	} else {
		curve = EX(ex, OP_ERF, nn_with(ex, OP_DIV, x, G_SQRT2));
	}
	curve = EX(ex, OP_MUL, x, nn_with(ex, OP_ADD, curve, 1));
	ex_output(ex, "Out", nn_with(ex, OP_MUL, curve, 0.5));
}

static void expand_swish(struct expander *ex)
{
	give_gated(ex,
		   EX(ex, OP_SIGMOID, nn_with(ex, OP_MUL, input(ex), ex_attr_real(ex, "beta", 1))));
}

static void expand_swiglu(struct expander *ex)
{
	struct value *x = input(ex), *y = ex_input(ex, "Y");

	if (!y) {
		struct value **halves = ex_node_with(
			ex, OP_SPLIT, VALUES(x),
			ATTRS(ex_int_attr(ex, "axis", -1), ex_int_attr(ex, "num_outputs", 2)), 2);

		x = halves[0];
		y = halves[1];
	}
	ex_output(ex, "Out", EX(ex, OP_MUL, EX(ex, OP_MUL, x, EX(ex, OP_SIGMOID, x)), y));
}

static void expand_hard_sigmoid(struct expander *ex)
{
	give_node(
		ex, OP_HARD_SIGMOID,
		ATTRS(passed_on(ex, "alpha", "slope", 0.2), passed_on(ex, "beta", "offset", 0.5)));
}

static void expand_hard_swish(struct expander *ex)
{
	double threshold = ex_attr_real(ex, "threshold", 6), scale = ex_attr_real(ex, "scale", 6);
	double offset = ex_attr_real(ex, "offset", 3);

	if (threshold == 6 && scale == 6 && offset == 3) {
		give_node(ex, OP_HARD_SWISH, NO_ATTRS);
		return;
	}
	struct value *gate = nn_clip(ex, nn_with(ex, OP_ADD, input(ex), offset), 0, threshold);

	give_gated(ex, nn_with(ex, OP_DIV, gate, scale));
}

static struct value *softplus(struct expander *ex, struct value *x, double beta, double threshold)
{
	struct value *scaled = nn_with(ex, OP_MUL, x, beta);
	struct value *curve = nn_with(ex, OP_DIV, EX(ex, OP_SOFTPLUS, scaled), beta);

	/* From 20 on, a float32 cannot tell the curve from the line. */
	if (threshold >= 20)
		return curve;
	return EX(ex, OP_WHERE, nn_with(ex, OP_GREATER, scaled, threshold), x, curve);
}

static void expand_softplus(struct expander *ex)
{
	ex_output(ex, "Out",
		  softplus(ex, input(ex), ex_attr_real(ex, "beta", 1),
			   ex_attr_real(ex, "threshold", 20)));
}

static void expand_soft_relu(struct expander *ex)
{
	double bound = ex_attr_real(ex, "threshold", 40);

	ex_output(ex, "Out", EX(ex, OP_SOFTPLUS, nn_clip(ex, input(ex), -bound, bound)));
}

static void expand_mish(struct expander *ex)
{
	give_gated(ex, EX(ex, OP_TANH,
			  softplus(ex, input(ex), 1, ex_attr_real(ex, "threshold|lambda", 20))));
}

static void expand_log_sigmoid(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_NEG, EX(ex, OP_SOFTPLUS, EX(ex, OP_NEG, input(ex)))));
}

static void expand_soft_shrink(struct expander *ex)
{
	give_node(ex, OP_SHRINK,
		  ATTRS(passed_on(ex, "lambd", "lambda|threshold", 0.5),
			passed_on(ex, "bias", "lambda|threshold", 0.5)));
}

static void expand_hard_shrink(struct expander *ex)
{
	give_node(ex, OP_SHRINK, ATTRS(passed_on(ex, "lambd", "threshold", 0.5)));
}

static void expand_tanh_shrink(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, OP_SUB, input(ex), EX(ex, OP_TANH, input(ex))));
}

static void expand_scaled_tanh(struct expander *ex)
{
	struct value *x = nn_with(ex, OP_MUL, input(ex), ex_attr_real(ex, "scale_a", 0.67));

	ex_output(ex, "Out",
		  nn_with(ex, OP_MUL, EX(ex, OP_TANH, x), ex_attr_real(ex, "scale_b", 1.7159)));
}

static void expand_thresholded_relu(struct expander *ex)
{
	struct value *x = input(ex);

	ex_output(ex, "Out",
		  EX(ex, OP_WHERE, nn_with(ex, OP_GREATER, x, ex_attr_real(ex, "threshold", 1)), x,
		     nn_number(ex, x, ex_attr_real(ex, "value", 0))));
}

static void expand_maxout(struct expander *ex)
{
	struct value *x = input(ex);
	int rank = ex_rank(ex, x), axis = ex_axis(ex, ex_attr_int(ex, "axis", 1), rank);
	int64_t groups = ex_attr_int(ex, "groups", 1), size = ex_size(ex, x, axis);

	if (groups < 1 || size % groups) {
		ex_fail(ex, "its channels do not make groups of %" PRId64, groups);
		return;
	}
	struct value_list shape =
		VALUES(ex_sizes(ex, x, 0, axis), ex_vector(ex, INTS(size / groups, groups)),
		       ex_sizes(ex, x, axis + 1, rank));

	x = EX(ex, OP_RESHAPE, x, ex_concat(ex, shape, 0));
	ex_output(ex, "Out", nn_reduce(ex, OP_REDUCE_MAX, x, INTS(axis + 1), false));
}

static void expand_softmax(struct expander *ex)
{
	struct ints added = ex_counting(ex, 0, ex_fact(input(ex))->shape.count == 0);
	struct value *result =
		ex_node(ex, ex_row_op(ex), VALUES(ex_unsqueeze(ex, input(ex), added)),
			ATTRS(ex_int_attr(ex, "axis", ex_attr_int(ex, "axis", -1))));

	ex_output(ex, "Out", ex_squeeze(ex, result, added));
}

/* A hard label is a class, in an axis of size 1; a soft one has a weight for each class. */
static void expand_cross_entropy(struct expander *ex)
{
	struct value *x = ex_input(ex, "Logits"), *label = ex_input(ex, "Label"), *loss;
	int axis = ex_axis(ex, ex_attr_int(ex, "axis", -1), ex_rank(ex, x));
	struct attr_list along = ATTRS(ex_int_attr(ex, "axis", axis));
	bool are_odds = !ex_attr_int(ex, "use_softmax", true);
	struct value *surprise =
		EX(ex, OP_NEG,
		   are_odds ? EX(ex, OP_LOG, x) : ex_node(ex, OP_LOG_SOFTMAX, VALUES(x), along));

	if (ex_attr_int(ex, "soft_label", false)) {
		loss = nn_reduce(ex, OP_REDUCE_SUM, EX(ex, OP_MUL, surprise, label), INTS(axis),
				 true);
	} else {
		label = ex_cast(ex, label, DTYPE_INT64);
		struct value *is_ignored =
			nn_with(ex, OP_EQUAL, label, ex_attr_real(ex, "ignore_index", -100));

		label = EX(ex, OP_WHERE, is_ignored, nn_number(ex, label, 0), label);
		loss = EX(ex, OP_WHERE, is_ignored, nn_number(ex, x, 0),
			  ex_node(ex, OP_GATHER_ELEMENTS, VALUES(surprise, label), along));
	}
	ex_output(ex, "Softmax", are_odds ? x : ex_node(ex, OP_SOFTMAX, VALUES(x), along));
	ex_output(ex, "Loss", loss);
}

/* It scales either what it keeps in training, as ONNX's does, or everything in inference. */
static void expand_dropout(struct expander *ex)
{
	struct value *x = input(ex);
	struct value *ratio =
		ex_scalar_argument(ex, "dropout_prob", "dropout_prob|p", DTYPE_FLOAT32, 0.5);
	struct value *kept = EX(ex, OP_SUB, ex_real(ex, DTYPE_FLOAT32, 1), ratio);

	if (!ex_attr_int(ex, "is_test", 0))
		x = EX(ex, OP_DROPOUT, x, ratio, ex_int(ex, DTYPE_BOOL, true));
	if (!nn_says(ex, "dropout_implementation|mode", "upscale_in_train"))
		x = EX(ex, OP_MUL, x, ex_folded(ex, ex_cast(ex, kept, ex_dtype(ex, x))));
	ex_output(ex, "Out", x);
}

#define ACTIVATION(name, expand, ...)                                                              \
	PADDLE_OP(name, expand, FAMILY_ACTIVATION, "X", "Out", __VA_ARGS__)
#define RENAMED(desc_name, pir_name, expand)                                                       \
	DESC_OP(desc_name, expand, FAMILY_ACTIVATION, "X", "Out"),                                 \
		PIR_OP(pir_name, expand, FAMILY_ACTIVATION, "X", "Out")

const struct op_definition paddle_activations[] = {
	ACTIVATION("relu", expand_as_is, .op = OP_RELU),
	ACTIVATION("sigmoid", expand_as_is, .op = OP_SIGMOID),
	ACTIVATION("tanh", expand_as_is, .op = OP_TANH),
	ACTIVATION("softsign", expand_as_is, .op = OP_SOFTSIGN),
	ACTIVATION("relu6", expand_relu6),
	ACTIVATION("leaky_relu", expand_leaky_relu),
	ACTIVATION("elu", expand_elu, .op = OP_ELU),
	ACTIVATION("celu", expand_elu, .op = OP_CELU),
	ACTIVATION("selu", expand_selu),
	ACTIVATION("gelu", expand_gelu),
	ACTIVATION("swish", expand_swish),
	ACTIVATION("silu", expand_swish),
	ACTIVATION("mish", expand_mish),
	ACTIVATION("softplus", expand_softplus),
	ACTIVATION("soft_relu", expand_soft_relu),
	ACTIVATION("logsigmoid", expand_log_sigmoid),
	ACTIVATION("softshrink", expand_soft_shrink),
	ACTIVATION("tanh_shrink", expand_tanh_shrink),
	ACTIVATION("stanh", expand_scaled_tanh),
	ACTIVATION("thresholded_relu", expand_thresholded_relu),
	ACTIVATION("maxout", expand_maxout),
	ACTIVATION("softmax", expand_softmax, .op = OP_SOFTMAX),
	ACTIVATION("log_softmax", expand_softmax, .op = OP_LOG_SOFTMAX),
	RENAMED("brelu", "hardtanh", expand_hard_tanh),
	RENAMED("hard_sigmoid", "hardsigmoid", expand_hard_sigmoid),
	RENAMED("hard_swish", "hardswish", expand_hard_swish),
	RENAMED("hard_shrink", "hardshrink", expand_hard_shrink),
	DESC_OP("softmax_with_cross_entropy", expand_cross_entropy, FAMILY_ACTIVATION,
		"Logits Label", "Softmax Loss"),
	PIR_OP("cross_entropy_with_softmax", expand_cross_entropy, FAMILY_ACTIVATION,
	       "Logits Label", "Softmax Loss"),
	PADDLE_OP("prelu", expand_prelu, FAMILY_ACTIVATION, "X Alpha", "Out"),
	PADDLE_OP("rrelu", expand_rrelu, FAMILY_ACTIVATION, "X", "Out Noise~"),
	PIR_OP("swiglu", expand_swiglu, FAMILY_ACTIVATION, "X Y?", "Out"),
	DESC_OP("dropout", expand_dropout, FAMILY_MOVEMENT, "X Seed?", "Out Mask~"),
	PIR_OP("dropout", expand_dropout, FAMILY_MOVEMENT, "X Seed? dropout_prob?", "Out Mask~"),
	{ 0 },
};
