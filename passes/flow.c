#include "passes/flow.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/selection.h"
#include "passes/flow/wiring.h"

typedef struct flow {
	const struct graph *graph;
	GHashTable *summaries; /* function -> for each result and aspect, an aspect of each input */
	int depth;
} Flow;

static void flow_clear(struct flow *flow)
{
	g_clear_pointer(&flow->summaries, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flow, flow_clear)

/* One end of an edge: an input or output of a node, or a result or input of one of its blocks. */
struct port {
	bool of_block;
	uint32_t index;
};

/* A value that the search has reached, and the step that needs it. */
struct step {
	const struct value *value;
	uint32_t needed_by;
	enum aspect aspect;
};

#define NO_STEP UINT32_MAX

static void search_back(struct flow *flow, GArray *steps, uint8_t *needs);

static uint8_t *summarize(struct flow *flow, const struct block *body)
{
	uint8_t *summary = g_malloc0((size_t)body->ret.n_in * 2 * body->n_inputs + 1),
		*row = summary;
	g_autofree uint8_t *needs = g_malloc0(flow->graph->values->len);
	g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));

	flow->depth++;
	for (uint32_t i = 0; i < 2 * body->ret.n_in; i++, row += body->n_inputs) {
		struct step start = { body->ret.in[i / 2], NO_STEP, ASPECT_SHAPE + i % 2 };

		search_back(flow, g_array_append_val(steps, start), needs);
		for (uint32_t k = 0; k < body->n_inputs; k++)
			row[k] = needs[body->inputs[k]->id];
		for (guint k = 0; k < steps->len; k++)
			needs[g_array_index(steps, struct step, k).value->id] = ASPECT_NONE;
		g_array_set_size(steps, 0);
	}
	flow->depth--;
	return summary;
}

static enum aspect through_call(struct flow *flow, const struct function *function, uint32_t from,
				uint32_t to, enum aspect aspect)
{
	const struct block *body = function->body;

	if (!flow->summaries)
		flow->summaries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	/* The entry is NULL while it is worked out, which stops a function that calls itself. */
	if (flow->depth < MAX_NESTING && !g_hash_table_contains(flow->summaries, function)) {
		g_hash_table_insert(flow->summaries, (gpointer)function, NULL);
		g_hash_table_insert(flow->summaries, (gpointer)function, summarize(flow, body));
	}
	const uint8_t *summary = g_hash_table_lookup(flow->summaries, function);

	if (!summary || from >= body->n_inputs || to >= body->ret.n_in)
		return ASPECT_DATA;
	return summary[((size_t)to * 2 + (aspect == ASPECT_DATA)) * body->n_inputs + from];
}

static enum aspect through_if(struct port from, struct port to, enum aspect aspect)
{
	if (!from.of_block)
		return ASPECT_DATA;
	return from.index == to.index ? aspect : ASPECT_NONE;
}

/* Inputs are (count, condition, carried...), and results (condition, carried..., scanned...). */
static enum aspect through_loop(struct port from, struct port to, enum aspect aspect)
{
	uint32_t source = from.index + from.of_block, target = to.index + (to.of_block ? 0 : 2);

	if (source < 2)
		return !to.of_block || target <= source ? ASPECT_DATA : ASPECT_NONE;
	return source == target ? aspect : ASPECT_NONE;
}

/* Inputs and results are both (carried..., scanned...). */
static enum aspect through_scan(const struct node *scan, struct port from, struct port to,
				enum aspect aspect)
{
	int64_t scanned = attr_int(node_attr(scan, "num_scan_inputs"), 0);
	bool carried = (int64_t)scan->n_in - from.index > scanned;

	if (from.index == to.index && (carried || from.of_block != to.of_block))
		return aspect;
	return !carried && !from.of_block && !to.of_block ? ASPECT_SHAPE : ASPECT_NONE;
}

