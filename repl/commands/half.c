/* Asking what half precision cannot hold. */
#include "repl/command.h"
#include "repl/runner.h"
#include "views/narrowing.h"

struct survey {
	struct narrowing_report report;
	bool lists_all;
};

static bool visit(const struct value *value, const struct literal *data, const char *remark,
		  void *context, GError **err)
{
	struct survey *survey = context;
	struct narrowing found = { value };

	if (!data || data->kind != LITERAL_TENSOR || !dtype_is_float(data->tensor->dtype))
		return true;
	if (!narrowing_of(data->tensor, survey->report.dtype, &found, err)) {
		g_prefix_error(err, "%s: ", value->name);
		return false;
	}
	++*(value_constant(value) ? &survey->report.n_weights : &survey->report.n_values);
	if (narrowing_harms(&found) || (survey->lists_all && found.vanishing))
		g_array_append_val(survey->report.losses, found);
	return true;
}

/*
 * What a call is given or gives back is looked at where it is made, and an empty tensor not at all.
 */
static bool may_hold_floats(struct shapes *shapes, const struct value *value)
{
	const struct fact *fact = shapes_fact(shapes, value);
	const struct node *node = value->producer;
	bool is_made = node ? node->op != OP_PRIM_CALL && !strstr(node->type->name, "empty") &&
				       (value_constant(value) || run_enters(value->block))
			    : value->kind == VALUE_PARAM || value_is_model_input(value);

	return is_made &&
	       (fact->kind == TYPE_UNKNOWN ||
		(fact->kind == TYPE_TENSOR && (!fact->dtype || dtype_is_float(fact->dtype))));
}

struct listing {
	struct repl *repl;
	const struct selection *selection;
	GPtrArray *values;
	guint *places; /* by id: from 1, or 0 */
};

static void list(struct listing *listing, const struct value *value)
{
	if (!value || listing->places[value->id] ||
	    !bitset_has(listing->selection->values, value->id) ||
	    !may_hold_floats(listing->repl->shapes, value))
		return;
	g_ptr_array_add(listing->values, (void *)value);
	listing->places[value->id] = listing->values->len;
}

static int by_place(const void *a, const void *b, void *places)
{
	guint first = ((guint *)places)[((const struct narrowing *)a)->value->id];
	guint second = ((guint *)places)[((const struct narrowing *)b)->value->id];

	return (first > second) - (first < second);
}

static bool half_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select(repl, args, 0, args_count(args), err);
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	g_autoptr(GArray) losses = g_array_new(false, false, sizeof(struct narrowing));
	g_autofree guint *places = g_new0(guint, repl->graph->values->len + 1);
	struct listing listing = { repl, selection, values, places };
	struct survey survey = { { args_flag(args, "bfloat16") ? DTYPE_BFLOAT16 : DTYPE_FLOAT16,
				   losses },
				 args_flag(args, "all") };

	if (!selection)
		return false;
	/* A weight stands before the first node that reads it. */
	for_each_graph_node (node, repl->graph) {
		for (uint32_t i = 0; i < node->n_in; i++)
			list(&listing, node->in[i]);
		for (uint32_t i = 0; i < node->n_out; i++)
			list(&listing, node->out[i]);
	}
	if (!runner_visit(repl, values, visit, &survey, err))
		return false;
	g_array_sort_with_data(losses, by_place, places);
	view_narrowing(repl->out, &survey.report, survey.lists_all);
	if (losses->len)
		repl->answer_value = g_array_index(losses, struct narrowing, 0).value;
	return true;
}

const struct command cmd_half = {
	.name = "half",
	.topic = "Find a fault",
	.summary = "list what would overflow or vanish in float16",
	.details = "Looks at the weights, and at the values on the last run's inputs. One is "
		   "listed if an element would become infinite, or half of those that are not zero "
		   "would become zero. `half is:param` needs no engine.",
	.example = "half is:param",
	.params = { { "SEL", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "bfloat16", .summary = "ask about that type instead" },
		   { "all", .summary = "list every one that loses any element" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = half_run,
};
