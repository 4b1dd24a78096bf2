#include "ir/formats/onnx/fragment.h"

#include "ir/expansion/expansion.h"
#include "ir/formats/onnx/writer.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

/* A runtime refuses a version that is newer than it, though the version changes no meaning. */
enum {
	OLDEST_IR_VERSION = 3,
	NEWEST_IR_VERSION = 8,
};

struct fragment_writer {
	struct writer *onnx;
	struct draft *draft;

	/* For one fragment. */
	struct arena arena;
	const struct fragment *fragment;
	bool has_blocks;
	bool may_scan;         /* also within a function, or an op that the runtime expands */
	GHashTable *stand_ins; /* value -> a copy under the name that it has here */
	GPtrArray *nodes, *functions;
};

struct fragment_writer *fragment_writer_new(const struct graph *graph, struct shapes *shapes)
{
	struct fragment_writer writer = {
		writer_new(graph, shapes, (struct save_options){ WEIGHTS_INLINE }),
		draft_in_memory(),
		.stand_ins = g_hash_table_new(NULL, NULL),
		.nodes = g_ptr_array_new(),
		.functions = g_ptr_array_new(),
	};

	return g_memdup2(&writer, sizeof(writer));
}

void fragment_writer_free(struct fragment_writer *writer)
{
	g_ptr_array_unref(writer->functions);
	g_ptr_array_unref(writer->nodes);
	g_hash_table_unref(writer->stand_ins);
	arena_clear(&writer->arena);
	draft_free(writer->draft);
	onnx_writer_free(writer->onnx);
	g_free(writer);
}

/* Blocks are written as they are, and so need the outer values under their own names. */
static struct value *stand_in(struct fragment_writer *writer, const struct value *value)
{
	if (value && value->id == PIECE_ID && piece_of(value)->outer)
		value = piece_of(value)->outer;
	struct value *copy = g_hash_table_lookup(writer->stand_ins, value);

	if (!value || writer->has_blocks)
		return (struct value *)value;
	if (!copy) {
		copy = arena_copy(&writer->arena, value, sizeof(*value));
		copy->name =
			arena_printf(&writer->arena, "v%u", g_hash_table_size(writer->stand_ins));
		g_hash_table_insert(writer->stand_ins, (void *)value, copy);
	}
	return copy;
}

static struct value **stand_ins(struct fragment_writer *writer, struct value *const *values,
				uint32_t count)
{
	struct value **copies = arena_new(&writer->arena, struct value *, count);

	for (uint32_t i = 0; i < count; i++)
		copies[i] = stand_in(writer, values[i]);
	return copies;
}

/* The seed is a float for all but Dropout, so it has 24 bits. */
static void add_seed(struct fragment_writer *writer, struct node *node)
{
	struct attr *attrs = arena_new(&writer->arena, struct attr, node->n_attrs + 1);
	int64_t seed = (int64_t)((writer->fragment->seed * 7919 + node->id + 1) & 0xffffff);

	for (uint32_t i = 0; i < node->n_attrs; i++)
		attrs[i] = node->attrs[i];
	attrs[node->n_attrs] =
		node->op == OP_DROPOUT
			? (struct attr){ "seed", ATTR_INT, .count = 1,
					 .ints = arena_copy(&writer->arena, &seed, sizeof(seed)) }
			: (struct attr){ "seed", ATTR_FLOAT, .count = 1,
					 .floats =
						 arena_copy(&writer->arena, &(float){ (float)seed },
							    sizeof(float)) };
	node->attrs = attrs;
	node->n_attrs++;
}

static void note_calls(struct fragment_writer *writer, const struct node *node)
{
	const struct block *block;

	writer->may_scan |= node->has_blocks || node->op == OP_LINEAR_ATTENTION;
	if (node->type->function &&
	    !g_ptr_array_find(writer->functions, node->type->function, NULL))
		g_ptr_array_add(writer->functions, node->type->function);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		for_each_node (inner, block)
			note_calls(writer, inner);
}

