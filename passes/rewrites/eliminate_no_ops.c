/* Finds the nodes whose output is provably a value that exists already. */
#include "ir/graph/equal.h"
#include "ir/graph/paddle.h"
#include "passes/rewrites/movement.h"
#include "passes/rewrites/paddle_simplify.h"
#include "passes/rewrites/signed_zero.h"
#include "passes/rewrites/torch_simplify.h"

#include <math.h>

/* A larger constant is not read just to see whether it is all ones or zeros. */
enum {
	MAX_UNIFORM_BYTES = 1 << 20
};

struct sweep {
	struct bitset *telling_zeros; /* NULL until a sum needs it */
};

static bool keeps_shape_of(struct rewriter *rw, const struct node *node, const struct value *value)
{
	return dims_same(rw_shape(rw, value), rw_shape(rw, node->out[0]));
}

/* Whether all its elements are one number. */
static bool is_uniform(struct rewriter *rw, const struct value *value, double *number)
{
	const struct node *expand = rw_producer(rw, value, OP_EXPAND);
	const struct node *fill = rw_producer(rw, value, OP_CONSTANT_OF_SHAPE);
	const struct tensor *tensor =
		fill ? rw_filling(rw, fill) : rw_constant(rw, expand ? expand->in[0] : value);

	return tensor && tensor_bytes(tensor) <= MAX_UNIFORM_BYTES &&
	       tensor_is_uniform(tensor, number);
}

static bool zero_sign_tells(struct rewriter *rw, const struct value *value)
{
	struct sweep *sweep = rw->state;

	if (!sweep->telling_zeros)
		sweep->telling_zeros = values_with_telling_zeros(rw);
	return value->id >= sweep->telling_zeros->size ||
	       bitset_has(sweep->telling_zeros, value->id);
}

static bool is_neutral(struct rewriter *rw, const struct node *node, const struct value *operand)
{
	double number;

	if (!is_uniform(rw, operand, &number))
		return false;
	if (node->op == OP_OR || node->op == OP_XOR)
		return number == 0;
	if (node->op != OP_ADD && node->op != OP_SUB)
		return number == 1;
	if (number != 0)
		return false;
	/* x + -0 and x - 0 are x to the bit. */
	return (signbit(number) != 0) == (node->op == OP_ADD) ||
	       dtype_is_integer(rw_fact(rw, operand)->dtype) || !zero_sign_tells(rw, node->out[0]);
}

static struct value *beside_neutral(struct rewriter *rw, const struct node *node, bool commutes)
{
	for (int side = 0; side <= commutes; side++)
		if (is_neutral(rw, node, node->in[!side]) &&
		    absorbs(rw, node->in[side], node->in[!side]))
			return node->in[side];
	return NULL;
}

static struct value *only_choice(struct rewriter *rw, const struct node *where)
{
	double condition = 1;

	if (where->in[1] != where->in[2] && !is_uniform(rw, where->in[0], &condition))
		return NULL;
	struct value *chosen = where->in[condition != 0 ? 1 : 2];
	const struct value *other = where->in[condition != 0 ? 2 : 1];

	return absorbs(rw, chosen, where->in[0]) && (other == chosen || absorbs(rw, chosen, other))
		       ? chosen
		       : NULL;
}

static bool list_is_all(struct rewriter *rw, const struct node *node, const char *attr,
			uint32_t input, int64_t number)
{
	struct ints list;

	return known_list(rw, node, attr, input, &list) && all_are(&list, number);
}

static bool slices_nothing(struct rewriter *rw, const struct node *slice)
{
	struct cuts cuts;

	if (node_input(slice, 4) && !list_is_all(rw, slice, "steps", 4, 1))
		return false;
	if (keeps_shape_of(rw, slice, slice->in[0]))
		return true;
	if (!slice_cuts(rw, slice, &cuts))
		return false;
	for (int i = 0; i < cuts.count; i++)
		if (cuts.at[i].start != 0 || cuts.at[i].end != INT64_MAX)
			return false;
	return true;
}

