/* A call is inferred by going through the function's body with the facts of its arguments. */
#include "ir/graph/error.h"
#include "ir/shapes/analysis.h"

static bool calls_itself(const struct infer *cx)
{
	for (const struct frame *frame = cx->place.frame; frame; frame = frame->outer)
		if (frame->call->type->function == cx->node->type->function)
			return true;
	return false;
}

static bool check_call(struct infer *cx, const struct block *body)
{
	const struct node *call = cx->node;

	if (call->n_in > body->n_inputs)
		return infer_fail_as(cx, "arity", "it has %u input%s but the function takes %u",
				     call->n_in, plural(call->n_in), body->n_inputs);
	if (call->n_out > body->ret.n_in)
		return infer_fail_as(cx, "arity", "it has %u output%s but the function gives %u",
				     call->n_out, plural(call->n_out), body->ret.n_in);
	return !calls_itself(cx) || infer_fail_as(cx, "cycle", "the function calls itself");
}

static void pass_arguments(struct infer *cx, const struct block *body)
{
	for (uint32_t i = 0; i < body->n_inputs; i++) {
		struct value_state state = { 0 };

		if (infer_has_input(cx, i)) {
			state.fact = cx->inputs[i];
			state.from_data = value_state(cx->shapes, cx->node->in[i])->from_data;
		}
		cx->shapes->values[body->inputs[i]->id] = state;
	}
}

bool infer_call(struct infer *cx)
{
	struct shapes *shapes = cx->shapes;
	struct function *function = cx->node->type->function;
	struct frame frame = { cx->node, cx->place.frame, infer_site(cx) };
	struct place place = place_inside(cx);

	if (!check_call(cx, function->body))
		return false;
	if (g_ptr_array_find(shapes->open_calls, function, NULL))
		return infer_lose(cx, "a block that is passed to the function calls it again");
	/* Even to pass the arguments takes time in the size of the function, and not of the call.
	 */
	if (!budget_spend(&shapes->budget, COST_NUMBER))
		return true;
	place.frame = &frame;
	place.is_trial = true;
	pass_arguments(cx, function->body);
	g_ptr_array_add(shapes->open_calls, function);
	if (shapes->recorder)
		for_each_node (node, function->body)
			forget_blocks(shapes, node);
	const struct fact **results = infer_block(cx, function->body, &place);

	if (shapes->recorder)
		invocations_record(shapes->recorder, &frame);
	g_ptr_array_set_size(shapes->open_calls, shapes->open_calls->len - 1);
	/* The function may have run a block that it was given in more than one way. */
	infer_spend(cx, forget_blocks(shapes, cx->node) * COST_NUMBER);
	cx->place.premises = place.premises;
	for (uint32_t i = 0; i < cx->node->n_out; i++)
		infer_output(cx, i, results[i]);
	return true;
}
