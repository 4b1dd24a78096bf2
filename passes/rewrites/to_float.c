/* Every op that takes half or bfloat16 takes float too, so only what we do not know stays. */
#include "ir/graph/torch.h"
#include "passes/rewrites/conversion.h"

static const char *to_float(struct rewriter *rw)
{
	if (graph_is_torch(rw->graph))
		return rw_fail(rw,
			       "it converts only ONNX models; for this one there is half-to-float");
	g_auto(Conversion) cv = conversion_open(rw, DTYPE_FLOAT32);

	return conversion_apply(&cv) ? "half and bfloat16 become float" : NULL;
}

const struct pass pass_to_float = {
	.name = "to-float",
	.summary = "convert half and bfloat16 to float",
	.options = { { "keep-io", OPTION_NUMBER, 0, "1 keeps the types of inputs and outputs" } },
	.changes_outputs = true,
	.rewrite_model = to_float,
};