static bool gathers_all(struct rewriter *rw, const struct node *gather)
{
	struct ints indices;

	return rw_shape(rw, gather->in[1]).count == 1 &&
	       keeps_shape_of(rw, gather, gather->in[0]) &&
	       known_ints(rw, gather->in[1], &indices) && perm_is_identity(&indices);
}

static bool resizes_nothing(struct rewriter *rw, const struct node *node)
{
	const char *mode = attr_string(node_attr(node, "coordinate_transformation_mode"), "");
	const char *policy = attr_string(node_attr(node, "keep_aspect_ratio_policy"), "stretch");
	double scale;

	/* TensorFlow's modes crop, or shift by half a pixel. */
	if (g_str_has_prefix(mode, "tf_") || strcmp(policy, "stretch") != 0)
		return false;
	if (node_input(node, 3))
		return keeps_shape_of(rw, node, node->in[0]);
	return is_uniform(rw, node_input(node, node->n_in > 2 ? 2 : 1), &scale) && scale == 1;
}

static bool pools_single_elements(struct rewriter *rw, const struct node *pool)
{
	return list_is_all(rw, pool, "kernel_shape", 1, 1) &&
	       (!node_attr(pool, "strides") || list_is_all(rw, pool, "strides", 1, 1)) &&
	       (!node_attr(pool, "pads") || list_is_all(rw, pool, "pads", 1, 0));
}

/* A cast between floats of 8 bits or fewer saturates, even to the same type. */
static bool casts_nothing(struct rewriter *rw, const struct node *cast)
{
	enum dtype from = rw_fact(rw, cast->in[0])->dtype;

	return from != DTYPE_UNKNOWN && from == rw_fact(rw, cast->out[0])->dtype &&
	       !(dtype_is_float(from) && dtype_bits(from) <= 8);
}

/* Why the output is the first input; NULL if it may not be. */
static const char *why_first_input(struct rewriter *rw, const struct node *node)
{
	struct ints perm;

	switch (node->op) {
	case OP_DROPOUT:
		return node_is_random(node) ? NULL : "Dropout does nothing in inference";
	case OP_CAST:
	case OP_CAST_LIKE:
		return casts_nothing(rw, node) ? "the input has that type already" : NULL;
	case OP_EXPAND:
	case OP_FLATTEN:
	case OP_RESHAPE:
	case OP_SQUEEZE:
	case OP_TILE:
	case OP_UNSQUEEZE:
		return keeps_shape_of(rw, node, node->in[0]) ? "the input has that shape already"
							     : NULL;
	case OP_GLOBAL_AVERAGE_POOL:
	case OP_GLOBAL_MAX_POOL:
	case OP_REDUCE_MAX:
	case OP_REDUCE_MEAN:
	case OP_REDUCE_MIN:
	case OP_REDUCE_PROD:
	case OP_REDUCE_SUM:
		return keeps_shape_of(rw, node, node->in[0]) ? "it reduces single elements" : NULL;
	case OP_AVERAGE_POOL:
	case OP_MAX_POOL:
		return pools_single_elements(rw, node) ? "each window is one element" : NULL;
	case OP_SLICE:
		return slices_nothing(rw, node) ? "the Slice takes everything" : NULL;
	case OP_GATHER:
		return gathers_all(rw, node) ? "the Gather takes everything, in order" : NULL;
	case OP_PAD:
		return list_is_all(rw, node, "pads", 1, 0) ? "all the pads are 0" : NULL;
	case OP_TRANSPOSE:
		return transpose_perm(rw, node, &perm) && perm_is_identity(&perm)
			       ? "the Transpose moves no axis"
			       : NULL;
	case OP_RESIZE:
	case OP_UPSAMPLE:
		return resizes_nothing(rw, node) ? "the scale is 1" : NULL;
	case OP_CONCAT:
	case OP_MAX:
	case OP_MEAN:
	case OP_MIN:
	case OP_SUM:
		return node->n_in == 1 ? "it has one operand" : NULL;
	case OP_SPLIT:
		return node->n_out == 1 ? "the Split has one part" : NULL;
	case OP_ABS:
	case OP_CEIL:
	case OP_FLOOR:
	case OP_RELU:
	case OP_ROUND:
	case OP_SIGN:
		return rw_producer(rw, node->in[0], node->op) ? "once is enough" : NULL;
	default:
		return NULL;
	}
}

