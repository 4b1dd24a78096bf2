/* Products of matrices, and attention. */
#include "ir/expansion/paddle/nn.h"

#include <math.h>

static struct value *operand(struct expander *ex, const char *slot, const char *attr)
{
	struct value *value = ex_input(ex, slot);

	return ex_attr_int(ex, attr, 0) ? nn_transposed(ex, value) : value;
}

static void expand_matmul(struct expander *ex)
{
	struct value *product =
		EX(ex, OP_MATMUL, operand(ex, "X", "trans_x|transpose_x|transpose_X"),
		   operand(ex, "Y|Vec", "trans_y|transpose_y|transpose_Y"));

	nn_refuse(ex, ex_attr_int(ex, "head_number", 1) != 1, "several heads");
	ex_output(ex, "Out", nn_with(ex, OP_MUL, product, ex_attr_real(ex, "alpha", 1)));
}

static struct value *as_matrix(struct expander *ex, struct value *value, int axis)
{
	if (axis == 1 && ex_rank(ex, value) == 2)
		return value;
	return ex_node(ex, OP_FLATTEN, VALUES(value), ATTRS(ex_int_attr(ex, "axis", axis)));
}

/* The axes of `x` from `x_axis` on meet those of `y` before `y_axis`. */
static struct value *flat_product(struct expander *ex, struct value *x, int64_t x_axis,
				  struct value *y, int64_t y_axis)
{
	int x_rank = ex_rank(ex, x), y_rank = ex_rank(ex, y);
	int rows = ex_axis(ex, x_axis, x_rank), depth = ex_axis(ex, y_axis, y_rank);

	if (rows == x_rank - 1 && y_rank == 2 && depth == 1)
		return EX(ex, OP_MATMUL, x, y);
	struct value *product = EX(ex, OP_MATMUL, as_matrix(ex, x, rows), as_matrix(ex, y, depth));
	struct value *shape =
		ex_concat(ex, VALUES(ex_sizes(ex, x, 0, rows), ex_sizes(ex, y, depth, y_rank)), 0);

	return rows == 1 && depth == y_rank - 1 ? product : EX(ex, OP_RESHAPE, product, shape);
}

static void expand_mul(struct expander *ex)
{
	ex_output(ex, "Out",
		  flat_product(ex, ex_input(ex, "X"), ex_attr_int(ex, "x_num_col_dims", 1),
			       ex_input(ex, "Y"), ex_attr_int(ex, "y_num_col_dims", 1)));
}

static struct value *with_bias(struct expander *ex, struct value *value)
{
	struct value *bias = ex_input(ex, "Bias");

	return bias ? EX(ex, OP_ADD, value, bias) : value;
}

static void expand_fc(struct expander *ex)
{
	bool has_relu = nn_says(ex, "activation_type", "relu");
	struct value *result = with_bias(ex, flat_product(ex, ex_input(ex, "Input"),
							  ex_attr_int(ex, "in_num_col_dims", 1),
							  ex_input(ex, "W"), 1));

	nn_refuse(ex, ex_attr_int(ex, "padding_weights", 0), "padded weights");
	nn_refuse(ex, !has_relu && !nn_says(ex, "activation_type", ""),
		  "another activation than relu");
	ex_output(ex, "Out", has_relu ? EX(ex, OP_RELU, result) : result);
}

static void expand_linear(struct expander *ex)
{
	ex_output(ex, "Out",
		  with_bias(ex, EX(ex, OP_MATMUL, ex_input(ex, "Input"),
				   operand(ex, "Weight", "transpose_weight"))));
}

static void expand_addmm(struct expander *ex)
{
	struct value *product = EX(ex, OP_MATMUL, ex_input(ex, "X"), ex_input(ex, "Y"));

	ex_output(ex, "Out",
		  EX(ex, OP_ADD, nn_with(ex, OP_MUL, product, ex_attr_real(ex, "alpha|Alpha", 1)),
		     nn_with(ex, OP_MUL, ex_input(ex, "Input"), ex_attr_real(ex, "beta|Beta", 1))));
}

static void expand_dot(struct expander *ex)
{
	struct value *terms = EX(ex, OP_MUL, ex_input(ex, "X"), ex_input(ex, "Y"));

	ex_output(ex, "Out", nn_reduce(ex, OP_REDUCE_SUM, terms, INTS(-1), false));
}

/* Paddle's 9 stands for the first axis of size 3. */
static int cross_axis(struct expander *ex, const struct value *x)
{
	int64_t axis = ex_attr_int(ex, "dim|axis", 9);
	int rank = ex_rank(ex, x);

	if (axis == 9)
		for (axis = 0; axis < rank - 1 && ex_size(ex, x, (int)axis) != 3;)
			axis++;
	return ex_axis(ex, axis, rank);
}

static void expand_cross(struct expander *ex)
{
	struct value *x = ex_input(ex, "X"), *y = ex_input(ex, "Y");
	int axis = cross_axis(ex, x);
	struct value *next = ex_vector(ex, INTS(1, 2, 0));

	if (ex_size(ex, x, axis) != 3)
		ex_fail(ex, "its vectors do not have 3 elements");
	struct value *turned = EX(ex, OP_SUB, EX(ex, OP_MUL, x, ex_gather(ex, y, next, axis)),
				  EX(ex, OP_MUL, y, ex_gather(ex, x, next, axis)));

	ex_output(ex, "Out", ex_gather(ex, turned, next, axis));
}

