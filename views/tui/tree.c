#include "views/tui/tree.h"

#include "views/spell.h"

static struct entry *add_entry(struct tree *tree, struct entry *parent, enum entry_kind kind,
			       const void *subject, const char *label)
{
	struct entry *entry = arena_new(&tree->arena, struct entry, 1);

	*entry = (struct entry){ kind, .label = label, .subject = subject, .parent = parent };
	g_ptr_array_add(tree->entries, entry);
	if (!parent)
		return entry;
	entry->previous = parent->last;
	*(parent->last ? &parent->last->next : &parent->first) = entry;
	return parent->last = entry;
}

static void add_values(struct tree *tree, const char *label, struct value *const *values,
		       uint32_t count, enum value_kind kind)
{
	struct entry *group = NULL;

	for (uint32_t i = 0; i < count; i++) {
		if (!values[i] || (kind != VALUE_RESULT && values[i]->kind != kind))
			continue;
		group = group ? group : add_entry(tree, tree->root, ENTRY_GROUP, label, label);
		struct entry *entry = add_entry(tree, group, ENTRY_VALUE, values[i], NULL);

		if (!g_hash_table_contains(tree->of_values, values[i]))
			g_hash_table_insert(tree->of_values, values[i], entry);
	}
}

/* A scope stands where its first node does. Those around the block's owner are not said again. */
static struct entry *entry_of_scope(struct tree *tree, struct entry *top, GHashTable *known,
				    const struct node *node)
{
	const struct node *owner = node->block->owner;
	const struct scope *scope = node->scope;
	g_autoptr(GSList) missing = NULL;
	struct entry *entry = NULL;

	for (; scope && !(owner && scope_is_within(owner->scope, scope)); scope = scope->parent) {
		if ((entry = g_hash_table_lookup(known, scope)))
			break;
		missing = g_slist_prepend(missing, (gpointer)scope);
	}
	entry = entry ? entry : top;
	for (const GSList *each = missing; each; each = each->next) {
		scope = each->data;
		entry = add_entry(tree, entry, ENTRY_SCOPE, scope, scope->name);
		g_hash_table_insert(known, (gpointer)scope, entry);
	}
	return entry;
}

bool node_is_mere_constant(const struct node *node)
{
	return (node_traits(node)->family == FAMILY_CONSTANT && !node->n_in && !node->has_blocks) ||
	       (node->op == OP_IDENTITY && node_input(node, 0) && node->in[0]->kind == VALUE_PARAM);
}

static struct entry *add_node(struct tree *tree, struct entry *parent, const struct node *node)
{
	struct entry *entry = add_entry(tree, parent, ENTRY_NODE, node, NULL);

	entry->n_nodes = 1;
	return tree->of_nodes->pdata[node->id] = entry;
}

/* They share a row at the end of their scope. */
static void add_constant(struct tree *tree, struct entry *parent, const struct node *node)
{
	static const char label[] = "constants";

	if (!parent->last || parent->last->label != label)
		add_entry(tree, parent, ENTRY_GROUP, &node->type, label);
	add_node(tree, parent->last, node);
}

static void add_block(struct tree *tree, struct entry *top, const struct block *block)
{
	g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) constants = g_ptr_array_new();
	const struct scope *scope = NULL;
	struct entry *parent = top;

	for (const struct node *node = block->first; node && !interrupted; node = node->next) {
		if (node_is_mere_constant(node)) {
			g_ptr_array_add(constants, (gpointer)node);
			continue;
		}
		if (node->scope != scope)
			parent = entry_of_scope(tree, top, scopes, node);
		scope = node->scope;
		struct entry *entry = add_node(tree, parent, node);
		const struct block *inner;

		for (uint32_t i = 0; (inner = node_block(node, i)); i++)
			add_block(tree,
				  node_block(node, 1) ? add_entry(tree, entry, ENTRY_BLOCK, inner,
								  block_role(inner))
						      : entry,
				  inner);
	}
	for (guint i = 0; i < constants->len && !interrupted; i++)
		add_constant(tree, entry_of_scope(tree, top, scopes, constants->pdata[i]),
			     constants->pdata[i]);
}

