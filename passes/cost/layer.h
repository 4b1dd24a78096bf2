/* What the formulas for ONNX's layers and for PyTorch's are written with. */
#pragma once

#include "passes/cost/layers.h"

struct layer {
	struct shapes *shapes;
	const struct invocation *invocation;
	const struct node *node;
	uint32_t other; /* the input that the op's row names */
	struct layer_macs macs;
};

/* NULL for an input that is left out. */
static inline const struct fact *input_fact(const struct layer *layer, uint32_t index)
{
	return invocation_fact(layer->shapes, layer->invocation, node_input(layer->node, index));
}

static inline struct dims output(const struct layer *layer)
{
	const struct fact *fact =
		invocation_fact(layer->shapes, layer->invocation, node_output(layer->node, 0));

	return fact ? fact->shape : DIMS_UNKNOWN;
}

/* A negative axis counts from the end. */
static inline dim_t size(struct dims shape, int axis)
{
	axis += axis < 0 ? shape.count : 0;
	return axis >= 0 && axis < shape.count ? shape.at[axis] : DIM_UNKNOWN;
}

static inline void add(struct layer *layer, struct dims elements, dim_t each)
{
	layer->macs.products[layer->macs.count++] = product_times(product_of(elements), each);
}

static inline dim_t product_after_first(struct dims shape)
{
	return shape.count > 0 ? dims_product(dims_slice(shape, 1, shape.count)) : DIM_UNKNOWN;
}

/* `left` and `right` are the shapes of the first two operands. */
void count_einsum(struct layer *layer, const char *text, int operands, struct dims left,
		  struct dims right);
/* False if there is no formula for the op. */
bool count_torch_layer(struct layer *layer);
