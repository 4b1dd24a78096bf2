/*
 * Loop. Its body takes the round's number, a condition and the carried values, and gives the next
 * condition, the carried values and a slice of each scan output. That of prim::Loop takes no
 * condition and gives no slices.
 */
#include "ir/graph/paddle.h"
#include "ir/shapes/changes.h"
#include "ir/shapes/rules/body.h"

enum {
	COUNT_INPUT,
	CONDITION_INPUT,
	FIRST_CARRIED,
};

struct loop {
	struct body body;
	int n_outputs; /* with what it changes in place */
	dim_t limit;   /* on the number of rounds; INT64_MAX if there is none */
	dim_t starts;  /* the first condition */

	/* Once it is unrolled. */
	int64_t rounds;
	const struct fact **entries; /* what holds of the carried values as any round begins */
};

/* The runtime passes the number and the condition as scalars, or as lists if the body says so. */
static const struct fact *single(struct infer *cx, const struct loop *loop, int arg,
				 enum dtype dtype, dim_t content)
{
	const struct type *type = value_declared_type(loop->body.block->inputs[arg]);
	struct element element = element_of_dim(content);
	bool is_list = type ? type->rank > 0
			    : op_type_is_paddle(cx->node->type) && infer_has_input(cx, arg) &&
				       infer_input_shape(cx, arg).count > 0;
	struct fact fact = fact_tensor(dtype, is_list ? DIMS(1) : DIMS_SCALAR);

	fact.contents = &element;
	fact.n_contents = 1;
	return infer_intern(cx, &fact);
}

static const struct fact *first_carried(struct infer *cx, int index)
{
	int n_passed = infer_input_count(cx) - FIRST_CARRIED;

	return index < n_passed ? infer_input(cx, FIRST_CARRIED + index)
				: changes_carried(cx, index - n_passed, false);
}

static void pass_first_arguments(struct infer *cx, struct loop *loop, dim_t round)
{
	const struct fact **args = loop->body.args;

	args[COUNT_INPUT] = single(cx, loop, COUNT_INPUT, DTYPE_INT64, round);
	if (loop->body.first_arg > CONDITION_INPUT)
		args[CONDITION_INPUT] = single(cx, loop, CONDITION_INPUT, DTYPE_BOOL, 1);
	for (int i = 0; i < loop->body.n_carried; i++)
		args[loop->body.first_arg + i] = first_carried(cx, i);
}

static dim_t next_condition(const struct loop *loop)
{
	return fact_only_int(loop->body.results[0]);
}

/* After no rounds at all, ONNX Runtime gives 0 for each size of a slice that is not a number. */
static const struct fact *stack_slices(struct infer *cx, const struct fact *slice, dim_t rounds)
{
	struct fact stack = fact_tensor(slice->kind == TYPE_TENSOR ? slice->dtype : DTYPE_UNKNOWN,
					infer_join_dims(cx, DIMS(rounds), slice->shape));
	dim_t *sizes = infer_copy_dims(cx, stack.shape);
	dim_t any_rounds = infer_proves_le(cx, 1, rounds) ? 1 : dim_min(rounds, 1);

	for (int i = 1; i < stack.shape.count; i++)
		if (!dim_is_const(sizes[i]))
			sizes[i] = dim_mul(sizes[i], any_rounds);
	stack.shape.at = sizes;
	return infer_intern(cx, &stack);
}

static void note_entries(struct infer *cx, struct loop *loop, int64_t round)
{
	const struct fact **carried = loop->body.args + loop->body.first_arg;

	if (!round)
		loop->entries = arena_new(cx->scratch, const struct fact *, loop->body.n_carried);
	for (int i = 0; i < loop->body.n_carried; i++)
		loop->entries[i] = round ? fact_join(cx, loop->entries[i], carried[i]) : carried[i];
	loop->rounds = round + 1;
}

