/* Normalizations, and the norms of vectors. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

enum {
	MAX_POWER_ROUNDS = 64
};

static struct attr epsilon_attr(struct expander *ex)
{
	return ex_real_attr(ex, "epsilon", ex_attr_real(ex, "epsilon", 1e-5));
}

/* The input, or else `number` for each element of the axes of `data` from `from` up to `to`. */
static struct value *weight_or(struct expander *ex, const char *slot, double number,
			       struct value *data, int from, int to)
{
	struct value *given = ex_input(ex, slot);

	return given ? given
		     : ex_filled(ex, ex_sizes(ex, data, from, to), nn_number(ex, data, number));
}

static struct value *square(struct expander *ex, struct value *value)
{
	return EX(ex, OP_MUL, value, value);
}

static bool uses_stored_statistics(struct expander *ex)
{
	return ex_attr_int(ex, "use_global_stats", 0) ||
	       (ex_attr_int(ex, "is_test", 0) && !ex_attr_int(ex, "trainable_statistics", 0));
}

static void expand_batch_norm(struct expander *ex)
{
	struct value *data = nn_channels_first(ex, ex_input(ex, "X"));
	struct value *mean = ex_input(ex, "Mean"), *variance = ex_input(ex, "Variance");

	if (uses_stored_statistics(ex)) {
		ex_output(ex, "MeanOut", mean);
		ex_output(ex, "VarianceOut", variance);
	} else {
		int rank = ex_rank(ex, data);
		struct ints axes = ex_counting(ex, 1, MAX(rank, 2) - 1);

		axes.at[0] = 0;
		mean = nn_reduce(ex, OP_REDUCE_MEAN, data, axes, false);
		variance = square(ex, EX(ex, OP_SUB, data, nn_along(ex, mean, 1, rank)));
		variance = nn_reduce(ex, OP_REDUCE_MEAN, variance, axes, false);
	}
	data = ex_node(ex, OP_BATCH_NORMALIZATION,
		       VALUES(data, weight_or(ex, "Scale", 1, mean, 0, 1),
			      weight_or(ex, "Bias", 0, mean, 0, 1), mean, variance),
		       ATTRS(epsilon_attr(ex)));
	ex_output(ex, "Y", nn_channels_back(ex, data));
}

/* Paddle keeps the weights of several axes in a vector. */
static struct value *shaped_like_tail(struct expander *ex, struct value *weight, struct value *data,
				      int axis)
{
	int rank = ex_rank(ex, data);

	if (!weight)
		return NULL;
	if (ex_fact(weight)->shape.count != rank - axis)
		weight = EX(ex, OP_RESHAPE, weight, ex_sizes(ex, data, axis, rank));
	return ex_cast(ex, weight, ex_dtype(ex, data));
}

static void expand_layer_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	int rank = ex_rank(ex, data),
	    axis = ex_axis(ex, ex_attr_int(ex, "begin_norm_axis", 1), rank);
	struct value *scale = weight_or(ex, "Scale", 1, data, axis, rank);

	ex_output(ex, "Y",
		  ex_node(ex, OP_LAYER_NORMALIZATION,
			  VALUES(data, shaped_like_tail(ex, scale, data, axis),
				 shaped_like_tail(ex, ex_input(ex, "Bias"), data, axis)),
			  ATTRS(ex_int_attr(ex, "axis", axis - rank), epsilon_attr(ex))));
}

static struct value *normalize_by_mean_square(struct expander *ex, struct value *data,
					      struct value *scale, int axis)
{
	enum dtype dtype = ex_dtype(ex, data);
	struct value *wide = dtype == DTYPE_FLOAT64 ? data : ex_cast(ex, data, DTYPE_FLOAT32);
	struct value *mean = nn_reduce(ex, OP_REDUCE_MEAN, square(ex, wide),
				       ex_counting(ex, axis, ex_rank(ex, data) - axis), true);

	mean = nn_with(ex, OP_ADD, mean, ex_attr_real(ex, "epsilon", 1e-5));
	data = ex_cast(ex, EX(ex, OP_DIV, wide, EX(ex, OP_SQRT, mean)), dtype);
	return scale ? EX(ex, OP_MUL, data, shaped_like_tail(ex, scale, data, axis)) : data;
}

static void expand_rms_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	int count = MAX(ex_attr_ints(ex, "normalized_shape").count, 1);

	ex_output(ex, "Y",
		  normalize_by_mean_square(ex, data, ex_input(ex, "Scale"),
					   ex_axis(ex, -count, ex_rank(ex, data))));
}

static void expand_fused_rms_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "x"), *shift = ex_input(ex, "norm_bias");
	int axis = ex_axis(ex, ex_attr_int(ex, "begin_norm_axis", 1), ex_rank(ex, data));

	nn_refuse(ex, ex_attr_real(ex, "quant_scale", 0) > 0, "a quantized result");
	nn_refuse(ex, ex_input(ex, "bias") || ex_input(ex, "residual"), "a residual");
	data = normalize_by_mean_square(ex, data, ex_input(ex, "norm_weight"), axis);
	ex_output(ex, "out",
		  shift ? EX(ex, OP_ADD, data, shaped_like_tail(ex, shift, data, axis)) : data);
}

