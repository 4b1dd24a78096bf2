/* Decides what must stay float: ops that take no half, numbers that it cannot hold, and sizes. */
#include <limits.h>
#include <math.h>

#include "ir/graph/error.h"
#include "ir/graph/torch.h"
#include "passes/rewrites/conversion.h"

/* From here on a number rounds to infinity, and up to here to zero. */
static const double HALF_OVERFLOW = 65520, HALF_UNDERFLOW = 0x1p-25;
/* Beyond these a number stands for "never" in a mask or "no limit" in a Clip. */
static const double MASK_LOW = -1e9, MASK_HIGH = 1e38;

enum {
	MAX_SIZE_ELEMENTS = 16, /* of a tensor that may be a list of sizes or scales */
	NEVER = INT_MAX,
};

static int first_opset_with_half(const struct node *node)
{
	switch (node->op) {
	case OP_CUM_SUM:
		return 14;
	case OP_IS_INF:
		return 20;
	case OP_CELU:
	case OP_NON_MAX_SUPPRESSION:
	case OP_TF_IDF_VECTORIZER:
	/* These allow half at some opsets, but count, round or draw numbers too coarsely in it. */
	case OP_RANGE:
	case OP_QLINEAR_CONV:
	case OP_QLINEAR_MATMUL:
	case OP_BLACKMAN_WINDOW:
	case OP_HAMMING_WINDOW:
	case OP_HANN_WINDOW:
	case OP_MEL_WEIGHT_MATRIX:
	case OP_EYE_LIKE:
		return NEVER;
	case OP_SCATTER_ELEMENTS:
	case OP_SCATTER_ND: /* runtimes do not combine halves */
		return !strcmp(attr_string(node_attr(node, "reduction"), "none"), "none") ? 1
											  : NEVER;
	case OP_LAYER_NORMALIZATION: /* its statistics are float */
		return node_output(node, 1) || node_output(node, 2) ? NEVER : 1;
	default:
		return *node_traits(node)->domain || node_traits(node)->random ||
				       node_traits(node)->family == FAMILY_QUANTIZATION
			       ? NEVER
			       : 1;
	}
}

static input_set float_inputs(const struct node *node)
{
	switch (node->op) {
	case OP_RESIZE:
	case OP_UPSAMPLE:
	case OP_DROPOUT:
		return ~INPUT(0);
	case OP_ONE_HOT:
		return INPUT(0) | INPUT(1);
	default:
		return 0;
	}
}

/* A lone tiny number is usually an epsilon; among many weights it does not matter. */
static bool fits_in_half(struct rewriter *rw, const struct tensor *tensor)
{
	if (tensor->storage == STORED_SPARSE && tensor_is_readable(tensor))
		tensor = tensor->sparse_values;
	if (tensor->dtype != DTYPE_FLOAT32)
		return false;
	g_autoptr(GBytes) bytes = keep_going(&rw->error) ? rw_read(rw, tensor) : NULL;
	const char *data = bytes ? g_bytes_get_data(bytes, NULL) : NULL;

	for (int64_t i = 0; data && i < tensor->count; i++) {
		float number;

		memcpy(&number, data + i * sizeof(number), sizeof(number));
		if (fabsf(number) >= HALF_OVERFLOW && number > MASK_LOW && number < MASK_HIGH)
			return false;
		if (tensor->count == 1 && number != 0 && fabsf(number) <= HALF_UNDERFLOW)
			return false;
	}
	return true;
}

static void keep_unfit_constants(struct conversion *cv)
{
	for (guint i = 0; i < cv->values->len && !cv->rw->error; i++) {
		const struct value *value = cv->values->pdata[i];
		const struct tensor *tensor =
			conversion_affects(cv, value) ? stored_tensor(cv->rw, value) : NULL;

		if (tensor && !fits_in_half(cv->rw, tensor))
			bitset_add(cv->kept_values, value->id);
	}
}

static bool reads_any(const struct node *node, const struct bitset *values)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && bitset_has(values, node->in[i]->id))
			return true;
	return false;
}

static void add_outputs(struct bitset *values, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			bitset_add(values, node->out[i]->id);
}

/* Whether a huge or tiny operand can show in its result. */
static bool passes_extremes_on(const struct node *node)
{
	switch (node->op) {
	case OP_ABS:
	case OP_ADD:
	case OP_CLIP:
	case OP_MAX:
	case OP_MIN:
	case OP_NEG:
	case OP_RECIPROCAL:
	case OP_SQRT:
	case OP_SUB:
	case OP_WHERE:
		return true;
	default:
		return node_traits(node)->family == FAMILY_MOVEMENT ||
		       node_traits(node)->family == FAMILY_CONTROL;
	}
}

