/* Plain nodes are probed. Blocks and calls are followed by their structure. */
#include "passes/why/lead.h"

#include "ir/graph/effects.h"

/* A slot, spelled out. */
struct goal {
	struct tracer *tracer;
	struct slot slot;
	struct visit *visit;
	struct part part;
	struct element size;
	const struct node *node;
	uint32_t output;
};

static void add_source(const struct goal *goal, struct slot slot, uint32_t cancels)
{
	struct source source = { slot, cancels };

	g_array_append_val(goal->tracer->sources, source);
}

/* That part of another value or, if it lacks the part, its unknown rank. No value if neither. */
static struct slot slot_in(const struct goal *goal, const struct invocation *invocation,
			   const struct value *value, struct part part)
{
	if (!value)
		return (struct slot){ 0 };
	const struct fact *fact = visit_of(goal->tracer, invocation, value)->fact;
	int number = part_number(fact, part);

	if (number < 0 && !element_known(part_get(fact, part_at(fact, RANK_PART))))
		number = RANK_PART;
	return (struct slot){ invocation, number < 0 ? NULL : value, number };
}

static struct element size_in(const struct goal *goal, struct slot slot)
{
	if (!slot.value)
		return element_of_dim(DIM_UNKNOWN);
	const struct fact *fact = visit_of(goal->tracer, slot.invocation, slot.value)->fact;

	return part_get(fact, part_at(fact, slot.part));
}

static bool agrees(const struct goal *goal, struct slot slot)
{
	struct element size = size_in(goal, slot);

	return slot.value && (elements_same(size, goal->size) ||
			      (!element_known(size) && !element_known(goal->size)));
}

static struct lead pass(const struct goal *goal, struct slot slot)
{
	add_source(goal, slot, 0);
	return (struct lead){ true, .node = goal->slot.value->producer };
}

static const char *loss_of(const struct goal *goal)
{
	if (goal->node->op == OP_UNKNOWN)
		return "the op is unknown";
	return shapes_loss(goal->tracer->shapes,
			   invocation_site(goal->slot.invocation, goal->node));
}

static struct lead lost(const struct goal *goal)
{
	const char *reason = loss_of(goal);

	if (!reason && (node_is_loop(goal->node) || goal->node->op == OP_SCAN))
		reason = "it is not known to be the same in every round";
	if (!reason)
		reason = goal->part.kind == PART_ELEMENT
				 ? "the elements that it gives are not worked out"
				 : "its shape rule cannot tell from what is known of its inputs";
	return (struct lead){ .kind = STEP_LOST, goal->node, reason };
}

static bool has_own_data_size(const struct goal *goal)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	if (goal->size.divisor)
		dim_list_symbols(goal->size.dim, symbols);
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = dim_as_symbol(g_array_index(symbols, dim_t, i));

		if (symbol->kind == SYMBOL_DATA &&
		    symbol->node == invocation_site(goal->slot.invocation, goal->node)->id)
			return true;
	}
	return false;
}

/* Where the structure of a block or a call leads no further. */
static struct lead dead_end(const struct goal *goal)
{
	if (!element_known(goal->size))
		return lost(goal);
	if (!goal->slot.invocation &&
	    shapes_source(goal->tracer->shapes, goal->slot.value) == SOURCE_DECLARED)
		return (struct lead){ .kind = STEP_DECLARED, goal->node, loss_of(goal) };
	if (!goal->slot.invocation && !has_own_data_size(goal) &&
	    shapes_source(goal->tracer->shapes, goal->slot.value) == SOURCE_MEASURED)
		return (struct lead){ .kind = STEP_MEASURED, goal->node, loss_of(goal) };
	if (!has_own_data_size(goal))
		return (struct lead){ .kind = STEP_UNTRACED, goal->node };
	return (struct lead){ .kind = STEP_DATA,
			      goal->node,
			      node_is_if(goal->node) ? "either branch may run" : NULL };
}

static struct lead pass_if_agreed(const struct goal *goal, struct slot slot)
{
	return agrees(goal, slot) ? pass(goal, slot) : dead_end(goal);
}

static struct slot same_part_of(const struct goal *goal, const struct value *value)
{
	return slot_in(goal, goal->slot.invocation, value, goal->part);
}

static struct lead follow_call(const struct goal *goal)
{
	const struct invocation *inner =
		invocation_of(goal->tracer->invocations, goal->slot.invocation, goal->node);
	const struct block *body = goal->node->type->function->body;

	if (!inner)
		return dead_end(goal);
	return pass_if_agreed(
		goal, slot_in(goal, inner, node_input(&body->ret, goal->output), goal->part));
}

static struct lead follow_if(const struct goal *goal)
{
	const struct block *branches[2];
	int count = invocation_branches(goal->tracer->shapes, goal->slot.invocation, goal->node,
					branches);
	struct slot results[2] = { 0 };