/* Follows a short loop round by round. NULL if it cannot tell when the loop ends. */
static const struct fact **unroll(struct infer *cx, struct loop *loop)
{
	struct body *body = &loop->body;
	const struct fact **outputs = arena_new(cx->scratch, const struct fact *, loop->n_outputs);
	int64_t start = cx->shapes->budget.n_visited, round = 0;
	dim_t condition = loop->starts;

	if (!dim_is_const(loop->limit) ||
	    (loop->limit > MAX_UNROLLED_ROUNDS && !infer_has_input(cx, CONDITION_INPUT)))
		return NULL;
	pass_first_arguments(cx, loop, 0);
	for (; round < loop->limit && condition != 0; round++) {
		if (condition != 1 || round == MAX_UNROLLED_ROUNDS ||
		    !budget_may_unroll(&cx->shapes->budget, start))
			return NULL;
		body->args[COUNT_INPUT] = single(cx, loop, COUNT_INPUT, DTYPE_INT64, round);
		note_entries(cx, loop, round);
		body_try(cx, body);
		if (body->has_clashed)
			return NULL;
		condition = next_condition(loop);
		for (int i = 0; i < loop->n_outputs; i++) {
			const struct fact *result = body->results[1 + i];

			if (i < body->n_carried)
				body->args[body->first_arg + i] = outputs[i] = result;
			else
				outputs[i] = round ? fact_join(cx, outputs[i], result) : result;
		}
	}
	for (int i = body->n_carried; round && i < loop->n_outputs; i++)
		outputs[i] = stack_slices(cx, outputs[i], round);
	return round ? outputs : NULL;
}

/* Leaves in the body's values what holds in every round. */
static void settle(struct infer *cx, struct loop *loop)
{
	premises_t outside = cx->place.premises;

	loop->body.locals.from = cx->shapes->n_fresh;
	pass_first_arguments(cx, loop, infer_data_size(cx, 0, dim_sub(loop->limit, 1)));
	body_settle(cx, &loop->body);
	/* That the round's number is below the limit holds only if there is a round. */
	cx->place.premises = outside;
}

/* The same for an unrolled loop, where what the last round leaves need not be allowed for. */
static void cover_rounds(struct infer *cx, struct loop *loop)
{
	struct body *body = &loop->body;
	premises_t outside = cx->place.premises;

	body->locals.to = cx->shapes->n_fresh;
	pass_first_arguments(cx, loop, infer_data_size(cx, 0, loop->rounds - 1));
	for (int i = 0; i < body->n_carried; i++)
		body->args[body->first_arg + i] =
			fact_without_locals(cx, &body->locals, loop->entries[i]);
	if (!cx->place.is_trial)
		body_run(cx, body);
	body->locals.to = cx->shapes->n_fresh;
	cx->place.premises = outside;
}

/* A scripted model that is given a list of one image is full of these. */
static const struct fact **run_only_round(struct infer *cx, struct loop *loop)
{
	pass_first_arguments(cx, loop, 0);
	body_run(cx, &loop->body);
	loop->body.locals.to = cx->shapes->n_fresh;
	cx->place.premises = loop->body.place.premises;
	return loop->body.results + 1;
}

/* Gives the body's values their facts, and the outputs too if the rounds could be followed. */
static const struct fact **run_rounds(struct infer *cx, struct loop *loop)
{
	bool is_prim = cx->node->op == OP_PRIM_LOOP;

	if (is_prim && loop->limit == 1 && loop->starts == 1)
		return run_only_round(cx, loop);
	const struct fact **unrolled = unroll(cx, loop);

	if (is_prim && unrolled)
		cover_rounds(cx, loop);
	else
		settle(cx, loop);
	return unrolled;
}

static dim_t count_rounds(struct infer *cx, const struct loop *loop, bool surely_runs)
{
	if (loop->body.place.is_unreached && !cx->place.is_unreached)
		return 0;
	if (loop->starts == 1 && next_condition(loop) == 1 && loop->limit != DIM_UNKNOWN &&
	    loop->limit != INT64_MAX)
		return loop->limit;
	if (surely_runs && next_condition(loop) == 0)
		return 1;
	if (cx->from_data)
		return infer_data_size(cx, surely_runs, loop->limit);
	infer_lose(cx, "the number of rounds is not known");
	return dim_add(infer_fresh_size(cx, false), surely_runs);
}

