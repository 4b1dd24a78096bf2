/* Keeps what the model declares true through an edit, since runtimes plan their memory by it. */
#include "ir/graph/hash.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/torch.h"
#include "passes/edits/edits.h"
#include "passes/flow.h"

/* Integers that are known make the input's default. */
static const struct literal *default_of(struct arena *arena, const struct fact *fact)
{
	if (fact->dtype != DTYPE_INT64 || !fact_is_constant(fact))
		return NULL;
	struct literal *items = arena_new(arena, struct literal, fact->n_contents + 1);

	for (int i = 0; i < fact->n_contents; i++)
		items[i] = literal_int(fact->contents[i].dim);
	items[fact->n_contents] = literal_items(LITERAL_LIST, items, fact->n_contents);
	return fact->shape.count ? &items[fact->n_contents] : items;
}

static const struct type *merge_types(struct arena *arena, const struct type *old,
				      const struct fact *fact)
{
	const struct type *known = declarable_type(arena, fact);

	if (!old || !old->spelling)
		return known && known->kind == TYPE_TENSOR ? known : torch_type(arena, "Tensor");
	struct type type = *old;

	if (old->kind == TYPE_TENSOR)
		type.fallback = default_of(arena, fact);
	if (old->kind == TYPE_OPTIONAL && old->element)
		type.element = merge_types(
			arena, old->element,
			fact->kind == TYPE_OPTIONAL && fact->member ? fact->member : fact);
	if (old->kind == TYPE_SEQUENCE && fact->members) {
		const struct type **members = arena_new(arena, const struct type *, fact->length);

		for (int64_t i = 0; i < fact->length; i++)
			members[i] = merge_types(
				arena, i < old->n_members ? old->members[i] : old->element,
				fact->members[i]);
		type.members = members;
		type.n_members = fact->length;
	}
	return arena_copy(arena, &type, sizeof(type));
}

struct declaration *declare_as_input(struct graph *graph, const struct value *value,
				     const struct fact *fact)
{
	struct declaration *declared = declare_fact(graph, fact);

	if (graph_is_torch(graph))
		declared->type = merge_types(&graph->arena, value_declared_type(value), fact);
	return declared;
}

/* A name is a claim too: runtimes take two dimensions of one name to be equal. */
static bool still_holds(const struct declaration *declared, const struct fact *fact,
			const struct fact *before)
{
	const struct type *type = declared ? declared->type : NULL;

	if (!type || type->spelling || fact == before || fact->kind == TYPE_UNKNOWN)
		return true;
	if (type->kind != fact->kind || (type->dtype && fact->dtype && type->dtype != fact->dtype))
		return false;
	if (type->rank < 0 || !dims_known(fact->shape))
		return true;
	for (int i = 0; type->rank == fact->shape.count && i < type->rank; i++) {
		bool unchanged = before->shape.count == type->rank &&
				 before->shape.at[i] == fact->shape.at[i];

		if (type->dims[i].size >= 0 ? type->dims[i].size != fact->shape.at[i] && !unchanged
					    : type->dims[i].name && !unchanged)
			return false;
	}
	return type->rank == fact->shape.count;
}

static const struct declaration *redeclare(struct graph *graph, const struct declaration *old,
					   const struct fact *fact)
{
	struct declaration *declared = declare_fact(graph, fact);

	declared->notes = old->notes;
	declared->place = old->place;
	return declared;
}

struct refresher {
	struct graph *graph;
	struct shapes *shapes;
	struct bitset *reached;
	GHashTable *before; /* a result's declaration -> the fact that it stood for */
};

static void for_each_block(const struct refresher *refresher,
			   void (*action)(const struct refresher *, struct block *))
{
	for_each_graph_node (node, refresher->graph)
		for (uint32_t i = 0; node_block(node, i); i++)
			action(refresher, node_block(node, i));
	action(refresher, refresher->graph->main);
}

/* A result's declaration belongs to its place, which the edit may give to another value. */
static void note_results(const struct refresher *refresher, struct block *block)
{
	for (uint32_t i = 0; block->result_declared && i < block->ret.n_in; i++)
		g_hash_table_insert(refresher->before, (gpointer)block->result_declared[i],
				    (gpointer)shapes_fact(refresher->shapes, block->ret.in[i]));
}

