/* Ops on strings. */
#include "ir/shapes/rules/layer.h"

bool infer_regex_full_match(struct infer *cx)
{
	return infer_output_tensor(cx, 0, DTYPE_BOOL, infer_input_shape(cx, 0));
}

bool infer_string_concat(struct infer *cx)
{
	struct dims out;

	return infer_broadcast(cx, infer_input_shape(cx, 0), infer_input_shape(cx, 1), &out) &&
	       infer_output_tensor(cx, 0, DTYPE_STRING, out);
}

/* Drops the stop words from [C] or [1, C]. If none is left, the output is one empty string. */
bool infer_string_normalizer(struct infer *cx)
{
	struct dims words = infer_input_shape(cx, 0);
	dim_t kept = dim_max(layer_dim(words, -1), 1);

	if (!infer_check_rank(cx, 0, 1, 2) ||
	    (words.count == 2 &&
	     !infer_demand_equal(cx, words.at[0], 1, "the number of rows and 1")))
		return false;
	if (layer_attr_length(cx, "stopwords") && kept != 1)
		kept = infer_data_size(cx, 1, kept);
	return infer_output_tensor(cx, 0, DTYPE_STRING, layer_with_last(cx, words, kept));
}

/* The new last axis is as long as the longest list of parts. */
bool infer_string_split(struct infer *cx)
{
	struct dims strings = infer_input_shape(cx, 0);
	int64_t splits = infer_attr_int(cx, "maxsplit", -1);
	dim_t parts = 0;

	if (!dims_known(strings) || dims_product(strings) != 0)
		parts = infer_data_size(cx, 0, splits > 0 ? dim_add(splits, 1) : DIM_UNKNOWN);
	return infer_output_tensor(cx, 0, DTYPE_STRING,
				   infer_join_dims(cx, strings, DIMS(parts))) &&
	       infer_output_tensor(cx, 1, DTYPE_INT64, strings);
}

bool infer_tf_idf_vectorizer(struct infer *cx)
{
	struct dims tokens = infer_input_shape(cx, 0),
		    places = infer_attr_ints(cx, "ngram_indexes");
	int64_t last = -1;

	for (int i = 0; i < places.count; i++)
		last = MAX(last, places.at[i]);
	if (last < 0)
		return infer_fail(cx, "ngram_indexes names no place in the output");
	/* ONNX Runtime takes a scalar for one token. */
	return infer_check_rank(cx, 0, 0, 2) &&
	       infer_output_tensor(
		       cx, 0, DTYPE_FLOAT32,
		       layer_with_last(cx, tokens.count ? tokens : DIMS(1), dim_add(last, 1)));
}