/* With no round to go by, ONNX Runtime takes a slice's rank from the body's declaration. */
static bool has_declared_rank(const struct block *block, int result)
{
	const struct declaration *declared =
		block->result_declared ? block->result_declared[result] : NULL;

	return declared && declared->type && declared->type->rank >= 0;
}

static const struct fact *output_after(struct infer *cx, const struct body *body, int index,
				       dim_t rounds)
{
	if (index < body->n_carried) {
		const struct fact *initial = first_carried(cx, index);

		if (rounds != 0 && initial->is_unset)
			return body_result(cx, body, body->first_result + index);
		return rounds == 0 ? initial : body_final(cx, body, index, initial, rounds);
	}
	struct fact slice = *body_result(cx, body, 1 + index);

	if (rounds == 0 && !has_declared_rank(body->block, 1 + index))
		slice.shape = DIMS_UNKNOWN;
	return stack_slices(cx, &slice, rounds);
}

static bool open_loop(struct infer *cx, struct loop *loop)
{
	bool is_prim = cx->node->op == OP_PRIM_LOOP;
	int n_carried = infer_input_count(cx) - FIRST_CARRIED, first_arg = FIRST_CARRIED - is_prim;

	loop->n_outputs = infer_output_count(cx);
	loop->limit =
		infer_has_input(cx, COUNT_INPUT) ? infer_input_int(cx, COUNT_INPUT) : INT64_MAX;
	if (!infer_proves_le(cx, 0, loop->limit))
		loop->limit = dim_max(loop->limit, 0);
	loop->starts =
		infer_has_input(cx, CONDITION_INPUT) ? infer_input_int(cx, CONDITION_INPUT) : 1;
	if (infer_proves_le(cx, 1, loop->starts))
		loop->starts = 1;
	if (!body_open(cx, &loop->body, "body", first_arg + n_carried, 1 + loop->n_outputs))
		return false;
	loop->body.first_arg = first_arg;
	loop->body.first_result = 1;
	loop->body.n_carried = n_carried + loop->body.n_changed;
	loop->body.place.is_unreached |= loop->limit == 0 || loop->starts == 0;
	if (n_carried > loop->n_outputs || (is_prim && n_carried < loop->n_outputs))
		return infer_fail_as(cx, "arity", "it carries %d values but gives %s%d", n_carried,
				     n_carried > loop->n_outputs ? "only " : "", loop->n_outputs);
	loop->n_outputs += loop->body.n_changed;
	return true;
}

/* A body that raises is no fault of a model that may never enter it. */
static void excuse_raising(struct infer *cx, guint first_finding)
{
	for (guint i = first_finding; i < cx->shapes->findings->len; i++) {
		struct finding *found = &g_array_index(cx->shapes->findings, struct finding, i);

		if (found->kind == FINDING_ERROR && !strcmp(found->topic, "raise"))
			found->kind = FINDING_LOSS;
	}
}

bool infer_loop(struct infer *cx)
{
	guint first_finding = cx->shapes->findings->len;
	struct loop loop;

	if (!open_loop(cx, &loop))
		return false;
	const struct fact **unrolled = run_rounds(cx, &loop);
	bool surely_runs = loop.starts == 1 && infer_proves_le(cx, 1, loop.limit);

	body_close(cx, &loop.body, surely_runs);
	dim_t rounds = unrolled ? DIM_UNKNOWN : count_rounds(cx, &loop, surely_runs);

	for (int i = 0; i < loop.n_outputs; i++) {
		const struct fact *output =
			unrolled ? unrolled[i] : output_after(cx, &loop.body, i, rounds);

		if (i < infer_output_count(cx))
			output_with_fresh_sizes(cx, i, output);
		else
			changes_end_loop(cx, i - infer_output_count(cx), output);
	}
	if (cx->node->op == OP_PRIM_LOOP && !surely_runs)
		excuse_raising(cx, first_finding);
	return true;
}

bool infer_prim_loop(struct infer *cx)
{
	return infer_loop(cx);
}
