/* prim::If and the calls that own their bodies. */
#include "ir/shapes/changes.h"
#include "ir/shapes/rules/body.h"
#include "ir/shapes/rules/torch/python.h"

bool infer_prim_call(struct infer *cx)
{
	struct body body;

	if (!body_open(cx, &body, "body", infer_input_count(cx), infer_output_count(cx)))
		return false;
	for (uint32_t i = 0; i < body.block->n_inputs; i++) {
		const struct value *argument = node_input(cx->node, i);

		cx->shapes->values[body.block->inputs[i]->id] =
			(struct value_state){ infer_input(cx, i), cx->place.premises,
					      argument &&
						      value_state(cx->shapes, argument)->from_data,
					      .unreached = cx->place.is_unreached };
	}
	cx->from_data = false;
	const struct fact **results = infer_block(cx, body.block, &body.place);

	cx->place.premises = body.place.premises;
	for (int i = 0; i < infer_output_count(cx); i++)
		infer_output(cx, i, results[i]);
	return true;
}

/* 1, 0, a formula that comes to one of them, or unknown. */
static dim_t condition_of(struct infer *cx)
{
	const struct fact *fact = infer_input(cx, 0);

	if (fact->n_contents != 1)
		return DIM_UNKNOWN;
	return element_cast(cx, fact->dtype, DTYPE_BOOL, fact->contents[0]).dim;
}

/* A branch that raises is meant to end the run, so nothing that it finds is the model's fault. */
static bool run_unless_it_raises(struct infer *cx, struct body *branch)
{
	GArray *findings = cx->shapes->findings;

	body_run(cx, branch);
	for (guint i = branch->first_finding; i < findings->len; i++) {
		const struct finding *found = &g_array_index(findings, struct finding, i);

		if (found->kind == FINDING_ERROR && !strcmp(found->topic, "raise")) {
			g_array_set_size(findings, branch->first_finding);
			return false;
		}
	}
	return true;
}

static bool output_branch(struct infer *cx, const struct body *branches, int side)
{
	cx->place.premises = branches[side].place.premises;
	for (int i = 0; i < infer_output_count(cx); i++)
		infer_output(cx, i, branches[side].results[i]);
	changes_join(cx, !side, side);
	return true;
}

/* It stands for a result that nothing reads if this branch is taken, as after a `return`. */
static bool is_unset(const struct body *branch, int index)
{
	const struct value *result = value_original(branch->block->ret.in[index]);

	return result && result->producer && result->producer->op == OP_PRIM_UNINITIALIZED;
}

static bool output_both(struct infer *cx, dim_t condition, const struct body *branches)
{
	for (int i = 0; i < infer_output_count(cx); i++)
		branch_output_either(cx, i, condition,
				     branches[is_unset(&branches[0], i)].results[i],
				     branches[!is_unset(&branches[1], i)].results[i]);
	changes_join(cx, true, true);
	return true;
}

static bool run_undecided(struct infer *cx, dim_t condition, struct body *branches)
{
	/* A condition that we cannot tell may be the same in every run. */
	bool may_take_either = dim_is_known(condition) || cx->from_data;
	bool returns[2];

	for (int side = 0; side < 2; side++)
		returns[side] = run_unless_it_raises(cx, &branches[side]);
	if (!returns[0] && !returns[1])
		return infer_fail_as(cx, "raise", "the model raises an exception in either branch");
	if (!returns[0] || !returns[1])
		return output_branch(cx, branches, returns[1]) &&
		       demand_truth(cx, cx->node->in[0], returns[0]);
	body_close(cx, &branches[0], false);
	if (branches[0].has_clashed == branches[1].has_clashed)
		return output_both(cx, condition, branches);
	branch_excuse_clashes(cx, branches[0].first_finding, "this branch", may_take_either);
	return output_branch(cx, branches, branches[0].has_clashed);
}

bool infer_prim_if(struct infer *cx)
{
	struct body branches[2];
	dim_t condition = condition_of(cx);

	if (!body_open(cx, &branches[0], "then", 0, infer_output_count(cx)) ||
	    !body_open(cx, &branches[1], "else", 0, infer_output_count(cx)))
		return false;
	bool fails = infer_proves_le(cx, condition, 0);

	if (!fails && !infer_proves_le(cx, 1, condition))
		return run_undecided(cx, condition, branches);
	branch_run_decided(cx, &branches[fails], &branches[!fails]);
	changes_join(cx, !fails, fails);
	return true;
}
