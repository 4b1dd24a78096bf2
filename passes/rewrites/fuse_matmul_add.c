/* A Gemm multiplies two matrices and adds a third operand, which must not enlarge the product. */
#include "passes/rewrites/fusion.h"

static bool broadcasts_to(struct dims addend, struct dims product)
{
	if (!dims_known(addend) || addend.count > product.count)
		return false;
	for (int i = 1; i <= addend.count; i++)
		if (addend.at[addend.count - i] != 1 &&
		    !dim_same(addend.at[addend.count - i], product.at[product.count - i]))
			return false;
	return true;
}

static struct node *matrix_product(struct rewriter *rw, const struct value *value)
{
	struct node *node = sole_producer(rw, value, OP_MATMUL);

	node = node ? node : sole_producer(rw, value, OP_GEMM);
	if (!node || node_input(node, 2) || rw_fact(rw, node->in[0])->shape.count != 2 ||
	    rw_fact(rw, node->in[1])->shape.count != 2)
		return NULL;
	/* The specification allows integers too, but runtimes do not. */
	enum dtype dtype = rw_fact(rw, value)->dtype;

	return is_float_or_half(dtype) || dtype == DTYPE_FLOAT64 ? node : NULL;
}

static const char *fuse_matmul_add(struct rewriter *rw, struct node *add)
{
	for (int side = 0; side < 2; side++) {
		const struct node *product = matrix_product(rw, add->in[side]);
		struct value *addend = add->in[!side];

		if (!product ||
		    !broadcasts_to(rw_fact(rw, addend)->shape, rw_fact(rw, add->in[side])->shape))
			continue;
		struct node *gemm = rw_replace_node(
			rw, add, 1,
			(struct new_node){ OP_GEMM, VALUES(product->in[0], product->in[1], addend),
					   ATTRS_OF(product), product });

		rw_remove_attr(rw, gemm, "beta");
		return "a Gemm multiplies and adds in one";
	}
	return NULL;
}

const struct pass pass_fuse_matmul_add = {
	.name = "fuse-matmul-add",
	.summary = "make a Gemm of a product of matrices and the Add after it",
	.match = OPS(OP_ADD),
	.rewrite = fuse_matmul_add,
};
