/*
 * ai.onnx.ml: classical models and their preprocessing. Data is [samples, features] or one sample.
 */
#include "ir/shapes/rules/layer.h"

#include <string.h>

static dim_t count_samples(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0);

	return data.count == 0 || data.count == 1 ? 1 : layer_dim(data, 0);
}

static bool has_items(struct infer *cx, const char *name)
{
	return layer_attr_length(cx, name) > 0;
}

/* Preprocessing. */

bool infer_as_float(struct infer *cx)
{
	return infer_output_tensor(cx, 0, DTYPE_FLOAT32, infer_input_shape(cx, 0));
}

bool infer_array_feature_extractor(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), indices = infer_input_shape(cx, 1);
	dim_t count = dims_known(indices) ? dims_product(indices) : DIM_UNKNOWN;

	/* ONNX Runtime gives a row for a vector. */
	return infer_check_rank(cx, 0, 1, MAX_RANK) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   data.count == 1 ? DIMS(1, count)
						   : layer_with_last(cx, data, count));
}

/* Strings become integers, and integers strings. */
bool infer_category_mapper(struct infer *cx)
{
	enum dtype from = infer_input_dtype(cx, 0),
		   to = from == DTYPE_STRING ? DTYPE_INT64 : DTYPE_STRING;

	return infer_output_tensor(cx, 0, from ? to : DTYPE_UNKNOWN, infer_input_shape(cx, 0));
}

static enum dtype label_values_dtype(struct infer *cx)
{
	const struct attr *values = infer_attr(cx, "values_tensor");

	if (values && values->kind == ATTR_TENSOR && values->count == 1)
		return values->tensors[0]->dtype;
	if (has_items(cx, "values_strings"))
		return DTYPE_STRING;
	if (has_items(cx, "values_int64s"))
		return DTYPE_INT64;
	return has_items(cx, "values_floats") ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
}

bool infer_label_encoder(struct infer *cx)
{
	if (infer_opset(cx) == 1)
		return infer_category_mapper(cx);
	return infer_output_tensor(cx, 0, label_values_dtype(cx), infer_input_shape(cx, 0));
}

bool infer_one_hot_encoder(struct infer *cx)
{
	dim_t categories =
		MAX(layer_attr_length(cx, "cats_int64s"), layer_attr_length(cx, "cats_strings"));

	if (!categories)
		return infer_fail(cx, "it has no categories");
	return infer_output_tensor(cx, 0, DTYPE_FLOAT32,
				   infer_join_dims(cx, infer_input_shape(cx, 0), DIMS(categories)));
}

/* Each input is cut or padded to its entry in inputdimensions. */
bool infer_feature_vectorizer(struct infer *cx)
{
	struct dims widths = infer_attr_ints(cx, "inputdimensions");
	dim_t total = 0;

	if (widths.count != infer_input_count(cx))
		return infer_fail(cx, "inputdimensions has %d entries for %d inputs",
				  MAX(widths.count, 0), infer_input_count(cx));
	for (int i = 0; i < widths.count; i++)
		total = dim_add(total, widths.at[i]);
	return infer_output_tensor(cx, 0, DTYPE_FLOAT32, DIMS(count_samples(cx), total));
}

/* Maps. */

bool infer_cast_map(struct infer *cx)
{
	const char *to = infer_attr_string(cx, "cast_to", "TO_FLOAT");
	bool dense = !strcmp(infer_attr_string(cx, "map_form", "DENSE"), "DENSE");
	dim_t length =
		dense ? infer_data_size(cx, 0, DIM_UNKNOWN) : infer_attr_int(cx, "max_map", 1);
	enum dtype dtype = DTYPE_FLOAT32;

	if (!strcmp(to, "TO_STRING"))
		dtype = DTYPE_STRING;
	else if (!strcmp(to, "TO_INT64"))
		dtype = DTYPE_INT64;
	else if (strcmp(to, "TO_FLOAT") != 0)
		return infer_fail(cx, "cast_to is \"%s\", not TO_FLOAT, TO_STRING or TO_INT64", to);
	return infer_output_tensor(cx, 0, dtype, DIMS(1, length));
}

