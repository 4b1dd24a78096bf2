/* Normalizations keep their data's shape; what is left to check is their parameters. */
#include "ir/shapes/rules/layer.h"

/* Scale and bias broadcast to the data. Every output after the first is a statistic. */
static bool normalize_last_axes(struct infer *cx, enum dtype dtype)
{
	struct dims data = infer_input_shape(cx, 0), statistic = DIMS_UNKNOWN;
	int64_t axis = infer_attr_int(cx, "axis", -1);

	if (dims_known(data) && !infer_axis(cx, &axis, data.count))
		return false;
	for (int index = 1; index < infer_input_count(cx); index++)
		if (infer_has_input(cx, index) &&
		    !infer_broadcast_to(cx, infer_input_shape(cx, index), data))
			return false;
	if (infer_output_count(cx) > 1 && dims_known(data)) {
		dim_t *dims = infer_copy_dims(cx, data);

		for (int i = axis; i < data.count; i++)
			dims[i] = 1;
		statistic = dims_of(dims, data.count);
	}
	for (int index = 1; index < infer_output_count(cx); index++)
		infer_output_tensor(
			cx, index, dtype_from_onnx(infer_attr_int(cx, "stash_type", DTYPE_FLOAT32)),
			statistic);
	return infer_output_tensor(cx, 0, dtype, data);
}

/* The output has the scale's type, which need not be the data's. */
bool infer_rms_normalization(struct infer *cx)
{
	return normalize_last_axes(cx, infer_input_dtype(cx, 1));
}

bool infer_layer_normalization(struct infer *cx)
{
	/* Before opset 17 this was ONNX Runtime's own op, whose data may have another type. */
	input_set alike = infer_opset(cx) < 17 ? INPUT(1) | INPUT(2) : ALL_INPUTS;
	enum dtype dtype;

	return infer_common_dtype(cx, alike, &dtype) && normalize_last_axes(cx, dtype);
}

static bool demand_parameters(struct infer *cx, struct dims shape)
{
	for (int index = 1; index < infer_input_count(cx); index++)
		if (!layer_demand_shape(cx, index, shape, "a parameter's length and the channels"))
			return false;
	return true;
}

bool infer_batch_normalization(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);
	struct dims channels = DIMS(data.count == 1 ? 1 : layer_dim(data, 1));

	/* Up to opset 8, each element of a sample could have parameters of its own. */
	if (!infer_attr_int(cx, "spatial", 1))
		channels = DIMS_UNKNOWN;
	if (!infer_check_rank(cx, 0, 1, MAX_RANK) || !demand_parameters(cx, channels))
		return false;
	/* Means and variances alternate. */
	for (int index = 1; index < infer_output_count(cx); index++)
		layer_output_like(cx, index, index % 2 ? 3 : 4);
	return layer_output_like(cx, 0, 0);
}

bool infer_instance_normalization(struct infer *cx)
{
	enum dtype dtype;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && infer_check_rank(cx, 0, 2, MAX_RANK) &&
	       demand_parameters(cx, DIMS(layer_input_dim(cx, 0, 1))) &&
	       infer_output_tensor(cx, 0, dtype, infer_input_shape(cx, 0));
}

/* The op's definition flattens the parameter and then broadcasts it. */
static bool demand_per_channel(struct infer *cx, int index, dim_t channels)
{
	dim_t count = dims_product(infer_input_shape(cx, index));

	return !dim_proves_le(2, count) ||
	       infer_demand_equal(cx, count, channels, "a parameter's length and the channels");
}

bool infer_group_normalization(struct infer *cx)
{
	dim_t channels = layer_input_dim(cx, 0, 1);
	int64_t groups;
	enum dtype dtype;

	/* In opset 18 the parameters were meant for each group, and exporters disagreed. */
	return infer_common_dtype(cx, ALL_INPUTS, &dtype) && infer_check_rank(cx, 0, 2, MAX_RANK) &&
	       layer_attr_count(cx, "num_groups", 0, &groups) &&
	       infer_demand_multiple(cx, channels, groups, "the channels and the groups") &&
	       (infer_opset(cx) < 21 ||
		(demand_per_channel(cx, 1, channels) && demand_per_channel(cx, 2, channels))) &&
	       infer_output_tensor(cx, 0, dtype, infer_input_shape(cx, 0));
}

bool infer_lp_normalization(struct infer *cx)
{
	int64_t axis = infer_attr_int(cx, "axis", -1);
	int rank = infer_input_shape(cx, 0).count;

	return (rank < 0 || infer_axis(cx, &axis, rank)) && layer_output_like(cx, 0, 0);
}
