/* Optimizers and gradients. */
#include "ir/shapes/rules/layer.h"

/*
 * After the rate and the step come n tensors, their n gradients, and n of each kind of state. The
 * outputs are the new tensors and the new states. The arithmetic broadcasts.
 */
static bool optimize(struct infer *cx, int states)
{
	enum {
		FIRST = 2
	};
	int inputs = infer_input_count(cx) - FIRST, count = inputs / (2 + states);
	enum dtype dtype;

	if (inputs % (2 + states) || infer_output_count(cx) != count * (1 + states))
		return infer_fail(
			cx, "each tensor needs %d inputs and %d outputs, but there are %d and %d",
			2 + states, 1 + states, inputs, infer_output_count(cx));
	if (!infer_common_dtype(cx, ~(INPUT(0) | INPUT(1)), &dtype))
		return false;
	for (int i = 0; i < count; i++) {
		struct dims gradient, tensor, state;

		if (!infer_broadcast(cx, infer_input_shape(cx, FIRST + i),
				     infer_input_shape(cx, FIRST + count + i), &gradient))
			return false;
		tensor = gradient;
		for (int kind = 1; kind <= states; kind++) {
			struct dims old = infer_input_shape(cx, FIRST + (1 + kind) * count + i);

			if (!infer_broadcast(cx, gradient, old, &state) ||
			    !infer_broadcast(cx, tensor, state, &tensor))
				return false;
			infer_output_tensor(cx, kind * count + i, dtype, state);
		}
		infer_output_tensor(cx, i, dtype, tensor);
	}
	return true;
}

bool infer_optimizer(struct infer *cx)
{
	return optimize(cx, 1);
}

bool infer_adam(struct infer *cx)
{
	return optimize(cx, 2);
}

/* The first inputs are those that the gradient is taken with respect to. */
bool infer_gradient(struct infer *cx)
{
	for (int index = 0; index < infer_output_count(cx); index++)
		layer_output_like(cx, index, index);
	return true;
}