static enum aspect through_op(const struct op_traits *traits, uint32_t from, enum aspect aspect)
{
	if (input_set_has(traits->type_only, from))
		return ASPECT_TYPE;
	if (input_set_has(traits->shape_only, from))
		return ASPECT_SHAPE;
	return input_set_has(traits->sizing, from) ? ASPECT_DATA : aspect;
}

/* How much of what enters at `from` is needed for this aspect of what leaves at `to`. */
static enum aspect transfer(struct flow *flow, const struct node *node, struct port from,
			    struct port to, enum aspect aspect)
{
	enum aspect needed;

	if (node->op == OP_IF)
		needed = through_if(from, to, aspect);
	else if (node->op == OP_LOOP)
		needed = through_loop(from, to, aspect);
	else if (node->op == OP_SCAN && node->type->opset > 8)
		needed = through_scan(node, from, to, aspect);
	else if (node->op == OP_PRIM_CALL)
		needed = from.of_block != to.of_block && from.index == to.index ? aspect
										: ASPECT_NONE;
	else if (node->has_blocks)
		needed = ASPECT_DATA;
	else if (node->op == OP_CALL)
		needed = through_call(flow, node->type->function, from.index, to.index, aspect);
	else
		needed = through_op(node_traits(node), from.index, aspect);
	return aspect == ASPECT_TYPE ? MIN(needed, ASPECT_TYPE) : needed;
}

static const struct node *find_origin(const struct value *value, struct port *port)
{
	const struct node *node = value->producer;

	if (!node && value->kind == VALUE_INPUT)
		node = value->block->owner;
	*port = (struct port){ .of_block = !value->producer };
	while (node && (port->of_block ? value->block->inputs : node->out)[port->index] != value)
		port->index++;
	return node;
}

/* Breadth first. A value is taken up again only when more of it turns out to be needed. */
static void search_back(struct flow *flow, GArray *steps, uint8_t *needs)
{
	for (guint i = 0; i < steps->len; i++) {
		const struct step *start = &g_array_index(steps, struct step, i);

		needs[start->value->id] = start->aspect;
	}
	for (guint head = 0; head < steps->len && !interrupted; head++) {
		struct step step = g_array_index(steps, struct step, head);
		struct port to;
		const struct node *node = find_origin(step.value, &to), *reader = node;

		for (uint32_t next_block = 0; reader; next_block++) {
			for (uint32_t i = 0; i < reader->n_in; i++) {
				struct port from = { reader != node, i };
				struct step source = { reader->in[i], head,
						       transfer(flow, node, from, to,
								step.aspect) };

				if (source.value && source.aspect > needs[source.value->id]) {
					needs[source.value->id] = source.aspect;
					g_array_append_val(steps, source);
				}
			}
			const struct block *block = node_block(node, next_block);

			reader = block ? &block->ret : NULL;
		}
	}
}

static GArray *search_from(const struct graph *graph, const struct bitset *targets, uint8_t *needs)
{
	g_auto(Flow) flow = { graph };
	GArray *steps = g_array_new(false, false, sizeof(struct step));

	for_each_bit (id, targets) {
		struct step start = { graph_value(graph, id), NO_STEP, ASPECT_DATA };

		g_array_append_val(steps, start);
	}
	search_back(&flow, steps, needs);
	return steps;
}

uint8_t *flow_needs(const struct graph *graph, const struct bitset *targets)
{
	if (graph_is_torch(graph))
		return wired_needs(graph, targets);
	uint8_t *needs = g_malloc0(graph->values->len + 1);

	g_array_unref(search_from(graph, targets, needs));
	return needs;
}

struct bitset *flow_ancestors(const struct graph *graph, const struct bitset *targets)
{
	g_autofree uint8_t *needs = flow_needs(graph, targets);
	struct bitset *ancestors = bitset_new(graph->values->len);

	for (uint32_t id = 0; id < ancestors->size; id++)
		if (needs[id])
			bitset_add(ancestors, id);
	return ancestors;
}

