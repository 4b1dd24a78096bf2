/*
 * (x - mean) / sqrt(variance + epsilon) becomes a LayerNormalization whose scale is all ones. That
 * then takes over a Mul and an Add after it, in a rewrite each.
 */
#include "ir/graph/equal.h"
#include "passes/rewrites/fusion.h"

enum {
	FIRST_LAYER_NORM_OPSET = 17,
	MAX_MATCHED = 24,
	MAX_FILLED = 1 << 16, /* elements of a scale or a bias that we make from one number */
};

struct match {
	struct rewriter *rw;
	const struct node *nodes[MAX_MATCHED];
	int n_nodes;
	struct value *x;
	const struct fact *fact; /* of x */
	int axis;
	double epsilon;
};

static const struct node *take(struct match *match, const struct value *value, enum op op)
{
	const struct node *node = local_producer(match->rw, value, op);

	if (!node || match->n_nodes == MAX_MATCHED)
		return NULL;
	return match->nodes[match->n_nodes++] = node;
}

static bool is_matched(const struct match *match, const struct node *node)
{
	for (int i = 0; i < match->n_nodes; i++)
		if (match->nodes[i] == node)
			return true;
	return node == match->rw->at;
}

/* Whether nothing but the pattern itself reads its intermediate values. */
static bool is_closed(const struct match *match)
{
	for (int i = 0; i < match->n_nodes; i++)
		for_each_use (use, match->nodes[i]->out[0])
			if (!is_matched(match, use->node))
				return false;
	return true;
}

/* The first of the axes that the node averages and keeps, if they are the last ones; or -1. */
static int first_averaged_axis(struct rewriter *rw, const struct node *node, int rank)
{
	struct ints axes;

	if (node->op == OP_GLOBAL_AVERAGE_POOL)
		return rank > 2 ? 2 : -1;
	if (!attr_int(node_attr(node, "keepdims"), 1) || !optional_list(rw, node, "axes", 1, &axes))
		return -1;
	uint64_t bits = axes_as_bits(&axes, rank);

	return bits && __builtin_ctzll(bits) == rank - axes.count ? rank - axes.count : -1;
}

/* Gives what is averaged. All averages of one match cover the same axes. */
static struct value *match_average(struct match *match, const struct value *value)
{
	const struct node *node = take(match, value, OP_REDUCE_MEAN);

	node = node ? node : take(match, value, OP_GLOBAL_AVERAGE_POOL);
	if (!node)
		return NULL;
	const struct fact *fact = rw_fact(match->rw, node->in[0]);
	int axis = first_averaged_axis(match->rw, node, fact->shape.count);

	if (!match->x) {
		match->x = node->in[0];
		match->fact = fact;
		match->axis = axis;
	}
	return axis >= 0 && axis == match->axis ? node->in[0] : NULL;
}

static bool match_mean(struct match *match, const struct value *value)
{
	const struct value *averaged = match_average(match, value);

	return averaged && averaged == match->x;
}

static bool match_centred(struct match *match, const struct value *value)
{
	const struct node *sub = take(match, value, OP_SUB);

	return sub && match_mean(match, sub->in[1]) && sub->in[0] == match->x;
}

static bool is_number(const struct match *match, const struct value *value, double wanted)
{
	double number;

	return constant_number(match->rw, value, match->fact->shape.count, &number) &&
	       number == wanted;
}

static bool match_variance(struct match *match, const struct value *value)
{
	const struct value *square = match_average(match, value);
	const struct node *pow = take(match, square, OP_POW), *mul = take(match, square, OP_MUL);

	if (pow)
		return is_number(match, pow->in[1], 2) && match_centred(match, pow->in[0]);
	return mul && match_centred(match, mul->in[0]) && match_centred(match, mul->in[1]);
}

static bool match_deviation(struct match *match, const struct value *value)
{
	const struct node *root = take(match, value, OP_SQRT);
	const struct node *add = root ? take(match, root->in[0], OP_ADD) : NULL;
	int side = add && rw_constant(match->rw, add->in[0]);

	return add &&
	       constant_number(match->rw, add->in[!side], match->fact->shape.count,
			       &match->epsilon) &&
	       match_variance(match, add->in[side]);
}

static bool match_inverse_deviation(struct match *match, const struct value *value)
{
	const struct node *reciprocal = take(match, value, OP_RECIPROCAL);
	const struct node *div = take(match, value, OP_DIV);

	if (reciprocal)
		return match_deviation(match, reciprocal->in[0]);
	return div && is_number(match, div->in[0], 1) && match_deviation(match, div->in[1]);
}

/* A LayerNormalization of doubles would take its statistics in float. */
static bool is_fusable(const struct match *match)
{
	return is_float_or_half(match->fact->dtype) && is_closed(match);
}

static struct dims normalized_dims(const struct match *match)
{
	return dims_slice(match->fact->shape, match->axis, match->fact->shape.count);
}

static bool can_fill(const struct match *match)
{
	dim_t count = dims_product(normalized_dims(match));

	return dims_all_const(normalized_dims(match)) && count > 0 && count <= MAX_FILLED;
}

static struct value *filled(const struct match *match, const char *role, double number)
{
	struct dims dims = normalized_dims(match);
	void *data;
	const struct tensor *tensor =
		rw_new_tensor(match->rw, match->fact->dtype, dims.count, dims.at, &data);

	for (int64_t i = 0; tensor && i < tensor->count; i++)
		dtype_store_real(tensor->dtype, data, i, number);
	return tensor ? rw_add_constant(match->rw, role, tensor) : NULL;
}

