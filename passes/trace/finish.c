/* Copies what is needed of the tape into a graph of its own, and names and declares its values. */
#include "ir/expansion/definition.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/reference.h"
#include "ir/graph/torch.h"
#include "ir/shapes/declared.h"
#include "passes/data_types.h"
#include "passes/rewrites/opset_changes.h"
#include "passes/trace/tape.h"

#include <fcntl.h>

enum {
	/* Before this version of the format, each weight had to be an input too. */
	OLDEST_IR_VERSION = 4
};

typedef struct maker {
	const struct recording *recording;
	struct trace_request request;
	struct needs needs;
	enum dialect dialect;
	struct graph *graph;
	struct copier copier;
	GPtrArray *params;
	GHashTable *names; /* that are taken -> how often each has been asked for again */
	GHashTable *named; /* the values that have their names */
	GError *error;
} Maker;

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

static const struct op_type *own_op(struct maker *maker, enum op op)
{
	if (maker->dialect == DIALECT_TORCH)
		return torch_op_type(maker->graph, op_table[op].name);
	return graph_op_type(maker->graph, DOMAIN_ONNX, op_table[op].name, "",
			     graph_opset(maker->graph, DOMAIN_ONNX));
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

static const char *free_name(struct maker *maker, const char *wish)
{
	g_autofree char *name = g_strdup(wish);
	void *taken, *asked;

	if (g_hash_table_lookup_extended(maker->names, wish, &taken, &asked)) {
		guint count = GPOINTER_TO_UINT(asked);

		do {
			g_free(name);
			name = g_strdup_printf("%s_%u", wish, ++count);
		} while (g_hash_table_contains(maker->names, name));
		g_hash_table_insert(maker->names, taken, GUINT_TO_POINTER(count));
	}
	char *kept = arena_strdup(&maker->graph->arena, name);

	g_hash_table_insert(maker->names, kept, NULL);
	return kept;
}

static void give_name(struct maker *maker, struct value *value, const char *name)
{
	value->name = arena_strdup(&maker->graph->arena, name);
	g_hash_table_insert(maker->names, (char *)value->name, NULL);
	g_hash_table_add(maker->named, value);
}

static struct value *store_tensor(struct maker *maker, const char *name,
				  const struct tensor *tensor)
{
	struct value *param = graph_new_value(maker->graph, name);

	param->kind = VALUE_PARAM;
	param->tensor = tensor;
	param->block = maker->graph->main;
	param->listed = true;
	if (maker->dialect == DIALECT_TORCH)
		declare_type(maker->graph, param, torch_type(&maker->graph->arena, "Tensor"));
	g_ptr_array_add(maker->params, param);
	return param;
}

static struct value *store(struct maker *maker, const char *name, const struct literal *data,
			   const struct type *type);

static struct value *store_members(struct maker *maker, const char *name,
				   const struct literal *data, const struct type *type)
{
	static const enum op makers[] = { [LITERAL_LIST] = OP_PRIM_LIST_CONSTRUCT,
					  [LITERAL_TUPLE] = OP_PRIM_TUPLE_CONSTRUCT,
					  [LITERAL_DICT] = OP_PRIM_DICT_CONSTRUCT };
	struct arena *arena = &maker->graph->arena;
	struct value **members = arena_new(arena, struct value *, data->count);
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1;

	for (uint32_t i = 0; i < data->count; i++) {
		bool is_typed = i % step == step - 1 && i / step < type->n_members;

		members[i] = store(maker, *name ? arena_printf(arena, "%s_%u", name, i / step) : "",
				   &data->items[i],
				   is_typed ? type->members[i / step]
					    : data_type(arena, &data->items[i], NULL));
	}
	return append_op(maker->graph,
			 own_op(maker, maker->dialect == DIALECT_TORCH ? makers[data->kind]
								       : OP_SEQUENCE_CONSTRUCT),
			 (struct value_list){ data->count, members }, (struct attr_list){ 0 });
}

/* Data that is not fed. */
static struct value *store(struct maker *maker, const char *name, const struct literal *data,
			   const struct type *type)
{
	bool is_torch = maker->dialect == DIALECT_TORCH;
	struct value *value;

	if (data->kind == LITERAL_TENSOR && (is_torch || type->kind != TYPE_OPTIONAL))
		return store_tensor(maker, name, data->tensor);
	if (!is_torch && (maker->dialect != DIALECT_ONNX || type->kind != TYPE_SEQUENCE ||
			  !data_holds_tensor(data))) {
		if (!maker->error)
			error_set(&maker->error, "%s is no tensor, so it cannot be stored; feed it",
				  *name ? name : "an argument");
		return graph_new_value(maker->graph, name);
	}
	if (data_holds_tensor(data))
		value = store_members(maker, name, data,
				      type->kind == TYPE_OPTIONAL ? type->element : type);
	else
		value = append_op(maker->graph, own_op(maker, OP_PRIM_CONSTANT),
				  (struct value_list){ 0 },
				  ATTRS({ "value", ATTR_LITERAL, .count = 1, .literal = data }));
	if (is_torch)
		declare_type(maker->graph, value,
			     torch_type(&maker->graph->arena,
					type->spelling ? type->spelling : "List[Tensor]"));
	return value;
}

static struct value *store_leaf(const struct value *leaf, void *data)
{
	struct maker *maker = data;
	const struct taped *known = taped(maker->recording, leaf);

	return store(maker, leaf->name, known->data, known->actual);
}

static const struct type *plain_type(struct maker *maker, const struct value *old)
{
	const struct type *declared = value_declared_type(old);
	const struct type *actual = taped(maker->recording, old)->actual;

	if (maker->dialect == DIALECT_TORCH && declared && declared->spelling)
		return torch_type(&maker->graph->arena, declared->spelling);
	if (!actual || actual->kind == TYPE_TENSOR)
		return actual ? actual : maker->dialect == DIALECT_TORCH ? declared : NULL;
	if (!actual->n_members)
		return declared;
	struct type sequence = *actual, member = { TYPE_TENSOR, actual->members[0]->dtype, -1 };

	sequence.element = arena_copy(&maker->graph->arena, &member, sizeof(member));
	return arena_copy(&maker->graph->arena, &sequence, sizeof(sequence));
}

static void add_inputs(struct maker *maker)
{
	struct block *main = maker->graph->main;

	main->inputs = arena_new(&maker->graph->arena, struct value *, maker->request.feeds->len);
	for_each_port(feed, maker->request.feeds)
	{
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

static void add_nodes(struct maker *maker)
{
	struct block *main = maker->graph->main;
	bool is_torch = maker->dialect == DIALECT_TORCH;
	g_autoptr(GHashTable) inputs = g_hash_table_new(NULL, NULL);

	for_each_port(feed, maker->request.feeds)
		g_hash_table_insert(inputs, feed->value, copier_read(&maker->copier, feed->value));
	for (const struct node *old = maker->recording->tape->main->first; old && !interrupted;
	     old = old->next) {
		if (!bitset_has(maker->needs.nodes, old->id))
			continue;
		copier_copy(&maker->copier, old, main);
		for (uint32_t i = 0; i < old->n_out; i++) {
			struct value *fed = g_hash_table_lookup(inputs, old->out[i]);

			if (old->out[i]) {
				main->last->out[i]->declared = NULL;
				if (is_torch)
					declare_type(
						maker->graph, main->last->out[i],
						value_declared_type(old->out[i]) &&
								value_declared_type(old->out[i])
									->spelling
							? plain_type(maker, old->out[i])
							: torch_type(&maker->graph->arena,
								     "Tensor"));
			}
			if (fed)
				g_hash_table_insert(maker->copier.copies, old->out[i], fed);
		}
	}
}

static struct value *add_identity(struct maker *maker, struct value *value)
{
	const struct type *type = value_declared_type(value);
	bool is_pir = maker->dialect == DIALECT_PIR;
	struct op_slots slots = { { 1, (const char *[]){ is_pir ? "x" : "X" } },
				  { 1, (const char *[]){ is_pir ? "out" : "Out" } } };
	const struct op_type *op;

	if (maker->dialect == DIALECT_TORCH)
		op = own_op(maker, type && type->spelling ? OP_PRIM_CAST : OP_ATEN_ALIAS);
	else if (maker->dialect == DIALECT_ONNX)
		op = own_op(maker, OP_IDENTITY);
	else
		op = paddle_op_type(maker->graph, is_pir ? DOMAIN_PIR : DOMAIN_PADDLE, "assign",
				    slots, OP_UNKNOWN);
	struct value *same = append_op(maker->graph, op, VALUES(value), (struct attr_list){ 0 });

	if (maker->dialect == DIALECT_TORCH)
		declare_type(maker->graph, same,
			     torch_type(&maker->graph->arena,
					type && type->spelling ? type->spelling : "Tensor"));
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

static void name_params(struct maker *maker)
{
	g_autoptr(GPtrArray) displaced = g_ptr_array_new();

	for (guint i = 0; i < maker->params->len; i++) {
		struct value *param = maker->params->pdata[i];

		if (*param->name && g_hash_table_contains(maker->names, param->name))
			g_ptr_array_add(displaced, param);
		else if (*param->name)
			give_name(maker, param, param->name);
	}
	for (guint i = 0; i < displaced->len; i++) {
		struct value *param = displaced->pdata[i];

		give_name(maker, param, free_name(maker, param->name));
	}
}

/* What is computed comes first, and then the literals. */
static void name_temporaries(struct maker *maker)
{
	g_autoptr(GString) name = g_string_new(NULL);
	uint64_t count = 0;

	for (int are_params = 0; are_params < 2; are_params++) {
		for (uint32_t id = 0; id < maker->graph->values->len; id++) {
			struct value *value = graph_value(maker->graph, id);

			if ((value->kind == VALUE_PARAM) != are_params ||
			    g_hash_table_contains(maker->named, value))
				continue;
			do
				g_string_printf(name, "%s%" G_GUINT64_FORMAT, maker->request.prefix,
						count++);
			while (g_hash_table_contains(maker->names, name->str));
			give_name(maker, value, name->str);
		}
	}
}

/* A node keeps its name, so that it can be found in the model. */
static bool adopt_nodes(struct maker *maker, GError **err)
{
	struct graph *graph = maker->graph;

	for_each_graph_node (node, graph) {
		const struct op_type *type = node->type;
		int version = maker->dialect == DIALECT_ONNX ? graph_opset(graph, type->domain)
							     : type->opset;
		const struct value *output = node_output(node, 0);

		if (!op_fits_version(type, version))
			return fail(
				err,
				"%s ran at opset %d, and means something else at the opset %d of "
				"other ops in the recording",
				type->name, type->opset, version);
		node->type = op_type_copy(graph, type, version);
		if (!*node->name && output && maker->dialect == DIALECT_TORCH)
			node->name = output->name;
		else if (*node->name && (!output || strcmp(node->name, output->name) != 0))
			node->name = free_name(maker, node->name);
		graph->n_live_nodes++;
	}
	return true;
}

/* A size that other data could change is declared only if inference shows that it cannot. */
static const struct type *type_to_declare(struct maker *maker, const struct value *old,
					  const struct fact *fact)
{
	struct arena *arena = &maker->graph->arena;
	const struct type *actual = taped(maker->recording, old)->actual;
	bool is_tensor = actual && actual->kind == TYPE_TENSOR && fact->kind <= TYPE_TENSOR;

	if (!is_tensor)
		return NULL;
	struct declared_dim *dims = arena_new(arena, struct declared_dim, actual->rank);
	bool varies = bitset_has(maker->needs.varying, old->id) && fact->kind == TYPE_TENSOR &&
		      old->producer && old->producer->op != OP_UNKNOWN;

	for (int i = 0; i < actual->rank; i++) {
		bool is_sure = fact->shape.count == actual->rank && dim_is_const(fact->shape.at[i]);

		dims[i].size = varies && !is_sure ? -1 : actual->dims[i].size;
	}
	return arena_copy(arena, &(struct type){ TYPE_TENSOR, actual->dtype, actual->rank, dims },
			  sizeof(struct type));
}

static void declare_values(struct maker *maker)
{
	struct graph *graph = maker->graph;
	const struct node *ret = &graph->main->ret;
	g_autofree const struct type **types = g_new0(const struct type *, graph->values->len + 1);
	struct shapes *shapes = shapes_new(graph);

	for_each_bit (id, maker->needs.nodes) {
		const struct node *old = graph_node(maker->recording->tape, id);

		for (uint32_t i = 0; i < old->n_out; i++) {
			struct value *value = copier_read(&maker->copier, old->out[i]);
			const struct type *declared = value ? value_declared_type(value) : NULL;

			if (value && value->producer && !(declared && declared->spelling))
				types[value->id] = type_to_declare(maker, old->out[i],
								   shapes_fact(shapes, value));
		}
	}
	/* The engine shows no constant, and nothing within a function. */
	for (uint32_t id = 0; id < graph->values->len; id++) {
		const struct value *value = graph_value(graph, id);
		const struct fact *fact = value->producer && value->block == graph->main &&
							  !types[id] && !value->declared
						  ? shapes_fact(shapes, value)
						  : &fact_unknown;

		if (fact->kind == TYPE_TENSOR && fact->dtype && dims_all_const(fact->shape))
			types[id] = declarable_type(&graph->arena, fact);
	}
	for (uint32_t i = 0; i < ret->n_in; i++)
		if (!types[ret->in[i]->id] && !ret->in[i]->declared)
			types[ret->in[i]->id] =
				declarable_type(&graph->arena, shapes_fact(shapes, ret->in[i]));
	shapes_free(shapes);
	for (uint32_t id = 0; id < graph->values->len; id++)
		if (types[id])
			declare_type(graph, graph_value(graph, id), types[id]);
}

/* ONNX declares an output in one place only. */
static void declare_results(struct maker *maker)
{
	struct block *main = maker->graph->main;
	const struct declaration **declared =
		arena_new(&maker->graph->arena, const struct declaration *, main->ret.n_in);

	for (uint32_t i = 0; i < main->ret.n_in; i++) {
		declared[i] = main->ret.in[i]->declared;
		if (maker->dialect == DIALECT_ONNX && main->ret.in[i]->producer)
			main->ret.in[i]->declared = NULL;
	}
	main->result_declared = declared;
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

static bool make_graph(struct maker *maker, GError **err)
{
	open_graph(maker);
	add_inputs(maker);
	add_nodes(maker);
	if (!keep_going(err))
		return false;
	add_results(maker);
	if (maker->error)
		return fail(err, "%s", maker->error->message);
	struct block *main = maker->graph->main;

	main->n_params = main->params_room = maker->params->len;
	main->params = arena_copy(&maker->graph->arena, maker->params->pdata,
				  maker->params->len * sizeof(void *));
	name_params(maker);
	name_temporaries(maker);
	if (!adopt_nodes(maker, err))
		return false;
	declare_values(maker);
	declare_results(maker);
	return keep_going(err);
}

bool recording_finish(struct recording *recording, struct trace_request request,
		      struct trace *trace, GError **err)
{
	g_auto(Maker) maker = {
		recording,
		request,
		.copier = { NULL, g_hash_table_new(NULL, NULL), store_leaf, &maker },
		.params = g_ptr_array_new(),
		.names = g_hash_table_new(g_str_hash, g_str_equal),
		.named = g_hash_table_new(NULL, NULL),
	};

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
	trace->frozen = needs_find_frozen(recording, request, &maker.needs);
	if (!choose_dialect(&maker, err) || !make_graph(&maker, err))
		return false;
	trace->remarks = list_remarks(&maker);
	trace->graph = g_steal_pointer(&maker.graph);
	return true;
}
