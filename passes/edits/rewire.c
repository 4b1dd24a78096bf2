/* Renaming, replacing and removing, and the list of outputs. */
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "passes/edits/edits.h"

bool rename_value(struct graph *graph, struct value *value, const char *name, GError **err)
{
	if (!*name)
		return fail(err, "a value needs a name");
	for (guint id = 0; id < graph->values->len; id++) {
		const struct value *other = graph_value(graph, id);

		if (other != value && value_is_live(other) && !strcmp(other->name, name))
			return fail(err, "%%%u is named %s already; `replace` joins two values", id,
				    name);
	}
	edit_rename(graph, value, arena_strdup(&graph->arena, name));
	return true;
}

bool rename_node(struct graph *graph, struct node *node, const char *name, GError **err)
{
	for_each_graph_node (other, graph)
		if (other != node && *name && !strcmp(other->name, name))
			return fail(err, "@%u is named %s already", other->id, name);
	edit_rename_node(graph, node, arena_strdup(&graph->arena, name));
	return true;
}

/* Marks the nodes of `new`'s block that will need it. */
static bool mark_readers(const struct value *old, const struct value *new, struct bitset *readers,
			 GError **err)
{
	for_each_use (use, old) {
		const struct node *reader = node_within(use->node, new->block);

		if (!reader)
			return fail(err, "%s lies inside a block, and %s is also used outside it",
				    new->name, old->name);
		if (reader->op != OP_RETURN)
			bitset_add(readers, reader->id);
	}
	return true;
}

/* Moves what `new` is computed from in front of its first reader. */
static bool hoist(struct graph *graph, const struct value *old, const struct value *new,
		  const struct bitset *readers, GError **err)
{
	g_autoptr(Bitset) needed = bitset_new(graph->nodes->len);
	g_autoptr(GPtrArray) producers = g_ptr_array_new();
	struct node *first = new->block->first;

	while (first && !bitset_has(readers, first->id))
		first = first->next;
	if (!first || !new->producer)
		return true;
	bitset_add(needed, new->producer->id);
	for (const struct node *node = new->block->last; node != first->prev; node = node->prev) {
		if (!bitset_has(needed, node->id))
			continue;
		if (bitset_has(readers, node->id))
			return fail(err, "%s is computed from %s, so that would make a cycle",
				    new->name, old->name);
		node_predecessors(node, producers);
		for (guint i = 0; i < producers->len; i++)
			bitset_add(needed, ((struct node *)producers->pdata[i])->id);
	}
	for (struct node *node = first, *next; node; node = next) {
		next = node->next;
		if (bitset_has(needed, node->id))
			edit_move_node(graph, node, new->block, first);
	}
	return true;
}

/* A result that `new` cannot stand for gets an Identity, at the end of its block. */
static void redirect(struct rewriter *rw, struct value *old, struct value *new)
{
	if (rw_can_replace(old, new)) {
		rw_replace(rw, old, new);
		return;
	}
	struct value *copy = rw_add_node(rw, (struct new_node){ OP_IDENTITY, VALUES(new) });

	if (old->block != rw->graph->main)
		edit_move_node(rw->graph, copy->producer, old->block, NULL);
	for (struct use *use = old->uses, *next; use; use = next) {
		next = use->next;
		if (use->node != &old->block->ret)
			edit_set_input(rw->graph, use->node, use_index(use), new);
	}
	rw_replace(rw, old, copy);
}

bool replace_value(struct graph *graph, struct value *old, struct value *new, GError **err)
{
	g_autoptr(Bitset) readers = bitset_new(graph->nodes->len);
	g_auto(Rewriter) rw = rewriter_open(graph);

	if (old == new)
		return fail(err, "both are the value %s", old->name);
	if (!old->uses)
		return fail(err, "nothing uses %s", old->name);
	if (new->kind == VALUE_UNDEFINED)
		return fail(err, "nothing defines %s", new->name);
	if (value_is_model_input(old) && value_is_model_output(old))
		return fail(err, "%s is both an input and an output; `output drop` it first",
			    old->name);
	if (!mark_readers(old, new, readers, err) || !hoist(graph, old, new, readers, err))
		return false;
	redirect(&rw, old, new);
	return true;
}

static struct value *passed_on(const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct value *input = node->in[i];

		if (input && input->kind != VALUE_PARAM &&
		    !(input->producer && input->producer->op == OP_CONSTANT))
			return node->in[i];
	}
	return node_input(node, 0);
}

