#include "passes/guard.h"

struct output {
	const char *name;
	const struct fact *fact;
};

struct guard {
	GArray *outputs;
	bool had_errors;
};

static const struct problem *first_error(const struct problems *problems)
{
	for (guint i = 0; i < problems->list->len; i++)
		if (problems_at(problems, i)->severity == SEVERITY_ERROR)
			return problems_at(problems, i);
	return NULL;
}

static void note_outputs(struct guard *guard, struct rewriter *rw)
{
	const struct node *ret = &rw->graph->main->ret;

	g_array_set_size(guard->outputs, ret->n_in);
	for (uint32_t i = 0; i < ret->n_in; i++)
		g_array_index(guard->outputs, struct output, i) =
			(struct output){ ret->in[i]->name, rw_fact(rw, ret->in[i]) };
}

static void note_failed_nodes(struct rewriter *rw, const struct problems *problems)
{
	g_free(rw->failed);
	rw->failed = bitset_new(rw->graph->nodes->len);
	for (guint i = 0; i < problems->list->len; i++) {
		const struct problem *problem = problems_at(problems, i);

		if (problem->severity == SEVERITY_ERROR && problem->node &&
		    problem->node->op != OP_RETURN)
			bitset_add(rw->failed, problem->node->id);
	}
}

struct guard *guard_new(struct rewriter *rw)
{
	struct guard *guard = g_new0(struct guard, 1);
	g_autoptr(Problems) problems = problems_new();

	shapes_list_problems(rw->shapes, problems);
	guard->had_errors = first_error(problems);
	if (guard->had_errors)
		note_failed_nodes(rw, problems);
	guard->outputs = g_array_new(false, false, sizeof(struct output));
	note_outputs(guard, rw);
	return guard;
}

void guard_free(struct guard *guard)
{
	g_array_unref(guard->outputs);
	g_free(guard);
}

static void check_reads(struct rewriter *rw, const struct node *node, const struct bitset *visible)
{
	for (uint32_t i = 0; i < node->n_in && !node->in_cycle; i++) {
		const struct value *value = node->in[i];

		if (value && value->kind != VALUE_UNDEFINED && !bitset_has(visible, value->id) &&
		    !(value->producer && value->producer->in_cycle))
			rw_fail(rw, "a %s reads %s, which is not defined before it",
				node->type->name, value->name);
	}
}

static void set_visible(struct bitset *visible, struct value *const *values, uint32_t count,
			bool shown)
{
	for (uint32_t i = 0; i < count; i++) {
		if (values[i] && shown &&
		    (values[i]->kind == VALUE_INPUT || values[i]->kind == VALUE_PARAM))
			bitset_add(visible, values[i]->id);
		else if (values[i])
			bitset_remove(visible, values[i]->id);
	}
}

static void check_block(struct rewriter *rw, const struct block *block, struct bitset *visible)
{
	set_visible(visible, block->inputs, block->n_inputs, true);
	set_visible(visible, block->params, block->n_params, true);
	for_each_node (node, block) {
		const struct block *nested;

		prefetch_after(rw->graph, node);
		check_reads(rw, node, visible);
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++)
			check_block(rw, nested, visible);
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i] && (node->out[i]->producer != node ||
					     !bitset_add(visible, node->out[i]->id)))
				rw_fail(rw, "%s is defined twice", node->out[i]->name);
	}
	check_reads(rw, &block->ret, visible);
	if (!block->owner)
		return;
	set_visible(visible, block->inputs, block->n_inputs, false);
	set_visible(visible, block->params, block->n_params, false);
	for_each_node (node, block)
		set_visible(visible, node->out, node->n_out, false);
}

static bool facts_contradict(const struct fact *a, const struct fact *b)
{
	if ((a->kind && b->kind && a->kind != b->kind) ||
	    (a->dtype && b->dtype && a->dtype != b->dtype))
		return true;
	if (!dims_known(a->shape) || !dims_known(b->shape))
		return false;
	for (int i = 0; a->shape.count == b->shape.count && i < a->shape.count; i++)
		if (dim_proves_different(a->shape.at[i], b->shape.at[i]))
			return true;
	return a->shape.count != b->shape.count;
}

static void check_outputs(const struct guard *guard, struct rewriter *rw)
{
	const struct node *ret = &rw->graph->main->ret;

	if (ret->n_in != guard->outputs->len)
		rw_fail(rw, "the number of outputs has changed");
	for (uint32_t i = 0; i < ret->n_in && !rw->error; i++) {
		const struct output *was = &g_array_index(guard->outputs, struct output, i);
		const struct fact *now = rw_fact(rw, ret->in[i]);

		if (strcmp(was->name, ret->in[i]->name) != 0)
			rw_fail(rw, "the output %s has lost its name", was->name);
		if (!facts_contradict(was->fact, now))
			continue;
		g_autoptr(GString) text = g_string_new(NULL);

		fact_format(text, was->fact);
		fact_format(g_string_append(text, " and is now "), now);
		rw_fail(rw, "the output %s was %s", was->name, text->str);
	}
}

void guard_check(struct guard *guard, struct rewriter *rw, bool outputs_may_change)
{
	g_autoptr(Bitset) visible = bitset_new(rw->graph->values->len);
	g_autoptr(Problems) problems = problems_new();

	check_block(rw, rw->graph->main, visible);
	if (rw->error)
		return;
	shapes_list_problems(rw->shapes, problems);
	const struct problem *error = first_error(problems);

	/* In a model that was broken already, a rewrite may well bring more of that to light. */
	if (error && guard->had_errors)
		note_failed_nodes(rw, problems);
	else if (error)
		rw_fail(rw, "%s%s%s", error->node ? error->node->name : "",
			error->node && *error->node->name ? ": " : "", error->message);
	if (outputs_may_change)
		note_outputs(guard, rw);
	else
		check_outputs(guard, rw);
}
