/* Losses of scores [N, C, D...] against labels [N, D...]. */
#include "ir/shapes/rules/layer.h"

#include <string.h>

/* Only SoftmaxCrossEntropyLoss has the second output, the log-probabilities. */
bool infer_loss(struct infer *cx)
{
	const char *reduction = infer_attr_string(cx, "reduction", "mean");
	struct dims scores = infer_input_shape(cx, 0), each = infer_input_shape(cx, 1);
	bool reduces = strcmp(reduction, "none") != 0;
	enum dtype dtype;

	if (reduces && strcmp(reduction, "mean") != 0 && strcmp(reduction, "sum") != 0)
		return infer_fail(cx, "reduction is \"%s\", not none, sum or mean", reduction);
	if (!infer_common_dtype(cx, INPUT(0) | INPUT(2), &dtype) ||
	    !infer_check_rank(cx, 0, 2, MAX_RANK))
		return false;
	/* The ops are defined by a GatherElements, so there may be fewer labels than scores. */
	if (dims_known(scores) && !infer_check_rank(cx, 1, scores.count - 1, scores.count - 1))
		return false;
	for (int axis = 0; axis < each.count; axis++)
		if (!infer_demand_at_most(cx, each.at[axis], layer_dim(scores, axis ? axis + 1 : 0),
					  "the labels and the scores"))
			return false;
	if (!dims_known(each) && dims_known(scores))
		each = dims_of(infer_new_dims(cx, scores.count - 1), scores.count - 1);
	return infer_check_rank(cx, 2, 1, 1) &&
	       infer_output_tensor(cx, 0, dtype, reduces ? DIMS_SCALAR : each) &&
	       infer_output_tensor(cx, 1, dtype, scores);
}
