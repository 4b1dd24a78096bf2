/* Takes a part straight from where it comes from, and cuts a tensor once instead of many times. */
#include "passes/rewrites/movement.h"

/* Narrows `first` to the part of its result that `second` takes. */
static bool compose(struct cut *first, struct cut second, dim_t size)
{
	if (clamp_cut(first, size)) {
		if (!clamp_cut(&second, first->end - first->start))
			return false;
	} else if (first->step != 1 || second.step != 1 || first->start < 0 || first->end < 0 ||
		   second.start < 0 || second.end < 0 || second.start > INT32_MAX ||
		   first->start > INT32_MAX) {
		return false;
	}
	if (second.end < first->end - first->start)
		first->end = first->start + second.end;
	first->start += second.start;
	return true;
}

static const char *merge_pair(struct rewriter *rw, struct node *outer, const struct cuts *second)
{
	const struct node *inner = rw_producer(rw, outer->in[0], OP_SLICE);
	struct cuts cuts;

	if (!inner || !value_has_one_use(outer->in[0]) || !slice_cuts(rw, inner, &cuts))
		return NULL;
	for (int i = 0; i < second->count; i++) {
		struct cut cut = second->at[i];
		int k = 0;

		while (k < cuts.count && cuts.at[k].axis != cut.axis)
			k++;
		if (k == cuts.count)
			cuts.at[cuts.count++] = cut;
		else if (!compose(&cuts.at[k], cut,
				  size_along(rw_shape(rw, inner->in[0]), cut.axis)))
			return NULL;
	}
	replace_with_slice(rw, outer, inner->in[0], &cuts);
	return "two Slices are one";
}

/* The operand of the Concat that made `whole` in which all the cut lies. Moves the cut there. */
static struct value *operand_holding(struct rewriter *rw, const struct value *whole,
				     struct cut *cut)
{
	const struct node *concat = rw_producer(rw, whole, OP_CONCAT);
	struct dims shape = concat ? rw_shape(rw, whole) : DIMS_UNKNOWN;
	int64_t axis = concat ? attr_int(node_attr(concat, "axis"), 1) : 0;

	if (!concat || concat->n_in > MAX_FAN || !resolve_axis(&axis, shape.count) ||
	    axis != cut->axis || cut->step != 1)
		return NULL;
	clamp_cut(cut, size_along(shape, axis));
	for (uint32_t i = 0; i < concat->n_in && cut->start >= 0 && cut->end > cut->start; i++) {
		dim_t size = size_along(rw_shape(rw, concat->in[i]), axis);

		if (!dim_is_const(size) || size < 0)
			return NULL;
		if (cut->end <= size)
			return concat_is_shaped_by(rw, concat, axis, concat->in[i]) ? concat->in[i]
										    : NULL;
		cut->start -= size;
		cut->end -= size;
	}
	return NULL;
}

static const char *slice_operand(struct rewriter *rw, struct node *slice, struct cut cut)
{
	struct value *operand = operand_holding(rw, slice->in[0], &cut);

	if (!operand)
		return NULL;
	if (cut.start == 0 && cut.end == size_along(rw_shape(rw, operand), cut.axis))
		rw_replace(rw, slice->out[0], operand);
	else
		replace_with_slice(rw, slice, operand, &(struct cuts){ 1, { cut } });
	return "the Slice lies in one operand of the Concat";
}

static const char *gather_operand(struct rewriter *rw, struct node *gather)
{
	struct cut cut = { attr_int(node_attr(gather, "axis"), 0), .step = 1 };
	struct ints indices;

	if (!rw_producer(rw, gather->in[0], OP_CONCAT) ||
	    !known_ints(rw, gather->in[1], &indices) || indices.count != 1 ||
	    indices.at[0] == INT64_MAX ||
	    !resolve_axis(&cut.axis, rw_shape(rw, gather->in[0]).count))
		return NULL;
	cut.start = indices.at[0];
	cut.end = cut.start == -1 ? INT64_MAX : cut.start + 1;
	struct value *operand = operand_holding(rw, gather->in[0], &cut);
	int rank = rw_shape(rw, gather->in[1]).count;

	if (!operand || rank < 0 || rank > 1)
		return NULL;
	if (rank == 1 && size_along(rw_shape(rw, operand), cut.axis) == 1)
		rw_replace(rw, gather->out[0], operand);
	else
		replace_with_gather(rw, gather, operand, cut.axis, cut.start, rank);
	return "the Gather reads one operand of the Concat";
}

