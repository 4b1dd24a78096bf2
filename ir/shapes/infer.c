/* Applies the rules: to one node, and to the blocks that it holds or calls. */
#include "ir/graph/error.h"
#include "ir/shapes/changes.h"
#include "ir/shapes/exported.h"
#include "ir/shapes/measured.h"

static shape_rule *const rules[OP_COUNT] = {
	[OP_UNKNOWN] = infer_unknown,
	[OP_CALL] = infer_call,
	[OP_EXPANDED] = infer_expanded,
	[OP_RETURN] = infer_unknown,
#define OP(id, domain, name, rule, ...) [OP_##id] = rule,
#include "ir/graph/ops/all.def"
#undef OP
};

static const struct value_state nothing_known = { &fact_unknown };

static const struct value_state *first_state(struct shapes *shapes, const struct value *value)
{
	struct value_state *state = &shapes->values[value->id];

	if (value->kind == VALUE_PARAM)
		*state = (struct value_state){ changes_settle(
			shapes, value, fact_of_tensor(shapes, value->tensor)) };
	else if (value_is_model_input(value))
		*state = (struct value_state){ measured_input(shapes, value,
							      fact_of_input(shapes, value)),
					       .from_data = true };
	else if (value->kind != VALUE_INPUT || !value->block->function || value->block->owner)
		return &nothing_known;
	return state;
}

const struct value_state *value_state(struct shapes *shapes, const struct value *value)
{
	const struct value_state *state = &shapes->values[value->id];

	return state->fact ? state : first_state(shapes, value);
}

static bool check_count(struct infer *cx, const char *noun, uint32_t count, uint32_t min,
			uint32_t max)
{
	if (count >= min && count <= max)
		return true;
	const char *limit = count < min ? "at least " : "at most ";

	return infer_fail_as(cx, "arity", "it has %u %s%s but must have %s%u", count, noun,
			     plural(count), min == max ? "" : limit, count < min ? min : max);
}

static bool check_arity(struct infer *cx)
{
	const struct node *node = cx->node;
	const struct op_traits *traits = node_traits(node);
	/* A Loop may leave out its count and its condition, and an early Scan its lengths. */
	bool may_omit = node->op == OP_LOOP || node->op == OP_SCAN;

	if (!check_count(cx, "input", node->n_in, traits->inputs.min, traits->inputs.max) ||
	    !check_count(cx, "output", node->n_out, traits->outputs.min, traits->outputs.max))
		return false;
	for (uint32_t i = 0; i < traits->inputs.min; i++)
		if (!cx->inputs[i] && !may_omit)
			return infer_fail_as(cx, "arity", "input %u is required but left out", i);
	return true;
}

static void begin_node(struct infer *cx, struct shapes *shapes, const struct node *node,
		       const struct place *place)
{
	const struct op_traits *traits = node_traits(node);
	input_set unread = traits->shape_only | traits->type_only;

	*cx = (struct infer){ shapes, node, *place, &shapes->scratch[place->depth] };
	arena_reset(cx->scratch);
	cx->inputs =
		arena_alloc_raw(cx->scratch, ((size_t)node->n_in + node->n_out) * sizeof(void *));
	cx->outputs = cx->inputs + node->n_in;
	cx->from_data = traits->random;
	for (uint32_t i = 0; i < node->n_in; i++) {
		cx->inputs[i] = NULL;
		if (!node->in[i])
			continue;
		const struct value_state *state = value_state(shapes, node->in[i]);

		cx->inputs[i] = state->fact;
		cx->from_data |=
			state->from_data &&
			!(unread &&
			  input_set_has(unread, shapes->is_torch ? torch_input_place(node, i) : i));
		if (state->premises && state->premises != cx->place.premises)
			cx->place.premises = premises_unite(shapes->premises, cx->place.premises,
							    state->premises);
	}
	for (uint32_t i = 0; i < node->n_out; i++)
		cx->outputs[i] = &fact_unknown;
}

