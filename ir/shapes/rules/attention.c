/* ONNX's attention ops. */
#include "ir/shapes/rules/attention.h"
#include "ir/shapes/rules/layer.h"

enum {
	QUERY,
	KEY,
	VALUE
};

bool heads_read(struct infer *cx, int index, const char *count_name, struct heads *heads)
{
	struct dims shape = infer_input_shape(cx, index);

	*heads = (struct heads){ layer_dim(shape, 0), layer_dim(shape, 1), layer_dim(shape, -2),
				 layer_dim(shape, -1) };
	if (shape.count != 3)
		return infer_check_rank(cx, index, 3, 4);
	return layer_attr_count(cx, count_name, 0, &heads->count) &&
	       layer_divide(cx, shape.at[2], heads->count,
			    "the hidden size and the number of heads", &heads->size);
}

bool heads_demand_match(struct infer *cx, struct heads *query, struct heads *key,
			struct heads *value)
{
	return infer_unify(cx, &query->batch, key->batch,
			   "the batch sizes of the queries and keys") &&
	       infer_unify(cx, &query->batch, value->batch,
			   "the batch sizes of the queries and values") &&
	       infer_unify(cx, &key->size, query->size, "the head sizes of the keys and queries") &&
	       infer_unify(cx, &key->length, value->length, "the lengths of the keys and values") &&
	       infer_unify(cx, &key->count, value->count, "the heads of the keys and values") &&
	       infer_demand_multiple(cx, query->count, key->count,
				     "the heads of the queries and keys");
}

bool heads_prepend_past(struct infer *cx, int index, struct heads *heads)
{
	if (!infer_has_input(cx, index))
		return true;
	heads->length = dim_add(layer_input_dim(cx, index, 2), heads->length);
	return layer_demand_shape(cx, index,
				  DIMS(heads->batch, heads->count, DIM_UNKNOWN, heads->size),
				  "the cache and what is added to it");
}

bool heads_output(struct infer *cx, int index, enum dtype dtype, const struct heads *heads)
{
	return infer_output_tensor(cx, index, dtype,
				   DIMS(heads->batch, heads->count, heads->length, heads->size));
}

static bool read_operands(struct infer *cx, struct heads *query, struct heads *key,
			  struct heads *value)
{
	return heads_read(cx, QUERY, "q_num_heads", query) &&
	       heads_read(cx, KEY, "kv_num_heads", key) &&
	       heads_read(cx, VALUE, "kv_num_heads", value) &&
	       heads_demand_match(cx, query, key, value);
}

/* A mask that is shorter than the keys is padded, so its last axis is free. */
static bool demand_mask(struct infer *cx, int index, const struct heads *query)
{
	struct dims mask = infer_input_shape(cx, index);

	return mask.count < 2 ||
	       infer_broadcast_to(cx, dims_slice(mask, 0, mask.count - 1),
				  DIMS(query->batch, query->count, query->length));
}

bool infer_attention(struct infer *cx)
{
	enum {
		MASK = 3,
		PAST_KEY,
		PAST_VALUE
	};
	int rank = infer_input_shape(cx, QUERY).count;
	struct heads query, key, value;
	enum dtype dtype, value_dtype;

	if (!infer_common_dtype(cx, INPUT(QUERY) | INPUT(KEY) | INPUT(PAST_KEY), &dtype) ||
	    !infer_common_dtype(cx, INPUT(VALUE) | INPUT(PAST_VALUE), &value_dtype) ||
	    !read_operands(cx, &query, &key, &value) || !demand_mask(cx, MASK, &query) ||
	    !heads_prepend_past(cx, PAST_KEY, &key) || !heads_prepend_past(cx, PAST_VALUE, &value))
		return false;

	struct dims split = DIMS(query.batch, query.count, query.length, value.size);
	struct dims joined = DIMS(query.batch, query.length, dim_mul(query.count, value.size));

	return infer_output_tensor(cx, 0, dtype,
				   rank == 4   ? split
				   : rank == 3 ? joined
					       : DIMS_UNKNOWN) &&
	       heads_output(cx, 1, dtype, &key) && heads_output(cx, 2, value_dtype, &value) &&
	       infer_output_tensor(cx, 3, dtype,
				   DIMS(query.batch, query.count, query.length, key.length));
}

/* Its blocks change the scores and probabilities, but not their shapes. */
bool infer_flex_attention(struct infer *cx)
{
	struct heads query, key, value;
	enum dtype dtype;

	for (int index = QUERY; index <= VALUE; index++)
		if (!infer_check_rank(cx, index, 4, 4))
			return false;
	return infer_common_dtype(cx, ALL_INPUTS, &dtype) &&
	       read_operands(cx, &query, &key, &value) &&
	       infer_output_tensor(cx, 0, dtype,
				   DIMS(query.batch, query.count, query.length, value.size));
}

/* Carries a matrix for each head from one call to the next, in place of a cache. */
bool infer_linear_attention(struct infer *cx)
{
	enum {
		PAST_STATE = 3
	};
	struct heads query, value;
	enum dtype dtype;

	if (!infer_common_dtype(cx, ~INPUT(PAST_STATE), &dtype) ||
	    !infer_check_rank(cx, QUERY, 3, 3) || !heads_read(cx, QUERY, "q_num_heads", &query) ||
	    !heads_read(cx, VALUE, "kv_num_heads", &value))
		return false;

	struct dims tokens = DIMS(query.batch, query.length, DIM_UNKNOWN);
	struct dims state = DIMS(query.batch, value.count, query.size, value.size);
	dim_t hidden = dim_mul(dim_max(query.count, value.count), value.size);

	return layer_demand_shape(cx, KEY, tokens, "the keys and the queries") &&
	       layer_demand_shape(cx, VALUE, tokens, "the values and the queries") &&
	       layer_demand_shape(cx, PAST_STATE, state, "the past and present states") &&
	       infer_output_tensor(cx, 0, dtype, layer_with_last(cx, tokens, hidden)) &&
	       infer_output_tensor(
		       cx, 1,
		       infer_has_input(cx, PAST_STATE) ? infer_input_dtype(cx, PAST_STATE) : dtype,
		       state);
}

bool infer_rotary_embedding(struct infer *cx)
{
	enum {
		DATA,
		COSINES,
		SINES,
		POSITIONS
	};
	int cache_rank = infer_has_input(cx, POSITIONS) ? 2 : 3;
	struct heads data;
	enum dtype dtype;

	return infer_common_dtype(cx, ~INPUT(POSITIONS), &dtype) &&
	       heads_read(cx, DATA, "num_heads", &data) &&
	       infer_demand_at_most(cx, infer_attr_int(cx, "rotary_embedding_dim", 0), data.size,
				    "rotary_embedding_dim and the head size") &&
	       infer_check_rank(cx, COSINES, cache_rank, cache_rank) &&
	       layer_demand_shape(cx, SINES, infer_input_shape(cx, COSINES),
				  "the sines and the cosines") &&
	       infer_output_tensor(cx, 0, dtype, infer_input_shape(cx, DATA));
}
