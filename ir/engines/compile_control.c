/* Branches, loops and calls, of ONNX and of PyTorch alike. */
#include "ir/engines/compiler.h"
#include "ir/graph/bounds.h"
#include "ir/graph/effects.h"

/* Before opset 9 a Scan had a batch axis and lengths. */
bool run_repeats(const struct node *node)
{
	return node_is_loop(node) || (node->op == OP_SCAN && node->type->opset > 8);
}

bool run_repeats_value(const struct value *value)
{
	for (const struct block *block = value->block; block->owner; block = block->owner->block)
		if (run_repeats(block->owner))
			return true;
	return false;
}

bool run_enters(const struct block *block)
{
	for (; block->owner; block = block->owner->block)
		if (!node_is_if(block->owner) && !run_repeats(block->owner) &&
		    block->owner->op != OP_PRIM_CALL)
			return false;
	return !block->function;
}

/* `goes_deeper` tells whether it has a branch, a loop or a call. */
static bool needs_no_caller(const struct graph *graph, const struct block *block, bool *goes_deeper)
{
	for_each_node (node, block) {
		const struct block *nested;

		*goes_deeper |= node->has_blocks || node->op == OP_CALL;
		if (node->op != OP_CALL &&
		    node->type->opset != graph_opset(graph, node->type->domain))
			return false;
		for (uint32_t i = 0; i < node->n_attrs; i++)
			if (node->attrs[i].reference)
				return false;
		for (uint32_t i = 0; (nested = node_block(node, i)); i++)
			if (!needs_no_caller(graph, nested, goes_deeper))
				return false;
	}
	return true;
}

/* The nodes of an ONNX function can run by themselves unless the call has a say in them. */
static bool enters_call(const struct compiler *compiler, const struct node *node)
{
	const struct block *body = node->type->function->body;
	bool goes_deeper = false;

	return compiler->request->enters_calls && node->n_in == body->n_inputs &&
	       values_all_given(node->in, node->n_in) &&
	       needs_no_caller(compiler->request->graph, body, &goes_deeper) && goes_deeper;
}

/* Random nodes get their seeds only where they are kernels of their own. */
bool compile_enters(const struct compiler *compiler, const struct node *node)
{
	if (compiler->is_torch)
		return node->has_blocks || node->op == OP_CALL;
	if (node->op == OP_CALL)
		return enters_call(compiler, node);
	return node->op == OP_IF || node->op == OP_PRIM_CALL ||
	       (run_repeats(node) && (compiler->enters_loops || node_is_random(node)));
}

static bool check_block(struct compiler *compiler, const struct node *node,
			const struct block *block, uint32_t n_inputs, uint32_t n_results)
{
	return (block && block_n_arguments(block) == n_inputs && block->ret.n_in >= n_results &&
		values_all_given(block->ret.in, block->ret.n_in)) ||
	       compile_fail(compiler, node,
			    "a block is missing, or does not fit its inputs and outputs");
}

static void move(struct compiler *compiler, const struct node *node, bool starts, struct slots from,
		 struct slots to)
{
	compile_emit(compiler, node, starts, (struct order){ DO_MOVE, 0, from, to });
}

static void compile_arm(struct compiler *compiler, const struct node *node,
			const struct block *block, struct slots outputs)
{
	compile_block(compiler, block);
	move(compiler, node, false, compile_reads(compiler, node, block->ret.in, outputs.count),
	     outputs);
}

static void compile_branch(struct compiler *compiler, const struct node *node)
{
	const struct block *branches[2];

	node_branches(node, branches);
	const struct block *then = branches[0], *other = branches[1];

	if (!check_block(compiler, node, node_input(node, 0) ? then : NULL, 0, node->n_out) ||
	    !check_block(compiler, node, other, 0, node->n_out))
		return;
	struct slots condition = compile_reads(compiler, node, node->in, 1);
	struct slots outputs = compile_writes(compiler, node->out, node->n_out);

	assembler_open(compiler->assembler, false);
	uint32_t to_other =
		compile_emit(compiler, node, true, (struct order){ DO_JUMP_UNLESS, 0, condition });

	compile_arm(compiler, node, then, outputs);
	uint32_t to_end = compile_emit(compiler, node, false, (struct order){ DO_JUMP });

	assembler_land(compiler->assembler, to_other);
	compile_arm(compiler, node, other, outputs);
	assembler_land(compiler->assembler, to_end);
	assembler_close(compiler->assembler);
	compile_computed(compiler, node->out, node->n_out);
}

