/* Ops that ONNX Runtime's optimizers make by fusing several, or by moving the channels last. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/matmul.h"
#include "ir/shapes/rules/window.h"

static bool demand_bias(struct infer *cx, int index, dim_t hidden)
{
	return layer_demand_shape(cx, index, DIMS(hidden),
				  "a parameter's length and the hidden size");
}

/* Input 1, if there is one, is added along the last axis. */
bool infer_biased(struct infer *cx)
{
	return demand_bias(cx, 1, layer_input_dim(cx, 0, -1)) && layer_output_like(cx, 0, 0);
}

bool infer_bias_dropout(struct infer *cx)
{
	return layer_output_like(cx, 0, 0) &&
	       infer_output_tensor(cx, 1, DTYPE_BOOL, infer_input_shape(cx, 0));
}

/* One half of the last axis gates the other. */
bool infer_bias_split_gelu(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);
	dim_t half;

	return demand_bias(cx, 1, layer_dim(data, -1)) &&
	       layer_divide(cx, layer_dim(data, -1), 2, "the hidden size and 2", &half) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   layer_with_last(cx, data, half));
}

/* The skip repeats over the batch, whatever its own batch size. */
bool infer_skip_layer_normalization(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), statistic = layer_with_last(cx, data, 1);

	if (!infer_demand_equal(cx, layer_dim(data, -1), layer_input_dim(cx, 1, -1),
				"the hidden sizes of the data and the skip") ||
	    !infer_demand_equal(cx, layer_dim(data, -2), layer_input_dim(cx, 1, -2),
				"the lengths of the data and the skip"))
		return false;
	for (int index = 2; index < infer_input_count(cx); index++)
		if (!demand_bias(cx, index, layer_dim(data, -1)))
			return false;
	return layer_output_like(cx, 0, 0) &&
	       infer_output_tensor(cx, 1, DTYPE_FLOAT32, statistic) &&
	       infer_output_tensor(cx, 2, DTYPE_FLOAT32, statistic) && layer_output_like(cx, 3, 0);
}

static bool embed(struct infer *cx, enum dtype dtype, bool has_positions)
{
	enum {
		IDS,
		SEGMENT_IDS,
		WORDS,
		POSITIONS,
		SEGMENTS,
		GAMMA,
		BETA,
		MASK
	};
	dim_t batch = layer_input_dim(cx, IDS, 0), length = layer_input_dim(cx, IDS, 1);
	dim_t hidden = layer_input_dim(cx, WORDS, 1);

	for (int table = WORDS; table <= SEGMENTS; table++)
		if (!layer_demand_shape(cx, table, DIMS(DIM_UNKNOWN, hidden),
					"the widths of the tables"))
			return false;
	return infer_check_rank(cx, IDS, 2, 2) &&
	       layer_demand_shape(cx, SEGMENT_IDS, DIMS(batch, length),
				  "the segment ids and the word ids") &&
	       layer_demand_shape(cx, MASK, DIMS(batch, length), "the mask and the word ids") &&
	       demand_bias(cx, GAMMA, hidden) && demand_bias(cx, BETA, hidden) &&
	       (has_positions ||
		infer_demand_at_most(cx, length, layer_input_dim(cx, POSITIONS, 0),
				     "the sequence's length and the position table's")) &&
	       infer_output_tensor(cx, 0, dtype, DIMS(batch, length, hidden)) &&
	       infer_output_tensor(cx, 1, DTYPE_INT32, DIMS(batch)) &&
	       infer_output_tensor(cx, 2, dtype, DIMS(batch, length, hidden));
}

bool infer_embed_layer_normalization(struct infer *cx)
{
	return embed(cx, infer_input_dtype(cx, 2), infer_has_input(cx, 8));
}

bool infer_qembed_layer_normalization(struct infer *cx)
{
	return embed(cx, DTYPE_FLOAT32, false);
}

/* Only SkipGroupNorm has the second output, the sum before it is normalized. */
bool infer_group_norm(struct infer *cx)
{
	dim_t channels = layer_input_dim(cx, 0, infer_attr_int(cx, "channels_last", 1) ? -1 : 1),
	      groups;

	return layer_attr_count(cx, "groups", 0, &groups) &&
	       infer_demand_multiple(cx, channels, groups, "the channels and the groups") &&
	       layer_demand_elements(cx, 1, channels, "gamma's length and the channels") &&
	       layer_demand_elements(cx, 2, channels, "beta's length and the channels") &&
	       layer_output_like(cx, 0, 0) && layer_output_like(cx, 1, 0);
}

/*
 * transBatch takes [rows, batch..., columns] to [batch..., rows, columns]; trans then swaps those.
 */
static struct dims transposed_operand(struct infer *cx, int index, const char *batch,
				      const char *matrix)
{
	struct dims shape = infer_input_shape(cx, index);
	int rank = shape.count;

	if (rank < 2)
		return shape;

	bool rows_first = infer_attr_int(cx, batch, 0);
	dim_t rows = shape.at[rows_first ? 0 : rank - 2], columns = shape.at[rank - 1];

	return infer_join_dims(cx, dims_slice(shape, rows_first, rank - 2 + rows_first),
			       infer_attr_int(cx, matrix, 0) ? DIMS(columns, rows)
							     : DIMS(rows, columns));
}

bool infer_fused_matmul(struct infer *cx)
{
	enum dtype dtype;
	struct dims out;

	return infer_common_dtype(cx, ALL_INPUTS, &dtype) &&
	       matmul_shape(cx, transposed_operand(cx, 0, "transBatchA", "transA"),
			    transposed_operand(cx, 1, "transBatchB", "transB"), &out) &&
	       infer_output_tensor(cx, 0, dtype, out);
}

/* The distance between each row of one matrix and each of the other. */
bool infer_cdist(struct infer *cx)
{
	return infer_check_rank(cx, 0, 2, 2) &&
	       layer_demand_shape(cx, 1, DIMS(DIM_UNKNOWN, layer_input_dim(cx, 0, 1)),
				  "the lengths of the rows") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(layer_input_dim(cx, 0, 0), layer_input_dim(cx, 1, 0)));
}

static bool convolve_channels_last(struct infer *cx, struct dims weights)
{
	struct dims out;

	return conv_shape(cx, layer_channels_first(cx, infer_input_shape(cx, 0)), weights, &out) &&
	       layer_demand_elements(cx, 2, layer_dim(out, 1),
				     "the bias and the output channels") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), layer_channels_last(cx, out));
}

/* Its weights have their channels last too, unlike those of NhwcFusedConv. */
bool infer_nhwc_conv(struct infer *cx)
{
	return convolve_channels_last(cx, layer_channels_first(cx, infer_input_shape(cx, 1)));
}

bool infer_nhwc_fused_conv(struct infer *cx)
{
	return convolve_channels_last(cx, infer_input_shape(cx, 1));
}

bool infer_nhwc_max_pool(struct infer *cx)
{
	struct dims out;

	return pool_shape(cx, layer_channels_first(cx, infer_input_shape(cx, 0)), &out) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), layer_channels_last(cx, out));
}
