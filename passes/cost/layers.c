#include "ir/expansion/expansion.h"
#include "passes/cost/layer.h"

#include <string.h>

static struct dims input(const struct layer *layer, uint32_t index)
{
	const struct fact *fact = input_fact(layer, index);

	return fact ? fact->shape : DIMS_UNKNOWN;
}

static const struct attr *attr(const struct layer *layer, const char *name)
{
	return invocation_attr(layer->invocation, layer->node, name);
}

/* The weights have a filter for each output channel, with the channels of one group. */
static void conv(struct layer *layer)
{
	add(layer, output(layer), product_after_first(input(layer, layer->other)));
}

static void conv_transpose(struct layer *layer)
{
	add(layer, input(layer, 0), product_after_first(input(layer, 1)));
}

static void matmul(struct layer *layer)
{
	add(layer, output(layer), size(input(layer, 0), -1));
}

/* A transposed batch moves the first axis next to the last. */
static void fused_matmul(struct layer *layer)
{
	struct dims left = input(layer, 0);
	int inner = -1;

	if (attr_int(attr(layer, "transA"), 0) && left.count > 1)
		inner = attr_int(attr(layer, "transBatchA"), 0) ? 0 : -2;
	add(layer, output(layer), size(left, inner));
}

static void gemm(struct layer *layer)
{
	add(layer, input(layer, 0), size(output(layer), 1));
}

/* Every step of every sequence meets all of W and R. */
static void recurrent(struct layer *layer)
{
	struct dims data = input(layer, 0);

	add(layer, DIMS(size(data, 0), size(data, 1)),
	    dim_add(dims_product(input(layer, 1)), dims_product(input(layer, 2))));
}

static void linear_model(struct layer *layer)
{
	const struct attr *coefficients = attr(layer, "coefficients");
	struct dims data = input(layer, 0);

	add(layer, DIMS(data.count == 1 ? 1 : size(data, 0)),
	    coefficients ? coefficients->count : DIM_UNKNOWN);
}

static void no_products(struct layer *layer)
{
}

/* The size that an operand gives to a subscript; 1 if it lacks it. */
static dim_t subscript_size(const char *term, struct dims shape, char letter)
{
	const char *found = strchr(term, letter), *ellipsis = strchr(term, '.');

	if (!found)
		return 1;
	return size(shape,
		    ellipsis && ellipsis < found ? -(int)strlen(found) : (int)(found - term));
}

/* Each element of the output is a sum over the subscripts that the output lacks. */
void count_einsum(struct layer *layer, const char *text, int operands, struct dims left,
		  struct dims right)
{
	g_autoptr(GString) equation = g_string_new(text);

	g_string_replace(equation, " ", "", 0);
	g_string_replace(equation, "->", ",", 1);
	g_auto(GStrv) terms = g_strsplit(equation->str, ",", 3);
	dim_t summed = 1;

	if (operands < 2)
		return;
	if (operands > 2 || g_strv_length(terms) < 2 ||
	    (terms[2] && !strchr(terms[2], '.') && strchr(equation->str, '.'))) {
		layer->macs.doubt = "the count depends on the order of the sums";
		return;
	}
	for (int letter = 'A'; letter <= 'z'; letter++) {
		dim_t a = subscript_size(terms[0], left, (char)letter);
		dim_t b = subscript_size(terms[1], right, (char)letter);
		bool is_kept =
			terms[2] ? strchr(terms[2], letter) != NULL
				 : strchr(equation->str, letter) == strrchr(equation->str, letter);

		if (!is_kept)
			summed = dim_mul(summed, a == 1 ? b : b == 1 ? a : dim_max(a, b));
	}
	add(layer, output(layer), summed);
}

static void einsum(struct layer *layer)
{
	count_einsum(layer, attr_string(attr(layer, "equation"), ""), layer->node->n_in,
		     input(layer, 0), input(layer, 1));
}

static dim_t cached(const struct layer *layer, int axis)
{
	return input_fact(layer, layer->other) ? size(input(layer, layer->other), axis) : 0;
}

/* Each element of the queries meets every key, and each of the output every value. */
static void attend(struct layer *layer, struct dims queries, dim_t keys)
{
	add(layer, queries, keys);
	add(layer, output(layer), keys);
}

static void attention(struct layer *layer)
{
	attend(layer, input(layer, 0), dim_add(size(input(layer, 1), -2), cached(layer, 2)));
}

static const char *const shared_cache = "the data decides how much of its cache is in use";

static void multi_head_attention(struct layer *layer)
{
	enum {
		PAST_LENGTH = 8
	};
	struct dims keys = input(layer, 1);

	if (input_fact(layer, PAST_LENGTH))
		layer->macs.doubt = shared_cache;
	else if (!input_fact(layer, 1))
		attend(layer, output(layer), dim_add(size(input(layer, 0), 1), cached(layer, 2)));
	else
		attend(layer, input(layer, 0),
		       keys.count == 4 ? keys.at[2] : dim_add(size(keys, 1), cached(layer, 2)));
}

static void group_query_attention(struct layer *layer)
{
	enum {
		TOTAL_LENGTH = 6
	};
	const struct fact *total = input_fact(layer, TOTAL_LENGTH);

	if (total && total->n_contents == 1 && total->contents[0].divisor == 1)
		attend(layer, output(layer), total->contents[0].dim);
	else if (!input_fact(layer, layer->other))
		attend(layer, output(layer), size(input(layer, 0), 1));
	else
		layer->macs.doubt = shared_cache;
}