static void compile_call(struct compiler *compiler, const struct node *node,
			 const struct block *body)
{
	const struct node *site = compiler->site;

	if (!check_block(compiler, node, values_all_given(node->in, node->n_in) ? body : NULL,
			 node->n_in, node->n_out))
		return;
	struct slots arguments = compile_reads(compiler, node, node->in, node->n_in);

	move(compiler, node, true, arguments,
	     compile_writes(compiler, body->inputs, body->n_inputs));
	compile_computed(compiler, body->inputs, body->n_inputs);
	if (node->op == OP_CALL && !site)
		compiler->site = node;
	compile_block(compiler, body);
	compiler->site = site;
	struct slots results = compile_reads(compiler, node, body->ret.in, node->n_out);

	move(compiler, node, false, results, compile_writes(compiler, node->out, node->n_out));
	compile_computed(compiler, node->out, node->n_out);
}

/* A scalar, or a vector of one where the body declares that, as ONNX Runtime has it. */
static uint32_t scalar_for(struct compiler *compiler, const struct value *input, enum dtype dtype,
			   int64_t number)
{
	const struct type *type = value_declared_type(input);

	return compile_constant(compiler, literal_tensor(tensor_new(&compiler->arena, dtype,
								    type && type->rank == 1,
								    (int64_t[]){ 1 }, &number)));
}

/* The scan output of a loop that makes no round: the sizes that are not known count as 0. */
static uint32_t nothing_stacked(struct compiler *compiler, const struct value *result, int axis)
{
	const struct fact *fact = shapes_fact(compiler->request->shapes, result);
	enum dtype dtype = fact->dtype && fact->dtype != DTYPE_STRING ? fact->dtype : DTYPE_FLOAT32;
	int rank = MAX(fact->shape.count, 0) + 1;
	int64_t dims[MAX_RANK + 1] = { 0 };

	axis = CLAMP(axis < 0 ? axis + rank : axis, 0, rank - 1);
	for (int i = 0; i < fact->shape.count; i++)
		dims[i + (i >= axis)] = dim_is_const(fact->shape.at[i]) ? fact->shape.at[i] : 0;
	return compile_constant(
		compiler, literal_tensor(tensor_new(&compiler->arena, dtype, rank, dims, NULL)));
}

/* The slots of a loop. Its state is the condition, but for a Scan, and then the carried values. */
struct loop {
	const struct node *node;
	const struct block *body;
	uint32_t n_carried, n_scanned;
	uint32_t count, condition, zero, round;
	struct slots state, collections;
	struct slots wholes; /* a Scan's scan inputs */
};

static int64_t listed(const struct node *node, const char *name, uint32_t index)
{
	const struct attr *attr = node->op == OP_SCAN ? node_attr(node, name) : NULL;

	return attr && attr->kind == ATTR_INT && index < attr->count ? attr->ints[index] : 0;
}

static uint32_t way_of(const struct node *node, bool is_input, uint32_t index)
{
	int64_t axis = listed(node, is_input ? "scan_input_axes" : "scan_output_axes", index);

	return way_along(
		(int16_t)CLAMP(axis, INT16_MIN, INT16_MAX),
		listed(node, is_input ? "scan_input_directions" : "scan_output_directions", index));
}

static void begin_rounds(struct compiler *compiler, struct loop *loop, const uint32_t *first,
			 struct value *const *state, uint32_t n_state)
{
	loop->state = compile_writes(compiler, state, n_state);
	loop->collections = compile_writes(
		compiler, arena_new(&compiler->arena, struct value *, loop->n_scanned),
		loop->n_scanned);
	move(compiler, loop->node, true, (struct slots){ n_state, first }, loop->state);
}

static void enter_loop(struct compiler *compiler, struct loop *loop)
{
	const struct node *node = loop->node;
	struct value *const *inputs = loop->body->inputs;
	struct value **state = arena_new(&compiler->arena, struct value *, loop->n_carried + 1);
	struct slots given = compile_reads(compiler, node, node->in, node->n_in);
	uint32_t *first = (uint32_t *)given.at + 1;

	/* Only in ONNX does the body see the condition. */
	for (uint32_t i = compiler->is_torch; i <= loop->n_carried; i++)
		state[i] = inputs[i + !compiler->is_torch];
	if (*first == NO_SLOT)
		*first = scalar_for(compiler, inputs[!compiler->is_torch], DTYPE_BOOL, true);
	loop->count = given.at[0];
	loop->zero = compiler->is_torch ? compile_constant(compiler, literal_int(0))
					: scalar_for(compiler, inputs[0], DTYPE_INT64, 0);
	loop->round = assembler_slot(compiler->assembler, inputs[0]);
	begin_rounds(compiler, loop, first, state, loop->n_carried + 1);
	loop->condition = loop->state.at[0];
}

