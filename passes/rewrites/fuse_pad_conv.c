/* A Conv pads with zeros itself, and so can an AveragePool. A MaxPool pads with minus infinity. */
#include "passes/rewrites/fusion.h"

static bool pads_with_zeros(struct rewriter *rw, const struct node *pad)
{
	double fill = attr_float(node_attr(pad, "value"), 0);

	return !strcmp(attr_string(node_attr(pad, "mode"), "constant"), "constant") &&
	       (!node_input(pad, 2) || constant_number(rw, pad->in[2], 1, &fill)) && fill == 0;
}

static bool is_modest(int64_t width)
{
	return width >= 0 && width <= INT32_MAX;
}

/* Adds the Pad's widths to `pads`, which are a window's: they leave out batch and channels. */
static bool add_widths(struct rewriter *rw, const struct node *pad, struct ints *pads)
{
	int spatial = pads->count / 2, rank = spatial + 2;
	struct ints widths, axes;

	if (!optional_list(rw, pad, "pads", 1, &widths) ||
	    !optional_list(rw, pad, "axes", 3, &axes))
		return false;
	while (!node_input(pad, 3) && axes.count < rank) {
		axes.at[axes.count] = axes.count;
		axes.count++;
	}
	if (widths.count != 2 * axes.count || !axes_as_bits(&axes, rank))
		return false;
	for (int i = 0; i < widths.count; i++) {
		int64_t axis = (axes.at[i % axes.count] + rank) % rank;

		if (!is_modest(widths.at[i]) || (axis < 2 && widths.at[i]))
			return false;
		if (axis >= 2)
			pads->at[i / axes.count * spatial + axis - 2] += widths.at[i];
	}
	return true;
}

static bool read_own_pads(struct rewriter *rw, const struct node *node, int spatial,
			  struct ints *pads)
{
	const char *mode = attr_string(node_attr(node, "auto_pad"), "NOTSET");

	if (!optional_list(rw, node, "pads", UINT32_MAX, pads))
		return false;
	if (!pads->count)
		*pads = (struct ints){ .count = 2 * spatial };
	for (int i = 0; i < pads->count; i++)
		if (!is_modest(pads->at[i]))
			return false;
	return pads->count == 2 * spatial &&
	       (!strcmp(mode, "NOTSET") || (!strcmp(mode, "VALID") && all_are(pads, 0)));
}

/* Runtimes refuse a pool whose padding is as wide as its window. */
static bool pool_can_pad(struct rewriter *rw, const struct node *pool, const struct ints *pads)
{
	struct ints kernel, dilations;

	if (attr_int(node_attr(pool, "ceil_mode"), 0) ||
	    !optional_list(rw, pool, "kernel_shape", UINT32_MAX, &kernel) ||
	    !optional_list(rw, pool, "dilations", UINT32_MAX, &dilations) ||
	    !all_are(&dilations, 1) || 2 * kernel.count != pads->count)
		return false;
	for (int i = 0; i < pads->count; i++)
		if (pads->at[i] >= kernel.at[i % kernel.count])
			return false;
	return true;
}

/* They also refuse an empty image, such as a cache before the first step. */
static bool may_be_empty(struct dims shape)
{
	for (int i = 2; i < shape.count; i++)
		if (shape.at[i] == 0 ||
		    (dim_as_symbol(shape.at[i]) && dim_as_symbol(shape.at[i])->min < 1))
			return true;
	return false;
}

static const char *fuse_pad_conv(struct rewriter *rw, struct node *node)
{
	const struct node *pad = sole_producer(rw, node->in[0], OP_PAD);
	bool is_pool = node->op == OP_AVERAGE_POOL;
	struct ints pads;

	if (!pad || !pads_with_zeros(rw, pad))
		return NULL;
	struct dims shape = rw_fact(rw, pad->in[0])->shape;
	int rank = MAX(shape.count, rw_fact(rw, node_input(node, 1))->shape.count);

	if (rank < 3 || rank > MAX_RANK || may_be_empty(shape) ||
	    !read_own_pads(rw, node, rank - 2, &pads))
		return NULL;
	if (is_pool && !all_are(&pads, 0) && !attr_int(node_attr(node, "count_include_pad"), 0))
		return NULL;
	if (!add_widths(rw, pad, &pads) || (is_pool && !pool_can_pad(rw, node, &pads)))
		return NULL;
	rw_set_input(rw, node, 0, pad->in[0]);
	rw_remove_attr(rw, node, "auto_pad");
	rw_set_attr(rw, node, rw_attr_ints(rw, "pads", pads.at, pads.count));
	if (is_pool)
		rw_set_attr(rw, node, rw_attr_int(rw, "count_include_pad", 1));
	return is_pool ? "the AveragePool can pad with zeros itself"
		       : "the Conv can pad with zeros itself";
}

const struct pass pass_fuse_pad_conv = {
	.name = "fuse-pad-conv",
	.summary = "fold a Pad with zeros into the Conv or AveragePool after it",
	.match = OPS(OP_CONV, OP_AVERAGE_POOL),
	.rewrite = fuse_pad_conv,
};