/* It projects its input to queries, keys and values first. */
static void self_attention(struct layer *layer)
{
	const struct attr *widths = attr(layer, "qkv_hidden_sizes");
	struct dims data = input(layer, 0);
	dim_t values = size(output(layer), 2), queries = values;

	if (widths && widths->kind == ATTR_INT && widths->count)
		queries = dim_const(widths->ints[0]);
	if (attr_int(attr(layer, "past_present_share_buffer"), 0))
		layer->macs.doubt = shared_cache;
	add(layer, data, size(input(layer, 1), 1));
	add(layer, DIMS(size(data, 0), size(data, 1), dim_add(queries, values)),
	    dim_add(size(data, 1), cached(layer, 3)));
}

/* `other` is the input with the weights or the cache. A layer without a row has an unknown cost. */
static const struct {
	void (*count)(struct layer *layer);
	uint32_t other;
} rows[OP_COUNT] = {
	[OP_CONV] = { conv, 1 },
	[OP_CONV_INTEGER] = { conv, 1 },
	[OP_QLINEAR_CONV] = { conv, 3 },
	[OP_DEFORM_CONV] = { conv, 1 },
	[OP_CAUSAL_CONV_WITH_STATE] = { conv, 1 },
	[OP_MS_FUSED_CONV] = { conv, 1 },
	[OP_MS_NHWC_CONV] = { conv, 1 },
	[OP_MS_NHWC_FUSED_CONV] = { conv, 1 },
	[OP_MS_QLINEAR_CONV] = { conv, 3 },
	[OP_CONV_TRANSPOSE] = { conv_transpose },
	[OP_MATMUL] = { matmul },
	[OP_MATMUL_INTEGER] = { matmul },
	[OP_QLINEAR_MATMUL] = { matmul },
	[OP_MS_GEMM_FAST_GELU] = { matmul },
	[OP_MS_DYNAMIC_QUANTIZE_MATMUL] = { matmul },
	[OP_MS_MATMUL_INTEGER_TO_FLOAT] = { matmul },
	[OP_MS_MATMUL_INTEGER16] = { matmul },
	[OP_MS_MATMUL_NBITS] = { matmul },
	[OP_MS_MATMUL_BNB4] = { matmul },
	[OP_MS_CDIST] = { matmul },
	[OP_MS_FUSED_MATMUL] = { fused_matmul },
	[OP_MS_FUSED_MATMUL_ACTIVATION] = { fused_matmul },
	[OP_MS_TRANSPOSE_MATMUL] = { fused_matmul },
	[OP_GEMM] = { gemm },
	[OP_MS_FUSED_GEMM] = { gemm },
	[OP_MS_QGEMM] = { gemm },
	[OP_MS_GEMM_FLOAT8] = { gemm },
	[OP_EINSUM] = { einsum },
	[OP_RNN] = { recurrent },
	[OP_GRU] = { recurrent },
	[OP_LSTM] = { recurrent },
	[OP_MS_DYNAMIC_QUANTIZE_LSTM] = { recurrent },
	[OP_ATTENTION] = { attention, 4 },
	[OP_FLEX_ATTENTION] = { attention, 4 },
	[OP_MS_ATTENTION] = { self_attention, 4 },
	[OP_MS_QATTENTION] = { self_attention, 8 },
	[OP_MS_MULTI_HEAD_ATTENTION] = { multi_head_attention, 6 },
	[OP_MS_GROUP_QUERY_ATTENTION] = { group_query_attention, 3 },
	[OP_LINEAR_CLASSIFIER] = { linear_model },
	[OP_LINEAR_REGRESSOR] = { linear_model },
	[OP_TREE_ENSEMBLE] = { no_products },
	[OP_TREE_ENSEMBLE_CLASSIFIER] = { no_products },
	[OP_TREE_ENSEMBLE_REGRESSOR] = { no_products },
};

static void add_product(struct layer_macs *sum, struct product product)
{
	if (sum->count < (int)G_N_ELEMENTS(sum->products))
		sum->products[sum->count++] = product;
	else
		sum->doubt = "it has too many layers";
}

static struct layer_macs expanded_macs(struct shapes *shapes, const struct node *node)
{
	g_auto(Arena) arena = { 0 };
	struct expansion expansion;
	struct layer_macs sum = { 0 };

	if (!node_expand(shapes, node, &arena, &expansion, NULL))
		return (struct layer_macs){ .doubt = "its sizes are unknown" };
	for (const struct node *part = expansion.first; part && !sum.doubt; part = part->next) {
		struct layer_macs macs = layer_macs(shapes, NULL, part);

		sum.doubt = macs.doubt;
		for (int i = 0; i < macs.count; i++)
			add_product(&sum, macs.products[i]);
	}
	return sum;
}

struct layer_macs layer_macs(struct shapes *shapes, const struct invocation *invocation,
			     const struct node *node)
{
	struct layer layer = { shapes, invocation, node, rows[node->op].other };

	if (node->op == OP_EXPANDED && node_traits(node)->family == FAMILY_LAYER)
		return expanded_macs(shapes, node);
	if (node->op == OP_UNKNOWN)
		layer.macs.doubt = "the op is unknown";
	else if (rows[node->op].count)
		rows[node->op].count(&layer);
	else if (node_traits(node)->family == FAMILY_LAYER && !count_torch_layer(&layer))
		layer.macs.doubt = "there is no formula for this op";
	for (int i = 0; i < layer.macs.count && !layer.macs.doubt; i++)
		if (!product_is_known(layer.macs.products[i]))
			layer.macs.doubt = "a size is unknown or too large";
	return layer.macs;
}
