/* Renaming, replacing and removing, and the list of outputs. */
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/paddle_nodes.h"
#include "ir/graph/torch_codes.h"
#include "passes/edits/edits.h"

static void rename_twins(struct graph *graph, const struct value *value, const char *name)
{
	struct value *result = (struct value *)value_within_engine(value);

	if (result != value && value_is_inner_twin(result))
		edit_rename(graph, result, name);
	for_each_use (use, value)
		if (node_is_engine(use->node) &&
		    value_is_inner_twin(engine_body(use->node)->inputs[use_index(use)]))
			edit_rename(graph, engine_body(use->node)->inputs[use_index(use)], name);
}

/* The readers within the group would not see the change. */
static bool check_whole(const struct value *value, GError **err)
{
	const struct value *result = value_within_engine(value);

	return result == value || value_has_one_use(result) ||
	       fail(err,
		    "%s is also read within its group; `pass inline-calls` dissolves the groups",
		    value->name);
}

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
	name = arena_strdup(&graph->arena, name);
	rename_twins(graph, value, name);
	edit_rename(graph, value, name);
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

static bool check_visible(const struct value *old, const struct value *new, GError **err)
{
	for_each_use (use, old)
		if (!node_within(use->node, new->block))
			return fail(err, "%s lies inside a block, and %s is also used outside it",
				    new->name, old->name);
	return true;
}

static struct value *copy_at_end(struct rewriter *rw, struct value *value, struct block *block)
{
	struct value *copy = rw_add_node(rw, (struct new_node){ OP_IDENTITY, VALUES(value) });

	if (block != rw->graph->main)
		edit_move_node(rw->graph, copy->producer, block, NULL);
	return copy;
}

/* A result that `new` cannot stand for gets an Identity. */
static void redirect(struct rewriter *rw, struct value *old, struct value *new)
{
	bool needs_copy = !rw_can_replace(old, new);

	if (graph_is_torch(rw->graph)) {
		rw_replace(rw, old, new);
		return;
	}
	for (struct use *use = old->uses, *next; use; use = next) {
		struct node *user = use->node;
		bool is_foreign_result = user->op == OP_RETURN && user->block != new->block &&
					 !graph_is_paddle(rw->graph);

		next = use->next;
		if (user != &old->block->ret)
			edit_set_input(rw->graph, user, use_index(use),
				       is_foreign_result ? copy_at_end(rw, new, user->block) : new);
	}
	rw_replace(rw, old, needs_copy ? copy_at_end(rw, new, old->block) : new);
}

bool replace_value(struct graph *graph, struct value *old, struct value *new, GError **err)
{
	const char *old_name = old->name, *new_name = new->name;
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
	if (!check_visible(old, new, err) || !check_whole(old, err))
		return false;
	redirect(&rw, old, new);
	/* An output has traded names with its heir, and would pass for it. */
	if (old->name != old_name) {
		g_autofree char *wish = g_strconcat(old_name, "_replaced", NULL);

		edit_rename(graph, old, rw_value_name(&rw, wish));
	}
	return !new->producer || restore_order(graph, new->block) ||
	       fail(err, "%s is computed from %s, so that would make a cycle", new_name, old_name);
}

/* In a PyTorch graph a number cannot stand for a tensor, nor a list for either. */
static struct value *passed_on(const struct node *node)
{
	struct value *constant = NULL;

	for (uint32_t i = 0; i < node->n_in; i++) {
		struct value *input = node->in[i];

		if (!input ||
		    g_strcmp0(value_spelling(input), value_spelling(node_output(node, 0))))
			continue;
		if (input->kind != VALUE_PARAM && !value_written_literal(input) &&
		    !(input->producer && (input->producer->op == OP_CONSTANT ||
					  node_is_paddle_constant(input->producer))))
			return input;
		constant = i ? constant : input;
	}
	return constant;
}

/*
 * The outermost selected nodes, less the Identities that a block needs for its results. `heirs`
 * gets, by value id, what stands for each, at the far end of any chain of removed nodes.
 */
static GPtrArray *plan_removal(const struct selection *selection, struct value **heirs)
{
	GPtrArray *nodes = selection_nodes(selection);
	guint count = 0;

	for (guint i = 0; i < nodes->len; i++) {
		struct node *node = nodes->pdata[i], *around = node->block->owner;
		struct value *output = node_output(node, 0), *heir = passed_on(node);

		while (around && !bitset_has(selection->nodes, around->id))
			around = around->block->owner;
		if (heir && heirs[heir->id])
			heir = heirs[heir->id];
		if (around ||
		    (node->op == OP_IDENTITY && output && heir && !rw_can_replace(output, heir)))
			continue;
		if (output)
			heirs[output->id] = heir;
		nodes->pdata[count++] = node;
	}
	g_ptr_array_set_size(nodes, (gint)count);
	return nodes;
}

static bool hand_over_users(struct rewriter *rw, const struct node *node,
			    struct value *const *heirs, GError **err)
{
	for (uint32_t i = 0; i < node->n_out; i++) {
		struct value *output = node->out[i];

		if (!output || !output->uses)
			continue;
		if (!heirs[output->id] || heirs[output->id]->kind == VALUE_DETACHED)
			return fail(err,
				    "%s is still used, and @%u %s has no input to stand for it; "
				    "`replace` it first",
				    output->name, node->id, node->type->name);
		redirect(rw, output, heirs[output->id]);
	}
	return true;
}

bool remove_selection(struct graph *graph, const struct selection *selection, GError **err)
{
	g_autofree struct value **heirs = g_new0(struct value *, graph->values->len + 1);
	g_autoptr(GPtrArray) nodes = plan_removal(selection, heirs);
	g_autoptr(GPtrArray) sources = selection_values(selection);
	g_auto(Rewriter) rw = rewriter_open(graph);

	if (!nodes->len && bitset_count(selection->nodes))
		return fail(err,
			    "an Identity must stay where its input cannot be the result itself");
	for (guint i = nodes->len; i-- > 0;)
		edit_remove_node(graph, nodes->pdata[i]);
	for (guint i = 0; i < nodes->len; i++)
		if (!keep_going(err) || !hand_over_users(&rw, nodes->pdata[i], heirs, err))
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
		declared[count] = model->result_declared ? model->result_declared[i] : NULL;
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

/* A runtime would let the caller override the constant, and so not take it for one. */
static void drop_input(struct graph *graph, const struct value *input)
{
	struct block *model = graph->main;
	struct value **inputs = arena_new(&graph->arena, struct value *, model->n_inputs);
	uint32_t count = 0;

	for (uint32_t i = 0; i < model->n_inputs; i++)
		if (model->inputs[i] != input)
			inputs[count++] = model->inputs[i];
	edit_set_block_inputs(graph, model, inputs, count);
}

bool set_constant(struct graph *graph, struct value *value, const struct tensor *tensor,
		  GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(graph);
	struct node *node = rw.at = value->producer;

	if (value_is_block_input(value))
		return fail(err, "%s is an input of a block, so it cannot be a constant",
			    value->name);
	if (!check_whole(value, err))
		return false;
	if (value_is_model_input(value))
		drop_input(graph, value);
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