static struct value *normalize_instances(struct expander *ex, struct value *data,
					 struct value *scale, struct value *bias)
{
	return ex_node(ex, OP_INSTANCE_NORMALIZATION, VALUES(data, scale, bias),
		       ATTRS(epsilon_attr(ex)));
}

static void expand_instance_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	struct ints added = ex_counting(ex, ex_rank(ex, data), 3 - ex_rank(ex, data));
	struct value *result = normalize_instances(ex, ex_unsqueeze(ex, data, added),
						   weight_or(ex, "Scale", 1, data, 1, 2),
						   weight_or(ex, "Bias", 0, data, 1, 2));

	ex_output(ex, "Y", ex_squeeze(ex, result, added));
}

static struct value *scale_channels(struct expander *ex, struct value *data)
{
	int rank = ex_rank(ex, data), axis = nn_channel_axis(ex, rank);
	struct value *scale = ex_input(ex, "Scale"), *bias = ex_input(ex, "Bias");

	if (scale)
		data = EX(ex, OP_MUL, data, nn_along(ex, scale, axis, rank));
	return bias ? EX(ex, OP_ADD, data, nn_along(ex, bias, axis, rank)) : data;
}

static void expand_group_norm(struct expander *ex)
{
	struct value *data = nn_channels_first(ex, ex_input(ex, "X"));
	int64_t count = ex_attr_int(ex, "groups", 0);

	if (count < 1 || ex_size(ex, data, 1) % count)
		ex_fail(ex, "its channels do not make %" PRId64 " groups", count);
	struct value *groups = nn_reshape(ex, data, INTS(0, count, -1));
	struct value *each = ex_vector(ex, INTS(count));

	groups = normalize_instances(ex, groups, ex_filled(ex, each, nn_number(ex, data, 1)),
				     ex_filled(ex, each, nn_number(ex, data, 0)));
	data = EX(ex, OP_RESHAPE, groups, ex_all_sizes(ex, data));
	ex_output(ex, "Y", scale_channels(ex, nn_channels_back(ex, data)));
}

static void expand_affine_channel(struct expander *ex)
{
	ex_output(ex, "Out", scale_channels(ex, ex_input(ex, "X")));
}

/* ONNX divides alpha by the size, and Paddle does not. */
static void expand_lrn(struct expander *ex)
{
	int64_t size = ex_attr_int(ex, "n", 5);
	struct value *result = ex_node(
		ex, OP_LRN, VALUES(nn_channels_first(ex, ex_input(ex, "X"))),
		ATTRS(ex_int_attr(ex, "size", size),
		      ex_real_attr(ex, "alpha", ex_attr_real(ex, "alpha", 1e-4) * (double)size),
		      ex_real_attr(ex, "beta", ex_attr_real(ex, "beta", 0.75)),
		      ex_real_attr(ex, "bias", ex_attr_real(ex, "k", 2))));

	ex_output(ex, "Out", nn_channels_back(ex, result));
}

static void expand_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	struct value *norm =
		nn_reduce(ex, OP_REDUCE_SUM_SQUARE, data, INTS(ex_attr_int(ex, "axis", -1)), true);

	norm = EX(ex, OP_SQRT, nn_with(ex, OP_ADD, norm, ex_attr_real(ex, "epsilon", 1e-10)));
	ex_output(ex, "Out", EX(ex, OP_DIV, data, norm));
	ex_output(ex, "Norm", norm);
}

static void output_p_norm(struct expander *ex, struct value *data, struct ints axes)
{
	struct value *sizes = EX(ex, OP_ABS, data), *norm;
	double order = ex_attr_real(ex, "porder|p", 2);
	bool keeps = ex_attr_int(ex, "keepdim", 0);

	if (order == 1 || order == 2) {
		norm = nn_reduce(ex, order == 1 ? OP_REDUCE_L1 : OP_REDUCE_L2, data, axes, keeps);
	} else if (isinf(order)) {
		norm = nn_reduce(ex, order > 0 ? OP_REDUCE_MAX : OP_REDUCE_MIN, sizes, axes, keeps);
	} else if (order == 0) {
		norm = nn_reduce(ex, OP_REDUCE_SUM, EX(ex, OP_SIGN, sizes), axes, keeps);
	} else {
		norm = nn_reduce(ex, OP_REDUCE_SUM, nn_with(ex, OP_POW, sizes, order), axes, keeps);
		norm = nn_with(ex, OP_POW, norm, 1 / order);
	}
	ex_output(ex, "Out", norm);
}

static void expand_p_norm(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	bool is_of_all = ex_attr_int(ex, "asvector", 0) || !ex_rank(ex, data);

	output_p_norm(ex, data, ex_repeated(ex, ex_attr_int(ex, "axis", -1), !is_of_all));
}

