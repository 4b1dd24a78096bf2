/* ONNX Runtime's attention ops. */
#include "ir/shapes/rules/attention.h"
#include "ir/shapes/rules/layer.h"

enum {
	QUERY,
	KEY,
	VALUE
};

/* Input 1 projects input 0 to queries, keys and values, side by side. Gives the values' width. */
static bool project(struct infer *cx, dim_t *width)
{
	struct dims widths = infer_attr_ints(cx, "qkv_hidden_sizes");
	dim_t columns = layer_input_dim(cx, 1, 1);

	*width = layer_dim(widths, 2);
	if (widths.count > 0 && widths.count != 3)
		return infer_fail(cx, "qkv_hidden_sizes has %d entries but needs 3", widths.count);
	return layer_demand_shape(cx, 1, DIMS(layer_input_dim(cx, 0, -1), DIM_UNKNOWN),
				  "the weights' rows and the hidden size") &&
	       layer_demand_shape(cx, 2, DIMS(columns), "the bias and the weights' columns") &&
	       (widths.count == 3 ||
		layer_divide(cx, columns, 3, "the weights' columns and 3", width));
}

/* The cache is [2, batch, heads, length, size]. In a shared buffer it keeps its length. */
static bool attend_to_self(struct infer *cx, int past, enum dtype dtype)
{
	dim_t batch = layer_input_dim(cx, 0, 0), length = layer_input_dim(cx, 0, 1);
	dim_t cached = infer_has_input(cx, past) ? layer_input_dim(cx, past, 3) : 0, width, heads,
	      size;

	if (!infer_check_rank(cx, 0, 3, 3) || !project(cx, &width) ||
	    !layer_attr_count(cx, "num_heads", 0, &heads) ||
	    !layer_divide(cx, width, heads, "the hidden size and the number of heads", &size) ||
	    !layer_demand_shape(cx, past, DIMS(2, batch, heads, DIM_UNKNOWN, size),
				"the cache and what is added to it"))
		return false;
	if (!infer_has_input(cx, past) || !infer_attr_int(cx, "past_present_share_buffer", 0))
		cached = dim_add(cached, length);
	return infer_output_tensor(cx, 0, dtype, DIMS(batch, length, width)) &&
	       infer_output_tensor(cx, 1, dtype, DIMS(2, batch, heads, cached, size));
}

bool infer_self_attention(struct infer *cx)
{
	return attend_to_self(cx, 4, infer_input_dtype(cx, 0));
}

bool infer_qattention(struct infer *cx)
{
	return attend_to_self(cx, 8, infer_input_dtype(cx, 2));
}

/* The packed ops take the tokens of all sequences in one list, without padding. */
bool infer_packed_attention(struct infer *cx)
{
	dim_t width;

	return infer_check_rank(cx, 0, 2, 2) && project(cx, &width) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(layer_input_dim(cx, 0, 0), width));
}

bool infer_packed_multi_head_attention(struct infer *cx)
{
	struct dims query = infer_input_shape(cx, QUERY);
	dim_t width = query.count == 4 ? dim_mul(query.at[1], query.at[3])
				       : layer_input_dim(cx, VALUE, 1);

	return infer_output_tensor(cx, 0, infer_input_dtype(cx, QUERY),
				   DIMS(layer_dim(query, 0), width));
}

bool infer_remove_padding(struct infer *cx)
{
	dim_t batch = layer_input_dim(cx, 0, 0), length = layer_input_dim(cx, 0, 1);
	dim_t tokens = infer_data_size(cx, 0, dim_mul(batch, length));

	return infer_check_rank(cx, 0, 3, 3) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(tokens, layer_input_dim(cx, 0, 2))) &&
	       infer_output_tensor(cx, 1, DTYPE_INT32, DIMS(batch, length)) &&
	       infer_output_tensor(cx, 2, DTYPE_INT32, DIMS(dim_add(batch, 1))) &&
	       infer_output_tensor(cx, 3, DTYPE_INT32, DIMS(1));
}