static const char *find_equal(struct rewriter *rw, const struct node *node, struct value **equal)
{
	const struct node *inner;

	switch (node->op) {
	case OP_ADD:
	case OP_AND:
	case OP_MUL:
	case OP_OR:
	case OP_XOR:
		*equal = beside_neutral(rw, node, true);
		return "the other operand changes nothing";
	case OP_DIV:
	case OP_POW:
	case OP_SUB:
		*equal = beside_neutral(rw, node, false);
		return "the second operand changes nothing";
	case OP_WHERE:
		*equal = only_choice(rw, node);
		return "the Where always gives the same operand";
	case OP_BITWISE_NOT:
	case OP_NEG:
	case OP_NOT:
		inner = rw_producer(rw, node->in[0], node->op);
		*equal = inner ? inner->in[0] : NULL;
		return "the second negation undoes the first";
	default:
		*equal = node_input(node, 0);
		return why_first_input(rw, node);
	}
}

static const char *drop_empty_operands(struct rewriter *rw, struct node *concat)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	int64_t axis = attr_int(node_attr(concat, "axis"), 1);

	if (!resolve_axis(&axis, rw_shape(rw, concat->out[0]).count))
		return NULL;
	for (uint32_t i = 0; i < concat->n_in; i++)
		if (size_along(rw_shape(rw, concat->in[i]), axis) != 0)
			g_ptr_array_add(kept, concat->in[i]);
	if (!kept->len || kept->len == concat->n_in ||
	    !concat_is_shaped_by(rw, concat, axis, kept->pdata[0]))
		return NULL;
	replace_inputs(rw->graph, concat, kept);
	return "an empty operand adds nothing";
}

static const char *cast_to_known_type(struct rewriter *rw, struct node *node)
{
	enum dtype to = rw_fact(rw, node->in[1])->dtype;

	if (to == DTYPE_UNKNOWN)
		return NULL;
	node = rw_replace_node(rw, node, 1,
			       (struct new_node){ OP_CAST, VALUES(node->in[0]), ATTRS_OF(node) });
	rw_set_attr(rw, node, rw_attr_int(rw, "to", to));
	return "the type to cast to is known";
}

static bool reads_only_first_output(const struct node *node)
{
	for (uint32_t i = 1; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses)
			return false;
	return node_output(node, 0) && node->out[0]->uses;
}

static const char *eliminate_no_op(struct rewriter *rw, struct node *node)
{
	if (graph_is_torch(rw->graph))
		return torch_eliminate_no_op(rw, node);
	if (graph_is_paddle(rw->graph))
		return paddle_eliminate_no_op(rw, node);
	struct value *equal = NULL;

	/* Before opset 7, this attribute lines up the operands in another way. */
	if (!reads_only_first_output(node) || node_attr(node, "broadcast"))
		return NULL;
	const char *reason = find_equal(rw, node, &equal);

	if (reason && equal) {
		rw_replace(rw, node->out[0], equal);
		return reason;
	}
	if (node->op == OP_CONCAT)
		return drop_empty_operands(rw, node);
	return node->op == OP_CAST_LIKE ? cast_to_known_type(rw, node) : NULL;
}

static void *begin(struct rewriter *rw G_GNUC_UNUSED)
{
	return g_new0(struct sweep, 1);
}

static void end(void *state)
{
	g_free(((struct sweep *)state)->telling_zeros);
	g_free(state);
}

const struct pass pass_eliminate_no_ops = {
	.name = "eliminate-no-ops",
	.summary = "remove the nodes that provably change nothing",
	.knows_paddle = true,
	.rewrite = eliminate_no_op,
	.begin = begin,
	.end = end,
};
