/* Ops on Python's own values: numbers, lists and strings. */
#include "ir/shapes/rules/torch/arguments.h"

bool infer_torch_python_op(struct infer *cx)
{
	return infer_unknown(cx);
}
