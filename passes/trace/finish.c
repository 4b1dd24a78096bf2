/* Copies what is needed of the tape into a graph of its own. */
#include "ir/expansion/definition.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/reference.h"
#include "ir/graph/torch.h"
#include "passes/rewrites/opset_changes.h"
#include "passes/trace/maker.h"

#include <fcntl.h>

enum {
	/* Before this version of the format, each weight had to be an input too. */
	OLDEST_IR_VERSION = 4
};

static void maker_clear(struct maker *maker)
{
	needs_clear(&maker->needs);
	g_clear_pointer(&maker->graph, graph_free);
	g_hash_table_unref(maker->copier.copies);
	g_ptr_array_unref(maker->params);
	g_hash_table_unref(maker->names);
	g_hash_table_unref(maker->named);
	g_clear_error(&maker->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Maker, maker_clear)

void trace_clear(struct trace *trace)
{
	g_clear_pointer(&trace->graph, graph_free);
	g_clear_pointer(&trace->frozen, g_array_unref);
	g_clear_pointer(&trace->remarks, g_ptr_array_unref);
}

static bool choose_dialect(struct maker *maker, GError **err)
{
	const struct op_type *first = NULL;

	while (maker->dialect + 1 < DIALECT_COUNT && !maker->recording->census.has[maker->dialect])
		maker->dialect++;
	for_each_bit (id, maker->needs.nodes) {
		const struct op_type *type = graph_node(maker->recording->tape, id)->type;

		if (first && dialect_of_op(type) != maker->dialect)
			return fail(err,
				    "no format holds both %s of %s and %s of %s; choose --feed and "
				    "--fetch so that only one kind lies between them",
				    first->name, dialect_title(maker->dialect), type->name,
				    dialect_title(dialect_of_op(type)));
		first = first ? first : type;
		maker->dialect = dialect_of_op(type);
	}
	return true;
}

/* Each domain gets the highest version that any of its ops has. */
static void import(GArray *opsets, const char *domain, int version)
{
	struct opset *all = (struct opset *)opsets->data;

	for (guint i = 0; i < opsets->len; i++) {
		if (!strcmp(all[i].domain, domain)) {
			all[i].version = MAX(all[i].version, version);
			return;
		}
	}
	g_array_append_vals(opsets, &(struct opset){ domain, version }, 1);
}

static void import_opsets(struct maker *maker, const struct graph *model)
{
	g_autoptr(GArray) opsets = g_array_new(false, false, sizeof(struct opset));
	const struct graph *tape = maker->recording->tape;

	for_each_graph_node (node, tape)
		if (bitset_has(maker->needs.nodes, node_within(node, tape->main)->id))
			import(opsets, node->type->domain, node->type->opset);
	if (!opset_version((struct opset *)opsets->data, opsets->len, DOMAIN_ONNX) &&
	    graph_opset(model, DOMAIN_ONNX))
		import(opsets, DOMAIN_ONNX, graph_opset(model, DOMAIN_ONNX));
	maker->graph->opsets =
		arena_copy(&maker->graph->arena, opsets->data, opsets->len * sizeof(struct opset));
	maker->graph->n_opsets = opsets->len;
}

static void open_graph(struct maker *maker)
{
	const struct graph *model = maker->recording->models[maker->dialect];
	struct graph *graph = graph_new(dialect_format(maker->dialect));
	struct data_file *file = data_file_refuse("trace", "this is a trace");

	maker->graph = maker->copier.into = graph;
	graph_borrow(graph, maker->recording->tape);
	/* TorchScript's classes are in the model's file. */
	if (model->files->len && !strcmp(model->format, "torchscript"))
		file->fd =
			fcntl(((struct data_file *)model->files->pdata[0])->fd, F_DUPFD_CLOEXEC, 0);
	g_ptr_array_add(graph->files, file);
	graph->producer = "nndb";
	graph->main->name = maker->dialect == DIALECT_TORCH ? "forward" : "trace";
	graph->format_version = model->format_version;
	if (maker->dialect == DIALECT_ONNX) {
		graph->format_version =
			MAX(maker->recording->tape->format_version, OLDEST_IR_VERSION);
		import_opsets(maker, model);
	} else if (maker->dialect != DIALECT_TORCH) {
		graph->notes = model->notes;
		graph->opsets = model->opsets;
		graph->n_opsets = model->n_opsets;
	}
}

static void add_inputs(struct maker *maker)
{
	struct block *main = maker->graph->main;

	main->inputs = arena_new(&maker->graph->arena, struct value *, maker->request.feeds->len);
	for_each_port (feed, maker->request.feeds) {
		struct value *input = graph_new_value(maker->graph, "");
		const struct taped *known = taped(maker->recording, feed->value);

		input->kind = VALUE_INPUT;
		input->block = main;
		give_name(maker, input, feed->name);
		declare_type(maker->graph, input,
			     known->leaf ? known->actual : plain_type(maker, feed->value));
		g_hash_table_insert(maker->copier.copies, feed->value, input);
		main->inputs[main->n_inputs++] = input;
	}
}

/* Until its sizes are declared, a value has only the type that TorchScript needs. */
static void declare_kind(struct maker *maker, struct value *value, const struct value *old)
{
	value->declared = NULL;
	if (maker->dialect == DIALECT_TORCH)
		declare_type(maker->graph, value,
			     torch_type(&maker->graph->arena, value_annotation(old)));
}

static void add_nodes(struct maker *maker)
{
	struct block *main = maker->graph->main;
	g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);

	for_each_port (feed, maker->request.feeds)
		g_hash_table_insert(inputs, feed->value, copier_read(&maker->copier, feed->value));
	for (const struct node *old = maker->recording->tape->main->first; old && !interrupted;
	     old = old->next) {
		if (!bitset_has(maker->needs.nodes, old->id))
			continue;
		copier_copy(&maker->copier, old, main);
		for (uint32_t i = 0; i < old->n_out; i++) {
			struct value *fed = g_hash_table_lookup(inputs, old->out[i]);

			if (old->out[i])
				declare_kind(maker, main->last->out[i], old->out[i]);
			if (fed)
				g_hash_table_insert(maker->copier.copies, old->out[i], fed);
		}
	}
}

