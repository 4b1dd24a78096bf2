#include "ir/shapes/rules/body.h"

#include "ir/graph/error.h"
#include "ir/shapes/changes.h"

/* Old files list a block's weights among its inputs, and those take no arguments. */
static bool takes_argument(const struct body *body, const struct value *input)
{
	return body->block->n_inputs == body->n_args || input->kind != VALUE_PARAM;
}

bool body_open(struct infer *cx, struct body *body, const char *name, int n_args, int n_results)
{
	*body = (struct body){ .place = place_inside(cx),
			       .n_args = n_args,
			       .locals = { cx->shapes, cx->shapes->n_fresh } };
	body->block = attr_block(infer_attr_and_frame(cx, name, &body->place.frame));
	if (!body->block) {
		infer_fail_as(cx, "arity", "it has no %s", name);
		return false;
	}
	int n_inputs = 0, n_given = body->block->ret.n_in;

	body->n_changed = cx->node->op == OP_PRIM_LOOP ? changes_count_carried(cx) : 0;
	body->args = arena_new(cx->scratch, const struct fact *, n_args + body->n_changed);
	for (uint32_t i = 0; i < body->block->n_inputs; i++)
		n_inputs += takes_argument(body, body->block->inputs[i]);
	if (n_inputs != n_args)
		return infer_fail_as(cx, "arity", "its %s takes %d input%s but is given %d", name,
				     n_inputs, plural(n_inputs), n_args);
	if (n_given != n_results)
		return infer_fail_as(cx, "arity", "its %s gives %d result%s but must give %d", name,
				     n_given, plural(n_given), n_results);
	return true;
}

static const struct fact *with_fresh_sizes(struct infer *cx, const struct fact *fact)
{
	struct fact counted = *fact;

	if (fact->kind != TYPE_SEQUENCE || fact->length != DIM_UNKNOWN)
		return infer_name_sizes(cx, fact, cx->from_data);
	counted.length = infer_fresh_size(cx, cx->from_data);
	return infer_intern(cx, &counted);
}

bool output_with_fresh_sizes(struct infer *cx, int index, const struct fact *fact)
{
	if (!infer_has_output(cx, index) || fact->shape.count > MAX_RANK)
		return infer_output(cx, index, fact);
	return infer_output(cx, index, with_fresh_sizes(cx, fact));
}

static void add_changed_results(struct infer *cx, struct body *body)
{
	int count = body->block->ret.n_in;
	const struct fact **all =
		arena_new(cx->scratch, const struct fact *, count + body->n_changed);

	for (int i = 0; i < count + body->n_changed; i++)
		all[i] = i < count ? body->results[i] : changes_carried(cx, i - count, true);
	body->results = all;
}

void body_run(struct infer *cx, struct body *body)
{
	const struct fact **arg = body->args;

	body->first_finding = cx->shapes->findings->len;
	body->place.premises = cx->place.premises;
	for (uint32_t i = 0; i < body->block->n_inputs; i++) {
		const struct value *input = body->block->inputs[i];

		if (!takes_argument(body, input))
			continue;
		*arg = with_fresh_sizes(cx, *arg);
		cx->shapes->values[input->id] =
			(struct value_state){ *arg++, cx->place.premises, cx->from_data,
					      .unreached = body->place.is_unreached };
	}
	for (int i = 0; i < body->n_changed; i++) {
		arg[i] = with_fresh_sizes(cx, arg[i]);
		changes_begin_round(cx, i, arg[i]);
	}
	body->results = infer_block(cx, body->block, &body->place);
	if (body->n_changed)
		add_changed_results(cx, body);
	if (body->place.is_unreached)
		findings_keep(cx->shapes, body->first_finding, 0);
	else if (body->has_clashed)
		findings_keep(cx->shapes, body->first_finding, ~(1U << FINDING_ERROR));
	else
		body->has_clashed = findings_have_error(cx->shapes, body->first_finding);
}

void body_try(struct infer *cx, struct body *body)
{
	body->place.is_trial = true;
	body_run(cx, body);
	body->place.is_trial = cx->place.is_trial;
	findings_keep(cx->shapes, body->first_finding, 1U << FINDING_ERROR);
}

const struct fact *body_result(struct infer *cx, const struct body *body, int index)
{
	return fact_without_locals(cx, &body->locals, body->results[index]);
}

/* True if it has changed anything. */
static bool widen(struct infer *cx, struct body *body)
{
	bool changed = false;

	for (int i = 0; i < body->n_carried; i++) {
		const struct fact *next = body_result(cx, body, body->first_result + i);
		const struct fact *wider = fact_join(cx, body->invariants[i], next);

		changed |= wider != body->invariants[i];
		body->invariants[i] = wider;
	}
	return changed;
}

void body_settle(struct infer *cx, struct body *body)
{
	size_t size = body->n_carried * sizeof(*body->args);

	body->invariants = arena_copy(cx->scratch, body->args + body->first_arg, size);
	for (;;) {
		body_run(cx, body);
		body->locals.to = cx->shapes->n_fresh;
		if (!widen(cx, body))
			return;
		/* A clash in an early round is real, though wider facts may hide it. */
		findings_keep(cx->shapes, body->first_finding, 1U << FINDING_ERROR);
		memcpy(body->args + body->first_arg, body->invariants, size);
	}
}

void body_close(struct infer *cx, struct body *body, bool surely_runs)
{
	GArray *findings = cx->shapes->findings;
	guint kept = body->first_finding;

	for (guint i = kept; i < findings->len; i++) {
		struct finding finding = g_array_index(findings, struct finding, i);

		if (finding.kind != FINDING_DEMAND ||
		    (surely_runs && dim_without_locals(&body->locals, finding.a) != DIM_UNKNOWN &&
		     dim_without_locals(&body->locals, finding.b) != DIM_UNKNOWN))
			g_array_index(findings, struct finding, kept++) = finding;
	}
	g_array_set_size(findings, kept);
}

/* A size to which every round adds the same. */
static dim_t grown(const struct body *body, dim_t initial, dim_t before, dim_t after, dim_t rounds)
{
	dim_t step = dim_without_locals(&body->locals, dim_sub(after, before));

	return dim_add(initial, dim_mul(step, rounds));
}

const struct fact *body_final(struct infer *cx, const struct body *body, int index,
			      const struct fact *initial, dim_t rounds)
{
	const struct fact *before = body->args[body->first_arg + index];
	const struct fact *after = body->results[body->first_result + index];
	struct fact final = infer_proves_le(cx, 1, rounds)
				    ? *body_result(cx, body, body->first_result + index)
				    : *body->invariants[index];
	dim_t *sizes = infer_copy_dims(cx, final.shape);

	if (before->kind == TYPE_SEQUENCE && final.length == DIM_UNKNOWN)
		final.length = grown(body, initial->length, before->length, after->length, rounds);
	/* The invariant has a rank only if the value has had that rank all along, or was unset. */
	for (int i = 0; !after->is_unset && i < before->shape.count; i++)
		if (sizes[i] == DIM_UNKNOWN)
			sizes[i] = grown(body, initial->shape.at[i], before->shape.at[i],
					 after->shape.at[i], rounds);
	final.shape.at = sizes;
	return infer_intern(cx, &final);
}