static void take_node(struct fragment_writer *writer, const struct node *given)
{
	struct node *node = arena_copy(&writer->arena, given, sizeof(*node));

	node->name = "";
	node->notes = NULL;
	node->in = stand_ins(writer, node->in, node->n_in);
	node->out = stand_ins(writer, node->out, node->n_out);
	if (node_traits(node)->random && node_is_random(given) && !node_attr(node, "seed"))
		add_seed(writer, node);
	g_ptr_array_add(writer->nodes, node);
	note_calls(writer, node);
}

static bool take_expansion(struct fragment_writer *writer, const struct node *node, GError **err)
{
	struct expansion expansion;

	if (node->op != OP_EXPANDED)
		return fail(err, "nndb has no definition of this op");
	if (!node_expand(writer->onnx->shapes, node, &writer->arena, &expansion, err))
		return false;
	for (const struct node *piece = expansion.first; piece; piece = piece->next)
		take_node(writer, piece);
	return true;
}

static bool take_nodes(struct fragment_writer *writer, const struct node **culprit, GError **err)
{
	const GPtrArray *nodes = writer->fragment->nodes;

	writer->has_blocks = writer->may_scan = false;
	for (guint i = 0; i < nodes->len; i++)
		writer->has_blocks |= ((const struct node *)nodes->pdata[i])->has_blocks;
	for (guint i = 0; i < nodes->len; i++) {
		const struct node *node = nodes->pdata[i];

		if (!op_type_is_paddle(node->type)) {
			take_node(writer, node);
		} else if (!take_expansion(writer, node, err)) {
			*culprit = node;
			return false;
		}
	}
	for (guint i = 0; i < writer->functions->len; i++)
		for_each_node (node, ((const struct function *)writer->functions->pdata[i])->body)
			note_calls(writer, node);
	return true;
}

/* The data tells the type of a tensor, but not that of an empty sequence, nor a Scan's ranks. */
static bool is_typed_here(struct fragment_writer *writer, const struct value *input)
{
	const struct fact *fact = shapes_fact(writer->onnx->shapes, input);

	return fact_is_declarable(fact) && (writer->may_scan || fact->kind != TYPE_TENSOR);
}

static void write_port(struct fragment_writer *writer, struct message *graph, uint32_t field,
		       const struct value *value)
{
	struct message port = message_open(graph, field, NULL);

	put_text(&port, VALUE_INFO_NAME, stand_in(writer, value)->name);
	if (field == GRAPH_INPUTS)
		write_type(writer->onnx, &port, VALUE_INFO_TYPE, NULL, value, RETYPE_ALL);
	message_close(&port);
}

static void write_graph(struct fragment_writer *writer, struct message *model)
{
	const struct fragment *fragment = writer->fragment;
	struct message graph = message_open(model, MODEL_GRAPH, NULL);

	for (guint i = 0; i < writer->nodes->len; i++)
		write_node(writer->onnx, &graph, GRAPH_NODES, writer->nodes->pdata[i]);
	put_text(&graph, GRAPH_NAME, "fragment");
	for (guint i = 0; i < fragment->constants->len; i++)
		write_tensor(writer->onnx, &graph, GRAPH_INITIALIZERS,
			     value_constant(fragment->constants->pdata[i]),
			     stand_in(writer, fragment->constants->pdata[i])->name, false);
	for (guint i = 0; i < fragment->inputs->len; i++)
		if (is_typed_here(writer, fragment->inputs->pdata[i]))
			write_port(writer, &graph, GRAPH_INPUTS, fragment->inputs->pdata[i]);
	for (guint i = 0; i < fragment->outputs->len; i++)
		write_port(writer, &graph, GRAPH_OUTPUTS, fragment->outputs->pdata[i]);
	message_close(&graph);
}