bool infer_restore_padding(struct infer *cx)
{
	return infer_check_rank(cx, 0, 2, 2) && infer_check_rank(cx, 1, 2, 2) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(layer_input_dim(cx, 1, 0), layer_input_dim(cx, 1, 1),
					layer_input_dim(cx, 0, 1)));
}

/*
 * As heads_read, but [batch, length, heads, 2 or 3, size] interleaves the input with those after
 * it.
 */
static bool read_interleaved(struct infer *cx, int index, struct heads *heads)
{
	struct dims shape = infer_input_shape(cx, index);

	if (shape.count != 5)
		return heads_read(cx, index, "num_heads", heads);
	*heads = (struct heads){ .batch = shape.at[0],
				 .length = shape.at[1],
				 .count = shape.at[2],
				 .size = shape.at[4] };
	return true;
}

static bool read_multi_head(struct infer *cx, struct heads *query, struct heads *key,
			    struct heads *value)
{
	int keys = infer_has_input(cx, KEY) ? KEY : QUERY;

	if (!read_interleaved(cx, QUERY, query) || !read_interleaved(cx, keys, key) ||
	    !read_interleaved(cx, infer_has_input(cx, VALUE) ? VALUE : keys, value))
		return false;
	if (keys == QUERY && infer_input_shape(cx, QUERY).count == 3)
		query->size = key->size = value->size = dim_floordiv(query->size, 3);
	return heads_demand_match(cx, query, key, value);
}

static bool attend_with_heads(struct infer *cx, int past, bool shared, bool may_share)
{
	enum dtype dtype = infer_input_dtype(cx, QUERY);
	struct heads query, key, value;

	if (!read_multi_head(cx, &query, &key, &value))
		return false;
	if (infer_has_input(cx, past) && (may_share || infer_input_shape(cx, KEY).count == 4)) {
		key.length = value.length = shared ? layer_input_dim(cx, past, 2) : DIM_UNKNOWN;
		if (!shared)
			infer_lose(cx, "the past and present caches may share a buffer");
	} else if (!heads_prepend_past(cx, past, &key) ||
		   !heads_prepend_past(cx, past + 1, &value)) {
		return false;
	}
	/*
	 * The scores may have a type of their own, and cover only the used part of a shared buffer.
	 */
	return infer_output_tensor(
		       cx, 0, dtype,
		       DIMS(query.batch, query.length, dim_mul(query.count, value.size))) &&
	       heads_output(cx, 1, dtype, &key) && heads_output(cx, 2, dtype, &value) &&
	       infer_output_tensor(cx, 3, DTYPE_UNKNOWN,
				   DIMS(query.batch, query.count, query.length,
					may_share ? DIM_UNKNOWN : key.length));
}

bool infer_multi_head_attention(struct infer *cx)
{
	enum {
		PAST_KEY = 6,
		PAST_LENGTH = 8
	};

	return attend_with_heads(cx, PAST_KEY, false, infer_has_input(cx, PAST_LENGTH));
}

bool infer_decoder_masked_multi_head_attention(struct infer *cx)
{
	enum {
		PAST_KEY = 5
	};

	return attend_with_heads(cx, PAST_KEY, infer_attr_int(cx, "past_present_share_buffer", 0),
				 true);
}

/* Without keys, the queries' last axis also holds the keys' and values' heads. */
static bool read_groups(struct infer *cx, dim_t *heads, dim_t *groups, dim_t *size)
{
	return layer_attr_count(cx, "num_heads", 0, heads) &&
	       layer_attr_count(cx, "kv_num_heads", 0, groups) &&
	       infer_demand_multiple(cx, *heads, *groups, "the heads of the queries and keys") &&
	       layer_divide(cx, layer_input_dim(cx, QUERY, -1),
			    infer_has_input(cx, KEY) ? *heads
						     : dim_add(*heads, dim_mul(2, *groups)),
			    "the hidden size and the number of heads", size);
}