static bool apply_rule(struct infer *cx)
{
	premises_t given = cx->place.premises;

	if (cx->node->in_cycle)
		return infer_lose(cx, "the node is part of a cycle");
	if (check_arity(cx) && rules[cx->node->op](cx) && !cx->failed)
		return true;
	cx->place.premises = given;
	for (uint32_t i = 0; i < cx->node->n_out; i++)
		cx->outputs[i] = &fact_unknown;
	return false;
}

bool infer_piece(struct infer *cx, const struct node *node, const struct fact **inputs,
		 const struct fact **outputs)
{
	struct infer piece = { cx->shapes,
			       node,
			       cx->place,
			       cx->scratch,
			       inputs,
			       outputs,
			       .from_data = cx->from_data,
			       .whole = cx };

	for (uint32_t i = 0; i < node->n_out; i++)
		outputs[i] = &fact_unknown;
	restate_inputs(&piece);
	bool fits = apply_rule(&piece);

	cx->place.premises = piece.place.premises;
	return fits;
}

static bool lacks_outline(const struct fact *fact)
{
	if (fact->kind == TYPE_TENSOR)
		return !fact->dtype || !dims_known(fact->shape);
	return !fact->member && !fact->members;
}

/* A block's result may be declared only as that. The first such declaration counts. */
static const struct type *any_declared_type(const struct value *value)
{
	const struct block *block = value->block;
	const struct type *type = NULL;
	uint32_t first = UINT32_MAX;

	if (value_declared_type(value) || !block->result_declared)
		return value_declared_type(value);
	for_each_use (use, value) {
		if (use->node != &block->ret || use_index(use) > first ||
		    !block->result_declared[use_index(use)])
			continue;
		first = use_index(use);
		type = block->result_declared[first]->type;
	}
	return type;
}

/* What a function declares for its values need not fit every call. */
static void trust_declaration(struct infer *cx, const struct value *value,
			      struct value_state *state)
{
	const struct type *type = any_declared_type(value);

	if (!type || cx->place.frame || cx->node->in_cycle)
		return;
	struct fact fact = *fact_with_declared(cx->shapes, state->fact, type);

	if (cx->rank_varies)
		fact.shape = state->fact->shape;
	export_name_data_sizes(cx, type, &fact);
	const struct fact *named = infer_name_sizes(cx, &fact, false);

	state->is_trusted = named != state->fact;
	state->fact = named;
}

static void apply_rule_to_changes(struct infer *cx)
{
	for (uint32_t i = 0; i < cx->node->n_in; i++)
		if (cx->inputs[i])
			cx->inputs[i] = changes_read(cx, cx->node, i, cx->inputs[i]);
	restate_inputs(cx);
	changes_forget(cx);
	if (apply_rule(cx) && !cx->node->has_blocks)
		changes_note(cx);
	for (uint32_t i = 0; i < cx->node->n_out; i++)
		if (cx->node->out[i])
			cx->outputs[i] =
				changes_settle(cx->shapes, cx->node->out[i], cx->outputs[i]);
}

static void infer_node_at(struct shapes *shapes, const struct node *node, const struct place *place)
{
	struct infer cx;

	if (node->has_blocks && !place->is_trial)
		budget_spend(&shapes->budget, forget_blocks(shapes, node) * COST_NUMBER);
	begin_node(&cx, shapes, node, place);
	if (shapes->is_torch) {
		apply_rule_to_changes(&cx);
	} else {
		restate_inputs(&cx);
		apply_rule(&cx);
	}
	for (uint32_t i = 0; i < node->n_out; i++) {
		const struct value *value = node->out[i];

		if (!value)
			continue;
		struct value_state *state = &shapes->values[value->id];

		*state = (struct value_state){ cx.outputs[i], cx.place.premises, cx.from_data,
					       .unreached = place->is_unreached };
		if (lacks_outline(state->fact))
			trust_declaration(&cx, value, state);
		if (shapes->graph->measurement)
			measured_refine(&cx, value, state);
	}
}

static bool infer_nodes(struct shapes *shapes, const struct block *block, const struct place *place)
{
	struct budget *budget = &shapes->budget;

	if (place->depth > MAX_NESTING)
		budget->left = MIN(budget->left, 0);
	if (!budget_spend(budget,
			  COST_NODE + ((int64_t)block->n_inputs + block->ret.n_in) * COST_VALUE))
		return false;
	for_each_node (node, block) {
		int64_t n_parts = (int64_t)node->n_in + node->n_out + node->n_attrs;

		if (interrupted || !budget_spend(budget, COST_NODE + n_parts * COST_VALUE))
			return false;
		budget->n_visited++;
		infer_node_at(shapes, node, place);
	}
	return true;
}