	for (int i = 0; i < count; i++)
		results[i] = same_part_of(goal, node_input(&branches[i]->ret, goal->output));
	if (count < 2 || !element_known(goal->size) || !element_known(size_in(goal, results[0])) ||
	    !element_known(size_in(goal, results[1])))
		return pass_if_agreed(goal, results[!agrees(goal, results[0])]);
	bool is_either = agrees(goal, results[0]) && agrees(goal, results[1]);
	struct slot condition = slot_in(goal, goal->slot.invocation, node_input(goal->node, 0),
					(struct part){ PART_ELEMENT, 0, NO_MEMBER });

	if (!is_either && (has_own_data_size(goal) || !element_known(size_in(goal, condition))))
		return dead_end(goal);
	add_source(goal, results[0], 0);
	add_source(goal, results[1], 0);
	if (!is_either)
		add_source(goal, condition, 0);
	return (struct lead){ .kind = STEP_CHANGE,
			      goal->node,
			      is_either ? "both branches give it" : "the condition picks one" };
}

/* Where a Loop or a Scan keeps the values that it carries from round to round. */
struct rounds {
	const struct block *body;
	uint32_t first_input, first_argument, first_result, n_carried;
};

/* False for a Scan with axes of its own, and for any other op. */
static bool read_rounds(const struct node *node, struct rounds *rounds)
{
	int64_t scanned = attr_int(node_attr(node, "num_scan_inputs"), 0);
	const struct block *body = attr_block(node_attr(node, "body"));
	bool lacks_condition = node->op == OP_PRIM_LOOP;

	if (!body || block_n_arguments(body) + lacks_condition != node->n_in)
		return false;
	if (node_is_loop(node) && node->n_in >= 2) {
		*rounds = (struct rounds){ body, 2, 2 - lacks_condition, 1, node->n_in - 2 };
		return true;
	}
	if (node->op != OP_SCAN || scanned < 1 || scanned > node->n_in ||
	    node_attr(node, "scan_input_axes") || node_attr(node, "scan_output_axes"))
		return false;
	*rounds = (struct rounds){ body, 0, 0, 0, node->n_in - scanned };
	return true;
}

static struct lead follow_rounds(const struct goal *goal)
{
	const struct node *node = goal->node;
	struct rounds rounds;
	struct part part = goal->part;

	if (!read_rounds(node, &rounds))
		return dead_end(goal);
	const struct value *result =
		node_input(&rounds.body->ret, rounds.first_result + goal->output);

	if (goal->output < rounds.n_carried) {
		struct slot last = same_part_of(goal, result);

		return pass_if_agreed(
			goal,
			agrees(goal, last)
				? last
				: same_part_of(goal, node->in[rounds.first_input + goal->output]));
	}
	if (part.kind > PART_AXIS)
		return dead_end(goal);
	if (part.kind != PART_AXIS || part.index--)
		return pass_if_agreed(goal, slot_in(goal, goal->slot.invocation, result, part));
	/* The first axis of a stack is the number of rounds. */
	part = (struct part){ node->op == OP_LOOP ? PART_ELEMENT : PART_AXIS, 0, NO_MEMBER };
	return pass_if_agreed(goal,
			      slot_in(goal, goal->slot.invocation,
				      node->in[node->op == OP_LOOP ? 0 : rounds.n_carried], part));
}

static struct lead follow_argument(struct goal *goal)
{
	const struct value *value = goal->slot.value;
	const struct invocation *invocation = goal->slot.invocation;
	struct part part = goal->part;
	struct rounds rounds;
	uint32_t index = 0;

	while (index < value->block->n_inputs && value->block->inputs[index] != value)
		index++;
	if (!value->block->owner) {
		goal->node = invocation_call(invocation);
		return pass_if_agreed(goal, slot_in(goal, invocation_outer(invocation),
						    node_input(goal->node, index), part));
	}
	goal->node = value->block->owner;
	if (goal->node->op == OP_PRIM_CALL)
		return pass_if_agreed(goal, same_part_of(goal, node_input(goal->node, index)));
	if (node_is_loop(goal->node) && index < 1 + (goal->node->op == OP_LOOP) &&
	    element_known(goal->size))
		return (struct lead){ .kind = STEP_OP,
				      goal->node,
				      index ? "the round's condition" : "the round's number" };
	if (!read_rounds(goal->node, &rounds) || index < rounds.first_argument)
		return dead_end(goal);
	index += rounds.first_input - rounds.first_argument;
	if (index >= rounds.first_input + rounds.n_carried) {
		if (part.kind > PART_AXIS)
			return dead_end(goal);
		part.index += part.kind == PART_AXIS;
	}
	return pass_if_agreed(goal, slot_in(goal, invocation, node_input(goal->node, index), part));
}