struct part {
	struct node *slice;
	int64_t start, end;
	guint place; /* in the sweep */
};

static int by_start(const void *a, const void *b)
{
	const struct part *left = a, *right = b;

	if (left->start != right->start)
		return left->start < right->start ? -1 : 1;
	return left->place < right->place ? -1 : 1;
}

/* The Slices of this block so far that cut the same tensor along this axis only; 0 if too many. */
static int list_parts(struct rewriter *rw, const struct node *last, int64_t axis, dim_t size,
		      struct part *parts)
{
	int count = 0, users = 0;

	for_each_use (use, last->in[0]) {
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(rw->state, use->node));
		struct cuts cuts;

		if (++users > MAX_FAN)
			return 0;
		if (place && use_index(use) == 0 && use->node->block == last->block &&
		    slice_cuts(rw, use->node, &cuts) && cuts.count == 1 && cuts.at->axis == axis &&
		    clamp_cut(cuts.at, size) && cuts.at->start < cuts.at->end)
			parts[count++] =
				(struct part){ use->node, cuts.at->start, cuts.at->end, place };
	}
	qsort(parts, count, sizeof(*parts), by_start);
	return count;
}

static const char *split_once(struct rewriter *rw, struct node *last, int64_t axis)
{
	struct value *data = last->in[0], *outputs[MAX_FAN];
	dim_t size = size_along(rw_shape(rw, data), axis);
	int64_t sizes[MAX_FAN], covered = 0;
	struct part parts[MAX_FAN];
	const struct part *first = parts;
	int listed = list_parts(rw, last, axis, size, parts), count = 0;

	for (int i = 0; i < listed; i++) {
		if (parts[i].start != covered)
			continue;
		covered = parts[i].end;
		parts[count++] = parts[i];
	}
	if (count < 2 || covered != size)
		return NULL;
	for (int i = 0; i < count; i++) {
		sizes[i] = parts[i].end - parts[i].start;
		outputs[i] = parts[i].slice->out[0];
		first = parts[i].place < first->place ? &parts[i] : first;
	}
	for (int i = 0; i < count; i++)
		if (&parts[i] != first)
			edit_remove_node(rw->graph, parts[i].slice);
	struct node *split =
		rw_replace_node_as(rw, first->slice, (struct value_list){ count, outputs },
				   node_with_list(rw, OP_SPLIT, data, "split", sizes, count));

	rw_set_attr(rw, split, rw_attr_int(rw, "axis", axis));
	return "these Slices are the parts of one Split";
}

static const char *merge_slices(struct rewriter *rw, struct node *node)
{
	struct cuts cuts;

	if (node_is_unused(node))
		return NULL;
	if (node->op == OP_GATHER)
		return gather_operand(rw, node);
	if (!slice_cuts(rw, node, &cuts))
		return NULL;
	const char *reason = merge_pair(rw, node, &cuts);

	if (reason || cuts.count != 1)
		return reason;
	reason = slice_operand(rw, node, cuts.at[0]);
	if (reason)
		return reason;
	g_hash_table_insert(rw->state, node, GUINT_TO_POINTER(g_hash_table_size(rw->state) + 1));
	return split_once(rw, node, cuts.at[0].axis);
}

/* The state gives each Slice that the sweep has passed its place, from 1. */
static void *begin(struct rewriter *rw G_GNUC_UNUSED)
{
	return g_hash_table_new(NULL, NULL);
}

const struct pass pass_merge_slices = {
	.name = "merge-slices",
	.summary = "merge a Slice with the Slice or Concat before it, or with those beside it",
	.match = OPS(OP_SLICE, OP_GATHER),
	.rewrite = merge_slices,
	.begin = begin,
	.end = (GDestroyNotify)g_hash_table_unref,
};
