/* A sequence whose members are known need not be built. */
#include "passes/rewrites/movement.h"
#include "passes/rewrites/torch_simplify.h"

static bool known_position(struct rewriter *rw, const struct value *value, dim_t length,
			   int64_t *position)
{
	struct ints list;

	if (!known_ints(rw, value, &list) || list.count != 1 || !dim_is_const(length) || length < 0)
		return false;
	*position = list.at[0] < 0 ? list.at[0] + length : list.at[0];
	return *position >= 0 && *position < length;
}

static const char *take_part(struct rewriter *rw, struct node *at, const struct node *split)
{
	const struct fact *sequence = rw_fact(rw, at->in[0]);
	int64_t axis = attr_int(node_attr(split, "axis"), 0), position;
	struct cut cut = { .step = 1 };

	if (!sequence->member || !known_position(rw, at->in[1], sequence->length, &position) ||
	    position > MAX_SEQUENCE_MEMBERS ||
	    !resolve_axis(&axis, rw_shape(rw, split->in[0]).count))
		return NULL;
	if (!attr_int(node_attr(split, "keepdims"), 1)) {
		/* Runtimes disagree on whether a given split overrides keepdims. */
		if (node_input(split, 1))
			return NULL;
		replace_with_gather(rw, at, split->in[0], axis, position, 0);
		return "the member is one position of the tensor that was split";
	}
	for (int64_t i = 0; i <= position; i++) {
		const struct fact *member =
			sequence->members ? sequence->members[i] : sequence->member;
		dim_t size = size_along(member->shape, axis);

		if (!dim_is_const(size) || size < 0 || size > MAX_SYMBOL_SIZE)
			return NULL;
		cut = (struct cut){ axis, cut.end, cut.end + size, 1 };
	}
	replace_with_slice(rw, at, split->in[0], &(struct cuts){ 1, { cut } });
	return "the member is a slice of the tensor that was split";
}

static const char *take_member(struct rewriter *rw, struct node *at)
{
	const struct node *construct = rw_producer(rw, at->in[0], OP_SEQUENCE_CONSTRUCT);
	const struct node *split = rw_producer(rw, at->in[0], OP_SPLIT_TO_SEQUENCE);
	int64_t position;

	if (split)
		return take_part(rw, at, split);
	if (!construct || !known_position(rw, at->in[1], construct->n_in, &position) ||
	    !construct->in[position])
		return NULL;
	rw_replace(rw, at->out[0], construct->in[position]);
	return "the member at that position is known";
}

static const char *append_member(struct rewriter *rw, struct node *insert)
{
	const struct node *construct = rw_producer(rw, insert->in[0], OP_SEQUENCE_CONSTRUCT);
	uint32_t count = construct ? construct->n_in : 0;
	struct value *members[MAX_FAN];

	if (node_input(insert, 2) || count >= MAX_FAN ||
	    !(construct || rw_producer(rw, insert->in[0], OP_SEQUENCE_EMPTY)))
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		members[i] = construct->in[i];
	members[count] = insert->in[1];
	rw_replace_node(rw, insert, 1,
			(struct new_node){ OP_SEQUENCE_CONSTRUCT, { count + 1, members } });
	return "all the members are known";
}

static const char *concat_members(struct rewriter *rw, struct node *concat)
{
	const struct node *construct = rw_producer(rw, concat->in[0], OP_SEQUENCE_CONSTRUCT);
	const struct attr *axis = node_attr(concat, "axis");

	if (!construct || !axis || attr_int(node_attr(concat, "new_axis"), 0))
		return NULL;
	rw_replace_node(rw, concat, 1,
			(struct new_node){ OP_CONCAT, INPUTS_OF(construct), ATTRS(*axis) });
	return "the members to concatenate are known";
}

static const char *merge_sequences(struct rewriter *rw, struct node *node)
{
	if (graph_is_torch(rw->graph))
		return torch_merge_sequences(rw, node);
	if (node_is_unused(node))
		return NULL;
	if (node->op == OP_SEQUENCE_AT)
		return take_member(rw, node);
	return node->op == OP_SEQUENCE_INSERT ? append_member(rw, node) : concat_members(rw, node);
}

const struct pass pass_merge_sequences = {
	.name = "merge-sequences",
	.summary = "use the members of a known sequence directly",
	.match = OPS(OP_SEQUENCE_AT, OP_SEQUENCE_INSERT, OP_CONCAT_FROM_SEQUENCE, OP_PRIM_GET_ITEM,
		     OP_PRIM_LIST_UNPACK, OP_PRIM_TUPLE_UNPACK),
	.rewrite = merge_sequences,
};
