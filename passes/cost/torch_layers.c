/* The multiply-accumulates of PyTorch's layers. Arguments go by place and name, as in torch.h. */
#include "ir/graph/literals.h"
#include "ir/graph/torch.h"
#include "passes/cost/layer.h"

static const struct fact *fact_of(const struct layer *layer, const struct literal *literal)
{
	const struct fact *fact =
		literal->kind == LITERAL_INPUT ? input_fact(layer, literal->integer) : NULL;

	return fact ? fact : &fact_unknown;
}

/* None if it is left out. */
static struct literal argument(const struct layer *layer, uint32_t place, const char *name)
{
	struct literal literal;

	return torch_argument(layer->node, place, name, &literal) ? literal : literal_none();
}

static struct dims shape(const struct layer *layer, uint32_t place, const char *name)
{
	struct literal literal = argument(layer, place, name);

	return fact_of(layer, &literal)->shape;
}

/* Of a list of tensors; negative if it is not known. */
static int count_members(const struct layer *layer, const struct literal *list)
{
	const struct fact *fact = fact_of(layer, list);

	if (literal_has_items(list))
		return list->count;
	return fact->members ? fact->length : -1;
}

static struct dims member(const struct layer *layer, const struct literal *list, int index)
{
	if (index >= count_members(layer, list))
		return DIMS_UNKNOWN;
	return literal_has_items(list) ? fact_of(layer, &list->items[index])->shape
				       : fact_of(layer, list)->members[index]->shape;
}

static void conv(struct layer *layer)
{
	add(layer, output(layer), product_after_first(shape(layer, 1, "weight")));
}

static void conv_transpose(struct layer *layer)
{
	add(layer, shape(layer, 0, "input"), product_after_first(shape(layer, 1, "weight")));
}

static void convolution(struct layer *layer)
{
	struct literal flag = argument(layer, 6, "transposed");
	const struct fact *fact = fact_of(layer, &flag);
	dim_t transposed =
		fact->n_contents == 1 ? fact->contents[0].dim : literal_as_int(&flag, -1);

	if (transposed == 0)
		conv(layer);
	else if (transposed == 1)
		conv_transpose(layer);
	else
		layer->macs.doubt = "it may or may not be transposed";
}

static void linear(struct layer *layer)
{
	add(layer, output(layer), size(shape(layer, 1, "weight"), -1));
}

static void bilinear(struct layer *layer)
{
	add(layer, output(layer), product_after_first(shape(layer, 2, "weight")));
}

/* Each element of the output is a sum along the last axis of the left factor. */
static void product(struct layer *layer)
{
	static const struct {
		uint32_t place;
		const char *name;
	} factors[OP_COUNT] = {
		[OP_ATEN_ADDMM] = { 1, "mat1" },
		[OP_ATEN_ADDMV] = { 1, "mat" },
		[OP_ATEN_BADDBMM] = { 1, "batch1" },
		[OP_ATEN_CDIST] = { 0, "x1" },
	};
	const char *name = factors[layer->node->op].name;

	add(layer, output(layer),
	    size(shape(layer, factors[layer->node->op].place, name ? name : "self"), -1));
}

/* Each element of the first tensor meets each place along the axes that the second keeps. */
static void tensordot(struct layer *layer)
{
	struct dims a = shape(layer, 0, "self"), b = shape(layer, 1, "other"), out = output(layer);
	int kept = (out.count + b.count - a.count) / 2;

	add(layer, a,
	    dims_known(b) && kept >= 0 && kept <= out.count
		    ? dims_product(dims_slice(out, out.count - kept, out.count))
		    : DIM_UNKNOWN);
}

static void einsum(struct layer *layer)
{
	struct literal given = argument(layer, 0, "equation"), list = argument(layer, 1, "tensors");
	const struct literal *equation =
		given.kind == LITERAL_INPUT ? torch_constant(node_input(layer->node, given.integer))
					    : &given;

	if (!equation || equation->kind != LITERAL_STRING || count_members(layer, &list) < 0)
		layer->macs.doubt = "the equation or the list of operands is not known";
	else
		count_einsum(layer, literal_as_string(equation, ""), count_members(layer, &list),
			     member(layer, &list, 0), member(layer, &list, 1));
}