static void enter_scan(struct compiler *compiler, struct loop *loop)
{
	const struct node *node = loop->node;
	struct slots given = compile_reads(compiler, node, node->in, node->n_in);

	loop->wholes = (struct slots){ node->n_in - loop->n_carried, given.at + loop->n_carried };
	loop->count = assembler_slot(compiler->assembler, NULL);
	loop->zero = loop->count;
	loop->condition = NO_SLOT;
	loop->round = assembler_slot(compiler->assembler, NULL);
	begin_rounds(compiler, loop, given.at, loop->body->inputs, loop->n_carried);
	compile_emit(compiler, node, false,
		     (struct order){ DO_LENGTH, way_of(node, true, 0), SLOTS(loop->wholes.at[0]),
				     SLOTS(loop->count) });
}

static void compile_rounds(struct compiler *compiler, const struct loop *loop)
{
	const struct node *node = loop->node;

	compile_emit(compiler, node, false, (struct order){ DO_ENTER_LOOP });
	assembler_open(compiler->assembler, true);
	uint32_t top = compile_emit(compiler, node, false,
				    (struct order){ DO_NEXT_ROUND, 0,
						    SLOTS(loop->count, loop->condition, loop->zero),
						    SLOTS(loop->round) });

	for (uint32_t i = 0; i < loop->wholes.count; i++)
		compile_emit(compiler, node, false,
			     (struct order){
				     DO_SLICE, way_of(node, true, i),
				     SLOTS(loop->wholes.at[i], loop->count),
				     compile_writes(compiler,
						    &loop->body->inputs[loop->n_carried + i], 1) });
	compile_computed(compiler, loop->body->inputs, block_n_arguments(loop->body));
	compile_block(compiler, loop->body);
	struct slots results =
		compile_reads(compiler, node, loop->body->ret.in, loop->body->ret.n_in);

	for (uint32_t i = 0; i < loop->n_scanned; i++)
		compile_emit(compiler, node, false,
			     (struct order){ DO_COLLECT, 0,
					     SLOTS(results.at[loop->state.count + i]),
					     SLOTS(loop->collections.at[i]) });
	move(compiler, node, false, (struct slots){ loop->state.count, results.at }, loop->state);
	assembler_end_round(compiler->assembler);
	compile_emit(compiler, node, false, (struct order){ DO_JUMP, top });
	assembler_land(compiler->assembler, top);
	assembler_close(compiler->assembler);
}

static void leave_loop(struct compiler *compiler, const struct loop *loop)
{
	const struct node *node = loop->node;
	struct slots outputs = compile_writes(compiler, node->out, node->n_out);
	uint32_t n_moved = node->n_out - loop->n_scanned;

	move(compiler, node, false,
	     (struct slots){ n_moved, loop->state.at + loop->state.count - loop->n_carried },
	     (struct slots){ n_moved, outputs.at });
	for (uint32_t i = 0; i < loop->n_scanned; i++) {
		uint32_t way = way_of(node, false, i);
		uint32_t none = nothing_stacked(compiler, loop->body->ret.in[loop->state.count + i],
						way_axis(way));

		compile_emit(compiler, node, false,
			     (struct order){ DO_STACK, way, SLOTS(loop->collections.at[i], none),
					     SLOTS(outputs.at[n_moved + i]) });
	}
	compile_computed(compiler, node->out, node->n_out);
	compile_deliver_kept(compiler);
}

static void compile_loop(struct compiler *compiler, const struct node *node)
{
	bool is_scan = node->op == OP_SCAN;
	int64_t n_others = is_scan ? attr_int(node_attr(node, "num_scan_inputs"), 0) : 2;
	uint32_t n_optional = is_scan ? 0 : 2;
	bool has_inputs = n_others > 0 && n_others <= node->n_in &&
			  values_all_given(node->in + n_optional, node->n_in - n_optional);
	struct loop loop = { node, attr_block(node_attr(node, "body")),
			     has_inputs ? node->n_in - n_others : 0 };

	if (!check_block(compiler, node, has_inputs ? loop.body : NULL,
			 node->n_in - compiler->is_torch,
			 !is_scan + MAX(loop.n_carried, node->n_out)))
		return;
	loop.n_scanned = node->n_out - MIN(loop.n_carried, node->n_out);
	(is_scan ? enter_scan : enter_loop)(compiler, &loop);
	compile_rounds(compiler, &loop);
	leave_loop(compiler, &loop);
}

void compile_control(struct compiler *compiler, const struct node *node)
{
	if (++compiler->depth > 2 * MAX_NESTING || ++compiler->n_inlined > MAX_INLINED_NODES)
		compile_fail(compiler, node, "its blocks and calls are too many or too deep");
	else if (node_is_if(node))
		compile_branch(compiler, node);
	else if (run_repeats(node))
		compile_loop(compiler, node);
	else if (node->op == OP_PRIM_CALL)
		compile_call(compiler, node, node_block(node, 0));
	else if (node->op == OP_CALL)
		compile_call(compiler, node, node->type->function->body);
	else
		compile_fail(compiler, node, "nndb does not know how this op runs its blocks");
	compiler->depth--;
}