static struct value *add_identity(struct maker *maker, struct value *value)
{
	bool is_pir = maker->dialect == DIALECT_PIR;
	struct op_slots slots = { { 1, (const char *[]){ "X" } },
				  { 1, (const char *[]){ "Out" } } };
	const struct op_type *op;

	if (maker->dialect == DIALECT_TORCH)
		op = maker_op(maker, value_spelling(value) ? OP_PRIM_CAST : OP_ATEN_ALIAS);
	else if (maker->dialect == DIALECT_ONNX)
		op = maker_op(maker, OP_IDENTITY);
	else
		op = paddle_op_type(maker->graph, is_pir ? DOMAIN_PIR : DOMAIN_PADDLE, "assign",
				    slots, OP_UNKNOWN);
	struct value *same = append_op(maker->graph, op, VALUES(value), (struct attr_list){ 0 });

	declare_kind(maker, same, value);
	return same;
}

static void add_results(struct maker *maker)
{
	struct node *ret = &maker->graph->main->ret;
	const struct port *fetches = (const struct port *)maker->request.fetches->data;

	node_allocate_inputs(maker->graph, ret, maker->request.fetches->len);
	for (uint32_t i = 0; i < ret->n_in; i++) {
		struct value *value = copier_read(&maker->copier, fetches[i].value);
		bool has_name = g_hash_table_contains(maker->named, value);

		if (has_name ? strcmp(value->name, fetches[i].name) != 0 : !value->producer)
			value = add_identity(maker, value);
		give_name(maker, value, fetches[i].name);
		ret->in[i] = value;
		node_link_input(ret, i);
	}
}

static bool adopt_nodes(struct maker *maker, GError **err)
{
	struct graph *graph = maker->graph;

	for_each_graph_node (node, graph) {
		const struct op_type *type = node->type;
		int version = maker->dialect == DIALECT_ONNX ? graph_opset(graph, type->domain)
							     : type->opset;

		if (!op_fits_version(type, version))
			return fail(
				err,
				"%s ran at opset %d, and means something else at the opset %d of "
				"other ops in the recording",
				type->name, type->opset, version);
		node->type = op_type_copy(graph, type, version);
		graph->n_live_nodes++;
	}
	return true;
}

static GPtrArray *list_remarks(const struct maker *maker)
{
	GPtrArray *remarks = g_ptr_array_new_with_free_func(g_free);
	const struct block *main = maker->graph->main;
	const struct node *whole = NULL;
	guint n_whole = 0;

	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (!main->inputs[i]->uses)
			g_ptr_array_add(remarks,
					g_strdup_printf("the trace does not read its input %s",
							main->inputs[i]->name));
	for_each_node (node, main)
		if (node->has_blocks && !n_whole++)
			whole = node;
	if (whole)
		g_ptr_array_add(
			remarks,
			g_strdup_printf(
				"%u node%s kept with %s blocks, as the engine ran them whole, "
				"such as @%u (%s)",
				n_whole, n_whole == 1 ? " is" : "s are",
				n_whole == 1 ? "its" : "their", whole->id, whole->type->name));
	return remarks;
}

static void list_params(struct maker *maker)
{
	struct block *main = maker->graph->main;

	main->n_params = main->params_room = maker->params->len;
	main->params = arena_copy(&maker->graph->arena, maker->params->pdata,
				  maker->params->len * sizeof(void *));
}