static void refresh_results(const struct refresher *refresher, struct block *block)
{
	const struct declaration **declared = NULL;
	struct graph *graph = refresher->graph;

	for (uint32_t i = 0; block->result_declared && i < block->ret.n_in; i++) {
		const struct value *result = block->ret.in[i];

		if (!bitset_has(refresher->reached, result->id))
			continue;
		const struct fact *fact = shapes_fact(refresher->shapes, result);
		const struct fact *before =
			g_hash_table_lookup(refresher->before, block->result_declared[i]);

		if (!before || still_holds(block->result_declared[i], fact, before))
			continue;
		if (!declared)
			declared = arena_copy(&graph->arena, block->result_declared,
					      block->ret.n_in * sizeof(*declared));
		declared[i] = redeclare(graph, declared[i], fact);
	}
	if (declared)
		edit_set_results(graph, block, block->ret.in, declared, block->ret.n_in);
}

static struct bitset *edited_values(const struct graph *graph, size_t since)
{
	struct bitset *edited = bitset_new(graph->values->len);

	for (size_t at = since; at < journal_position(graph); at++) {
		const struct edit *edit = journal_entry(graph, at);
		const struct node *node = edit->node;
		bool returns = node && node->op == OP_RETURN;

		if (edit->value && value_is_live(edit->value))
			bitset_add(edited, edit->value->id);
		for (uint32_t i = 0;
		     node && node_is_live(node) && i < (returns ? node->n_in : node->n_out); i++)
			if ((returns ? node->in : node->out)[i])
				bitset_add(edited, (returns ? node->in : node->out)[i]->id);
	}
	return edited;
}

/* Changes with all that the node's results can depend on. */
static uint64_t circumstances(struct shapes *shapes, const struct node *node)
{
	g_autoptr(GPtrArray) reads = g_ptr_array_new();

	if (!node)
		return 0;
	uint64_t hash = hash_mix((uintptr_t)node->type, (uintptr_t)node->attrs);

	node_reads(node, reads);
	for (guint i = 0; i < reads->len; i++)
		hash = hash_mix(hash, (uintptr_t)shapes_fact(shapes, reads->pdata[i]));
	return hash;
}

/* An op without a rule has only the file's word for its result, and that was for other inputs. */
static void withdraw_if_stale(struct graph *graph, struct shapes *shapes, struct value *value,
			      uint64_t before)
{
	const struct type *type = value_declared_type(value);
	struct declaration bare = { torch_type(&graph->arena, "Tensor") };

	if (type && !type->spelling && value->producer &&
	    shapes_source(shapes, value) == SOURCE_DECLARED &&
	    circumstances(shapes, value->producer) != before)
		edit_declare(graph, value, arena_copy(&graph->arena, &bare, sizeof(bare)));
}

void refresh_declarations(struct graph *graph, struct shapes *shapes, size_t since)
{
	g_autoptr(Bitset) edited = edited_values(graph, since);
	g_autoptr(Bitset) reached = flow_descendants(graph, edited);
	g_autofree const struct fact **before = g_new(const struct fact *, graph->values->len + 1);
	g_autofree uint64_t *hashes = g_new0(uint64_t, graph->values->len + 1);
	g_autoptr(GHashTable) of_results = g_hash_table_new(NULL, NULL);
	struct refresher refresher = { graph, shapes, reached, of_results };
	g_autoptr(GPtrArray) values = graph_list_values(graph);
	size_t now = journal_position(graph);

	journal_seek(graph, since);
	for_each_bit (id, reached) {
		before[id] = shapes_fact(shapes, graph_value(graph, id));
		if (graph_is_torch(graph))
			hashes[id] = circumstances(shapes, graph_value(graph, id)->producer);
	}
	for_each_block(&refresher, note_results);
	journal_seek(graph, now);
	for (guint i = 0; i < values->len; i++) {
		struct value *value = values->pdata[i];

		if (!value->declared || !bitset_has(reached, value->id) ||
		    value_is_model_input(value))
			continue;
		if (graph_is_torch(graph))
			withdraw_if_stale(graph, shapes, value, hashes[value->id]);
		const struct fact *fact = shapes_fact(shapes, value);

		if (!still_holds(value->declared, fact, before[value->id]))
			edit_declare(graph, value, redeclare(graph, value->declared, fact));
	}
	for_each_block(&refresher, refresh_results);
}