bool infer_dict_vectorizer(struct infer *cx)
{
	const struct fact *values = infer_input(cx, 0)->member;
	dim_t words = MAX(layer_attr_length(cx, "string_vocabulary"),
			  layer_attr_length(cx, "int64_vocabulary"));

	return infer_output_tensor(cx, 0, values ? values->dtype : DTYPE_UNKNOWN, DIMS(1, words));
}

/* A classifier lists its classes as either strings or integers. */
struct labels {
	enum dtype dtype;
	int64_t count;
};

static struct labels read_labels(struct infer *cx, const char *integers)
{
	int64_t strings = layer_attr_length(cx, "classlabels_strings");

	if (strings)
		return (struct labels){ DTYPE_STRING, strings };
	return (struct labels){ DTYPE_INT64, layer_attr_length(cx, integers) };
}

/* Gives a map from label to score for each sample. */
bool infer_zip_map(struct infer *cx)
{
	struct labels labels = read_labels(cx, "classlabels_int64s");
	struct fact score = fact_tensor(DTYPE_FLOAT32, DIMS_SCALAR), map = fact_unknown,
		    maps = fact_unknown;

	map.kind = TYPE_MAP;
	map.dtype = labels.dtype;
	map.member = infer_intern(cx, &score);
	maps.kind = TYPE_SEQUENCE;
	maps.member = infer_intern(cx, &map);
	maps.length = count_samples(cx);
	return infer_check_rank(cx, 0, 1, 2) &&
	       infer_demand_equal(cx, layer_input_dim(cx, 0, -1), labels.count,
				  "the numbers of scores and of labels") &&
	       infer_output(cx, 0, &maps);
}

/* Models. */

static bool output_scores(struct infer *cx, int index, enum dtype dtype, dim_t scores)
{
	return infer_output_tensor(cx, index, dtype, DIMS(count_samples(cx), scores));
}

static bool output_classes(struct infer *cx, struct labels labels, dim_t scores)
{
	if (!labels.count)
		return infer_fail(cx, "it has no class labels");
	return infer_output_tensor(cx, 0, labels.dtype, DIMS(count_samples(cx))) &&
	       output_scores(cx, 1, DTYPE_FLOAT32, scores);
}

bool infer_linear_classifier(struct infer *cx)
{
	struct labels labels = read_labels(cx, "classlabels_ints");

	return infer_check_rank(cx, 0, 1, 2) && output_classes(cx, labels, labels.count);
}

/* Without probabilities, support vectors give a score for each pair of classes. */
bool infer_svm_classifier(struct infer *cx)
{
	struct labels labels = read_labels(cx, "classlabels_ints");
	dim_t scores = labels.count;

	if (labels.count > 2 && has_items(cx, "support_vectors") && !has_items(cx, "prob_a"))
		scores = dim_floordiv(dim_mul(labels.count, labels.count - 1), 2);
	return infer_check_rank(cx, 0, 1, 2) &&
	       output_classes(cx, labels, labels.count == 1 ? DIM_UNKNOWN : scores);
}

bool infer_tree_ensemble_classifier(struct infer *cx)
{
	struct labels labels = read_labels(cx, "classlabels_int64s");

	return output_classes(cx, labels, labels.count);
}

bool infer_linear_regressor(struct infer *cx)
{
	int64_t targets;

	return infer_check_rank(cx, 0, 0, 2) && layer_attr_count(cx, "targets", 1, &targets) &&
	       output_scores(cx, 0, DTYPE_FLOAT32, targets);
}

bool infer_svm_regressor(struct infer *cx)
{
	return infer_check_rank(cx, 0, 1, 2) && output_scores(cx, 0, DTYPE_FLOAT32, 1);
}

bool infer_tree_ensemble_regressor(struct infer *cx)
{
	return output_scores(cx, 0, DTYPE_FLOAT32, infer_attr_int(cx, "n_targets", DIM_UNKNOWN));
}

bool infer_tree_ensemble(struct infer *cx)
{
	return output_scores(cx, 0, infer_input_dtype(cx, 0),
			     infer_attr_int(cx, "n_targets", DIM_UNKNOWN));
}
