#include "passes/edits/extract_torch.h"

#include "ir/graph/aliases.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/torch_codes.h"

void bypass_calls(struct graph *graph, const struct block *home)
{
	for (const struct block *block = home; block->owner; block = block->owner->block) {
		for (uint32_t i = 0; i < block->n_inputs; i++) {
			struct value *input = block->inputs[i];
			struct value *argument = (struct value *)value_argument(input);

			if (argument)
				redirect_uses(graph, input, argument);
		}
	}
}

/* What has happened to a region so far, in a walk through the block. */
struct trace {
	const struct value *entry; /* a value by which it has come to the kept nodes from outside */
	bool is_held;              /* a kept node has it, or the new model would as a weight */
	uint32_t lost_write;       /* the step at which another node has last written it since */
	bool has_two_entries, is_written_inside;
	uint32_t needed_until; /* the nodes before this step that make or write it must be kept */
};

struct search {
	struct selection *kept;
	struct aliases *aliases;
	struct trace *traces; /* by region */
	uint32_t *made_at;    /* by value id: the step, or 0 before the block */
	uint32_t step;
	bool is_kept, is_needed; /* of the node in hand */
};

static void visit_writes(struct search *search, const struct node *node,
			 void (*visit)(region_t, enum write, void *))
{
	const struct block *block;

	aliases_for_writes(search->aliases, node, visit, search);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		for_each_node (nested, block)
			visit_writes(search, nested, visit);
}

static void note_write(region_t region, enum write write, void *data)
{
	struct search *search = data;
	struct trace *trace = &search->traces[region];

	trace->is_written_inside |= search->is_kept;
	if (!search->is_kept && trace->is_held)
		trace->lost_write = search->step;
}

static void note_read(struct search *search, const struct value *value)
{
	struct regions parts =
		region_written_parts(search->aliases, aliases_region(search->aliases, value));
	bool enters = !value->producer || !bitset_has(search->kept->nodes, value->producer->id);

	for (uint32_t i = 0; i < parts.count; i++) {
		struct trace *trace = &search->traces[parts.at[i]];

		trace->has_two_entries |= enters && trace->is_held && trace->entry != value;
		if (search->made_at[value->id] < trace->lost_write ||
		    (trace->has_two_entries && trace->is_written_inside))
			trace->needed_until = search->step;
		trace->entry = enters ? value : trace->entry;
		trace->is_held = true;
	}
}

static void hold(struct search *search, const struct value *value)
{
	struct regions parts =
		region_written_parts(search->aliases, aliases_region(search->aliases, value));

	for (uint32_t i = 0; i < parts.count; i++) {
		search->traces[parts.at[i]].is_held = true;
		if (!value->producer)
			search->traces[parts.at[i]].entry = value;
	}
}

static void trace_node(struct search *search, const struct node *node, GPtrArray *reads)
{
	search->is_kept = bitset_has(search->kept->nodes, node->id);
	g_ptr_array_set_size(reads, 0);
	node_reads(node, reads);
	for (guint i = 0; search->is_kept && i < reads->len; i++)
		note_read(search, reads->pdata[i]);
	visit_writes(search, node, note_write);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i])
			continue;
		search->made_at[node->out[i]->id] = search->step;
		if (search->is_kept)
			hold(search, node->out[i]);
	}
}

static void note_need(region_t region, enum write write, void *data)
{
	struct search *search = data;

	search->is_needed |= search->step < search->traces[region].needed_until;
}

