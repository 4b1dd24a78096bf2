/* Attention and recurrences. */
#include "ir/shapes/rules/torch/tensors.h"

static struct dims without_last(struct dims shape, int count)
{
	return dims_known(shape) ? dims_slice(shape, 0, shape.count - count) : shape;
}

/* Where groups of queries share a head of the keys, the number of heads is the queries'. */
static bool broadcast_heads(struct infer *cx, struct dims *batch, struct dims other,
			    dim_t is_grouped)
{
	other = without_last(other, 2);
	if (is_grouped && other.count > 0) {
		if (is_grouped == 1 &&
		    !infer_demand_multiple(cx, layer_dim(*batch, -1), layer_dim(other, -1),
					   "the heads of the queries and of the keys"))
			return false;
		other = layer_with_last(
			cx, other, is_grouped == 1 || layer_dim(*batch, -1) > 1 ? 1 : DIM_UNKNOWN);
	}
	return infer_broadcast(cx, *batch, other, batch);
}

/* Each of the three is [..., length, size]. */
bool infer_torch_attention(struct infer *cx)
{
	const struct fact *query = tensor_at(cx, 0, "query"), *key = tensor_at(cx, 1, "key"),
			  *value = tensor_at(cx, 2, "value");
	bool is_fused = torch_op(cx) != OP_ATEN_SCALED_DOT_PRODUCT_ATTENTION;
	struct dims mask = tensor_at(cx, is_fused ? 5 : 3, "attn_mask")->shape,
		    batch = without_last(query->shape, 2);
	dim_t is_grouped = is_fused ? 1 : bool_at(cx, 7, "enable_gqa", false);
	dim_t queries = layer_dim(query->shape, -2), keys = layer_dim(key->shape, -2);
	enum dtype dtype = query->dtype;

	if (!demand_rank(cx, query, 2, MAX_RANK, "the query") ||
	    !demand_rank(cx, key, 2, MAX_RANK, "the key") ||
	    !demand_rank(cx, value, 2, MAX_RANK, "the value") ||
	    !unify_dtype(cx, &dtype, key->dtype) || !unify_dtype(cx, &dtype, value->dtype) ||
	    !infer_demand_equal(cx, layer_dim(query->shape, -1), layer_dim(key->shape, -1),
				"the head sizes of the queries and of the keys") ||
	    !infer_unify(cx, &keys, layer_dim(value->shape, -2),
			 "the lengths of the keys and of the values") ||
	    !broadcast_heads(cx, &batch, key->shape, is_grouped) ||
	    !broadcast_heads(cx, &batch, value->shape, is_grouped) ||
	    !infer_broadcast_to(cx, mask, infer_join_dims(cx, batch, DIMS(queries, keys))))
		return false;
	return infer_output_tensor(
		       cx, 0, dtype,
		       infer_join_dims(cx, batch, DIMS(queries, layer_dim(value->shape, -1)))) &&
	       infer_output_tensor(cx, 1,
				   dtype_is_float(dtype) && dtype != DTYPE_FLOAT64 ? DTYPE_FLOAT32
										   : dtype,
				   infer_join_dims(cx, batch, DIMS(queries)));
}

static bool output_embedded(struct infer *cx, const struct fact *in, int place)
{
	struct dims shape = in->shape;

	return demand_rank(cx, in, 3, 3, "the input") &&
	       unify_size(cx, &shape, -1, int_at(cx, place, "embed_dim", DIM_UNKNOWN),
			  "the last size and embed_dim") &&
	       infer_output_tensor(cx, 0, in->dtype, shape);
}

bool infer_torch_multi_head_attention(struct infer *cx)
{
	const struct fact *query = tensor_at(cx, 0, "query");
	dim_t is_averaged = bool_at(cx, 11, "average_attn_weights", true);
	struct dims weights =
		DIMS(layer_dim(query->shape, 0), int_at(cx, 4, "num_head", DIM_UNKNOWN),
		     layer_dim(query->shape, 1), layer_dim(tensor_at(cx, 1, "key")->shape, 1));

	if (bool_at(cx, 10, "need_weights", true) == 1 && is_averaged != DIM_UNKNOWN)
		infer_output_tensor(cx, 1, query->dtype,
				    is_averaged ? shape_without_axis(cx, weights, 1) : weights);
	return output_embedded(cx, query, 3);
}

bool infer_torch_encoder_layer(struct infer *cx)
{
	return output_embedded(cx, tensor_at(cx, 0, "src"), 1);
}

/* An LSTM has two states, in a list. */
static const struct fact *state_at(struct infer *cx, int place, int which)
{
	struct facts states = tensors_at(cx, place, "hx");

	if (which < states.count)
		return states.at[which];
	return which || torch_op(cx) == OP_ATEN_LSTM || torch_op(cx) == OP_ATEN_LSTM_CELL
		       ? as_tensor(NULL)
		       : tensor_at(cx, place, "hx");
}

static bool demand_features(struct infer *cx, const struct fact *in, const struct fact *weight,
			    enum dtype *dtype)
{
	*dtype = in->dtype;
	return unify_dtype(cx, dtype, weight->dtype) &&
	       infer_demand_equal(cx, layer_dim(in->shape, -1), layer_dim(weight->shape, 1),
				  "the features of the data and of the weights");
}

/* Packed sequences have their batch sizes as a further argument, and no axis for the batch. */
bool infer_torch_recurrent(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input|data");
	int packed = torch_overload_is(cx, "data");
	const struct fact *state = state_at(cx, 1 + packed, 0);
	struct facts weights = tensors_at(cx, 2 + packed, "params");
	dim_t batch_first = packed ? DIM_UNKNOWN : bool_at(cx, 8, "batch_first", false);
	dim_t width = dim_mul(layer_dim(state->shape, -1),
			      dim_add(bool_at(cx, 7 + packed, "bidirectional", false), 1));
	struct dims shape = dims_known(in->shape) ? in->shape : shape_of_rank(cx, 3 - packed);
	enum dtype dtype;

	if (!demand_rank(cx, in, 3 - packed, 3 - packed, "the input") ||
	    !demand_features(cx, in, as_tensor(weights.count > 0 ? weights.at[0] : NULL), &dtype) ||
	    (batch_first != DIM_UNKNOWN &&
	     !unify_size(cx, &shape, !batch_first, layer_dim(state->shape, 1),
			 "the batch sizes of the data and of the state")))
		return false;
	return infer_output_tensor(cx, 0, dtype, layer_with_last(cx, shape, width)) &&
	       infer_output_tensor(cx, 1, dtype, state->shape) &&
	       infer_output_tensor(cx, 2, dtype, state_at(cx, 1 + packed, 1)->shape);
}

bool infer_torch_recurrent_cell(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");
	struct dims shape =
		layer_with_last(cx, in->shape, layer_dim(tensor_at(cx, 3, "w_hh")->shape, 1));
	enum dtype dtype;

	return demand_features(cx, in, tensor_at(cx, 2, "w_ih"), &dtype) &&
	       unify_size(cx, &shape, -2, layer_dim(state_at(cx, 1, 0)->shape, -2),
			  "the batch sizes of the data and of the state") &&
	       infer_output_tensor(cx, 0, dtype, shape) && infer_output_tensor(cx, 1, dtype, shape);
}