struct bitset *flow_alive(const struct graph *graph)
{
	if (graph_is_torch(graph))
		return wired_alive(graph);
	g_autoptr(Bitset) outputs = bitset_new(graph->values->len);

	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		bitset_add(outputs, graph->main->ret.in[i]->id);
	return flow_ancestors(graph, outputs);
}

static void follow_use(struct flow *flow, const struct use *use, struct bitset *reached,
		       GPtrArray *work)
{
	struct port from = { use->node->op == OP_RETURN, use_index(use) };
	const struct node *node = from.of_block ? use->node->block->owner : use->node;
	const struct block *block = NULL;

	for (uint32_t next_block = 0; node && (!next_block || block); next_block++) {
		struct value **targets = block ? block->inputs : node->out;

		for (uint32_t i = 0; i < (block ? block->n_inputs : node->n_out); i++)
			if (targets[i] &&
			    transfer(flow, node, from, (struct port){ block, i }, ASPECT_DATA) &&
			    bitset_add(reached, targets[i]->id))
				g_ptr_array_add(work, targets[i]);
		block = node_block(node, next_block);
	}
}

/* A group's output is also read within the group, as its twin. Takes NULL. */
static struct bitset *with_inner_twins(const struct graph *graph, const struct bitset *values)
{
	if (!values)
		return NULL;
	struct bitset *all = bitset_new(values->size);

	for_each_bit (id, values) {
		bitset_add(all, id);
		bitset_add(all, value_within_engine(graph_value(graph, id))->id);
	}
	return all;
}

struct bitset *flow_descendants(const struct graph *graph, const struct bitset *sources)
{
	g_autoptr(Bitset) widened = with_inner_twins(graph, sources);

	sources = widened;
	if (graph_is_torch(graph))
		return wired_descendants(graph, sources);
	g_auto(Flow) flow = { graph };
	g_autoptr(GPtrArray) work = g_ptr_array_new();
	struct bitset *reached = bitset_new(graph->values->len);

	bitset_unite(reached, sources);
	for_each_bit (id, sources)
		g_ptr_array_add(work, graph_value(graph, id));
	while (work->len && !interrupted) {
		const struct value *value = g_ptr_array_steal_index(work, work->len - 1);

		for_each_use (use, value)
			follow_use(&flow, use, reached, work);
	}
	return reached;
}

struct bitset *flow_between(const struct graph *graph, const struct bitset *sources,
			    const struct bitset *targets)
{
	g_autoptr(Bitset) widened = with_inner_twins(graph, sources);

	sources = widened;
	if (graph_is_torch(graph))
		return wired_between(graph, sources, targets);
	g_autoptr(Selection) all = sources && targets ? NULL : selection_of_all(graph);
	g_autoptr(Bitset) before = flow_ancestors(graph, targets ? targets : all->values);
	struct bitset *after = flow_descendants(graph, sources ? sources : all->values);

	bitset_intersect(after, before);
	return after;
}

enum aspect flow_path(const struct graph *graph, const struct bitset *sources,
		      const struct bitset *targets, GPtrArray *values)
{
	g_autoptr(Bitset) widened = with_inner_twins(graph, sources);

	sources = widened;
	if (graph_is_torch(graph))
		return wired_path(graph, sources, targets, values);
	g_autofree uint8_t *needs = g_malloc0(graph->values->len + 1);
	g_autoptr(GArray) array = search_from(graph, targets, needs);
	const struct step *steps = (struct step *)array->data;
	enum aspect carried = ASPECT_NONE;
	uint32_t at = NO_STEP;

	for (guint i = 0; i < array->len; i++) {
		if (steps[i].aspect > carried && bitset_has(sources, steps[i].value->id)) {
			carried = steps[i].aspect;
			at = i;
		}
	}
	for (; at != NO_STEP; at = steps[at].needed_by)
		g_ptr_array_add(values, (gpointer)steps[at].value);
	return carried;
}