static struct value *einsum(struct expander *ex, const char *equation, struct value_list operands)
{
	return ex_node(ex, OP_EINSUM, operands, ATTRS(ex_text_attr(ex, "equation", equation)));
}

static void expand_einsum(struct expander *ex)
{
	ex_output(ex, "Out",
		  einsum(ex, ex_attr_text(ex, "equation", ""), ex_inputs(ex, "Operands")));
}

static void expand_bilinear(struct expander *ex)
{
	struct value_list operands =
		VALUES(ex_input(ex, "X"), ex_input(ex, "Weight"), ex_input(ex, "Y"));

	ex_output(ex, "Out", with_bias(ex, einsum(ex, "bi,oij,bj->bo", operands)));
}

/* The last query sees the last key, and each earlier one a key less. */
static struct value *hide_the_future(struct expander *ex, struct value *scores)
{
	struct value *queries = nn_size(ex, scores, -2), *keys = nn_size(ex, scores, -1);
	struct value *last =
		EX(ex, OP_ADD, ex_count_to(ex, queries), EX(ex, OP_SUB, keys, queries));
	struct value *is_later =
		EX(ex, OP_GREATER, ex_count_to(ex, keys), ex_unsqueeze(ex, last, INTS(1)));

	return EX(ex, OP_WHERE, is_later, nn_number(ex, scores, -INFINITY), scores);
}

/* Gives keys or values [batch, length, heads, depth] a head for each of the queries'. */
static struct value *spread_heads(struct expander *ex, struct value *value, struct value *queries)
{
	struct value *heads = nn_size(ex, queries, 2);
	struct value *share = EX(ex, OP_DIV, heads, nn_size(ex, value, 2));

	if (ex_is_known(share) && ex_known_int(ex, share, "the heads") == 1)
		return value;
	return ex_gather(ex, value, EX(ex, OP_DIV, ex_count_to(ex, heads), share), 2);
}

static void expand_flash_attention(struct expander *ex)
{
	struct value *queries = ex_input(ex, "q"), *mask = ex_input(ex, "attn_mask");
	struct value *keys = spread_heads(ex, ex_input(ex, "k"), queries);
	struct value *values = spread_heads(ex, ex_input(ex, "v"), queries);
	double scale = pow((double)ex_size(ex, queries, 3), -0.5);
	struct value *scores =
		EX(ex, OP_MATMUL,
		   ex_transpose(ex, nn_with(ex, OP_MUL, queries, scale), INTS(0, 2, 1, 3)),
		   ex_transpose(ex, keys, INTS(0, 2, 3, 1)));

	nn_refuse(ex, ex_attr_real(ex, "dropout", 0) > 0 && !ex_attr_int(ex, "is_test", 0),
		  "dropout");
	if (mask)
		scores = EX(ex, OP_ADD, scores, mask);
	if (ex_attr_int(ex, "causal", 0))
		scores = hide_the_future(ex, scores);
	values = EX(ex, OP_MATMUL, EX(ex, OP_SOFTMAX, scores),
		    ex_transpose(ex, values, INTS(0, 2, 1, 3)));
	ex_output(ex, "out", ex_transpose(ex, values, INTS(0, 2, 1, 3)));
}

const struct op_definition paddle_products[] = {
	PADDLE_OP("matmul", expand_matmul, FAMILY_LAYER, "X Y", "Out"),
	DESC_OP("matmul_v2", expand_matmul, FAMILY_LAYER, "X Y", "Out"),
	PIR_OP("legacy_matmul", expand_matmul, FAMILY_LAYER, "X Y", "Out"),
	PADDLE_OP("bmm", expand_matmul, FAMILY_LAYER, "X Y", "Out"),
	PADDLE_OP("mv", expand_matmul, FAMILY_LAYER, "X Vec", "Out"),
	DESC_OP("mul", expand_mul, FAMILY_LAYER, "X Y", "Out"),
	PIR_OP("matmul_with_flatten", expand_mul, FAMILY_LAYER, "X Y", "Out"),
	PADDLE_OP("fc", expand_fc, FAMILY_LAYER, "Input W Bias?", "Out"),
	PIR_OP("linear_v2", expand_linear, FAMILY_LAYER, "Input Weight Bias?", "Out"),
	PADDLE_OP("addmm", expand_addmm, FAMILY_LAYER, "Input X Y", "Out"),
	PIR_OP("baddbmm", expand_addmm, FAMILY_LAYER, "Input X Y", "Out"),
	PADDLE_OP("dot", expand_dot, FAMILY_LAYER, "X Y", "Out"),
	PADDLE_OP("cross", expand_cross, FAMILY_ARITHMETIC, "X Y", "Out"),
	PADDLE_OP("einsum", expand_einsum, FAMILY_LAYER, "Operands*", "Out InnerCache*~ XShape*~"),
	DESC_OP("bilinear_tensor_product", expand_bilinear, FAMILY_LAYER, "X Y Weight Bias?",
		"Out"),
	PIR_OP("bilinear", expand_bilinear, FAMILY_LAYER, "X Y Weight Bias?", "Out"),
	PADDLE_OP("flash_attn", expand_flash_attention, FAMILY_LAYER,
		  "q k v fixed_seed_offset? attn_mask?", "out softmax~ softmax_lse~ seed_offset~"),
	{ 0 },
};