/* The output without its last axis. */
static struct dims output_rows(const struct layer *layer)
{
	struct dims out = output(layer);

	return out.count > 0 ? dims_slice(out, 0, out.count - 1) : DIMS_UNKNOWN;
}

/* Each query meets every key, and each element of the output every value. */
static void attention(struct layer *layer)
{
	struct dims keys = shape(layer, 1, "key");

	add(layer, output_rows(layer), dim_mul(size(keys, -2), size(keys, -1)));
	add(layer, output(layer), size(keys, -2));
}

/* Four projections of [batch, length, width], and the two products of the attention between. */
static void self_attention(struct layer *layer)
{
	struct dims out = output(layer);

	add(layer, out, dim_add(dim_mul(4, size(out, 2)), dim_mul(2, size(out, 1))));
}

static void encoder_layer(struct layer *layer)
{
	self_attention(layer);
	add(layer, output(layer), dim_mul(2, size(shape(layer, 14, "ffn_weight_1"), 0)));
}

/* Every step of every sequence meets all the matrices among the weights. */
static void recurrent(struct layer *layer)
{
	bool is_packed = !strcmp(layer->node->type->overload, "data");
	struct literal weights = argument(layer, 2 + is_packed, "params");
	int count = count_members(layer, &weights);
	dim_t each = count < 0 ? DIM_UNKNOWN : 0;

	for (int i = 0; i < count; i++)
		if (member(layer, &weights, i).count != 1)
			each = dim_add(each, dims_product(member(layer, &weights, i)));
	add(layer, output_rows(layer), each);
}

static void recurrent_cell(struct layer *layer)
{
	add(layer, output_rows(layer),
	    dim_add(dims_product(shape(layer, 2, "w_ih")), dims_product(shape(layer, 3, "w_hh"))));
}

static void (*const formulas[OP_COUNT])(struct layer *layer) = {
	[OP_ATEN_CONV1D] = conv,
	[OP_ATEN_CONV2D] = conv,
	[OP_ATEN_CONV3D] = conv,
	[OP_ATEN_CONVOLUTION_MODE] = conv,
	[OP_VISION_DEFORM_CONV] = conv,
	[OP_ATEN_CONV_TRANSPOSE1D] = conv_transpose,
	[OP_ATEN_CONV_TRANSPOSE2D] = conv_transpose,
	[OP_ATEN_CONV_TRANSPOSE3D] = conv_transpose,
	[OP_ATEN_CONVOLUTION] = convolution,
	[OP_ATEN_LINEAR] = linear,
	[OP_ATEN_BILINEAR] = bilinear,
	[OP_ATEN_MATMUL] = product,
	[OP_ATEN_MM] = product,
	[OP_ATEN_BMM] = product,
	[OP_ATEN_MV] = product,
	[OP_ATEN_DOT] = product,
	[OP_ATEN_ADDMM] = product,
	[OP_ATEN_ADDMV] = product,
	[OP_ATEN_BADDBMM] = product,
	[OP_ATEN_CDIST] = product,
	[OP_ATEN_TENSORDOT] = tensordot,
	[OP_ATEN_EINSUM] = einsum,
	[OP_ATEN_SCALED_DOT_PRODUCT_ATTENTION] = attention,
	[OP_ATEN_SCALED_DOT_PRODUCT_FLASH_ATTENTION_FOR_CPU] = attention,
	[OP_ATEN_NATIVE_MULTI_HEAD_ATTENTION] = self_attention,
	[OP_ATEN_TRANSFORMER_ENCODER_LAYER_FWD] = encoder_layer,
	[OP_ATEN_GRU] = recurrent,
	[OP_ATEN_LSTM] = recurrent,
	[OP_ATEN_RNN_TANH] = recurrent,
	[OP_ATEN_GRU_CELL] = recurrent_cell,
	[OP_ATEN_LSTM_CELL] = recurrent_cell,
	[OP_ATEN_RNN_TANH_CELL] = recurrent_cell,
};

bool count_torch_layer(struct layer *layer)
{
	if (formulas[layer->node->op])
		formulas[layer->node->op](layer);
	return formulas[layer->node->op];
}
