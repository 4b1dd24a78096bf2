#include "ir/engines/compiler.h"

#include "ir/engines/torch_code.h"
#include "ir/formats/onnx/fragment.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "ir/shapes/sized.h"

struct kept {
	const struct value *value;
	uint32_t slot;
};

char *node_designation(const struct node *node)
{
	const char *name = *node->name || !node_output(node, 0) ? node->name : node->out[0]->name;

	return g_strdup_printf("@%u %s%s(%s)", node->id, name, *name ? " " : "", node->type->name);
}

bool compile_fail(struct compiler *compiler, const struct node *node, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *what =
		node ? node_designation(compiler->site ? compiler->site : node) : NULL;

	if (!compiler->error)
		error_set(&compiler->error, "cannot run %s: %s", what ? what : "the model",
			  message);
	return false;
}

bool compile_is_wanted(const struct compiler *compiler, const struct value *value)
{
	return value && compiler->request->wanted &&
	       bitset_has(compiler->request->wanted, value->id);
}

bool compile_is_needed(const struct compiler *compiler, const struct node *node)
{
	return !compiler->needed || node->block->owner || bitset_has(compiler->needed, node->id);
}

static uint32_t slot_to_read(struct compiler *compiler, const struct node *node,
			     const struct value *value)
{
	uint32_t slot = assembler_find(compiler->assembler, value);
	const struct tensor *tensor = slot == NO_SLOT ? value_constant(value) : NULL;
	g_autoptr(GError) error = NULL;

	if (tensor)
		slot = assembler_constant(compiler->assembler, literal_tensor(tensor), value,
					  &error);
	if (error)
		compile_fail(compiler, node, "the weight %s cannot be read: %s", value->name,
			     error->message);
	else if (slot == NO_SLOT)
		compile_fail(compiler, node,
			     "%s is not computed before it is read; `check` says why", value->name);
	return slot;
}

struct slots compile_reads(struct compiler *compiler, const struct node *node,
			   struct value *const *values, uint32_t count)
{
	uint32_t *slots = arena_new(&compiler->arena, uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		slots[i] = values[i] ? slot_to_read(compiler, node, values[i]) : NO_SLOT;
	return (struct slots){ count, slots };
}

struct slots compile_writes(struct compiler *compiler, struct value *const *values, uint32_t count)
{
	uint32_t *slots = arena_new(&compiler->arena, uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		slots[i] = assembler_slot(compiler->assembler, values[i]);
	return (struct slots){ count, slots };
}

uint32_t compile_constant(struct compiler *compiler, struct literal constant)
{
	return assembler_constant(compiler->assembler, constant, NULL, NULL);
}

uint32_t compile_emit(struct compiler *compiler, const struct node *node, bool starts,
		      struct order order)
{
	order.origin.node = compiler->site ? compiler->site : node;
	order.origin.own = node;
	order.origin.count = MAX(order.origin.count, 1);
	order.flags |= starts && !compiler->site ? STARTS_NODE : 0;
	return assembler_emit(compiler->assembler, order);
}

static void deliver(struct compiler *compiler, const struct value *value, uint32_t slot)
{
	assembler_emit(compiler->assembler, (struct order){ DO_DELIVER, value->id, SLOTS(slot) });
}

/* A later node may still write into an output of a PyTorch model. */
static bool waits_for_end(const struct compiler *compiler, const struct value *value)
{
	const struct bitset *late = compiler->request->late;

	return compiler->is_torch &&
	       (value_is_model_output(value) || (late && bitset_has(late, value->id)));
}

void compile_computed(struct compiler *compiler, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (!compile_is_wanted(compiler, values[i]) || waits_for_end(compiler, values[i]))
			continue;
		uint32_t slot = slot_to_read(compiler, values[i]->producer, values[i]);

		if (!assembler_in_loop(compiler->assembler)) {
			deliver(compiler, values[i], slot);
			continue;
		}
		struct kept kept = { values[i], assembler_slot(compiler->assembler, NULL) };

		assembler_pin(compiler->assembler, kept.slot);
		assembler_emit(compiler->assembler,
			       (struct order){ DO_SNAPSHOT, 0, SLOTS(slot), SLOTS(kept.slot) });
		g_array_append_val(compiler->kept, kept);
	}
}

void compile_deliver_kept(struct compiler *compiler)
{
	if (assembler_in_loop(compiler->assembler))
		return;
	for (guint i = 0; i < compiler->kept->len; i++) {
		struct kept kept = g_array_index(compiler->kept, struct kept, i);

		assembler_unpin(compiler->assembler, kept.slot);
		deliver(compiler, kept.value, kept.slot);
	}
	g_array_set_size(compiler->kept, 0);
}

static void compile_torch_node(struct compiler *compiler, const struct node *node)
{
	g_auto(Arena) arena = { 0 };
	g_autoptr(GError) error = NULL;
	struct literal code = torch_node_code(node, &arena);
	struct order order = { DO_RUN, assembler_kernel(compiler->assembler, &code, &error) };

	if (error)
		compile_fail(compiler, node, "%s", error->message);
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!node->in[i])
			compile_fail(compiler, node, "its input %u is left out", i);
	order.inputs = compile_reads(compiler, node, node->in, node->n_in);
	order.outputs = compile_writes(compiler, node->out, node->n_out);
	if (node_traits(node)->view && !node->type->writes)
		order.flags |= GIVES_VIEW;
	if (g_str_has_prefix(node->type->name, "aten::empty") ||
	    g_str_has_prefix(node->type->name, "aten::new_empty"))
		order.flags |= GIVES_BLANK;
	compile_emit(compiler, node, true, order);
	compile_computed(compiler, node->out, node->n_out);
}