/* A module of one plain node or call, as most are, is one row, and so is a lone constant. */
static void merge_with_only_node(struct tree *tree, struct entry *entry)
{
	struct entry *only = entry->first;

	if ((entry->kind != ENTRY_SCOPE && entry->kind != ENTRY_GROUP) || only != entry->last ||
	    only->kind != ENTRY_NODE || (only->first && only->node->op != OP_PRIM_CALL) ||
	    only->label)
		return;
	entry->label = entry->kind == ENTRY_SCOPE ? entry->label : NULL;
	entry->kind = ENTRY_NODE;
	entry->node = only->node;
	entry->first = only->first;
	entry->last = only->last;
	only->parent = NULL;
	for (struct entry *child = entry->first; child; child = child->next)
		child->parent = entry;
	tree->of_nodes->pdata[entry->node->id] = entry;
}

struct tree *tree_new(const struct graph *graph)
{
	g_autoptr(Tree) tree = g_new0(struct tree, 1);
	const struct block *model = graph->main;

	tree->entries = g_ptr_array_sized_new(graph->n_live_nodes);
	tree->of_nodes = g_ptr_array_new();
	tree->of_values = g_hash_table_new(NULL, NULL);
	tree->root = add_entry(tree, NULL, ENTRY_ROOT, NULL, NULL);
	g_ptr_array_set_size(tree->of_nodes, (gint)graph->nodes->len);
	add_values(tree, "inputs", model->inputs, model->n_inputs, VALUE_INPUT);
	add_block(tree, tree->root, model);
	add_values(tree, "outputs", model->ret.in, model->ret.n_in, VALUE_RESULT);
	add_values(tree, "weights", model->params, model->n_params, VALUE_PARAM);
	for (guint i = tree->entries->len; i-- > 1 && !interrupted;) {
		struct entry *entry = tree->entries->pdata[i];

		entry->parent->n_nodes += entry->n_nodes;
		merge_with_only_node(tree, entry);
	}
	for (guint i = 1; i < tree->entries->len; i++) {
		struct entry *entry = tree->entries->pdata[i];

		entry->depth = entry->parent ? entry->parent->depth + 1 : 0;
	}
	return interrupted ? NULL : g_steal_pointer(&tree);
}

void tree_free(struct tree *tree)
{
	arena_clear(&tree->arena);
	g_ptr_array_unref(tree->entries);
	g_ptr_array_unref(tree->of_nodes);
	g_hash_table_unref(tree->of_values);
	g_free(tree);
}

static void add_figures(struct figures *sum, struct figures more)
{
	sum->macs += more.macs;
	sum->seconds += more.seconds;
	sum->parameters += more.parameters;
	sum->has_doubt |= more.has_doubt;
}

void tree_add_costs(struct tree *tree, const struct figures *costs)
{
	for (guint i = tree->entries->len; i-- > 1;) {
		struct entry *entry = tree->entries->pdata[i];

		if (entry->kind == ENTRY_NODE)
			add_figures(&entry->figures, costs[entry->node->id]);
		if (entry->parent)
			add_figures(&entry->parent->figures, entry->figures);
	}
}

struct entry *tree_find(const struct tree *tree, struct spot spot)
{
	if (!spot.node)
		return g_hash_table_lookup(tree->of_values, spot.value);
	return spot.node->id < tree->of_nodes->len ? tree->of_nodes->pdata[spot.node->id] : NULL;
}

struct spot entry_spot(const struct entry *entry)
{
	while (entry->kind < ENTRY_NODE && entry->first)
		entry = entry->first;
	return (struct spot){ entry->kind == ENTRY_NODE ? entry->node : NULL,
			      entry->kind == ENTRY_VALUE ? entry->value : NULL };
}