/* Measures it if there is no draft. */
static void write_model(struct fragment_writer *writer, struct draft *draft)
{
	const struct graph *graph = writer->onnx->graph;
	struct encoder *encoder = &writer->onnx->encoder;

	*encoder = (struct encoder){ draft, encoder->lengths };
	struct message model = message_outermost(encoder, NULL);

	put_int(&model, MODEL_IR_VERSION,
		graph_is_paddle(graph)
			? NEWEST_IR_VERSION
			: CLAMP(writer->onnx->ir_version, OLDEST_IR_VERSION, NEWEST_IR_VERSION));
	write_graph(writer, &model);
	if (graph_is_paddle(graph))
		write_opsets(&model, MODEL_OPSETS, &(struct opset){ DOMAIN_ONNX, EXPANSION_OPSET },
			     1);
	else
		write_opsets(&model, MODEL_OPSETS, graph->opsets, graph->n_opsets);
	for (guint i = 0; i < writer->functions->len; i++)
		write_function(writer->onnx, &model, writer->functions->pdata[i]);
	message_close(&model);
}

static struct literal names_of(struct fragment_writer *writer, const GPtrArray *values)
{
	struct literal *names = arena_new(&writer->arena, struct literal, values->len);

	for (guint i = 0; i < values->len; i++)
		names[i] = literal_string(stand_in(writer, values->pdata[i])->name);
	return literal_items(LITERAL_LIST, names, values->len);
}

static const struct literal *describe(struct fragment_writer *writer)
{
	const struct fragment *fragment = writer->fragment;
	struct arena *arena = &writer->arena;
	struct literal *typed = arena_new(arena, struct literal, fragment->inputs->len);
	struct literal *weights = arena_new(arena, struct literal, 2 * fragment->weights->len);
	bool is_random = false;

	for (guint i = 0; i < fragment->inputs->len; i++)
		typed[i] = literal_bool(is_typed_here(writer, fragment->inputs->pdata[i]));
	for (size_t i = 0; i < fragment->weights->len; i++) {
		weights[2 * i] =
			literal_string(stand_in(writer, fragment->weights->pdata[i])->name);
		weights[2 * i + 1] = literal_tensor(value_constant(fragment->weights->pdata[i]));
	}
	for (guint i = 0; i < fragment->nodes->len; i++)
		is_random |= node_is_random(fragment->nodes->pdata[i]);
	struct literal code =
		RECORD(FIELD("model",
			     literal_bytes(writer->draft->memory->str, writer->draft->memory->len)),
		       FIELD("inputs", names_of(writer, fragment->inputs)),
		       FIELD("outputs", names_of(writer, fragment->outputs)),
		       FIELD("typed", literal_items(LITERAL_LIST, typed, fragment->inputs->len)),
		       FIELD("weights", literal_items(LITERAL_DICT, weights,
						      (size_t)2 * fragment->weights->len)),
		       FIELD("optimized", literal_bool(writer->fragment->optimized)),
		       FIELD("random", literal_bool(is_random)));

	code.items = arena_copy(arena, code.items, code.count * sizeof(code));
	return arena_copy(arena, &code, sizeof(code));
}

const struct literal *fragment_code(struct fragment_writer *writer, const struct fragment *fragment,
				    const struct node **culprit, GError **err)
{
	arena_reset(&writer->arena);
	g_hash_table_remove_all(writer->stand_ins);
	g_ptr_array_set_size(writer->nodes, 0);
	g_ptr_array_set_size(writer->functions, 0);
	g_string_truncate(writer->draft->memory, 0);
	writer->fragment = fragment;
	if (!take_nodes(writer, culprit, err))
		return NULL;
	write_model(writer, NULL);
	const struct tensor *lost = writer->onnx->first_kept;

	if (lost) {
		error_set(err, "a weight within it cannot be read: %s",
			  lost->defect ? lost->defect : lost->file->path);
		return NULL;
	}
	write_model(writer, writer->draft);
	return draft_finish(writer->draft, err) ? describe(writer) : NULL;
}
