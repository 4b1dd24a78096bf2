#include "repl/let/evaluation.h"

#include "ir/expansion/definition.h"
#include "ir/graph/build.h"
#include "ir/graph/suggest.h"
#include "ir/graph/torch.h"
#include "repl/runner.h"

static void typed_op_free(void *data)
{
	struct typed_op *op = data;

	graph_free(op->graph);
	g_ptr_array_unref(op->inputs);
	g_ptr_array_unref(op->arguments);
	g_ptr_array_unref(op->results);
	g_ptr_array_unref(op->overwritten);
	g_free(op);
}

typedef struct typed_op TypedOp;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypedOp, typed_op_free)

struct evaluation evaluation_open(struct repl *repl, enum dialect dialect)
{
	return (struct evaluation){
		repl, dialect, .ops = g_ptr_array_new_with_free_func(typed_op_free),
		.data = g_ptr_array_new_with_free_func((GDestroyNotify)datum_unref)
	};
}

void evaluation_clear(struct evaluation *evaluation)
{
	for (guint i = 0; i < evaluation->data->len; i++)
		((struct datum *)evaluation->data->pdata[i])->source = NULL;
	g_ptr_array_unref(evaluation->ops);
	g_ptr_array_unref(evaluation->data);
}

void list_op_names(enum dialect dialect, GPtrArray *names)
{
	const GPtrArray *definitions = dialect >= DIALECT_PADDLE ? definitions_all() : NULL;

	for (enum op op = OP_RETURN + 1; op < OP_COUNT; op++)
		if (dialect_of_op(&(struct op_type){ op_table[op].domain }) == dialect)
			g_ptr_array_add(names, (char *)op_table[op].name);
	for (guint i = 0; definitions && i < definitions->len; i++) {
		const struct op_definition *definition = definitions->pdata[i];

		if (dialect_of_op(&(struct op_type){ definition->domain }) == dialect)
			g_ptr_array_add(names, (char *)definition->name);
	}
}

bool refuse_op(const struct evaluation *evaluation, enum dialect dialect, const char *name,
	       GError **err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct suggestion near = { name };

	list_op_names(dialect, names);
	for (guint i = 0; i < names->len; i++)
		suggest(&near, names->pdata[i]);
	g_autofree char *hint = suggestion_text(&near);

	return fail(err, "%s %s op %s%s",
		    dialect == DIALECT_TORCH ? "libtorch has no" : "nndb knows no",
		    dialect == DIALECT_TORCH ? "such" : dialect_title(dialect), name,
		    *hint || evaluation->has_chosen ? hint : "; --dialect chooses another kind");
}

static enum dialect dialect_for(const struct evaluation *evaluation, const char *name)
{
	if (g_str_has_prefix(name, DOMAIN_PIR "."))
		return DIALECT_PIR;
	return strstr(name, "::") && !find_onnx_op(name) ? DIALECT_TORCH : evaluation->dialect;
}

struct receiving {
	struct evaluation *evaluation;
	struct typed_op *op;
};

static bool receive(const struct value *value, const struct literal *data, void *context,
		    GError **err)
{
	struct receiving *receiving = context;
	struct graph *graph = receiving->op->graph;
	struct leaf leaf = { LEAF_INPUT, "", data, value_declared_type(value), graph };
	struct datum *datum = evaluation_keep(receiving->evaluation, datum_new(leaf, err));

	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		if (graph->main->ret.in[i] == value)
			receiving->op->results->pdata[i] = datum;
	return datum;
}

static void close_graph(struct typed_op *op, struct feed *feed)
{
	struct graph *graph = op->graph;
	struct block *main = graph->main;

	main->inputs = arena_new(&graph->arena, struct value *, op->inputs->len);
	main->params = arena_new(&graph->arena, struct value *, op->inputs->len);
	feed->inputs = (const struct value **)main->inputs;
	feed->data = arena_new(&feed->arena, struct literal, op->inputs->len);
	for (guint i = 0; i < op->inputs->len; i++) {
		struct value *input = op->inputs->pdata[i];

		if (input->kind == VALUE_PARAM) {
			main->params[main->n_params++] = input;
			continue;
		}
		feed->data[feed->count++] = *((struct datum *)op->arguments->pdata[i])->leaf.data;
		main->inputs[main->n_inputs++] = input;
	}
	node_allocate_inputs(graph, &main->ret, main->last->n_out);
	for (uint32_t i = 0; i < main->ret.n_in; i++) {
		main->ret.in[i] = main->last->out[i];
		node_link_input(&main->ret, i);
	}
	g_ptr_array_set_size(op->results, (gint)main->ret.n_in);
}

/* A run names the node by an id, which means nothing here. */
static void drop_designation(GError **err)
{
	g_autoptr(GRegex) designation = g_regex_new("@\\d+ \\((.*?)\\)", G_REGEX_RAW, 0, NULL);
	char *message = g_regex_replace(designation, (*err)->message, -1, 0, "\\1", 0, NULL);

	g_free((*err)->message);
	(*err)->message = message;
}

static bool run_op(struct evaluation *evaluation, struct typed_op *op, GError **err)
{
	struct repl *repl = evaluation->repl;
	struct feed feed = { .seed = repl->n_typed_ops + evaluation->ops->len };
	g_autoptr(Bitset) wanted = bitset_new(op->graph->values->len);
	struct receiving receiving = { evaluation, op };

	close_graph(op, &feed);
	g_autoptr(Shapes) shapes = shapes_new(op->graph);
	/* Starting a run resets what a paused one has made of its engine. */
	g_autoptr(Engines) apart = graph_is_torch(op->graph) && runner_paused_at(repl) &&
						   graph_runs_need_own_workers(repl->graph)
					   ? engines_like(repl->engines)
					   : NULL;

	for (uint32_t i = 0; i < op->graph->main->ret.n_in; i++)
		bitset_add(wanted, op->graph->main->ret.in[i]->id);
	struct run_request request = { apart ? apart : repl->engines,
				       op->graph,
				       shapes,
				       &feed,
				       RUN_BY_NODE,
				       .wanted = wanted,
				       .receive = receive,
				       .context = &receiving };
	g_autoptr(Run) run = run_new(&request, err);
	bool has_run = run && run_resume(run, RUN_TO_END, err);

	if (run)
		runner_relay_output(repl, run);
	arena_clear(&feed.arena);
	if (!has_run)
		drop_designation(err);
	return has_run;
}

const struct typed_op *evaluate_op(struct evaluation *evaluation, struct term *call, unsigned count,
				   GError **err)
{
	static bool (*const builders[DIALECT_COUNT])(
		struct evaluation *, struct typed_op *, struct term *, unsigned,
		GError **) = { build_onnx_op, build_torch_op, build_paddle_op, build_paddle_op };
	enum dialect dialect = dialect_for(evaluation, call->text);
	g_autoptr(TypedOp) op = g_new(struct typed_op, 1);

	/* PyTorch's arguments go by name, as torch.export has them. */
	*op = (struct typed_op){
		graph_new(dialect == DIALECT_TORCH ? "pt2" : dialect_format(dialect)),
		g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()
	};
	if (!builders[dialect](evaluation, op, call, count, err))
		return NULL;
	uint32_t n_results = op->graph->main->last->n_out;

	if (n_results < count) {
		error_set(err, "%s gives %u result%s, not %u", call->text, n_results,
			  plural(n_results), count);
		return NULL;
	}
	if (!run_op(evaluation, op, err))
		return NULL;
	g_ptr_array_add(evaluation->ops, op);
	return g_steal_pointer(&op);
}