static bool make_graph(struct maker *maker, GError **err)
{
	if (!choose_dialect(maker, err))
		return false;
	open_graph(maker);
	add_inputs(maker);
	add_nodes(maker);
	if (!keep_going(err))
		return false;
	add_results(maker);
	list_params(maker);
	return !maker->error || fail(err, "%s", maker->error->message);
}

static void maker_open(struct maker *maker, const struct recording *recording,
		       struct trace_request request)
{
	*maker = (struct maker){
		recording,
		request,
		.copier = { NULL, g_hash_table_new(NULL, NULL), store_leaf, maker },
		.params = g_ptr_array_new(),
		.names = g_hash_table_new(g_str_hash, g_str_equal),
		.named = g_hash_table_new(NULL, NULL),
	};
}

static bool follows_from_sizes(struct maker *maker, struct shapes *shapes,
			       const struct decision *decision)
{
	for (guint i = 0; i < decision->conditions->len; i++) {
		const struct value *old = decision->conditions->pdata[i];
		const struct value *value = g_hash_table_lookup(maker->copier.copies, old);
		const struct fact *fact = value ? shapes_fact(shapes, value) : NULL;

		/* A leaf that has no copy is not fed. */
		if (fact &&
		    !(decision->by_length ? dims_all_const(fact->shape) : fact_is_constant(fact)))
			return false;
	}
	return true;
}

/*
 * Traits say only that data may reach a condition. If inference knows the condition in a graph with
 * the feeds' sizes, data cannot change it.
 */
static void clear_of_data(const struct recording *recording, struct trace_request request,
			  struct needs *with_conditions, GArray *suspects)
{
	struct suspect *all = (struct suspect *)suspects->data;
	g_auto(Maker) maker;
	bool suspects_data = false;

	maker_open(&maker, recording, request);
	maker.needs = *with_conditions;
	*with_conditions = (struct needs){ 0 };
	for (guint i = 0; i < suspects->len; i++)
		suspects_data |= all[i].dependence == ON_DATA;
	if (!suspects_data || !make_graph(&maker, NULL))
		return;
	g_autoptr(Shapes) shapes = shapes_new(maker.graph);

	for (guint i = 0; i < suspects->len; i++)
		if (all[i].dependence == ON_DATA &&
		    follows_from_sizes(&maker, shapes, all[i].decision))
			all[i].dependence = ports_vary_in_size(recording, request.feeds)
						    ? ON_SIZES
						    : ON_NOTHING;
}

/* A node that decided many times is listed once. */
static GArray *list_frozen(const GArray *suspects)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* by node, from 1 */
	GArray *list = g_array_new(false, false, sizeof(struct frozen));

	for (guint i = 0; i < suspects->len; i++) {
		struct suspect suspect = g_array_index(suspects, struct suspect, i);
		const struct decision *decision = suspect.decision;
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, decision->node));

		if (!suspect.dependence || (decision->is_guard && suspect.dependence == ON_SIZES))
			continue;
		if (!place) {
			place = g_array_append_val(list, decision->frozen)->len;
			g_hash_table_insert(places, (void *)decision->node,
					    GUINT_TO_POINTER(place));
		} else {
			g_array_index(list, struct frozen, place - 1).times++;
			g_array_index(list, struct frozen, place - 1).amount +=
				decision->frozen.amount;
		}
		struct frozen *frozen = &g_array_index(list, struct frozen, place - 1);

		frozen->dependence = MAX(frozen->dependence, suspect.dependence);
	}
	return list;
}

bool recording_finish(struct recording *recording, struct trace_request request,
		      struct trace *trace, GError **err)
{
	g_auto(Needs) with_conditions = { 0 };
	g_auto(Maker) maker;

	maker_open(&maker, recording, request);
	if (recording->census.failure)
		return fail(err, "the recording is of no use, as %s; `trace reset` discards it",
			    recording->census.failure);
	if (!recording->census.ops && !recording->census.runs)
		return fail(err,
			    "nothing has been recorded; `run` and `let` record ops, and `trace "
			    "reset` ends the recording");
	if (!ports_settle(recording, request, err))
		return false;
	maker.needs = needs_find(recording, request);
	g_autoptr(GArray) suspects =
		needs_find_suspects(recording, request, &maker.needs, &with_conditions);

	if (!make_graph(&maker, err))
		return false;
	give_names(&maker);
	if (!adopt_nodes(&maker, err))
		return false;
	declare_values(&maker);
	clear_of_data(recording, request, &with_conditions, suspects);
	if (!keep_going(err))
		return false;
	*trace = (struct trace){ maker.graph, list_frozen(suspects), list_remarks(&maker) };
	maker.graph = NULL;
	return true;
}