void compile_block(struct compiler *compiler, const struct block *block)
{
	for (const struct node *node = block->first, *next; node && !compiler->error; node = next) {
		next = node->next;
		if (!keep_going(&compiler->error) || !compile_is_needed(compiler, node))
			continue;
		if (node->in_cycle)
			compile_fail(compiler, node, "it is part of a cycle");
		else if (compile_enters(compiler, node))
			compile_control(compiler, node);
		else if (compiler->is_torch)
			compile_torch_node(compiler, node);
		else
			next = compile_fragment(compiler, node);
	}
}

/* ONNX's nodes have no effects, so only the ancestors of what is wanted need to run. */
static struct bitset *find_needed(const struct graph *graph, const struct bitset *wanted)
{
	struct bitset *needed = bitset_new(graph->nodes->len);
	g_autoptr(GPtrArray) earlier = g_ptr_array_new();

	for_each_bit (id, wanted) {
		const struct value *value = graph_value(graph, id);
		const struct node *node = value->producer ? value->producer : value->block->owner;

		if (node && (node = node_within(node, graph->main)))
			bitset_add(needed, node->id);
	}
	for (const struct node *node = graph->main->last; node; node = node->prev) {
		if (!bitset_has(needed, node->id))
			continue;
		node_predecessors(node, earlier);
		for (guint i = 0; i < earlier->len; i++)
			bitset_add(needed, ((const struct node *)earlier->pdata[i])->id);
	}
	return needed;
}

static bool wants_nested(const struct run_request *request)
{
	if (request->wanted)
		for_each_bit (id, request->wanted)
			if (graph_value(request->graph, id)->block != request->graph->main)
				return true;
	return false;
}

static void compile_outputs(struct compiler *compiler)
{
	const struct node *ret = &compiler->request->graph->main->ret;
	g_autoptr(Bitset) seen = bitset_new(compiler->request->graph->values->len);

	for (uint32_t i = 0; i < ret->n_in && !compiler->needed && !compiler->error; i++) {
		uint32_t slot = slot_to_read(compiler, NULL, ret->in[i]);

		if (slot == NO_SLOT || !bitset_add(seen, ret->in[i]->id))
			continue;
		assembler_pin(compiler->assembler, slot);
		if (compile_is_wanted(compiler, ret->in[i]) && waits_for_end(compiler, ret->in[i]))
			deliver(compiler, ret->in[i], slot);
	}
	if (!compiler->request->late || compiler->error)
		return;
	for_each_bit (id, compiler->request->late) {
		const struct value *value = graph_value(compiler->request->graph, id);

		if (!bitset_has(seen, id))
			deliver(compiler, value, slot_to_read(compiler, NULL, value));
	}
}

static struct program *compile_graph(const struct run_request *request, GError **err)
{
	const struct graph *graph = request->graph;
	struct value *const *inputs = (struct value *const *)request->feed->inputs;
	g_autoptr(Assembler) assembler = assembler_new(graph, request->grain == RUN_TO_DEBUG);
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct kept));
	g_autoptr(Bitset) needed = request->only_wanted && !graph_is_torch(graph)
					   ? find_needed(graph, request->wanted)
					   : NULL;
	struct compiler compiler = { request,
				     assembler,
				     graph_is_torch(graph),
				     request->grain != RUN_AT_SPEED || graph_is_paddle(graph) ||
					     wants_nested(request),
				     needed,
				     kept };

	if (request->frugal)
		assembler_spend_constants(assembler);
	if (!compiler.is_torch)
		compiler.fragments = fragment_writer_new(graph, request->shapes);
	compile_writes(&compiler, inputs, request->feed->count);
	compile_computed(&compiler, inputs, request->feed->count);
	compile_block(&compiler, graph->main);
	compile_outputs(&compiler);
	g_clear_pointer(&compiler.fragments, fragment_writer_free);
	arena_clear(&compiler.arena);
	if (!compiler.error)
		return assembler_finish(assembler);
	g_propagate_error(err, compiler.error);
	return NULL;
}

/* What squeeze does to a dynamic size is a guess, and some ops expand only for known sizes. */
static bool expansions_need_sizes(const struct run_request *request)
{
	if (!graph_is_paddle(request->graph))
		return false;
	for_each_graph_node (node, request->graph) {
		if (node->op != OP_EXPANDED)
			continue;
		if (shapes_loss(request->shapes, node) ||
		    (g_str_has_prefix(node->type->name, "squeeze") && node_input(node, 0) &&
		     shapes_is_dynamic(request->shapes, node->in[0])))
			return true;
	}
	return false;
}

struct program *compile_run(const struct run_request *request, GError **err)
{
	if (!expansions_need_sizes(request))
		return compile_graph(request, err);
	g_autoptr(Shapes) shapes = shapes_new_at_sizes(request->shapes, request->feed->sizes);
	struct run_request sized = *request;

	sized.shapes = shapes;
	return compile_graph(&sized, err);
}