const struct fact **infer_block(struct infer *cx, const struct block *block, struct place *place)
{
	struct shapes *shapes = cx->shapes;
	const struct fact **results = arena_new(cx->scratch, const struct fact *, block->ret.n_in);

	for (uint32_t i = 0; shapes->graph->measurement && !block->function && i < block->n_inputs;
	     i++)
		measured_refine(cx, block->inputs[i], &shapes->values[block->inputs[i]->id]);
	bool finished = infer_nodes(shapes, block, place);

	for (uint32_t i = 0; i < block->ret.n_in; i++) {
		const struct value *value = block->ret.in[i];
		const struct value_state *state =
			value && finished ? value_state(shapes, value) : &nothing_known;

		results[i] = state->fact ? state->fact : &fact_unknown;
		if (value && finished)
			results[i] = changes_read(cx, &block->ret, i, results[i]);
		cx->from_data |= state->from_data;
		place->premises =
			premises_unite(shapes->premises, place->premises, state->premises);
	}
	return results;
}

int64_t forget_blocks(struct shapes *shapes, const struct node *owner)
{
	const struct block *block;
	int64_t count = 0;

	for (uint32_t i = 0; owner->has_blocks && (block = node_block(owner, i)); i++) {
		for (uint32_t k = 0; k < block->n_inputs; k++)
			shapes->values[block->inputs[k]->id].fact = NULL;
		count += block->n_inputs;
		for_each_node (node, block)
			count += 1 + forget_values(shapes, node);
	}
	return count;
}

int64_t forget_values(struct shapes *shapes, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			shapes->values[node->out[i]->id].fact = NULL;
	return node->n_out + forget_blocks(shapes, node);
}

static void begin_top(struct shapes *shapes, const struct node *top)
{
	shapes->top = top;
	if (shapes->n_fresh)
		g_hash_table_remove_all(shapes->fresh_numbers);
	shapes->n_fresh = 0;
	budget_begin(&shapes->budget);
}

bool infer_top_node(struct shapes *shapes, const struct node *node)
{
	guint first_finding = shapes->findings->len;

	begin_top(shapes, node);
	infer_node_at(shapes, node, &(struct place){ 0 });

	if (interrupted) {
		g_array_set_size(shapes->findings, first_finding);
		shapes->nodes[node->id] = NODE_PENDING;
		return false;
	}
	/* What unfinished work has left in the node's blocks may not hold in every iteration. */
	if (needs_budget(node) && !budget_end(&shapes->budget)) {
		forget_blocks(shapes, node);
		findings_give_up(shapes, node, first_finding);
	}
	shapes->nodes[node->id] =
		shapes->findings->len > first_finding ? NODE_FINDINGS + first_finding : NODE_DONE;
	return true;
}

bool infer_with_inputs(struct shapes *shapes, const struct node *top, const struct frame *frame,
		       const struct node *node, const struct fact *const *inputs,
		       const struct fact **outputs)
{
	guint first_finding = shapes->findings->len;
	struct infer cx;

	begin_top(shapes, top);
	/* The facts of its inputs may hold the symbols that it would make next. */
	if (shapes->order)
		shapes->n_fresh = MAX_MODEL_STEPS;
	begin_node(&cx, shapes, node, &(struct place){ frame, .is_trial = true });
	for (uint32_t i = 0; i < node->n_in; i++) {
		cx.inputs[i] = NULL;
		if (node->in[i] && inputs[i])
			cx.inputs[i] = infer_name_sizes(
				&cx, fact_table_intern(&shapes->facts, inputs[i]), false);
	}
	bool fits = apply_rule(&cx);

	for (uint32_t i = 0; i < node->n_out; i++)
		outputs[i] = cx.outputs[i];
	g_array_set_size(shapes->findings, first_finding);
	return fits;
}