static struct lead stored(const struct goal *goal, const struct tensor *tensor)
{
	if (element_known(goal->size))
		return (struct lead){ .kind = goal->part.kind == PART_AXIS && tensor
						      ? STEP_WEIGHT
						      : STEP_CONSTANT,
				      goal->node };
	if (!tensor || tensor_is_readable(tensor) || (!tensor->defect && !tensor->file))
		return (struct lead){ .kind = STEP_LOST,
				      goal->node,
				      "what it holds is unreadable" };
	return (struct lead){ .kind = STEP_LOST,
			      goal->node,
			      tensor->defect ? tensor->defect : "its weights file is missing" };
}

static struct lead follow_rule(const struct goal *goal)
{
	struct visit *visit = goal->visit;
	const struct node *node = goal->node;

	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && !shapes_value_read(goal->tracer->shapes, node, i))
			return element_known(goal->size)
				       ? dead_end(goal)
				       : (struct lead){ .kind = STEP_LOST,
							node,
							"what it reads is changed in place" };
	if (!visit->subject)
		visit->subject = prober_subject(goal->tracer->prober, goal->slot.invocation, node);
	const struct fact *stated = subject_output(visit->subject, goal->output);
	int part = stated == visit->fact ? goal->slot.part : part_number(stated, goal->part);

	if (element_known(goal->size) && !element_known(part_get(stated, goal->part)))
		return dead_end(goal);
	const struct dependence *found = prober_ask(goal->tracer->prober, visit->subject,
						    goal->output, part < 0 ? RANK_PART : part);

	for (int i = 0; i < found->n_causes; i++)
		add_source(goal,
			   (struct slot){ goal->slot.invocation,
					  shapes_value_read(goal->tracer->shapes, node,
							    found->causes[i].input),
					  found->causes[i].part },
			   found->causes[i].cancels);
	switch (found->verdict) {
	case VERDICT_PASSES:
		return (struct lead){ true, .node = node };
	case VERDICT_COMPUTES:
		return (struct lead){ .kind = found->n_causes     ? STEP_CHANGE
					      : found->n_settings ? STEP_ATTRIBUTE
								  : STEP_OP,
				      node,
				      .dependence = found };
	case VERDICT_DATA:
		return (struct lead){ .kind = STEP_DATA, node };
	case VERDICT_UNKNOWN:
		/* In a function, the loss that is on record may be another node's. */
		if (found->n_causes &&
		    (goal->slot.invocation || goal->part.kind == PART_DTYPE || !loss_of(goal)))
			return (struct lead){ true, .node = node };
		return lost(goal);
	default:
		return element_known(goal->size) ? (struct lead){ .kind = STEP_UNTRACED, node }
						 : lost(goal);
	}
}

static struct lead fed(const struct goal *goal)
{
	if (element_known(goal->size))
		return (struct lead){ .kind = STEP_INPUT };
	if (goal->part.kind == PART_ELEMENT)
		return (struct lead){ .kind = STEP_LOST,
				      .reason = "only a run gives its elements" };
	if (goal->part.kind == PART_AXIS && goal->part.member == NO_MEMBER)
		return (struct lead){ .kind = STEP_LOST,
				      .reason = "the bound sizes make it negative or too large" };
	return (struct lead){ .kind = STEP_LOST,
			      .reason = "the file does not declare it; `input` can" };
}

static bool is_stored_number(const struct node *node)
{
	return node->op == OP_PRIM_CONSTANT ||
	       (node->op == OP_PRIM_GET_ATTR && !node->n_in && node_attr(node, "value"));
}

struct lead find_lead(struct tracer *tracer, struct slot slot)
{
	const struct value *value = slot.value;
	struct visit *visit = visit_of(tracer, slot.invocation, value);
	struct part part = part_at(visit->fact, slot.part);
	struct goal goal = {
		tracer, slot, visit, part, part_get(visit->fact, part), value->producer
	};

	g_array_set_size(tracer->sources, 0);
	if (value->kind == VALUE_INPUT)
		return value_is_model_input(value) ? fed(&goal) : follow_argument(&goal);
	if (value->kind == VALUE_PARAM)
		return stored(&goal, value->tensor);
	if (!goal.node)
		return (struct lead){ .kind = STEP_LOST, .reason = "nothing defines this name" };
	while (goal.node->out[goal.output] != value)
		goal.output++;
	if (goal.node->in_cycle)
		return lost(&goal);
	if ((goal.node->op == OP_CONSTANT || is_stored_number(goal.node)) &&
	    visit->fact->kind == TYPE_TENSOR)
		return stored(&goal, value_constant(value));
	if (goal.node->op == OP_CALL)
		return follow_call(&goal);
	if (goal.node->op == OP_PRIM_CALL && node_block(goal.node, 0))
		return pass_if_agreed(&goal,
				      same_part_of(&goal, node_input(&node_block(goal.node, 0)->ret,
								     goal.output)));
	if (node_is_if(goal.node))
		return follow_if(&goal);
	return goal.node->has_blocks ? follow_rounds(&goal) : follow_rule(&goal);
}