static bool remove_node(struct rewriter *rw, struct node *node, GError **err)
{
	struct value *source = passed_on(node);

	for (uint32_t i = 0; i < node->n_out; i++) {
		struct value *output = node->out[i];

		if (!output || !output->uses)
			continue;
		if (i || !source || source == output)
			return fail(err,
				    "%s is still used, and @%u %s has no input to stand for it; "
				    "`replace` it first",
				    output->name, node->id, node->type->name);
		redirect(rw, output, source);
	}
	edit_remove_node(rw->graph, node);
	return true;
}

bool remove_selection(struct graph *graph, const struct selection *selection, GError **err)
{
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);
	g_autoptr(GPtrArray) sources = selection_values(selection);
	g_auto(Rewriter) rw = rewriter_open(graph);
	guint kept = 0;

	for (guint i = 0; i < nodes->len; i++) {
		struct node *node = nodes->pdata[i], *around = node->block->owner;

		while (around && !bitset_has(selection->nodes, around->id))
			around = around->block->owner;
		if (!around)
			nodes->pdata[kept++] = node;
	}
	/* From the end, so that what feeds only removed nodes is unused when its turn comes. */
	while (kept-- > 0)
		if (!keep_going(err) || !remove_node(&rw, nodes->pdata[kept], err))
			return false;
	for (guint i = 0; i < sources->len; i++) {
		struct value *value = sources->pdata[i];

		if (value->producer || !value_is_live(value))
			continue;
		if (value->uses || value_is_block_input(value))
			return fail(err, "%s is still used; `replace` it first", value->name);
		edit_define(graph, value, VALUE_DETACHED, NULL);
	}
	return true;
}

/* Keeps the outputs that are not in `dropped`, and adds `added`. */
static void change_outputs(struct graph *graph, const struct bitset *dropped,
			   const GPtrArray *added)
{
	struct block *model = graph->main;
	guint room = model->ret.n_in + (added ? added->len : 0), count = 0;
	struct value **values = arena_new(&graph->arena, struct value *, room);
	const struct declaration **declared =
		arena_new(&graph->arena, const struct declaration *, room);

	for (uint32_t i = 0; i < model->ret.n_in; i++) {
		if (dropped && bitset_has(dropped, model->ret.in[i]->id))
			continue;
		declared[count] = model->result_declared[i];
		values[count++] = model->ret.in[i];
	}
	for (guint i = 0; added && i < added->len; i++)
		values[count++] = added->pdata[i];
	edit_set_results(graph, model, values, declared, count);
}

bool add_outputs(struct graph *graph, const GPtrArray *values, GError **err)
{
	g_autoptr(GPtrArray) added = g_ptr_array_new();

	for (guint i = 0; i < values->len; i++) {
		struct value *value = values->pdata[i];

		if (value->block != graph->main)
			return fail(
				err,
				"%s lies inside a block, so it cannot be an output of the model",
				value->name);
		if (!value_is_model_output(value))
			g_ptr_array_add(added, value);
	}
	if (added->len)
		change_outputs(graph, NULL, added);
	return true;
}

bool drop_outputs(struct graph *graph, const GPtrArray *values, GError **err)
{
	g_autoptr(Bitset) dropped = bitset_new(graph->values->len);

	for (guint i = 0; i < values->len; i++)
		if (value_is_model_output(values->pdata[i]))
			bitset_add(dropped, ((struct value *)values->pdata[i])->id);
	if (!bitset_count(dropped))
		return fail(err, "none of these is an output");
	change_outputs(graph, dropped, NULL);
	return graph->main->ret.n_in || fail(err, "a model needs an output; add another first");
}

bool set_constant(struct graph *graph, struct value *value, const struct tensor *tensor,
		  GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(graph);
	struct node *node = rw.at = value->producer;

	if (value_is_block_input(value))
		return fail(err, "%s is an input of a block, so it cannot be a constant",
			    value->name);
	if (!node)
		edit_define(graph, value, VALUE_PARAM, tensor);
	else if (node->op == OP_CONSTANT)
		edit_set_attrs(graph, node,
			       arena_copy(&graph->arena,
					  ATTRS(rw_attr_tensor(&rw, "value", tensor)).at,
					  sizeof(struct attr)),
			       1);
	else if (node->n_out == 1 && value->uses)
		rw_replace_with_constants(&rw, node, &tensor);
	else if (value->uses)
		redirect(&rw, value, rw_add_constant(&rw, "constant", tensor));
	else
		return fail(err, "nothing uses %s", value->name);
	return true;
}