/*
 * The cache grows to the total length, unless it is a shared buffer that is longer already. A
 * quantized cache has a type and a last axis of its own.
 */
bool infer_group_query_attention(struct infer *cx)
{
	enum {
		PAST_KEY = 3,
		PAST_VALUE,
		LENGTHS,
		TOTAL_LENGTH
	};
	dim_t batch = layer_input_dim(cx, QUERY, 0), length = layer_input_dim(cx, QUERY, 1), heads,
	      groups, size;
	enum dtype dtype = infer_input_dtype(cx, QUERY);

	if (!infer_check_rank(cx, QUERY, 3, 3) || !read_groups(cx, &heads, &groups, &size))
		return false;

	dim_t total = layer_input_size(cx, TOTAL_LENGTH);
	struct heads cache = { batch, groups, total, size };
	int typed = QUERY;

	if (infer_has_input(cx, PAST_KEY)) {
		dim_t past = layer_input_dim(cx, PAST_KEY, 2);

		cache.length = infer_proves_le(cx, past, total) ? total : dim_max(past, total);
		cache.size = layer_input_dim(cx, PAST_KEY, 3);
		typed = PAST_KEY;
	} else if (infer_attr_int(cx, "kv_cache_bit_width", 0)) {
		cache.size = DIM_UNKNOWN;
		typed = PAST_KEY;
	}
	if (infer_attr_int(cx, "sliding_window_cache", 0)) {
		cache.length = total = DIM_UNKNOWN;
		infer_lose(cx, "the cache is a sliding window");
	}
	for (int i = 0; i < 2; i++) {
		if (!layer_demand_shape(cx, PAST_KEY + i,
					DIMS(batch, groups, DIM_UNKNOWN, DIM_UNKNOWN),
					"the cache and what is added to it"))
			return false;
		heads_output(cx, 1 + i, infer_input_dtype(cx, typed), &cache);
	}
	return infer_output_tensor(cx, 0, dtype, DIMS(batch, length, dim_mul(heads, size))) &&
	       infer_output_tensor(cx, 3, dtype, DIMS(batch, heads, length, total));
}

/* Both caches are updated in place. */
bool infer_sparse_attention(struct infer *cx)
{
	struct dims query = infer_input_shape(cx, QUERY);
	dim_t heads, groups, size;

	return read_groups(cx, &heads, &groups, &size) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, QUERY),
				   layer_with_last(cx, query, dim_mul(heads, size))) &&
	       layer_output_like(cx, 1, 3) && layer_output_like(cx, 2, 4);
}

bool infer_paged_attention(struct infer *cx)
{
	if (!infer_attr(cx, "kv_cache_layout") && !infer_attr(cx, "v_head_size"))
		return infer_sparse_attention(cx);
	return infer_lose(cx, "the cache has a layout of its own") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, QUERY),
				   DIMS(layer_input_dim(cx, QUERY, 0), DIM_UNKNOWN)) &&
	       layer_output_like(cx, 1, 3) && layer_output_like(cx, 2, 4);
}

bool infer_relative_position_bias(struct infer *cx)
{
	dim_t queries = layer_input_size(cx, 1), keys = layer_input_size(cx, 2);

	return infer_check_rank(cx, 0, 2, 2) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(1, layer_input_dim(cx, 0, 1), queries, keys));
}

bool infer_gated_relative_position_bias(struct infer *cx)
{
	enum {
		TOKEN_OFFSETS = 6
	};
	int source = infer_has_input(cx, TOKEN_OFFSETS) ? TOKEN_OFFSETS : QUERY;
	dim_t length = layer_input_dim(cx, source, 1), heads;

	return layer_attr_count(cx, "num_heads", 0, &heads) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, QUERY),
				   DIMS(layer_input_dim(cx, source, 0), heads, length, length));
}