static void expand_dist(struct expander *ex)
{
	output_p_norm(ex, EX(ex, OP_SUB, ex_input(ex, "X"), ex_input(ex, "Y")), (struct ints){ 0 });
}

static struct value *unit_vector(struct expander *ex, struct value *vector)
{
	struct value *length = nn_reduce(ex, OP_REDUCE_L2, vector, INTS(0), false);

	return EX(ex, OP_DIV, vector, nn_with(ex, OP_ADD, length, ex_attr_real(ex, "eps", 1e-12)));
}

/* Divides a weight by its largest singular value, as some rounds of the power method find it. */
static void expand_spectral_norm(struct expander *ex)
{
	struct value *weight = ex_input(ex, "Weight");
	struct value *u = ex_flattened(ex, ex_input(ex, "U")),
		     *v = ex_flattened(ex, ex_input(ex, "V"));
	int rank = ex_rank(ex, weight), axis = ex_axis(ex, ex_attr_int(ex, "dim", 0), rank);
	struct ints order = ex_counting(ex, 0, rank);
	int64_t rounds = ex_attr_int(ex, "power_iters", 1);

	if (rounds > MAX_POWER_ROUNDS)
		ex_give_up(ex, "it has more power_iters than the limit of %d", MAX_POWER_ROUNDS);
	for (int i = 0; i <= axis && i < rank; i++)
		order.at[i] = i ? i - 1 : axis;
	struct value *matrix = EX(ex, OP_FLATTEN, ex_transpose(ex, weight, order));

	for (int64_t i = 0; i < rounds && !ex_has_failed(ex); i++) {
		v = unit_vector(ex, EX(ex, OP_MATMUL, u, matrix));
		u = unit_vector(ex, EX(ex, OP_MATMUL, matrix, v));
	}
	ex_output(ex, "Out",
		  EX(ex, OP_DIV, weight, EX(ex, OP_MATMUL, u, EX(ex, OP_MATMUL, matrix, v))));
}

static void expand_frobenius_norm(struct expander *ex)
{
	struct ints axes = ex_ints_argument(ex, "axis", "dim|axis");

	if (ex_attr_int(ex, "reduce_all", 0))
		axes.count = 0;
	ex_output(ex, "Out",
		  nn_reduce(ex, OP_REDUCE_L2, ex_input(ex, "X"), axes,
			    ex_attr_int(ex, "keep_dim", 0)));
}

#define STATISTICS "Y MeanOut~Mean VarianceOut~Variance SavedMean~ SavedVariance~ ReserveSpace~"
#define BATCH_NORM(name)                                                                           \
	DESC_OP(name, expand_batch_norm, FAMILY_NORMALIZATION,                                     \
		"X Scale? Bias? Mean Variance MomentumTensor?", STATISTICS),                       \
		PIR_OP(name, expand_batch_norm, FAMILY_NORMALIZATION,                              \
		       "X Mean Variance Scale? Bias?", STATISTICS)

const struct op_definition paddle_normalizations[] = {
	BATCH_NORM("batch_norm"),
	BATCH_NORM("sync_batch_norm"),
	PADDLE_OP("layer_norm", expand_layer_norm, FAMILY_NORMALIZATION, "X Scale? Bias?",
		  "Y Mean~ Variance~"),
	PADDLE_OP("group_norm", expand_group_norm, FAMILY_NORMALIZATION, "X Scale? Bias?",
		  "Y Mean~ Variance~"),
	PADDLE_OP("instance_norm", expand_instance_norm, FAMILY_NORMALIZATION, "X Scale? Bias?",
		  "Y SavedMean~ SavedVariance~"),
	PIR_OP("rms_norm", expand_rms_norm, FAMILY_NORMALIZATION, "X Scale?", "Y InvVar~"),
	DESC_OP("rms_norm", expand_fused_rms_norm, FAMILY_NORMALIZATION,
		"x bias? residual? norm_weight norm_bias?", "out residual_out~ inv_var~"),
	PADDLE_OP("affine_channel", expand_affine_channel, FAMILY_NORMALIZATION, "X Scale Bias",
		  "Out"),
	PADDLE_OP("lrn", expand_lrn, FAMILY_NORMALIZATION, "X", "Out MidOut~"),
	PADDLE_OP("norm", expand_norm, FAMILY_NORMALIZATION, "X", "Out Norm~"),
	PADDLE_OP("p_norm", expand_p_norm, FAMILY_POOL, "X", "Out"),
	PADDLE_OP("dist", expand_dist, FAMILY_POOL, "X Y", "Out"),
	PADDLE_OP("spectral_norm", expand_spectral_norm, FAMILY_NORMALIZATION, "Weight U V", "Out"),
	PADDLE_OP("frobenius_norm", expand_frobenius_norm, FAMILY_POOL, "X axis?", "Out",
		  .sizing = "axis"),
	{ 0 },
};