/* Whether it has a number for each normalized element, or is one constant for them all. */
static bool is_parameter(const struct match *match, const struct value *value)
{
	struct dims shape = rw_fact(match->rw, value)->shape, wanted = normalized_dims(match);
	int rank = match->fact->shape.count;
	double number;

	while (shape.count > wanted.count && shape.count <= rank && shape.at[0] == 1)
		shape = dims_slice(shape, 1, shape.count);
	return dims_same(shape, wanted) ||
	       (constant_number(match->rw, value, rank, &number) && can_fill(match));
}

static struct value *as_parameter(const struct match *match, const char *role, struct value *value)
{
	double number;

	return constant_number(match->rw, value, MAX_RANK, &number) && can_fill(match)
		       ? filled(match, role, number)
		       : value;
}

static const char *replace_with_norm(const struct match *match, struct value *scale,
				     struct value *bias)
{
	struct rewriter *rw = match->rw;

	rw_replace_node(
		rw, rw->at, 1,
		(struct new_node){
			OP_LAYER_NORMALIZATION, VALUES(match->x, scale, bias),
			ATTRS(rw_attr_int(rw, "axis", match->axis - match->fact->shape.count),
			      rw_attr_float(rw, "epsilon", (float)match->epsilon)) });
	return "these nodes spell out LayerNormalization";
}

static const char *fuse_quotient(struct rewriter *rw, const struct node *node, int side)
{
	struct match match = { rw };

	if (!match_centred(&match, node->in[side]) ||
	    !(node->op == OP_DIV ? match_deviation(&match, node->in[1])
				 : match_inverse_deviation(&match, node->in[!side])) ||
	    !is_fusable(&match) || !can_fill(&match))
		return NULL;
	return replace_with_norm(&match, filled(&match, "scale", 1), NULL);
}

static struct value *other_operand(const struct node *node, const struct value *operand)
{
	if (node->in[0] == operand)
		return node->in[1];
	return node->in[1] == operand ? node->in[0] : NULL;
}

/* TensorFlow writes x * gain + (bias - mean * gain), where gain is scale / deviation. */
static const char *fuse_distributed(struct rewriter *rw, const struct node *add, int side)
{
	struct match match = { rw };
	const struct node *scaled = take(&match, add->in[side], OP_MUL);
	const struct node *offset = take(&match, add->in[!side], OP_SUB);
	const struct node *moved = offset ? take(&match, offset->in[1], OP_MUL) : NULL;

	if (!scaled || !moved)
		return NULL;
	int gain_side = other_operand(scaled, moved->in[1]) != NULL;
	const struct node *gain = take(&match, moved->in[gain_side], OP_MUL);

	if (!gain || !match_mean(&match, moved->in[!gain_side]) ||
	    other_operand(scaled, gain->out[0]) != match.x)
		return NULL;
	int scale_side =
		rw_producer(rw, gain->in[0], OP_RECIPROCAL) || rw_producer(rw, gain->in[0], OP_DIV);
	struct value *scale = gain->in[scale_side], *bias = offset->in[0];

	if (!match_inverse_deviation(&match, gain->in[!scale_side]) || !is_fusable(&match) ||
	    !is_parameter(&match, scale) || !is_parameter(&match, bias) ||
	    is_matched(&match, scale->producer) || is_matched(&match, bias->producer))
		return NULL;
	scale = as_parameter(&match, "scale", scale);
	return replace_with_norm(&match, scale, as_parameter(&match, "bias", bias));
}

static bool is_all_ones(struct rewriter *rw, const struct value *value)
{
	const struct tensor *tensor = rw_constant(rw, value);
	double number;

	return tensor && tensor->count <= MAX_FILLED && tensor_is_uniform(tensor, &number) &&
	       number == 1;
}

static const char *absorb_operand(struct rewriter *rw, struct node *node, int side)
{
	const struct node *norm = sole_producer(rw, node->in[side], OP_LAYER_NORMALIZATION);
	struct value *operand = node->in[!side];
	bool scales = node->op == OP_MUL;

	if (!norm || norm->n_out != 1 || node_input(norm, 2))
		return NULL;
	struct match match = { rw, .fact = rw_fact(rw, norm->in[0]) };
	int64_t axis = attr_int(node_attr(norm, "axis"), -1), rank = match.fact->shape.count;

	if (axis < -rank || axis >= rank || !dtype_is_float(match.fact->dtype))
		return NULL;
	match.axis = axis < 0 ? axis + rank : axis;
	if (!is_parameter(&match, operand) || (scales && !is_all_ones(rw, norm->in[1])))
		return NULL;
	operand = as_parameter(&match, scales ? "scale" : "bias", operand);
	rw_replace_node(rw, node, 1,
			(struct new_node){ OP_LAYER_NORMALIZATION,
					   VALUES(norm->in[0], scales ? operand : norm->in[1],
						  scales ? NULL : operand),
					   ATTRS_OF(norm), norm });
	return scales ? "the factor is the LayerNormalization's scale"
		      : "the addend is the LayerNormalization's bias";
}

static const char *fuse_layer_norm(struct rewriter *rw, struct node *node)
{
	const char *reason = NULL;

	if (node->type->opset < FIRST_LAYER_NORM_OPSET)
		return NULL;
	if (node->op == OP_DIV)
		return fuse_quotient(rw, node, 0);
	for (int side = 0; side < 2 && !reason; side++) {
		reason = node->op == OP_MUL ? fuse_quotient(rw, node, side)
					    : fuse_distributed(rw, node, side);
		reason = reason ? reason : absorb_operand(rw, node, side);
	}
	return reason;
}

const struct pass pass_fuse_layer_norm = {
	.name = "fuse-layer-norm",
	.summary = "make one LayerNormalization of its formula, from opset 17",
	.match = OPS(OP_DIV, OP_MUL, OP_ADD),
	.rewrite = fuse_layer_norm,
};