static void keep_users_of_unfit(struct conversion *cv, const struct block *block)
{
	for_each_node (node, block) {
		bool reads_unfit = reads_any(node, cv->kept_values);
		const struct block *nested;

		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++) {
			for (uint32_t k = 0; reads_unfit && k < nested->n_inputs; k++)
				if (conversion_affects(cv, nested->inputs[k]))
					bitset_add(cv->kept_values, nested->inputs[k]->id);
			keep_users_of_unfit(cv, nested);
			reads_unfit |= reads_any(&nested->ret, cv->kept_values);
		}
		if (reads_unfit)
			bitset_add(cv->kept_nodes, node->id);
		for (uint32_t i = 0; reads_unfit && passes_extremes_on(node) && i < node->n_out;
		     i++)
			if (conversion_affects(cv, node->out[i]))
				bitset_add(cv->kept_values, node->out[i]->id);
	}
}

static bool makes_short_list(const struct conversion *cv, const struct node *node)
{
	const struct fact *fact = node_output(node, 0) ? cv->facts[node->out[0]->id] : NULL;
	dim_t count = fact && fact->shape.count <= 1 ? dims_product(fact->shape) : DIM_UNKNOWN;

	return dim_is_const(count) && count <= MAX_SIZE_ELEMENTS && !node->has_blocks;
}

/* Half has no 2049, so arithmetic on nothing but sizes and constants stays float. */
static void keep_size_arithmetic(struct conversion *cv)
{
	g_autoptr(Bitset) sizes = bitset_new(cv->n_ids);

	for_each_graph_node (node, cv->rw->graph) {
		bool is_on_sizes = reads_any(node, sizes) && makes_short_list(cv, node);

		for (uint32_t i = 0; is_on_sizes && i < node->n_in; i++)
			is_on_sizes = !node->in[i] || bitset_has(sizes, node->in[i]->id) ||
				      rw_constant(cv->rw, node->in[i]);
		if (is_on_sizes)
			bitset_add(cv->kept_nodes, node->id);
		if (is_on_sizes || node->op == OP_SHAPE || node->op == OP_SIZE)
			add_outputs(sizes, node);
	}
}

/* So does the arithmetic that leads to an input such as the scales of a Resize. */
static void keep_scale_arithmetic(struct conversion *cv)
{
	g_autoptr(Bitset) scales = bitset_new(cv->n_ids);
	g_autoptr(GPtrArray) nodes = g_ptr_array_new();

	for_each_graph_node (node, cv->rw->graph)
		g_ptr_array_add(nodes, node);
	for (guint n = nodes->len; n-- > 0;) {
		const struct node *node = nodes->pdata[n];
		bool makes_scales = makes_short_list(cv, node) && node->op != OP_CONSTANT &&
				    bitset_has(scales, node->out[0]->id);
		input_set inputs =
			makes_scales || node->op == OP_RANGE ? ALL_INPUTS : float_inputs(node);

		if (makes_scales)
			bitset_add(cv->kept_nodes, node->id);
		for (uint32_t i = 0; i < node->n_in; i++)
			if (input_set_has(inputs, i) && conversion_affects(cv, node->in[i]))
				bitset_add(scales, node->in[i]->id);
	}
}

static const char *to_half(struct rewriter *rw)
{
	if (graph_is_torch(rw->graph))
		return rw_fail(rw, "it converts only ONNX models");
	g_auto(Conversion) cv = conversion_open(rw, DTYPE_FLOAT16);
	const struct selection *keep = rw_option_selection(rw, "keep");

	cv.fixed_inputs = float_inputs;
	cv.keeps_containers = true;
	for_each_graph_node (node, rw->graph)
		if (node->type->opset < first_opset_with_half(node) ||
		    (keep && bitset_has(keep->nodes, node->id)))
			bitset_add(cv.kept_nodes, node->id);
	keep_unfit_constants(&cv);
	keep_users_of_unfit(&cv, rw->graph->main);
	keep_size_arithmetic(&cv);
	keep_scale_arithmetic(&cv);
	return !rw->error && conversion_apply(&cv) ? "float becomes half" : NULL;
}

const struct pass pass_to_half = {
	.name = "to-half",
	.summary = "convert float to half",
	.options = { { "keep", OPTION_SELECTOR, 0, "the nodes that stay float" },
		     { "keep-io", OPTION_NUMBER, 1, "0 converts inputs and outputs too" } },
	.changes_outputs = true,
	.rewrite_model = to_half,
};