bool add_needed_writes(struct selection *kept, const struct block *home)
{
	const struct graph *graph = kept->graph;
	g_autoptr(Aliases) aliases = aliases_new(graph);
	g_autofree struct trace *traces = g_new0(struct trace, aliases_region_count(aliases) + 1);
	g_autofree uint32_t *made_at = g_new0(uint32_t, graph->values->len + 1);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	struct search search = { kept, aliases, traces, made_at };
	bool added = false;

	for (uint32_t i = 0; i < graph->main->n_params; i++)
		hold(&search, graph->main->params[i]);
	for_each_node (node, home) {
		search.step++;
		trace_node(&search, node, reads);
	}
	search.step = 0;
	for_each_node (node, home) {
		search.step++;
		search.is_needed = false;
		visit_writes(&search, node, note_need);
		for (uint32_t i = 0; i < node->n_out; i++)
			if (node->out[i])
				note_need(aliases_region(aliases, node->out[i]), WRITE_NONE,
					  &search);
		added |= search.is_needed && bitset_add(kept->nodes, node->id);
	}
	return added;
}

void prune_outputs(const struct graph *graph, GPtrArray *outputs)
{
	g_autoptr(Aliases) aliases = aliases_new(graph);
	g_autoptr(Bitset) shown = bitset_new(aliases_region_count(aliases) + 1);
	guint count = 0;

	for (guint i = 0; i < outputs->len; i++) {
		const struct value *value = outputs->pdata[i];
		struct regions parts =
			region_written_parts(aliases, aliases_region(aliases, value));

		for (uint32_t k = 0; value->uses && k < parts.count; k++)
			bitset_add(shown, parts.at[k]);
	}
	for (guint i = 0; i < outputs->len; i++) {
		struct value *value = outputs->pdata[i];
		bool is_repeat = !value->uses && node_has_effects(value->producer) &&
				 bitset_has(shown, aliases_region(aliases, value));

		if (value_is_model_output(value) ||
		    (!is_repeat && !node_is_literal(value->producer)))
			outputs->pdata[count++] = value;
	}
	g_ptr_array_set_size(outputs, (gint)count);
}

static bool is_spelled(const struct value *value, const char *spelling)
{
	return !g_strcmp0(value_spelling(value), spelling);
}

static struct value *find_size(struct shapes *shapes, const GPtrArray *inputs,
			       const struct value *number, int *axis)
{
	const struct fact *fact = shapes_fact(shapes, number);

	if (!is_spelled(number, "int") || !number->producer || !fact->contents ||
	    !dim_is_known(fact->contents->dim))
		return NULL;
	for (guint i = 0; i < inputs->len && !dim_is_const(fact->contents->dim); i++) {
		struct dims shape = shapes_fact(shapes, inputs->pdata[i])->shape;

		for (*axis = 0; is_spelled(inputs->pdata[i], NULL) && *axis < shape.count; ++*axis)
			if (shape.at[*axis] == fact->contents->dim)
				return inputs->pdata[i];
	}
	return NULL;
}

struct known_size {
	struct value *number, *tensor;
	int axis;
};

GArray *find_known_sizes(struct shapes *shapes, GPtrArray *inputs)
{
	GArray *sizes = g_array_new(false, false, sizeof(struct known_size));

	for (guint i = inputs->len; i-- > 0;) {
		struct known_size size = { inputs->pdata[i] };

		if (!(size.tensor = find_size(shapes, inputs, size.number, &size.axis)))
			continue;
		g_array_append_val(sizes, size);
		g_ptr_array_remove_index(inputs, i);
	}
	return sizes;
}

void read_known_sizes(struct graph *graph, const GArray *sizes)
{
	g_auto(Rewriter) rw = rewriter_open(graph);

	for (guint i = 0; i < sizes->len; i++) {
		const struct known_size *size = &g_array_index(sizes, struct known_size, i);
		struct node *node = graph_new_node(graph, torch_op_type(graph, "aten::size.int"),
						   size->number->name, 1, 1);
		struct value *old = size->number, *new = graph_new_value(graph, old->name);
		struct literal axis = literal_int(size->axis);
		struct attr dim = rw_attr_literal(&rw, "dim", &axis);

		node->attrs = arena_copy(&graph->arena, &dim, sizeof(dim));
		node->n_attrs = 1;
		node->in[0] = size->tensor;
		node->out[0] = new;
		new->declared = old->declared;
		edit_insert_node(graph, node, graph->main, graph->main->first);
		redirect_uses(graph, old, new);
	}
}
