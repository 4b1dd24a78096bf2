#include "ir/graph/neighbours.h"

static bool is_inside(const struct value *value, const struct node *owner)
{
	const struct node *around = value->block ? value->block->owner : NULL;

	return around && node_within(around, owner->block) == owner;
}

static void add_reads(const struct node *node, const struct node *outermost, GPtrArray *values)
{
	const struct block *block;

	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && (node == outermost || !is_inside(node->in[i], outermost)))
			g_ptr_array_add(values, node->in[i]);
	for (uint32_t i = 0; (block = node_block(node, i)); i++) {
		for_each_node (nested, block)
			add_reads(nested, outermost, values);
		add_reads(&block->ret, outermost, values);
	}
}

void node_reads(const struct node *node, GPtrArray *values)
{
	add_reads(node, node, values);
}

void node_predecessors(const struct node *node, GPtrArray *nodes)
{
	enum {
		FEW = 16
	};
	guint kept = 0;

	g_ptr_array_set_size(nodes, 0);
	node_reads(node, nodes);
	g_autoptr(GHashTable) seen = nodes->len > FEW ? g_hash_table_new(NULL, NULL) : NULL;

	for (guint i = 0; i < nodes->len; i++) {
		struct node *producer = ((struct value *)nodes->pdata[i])->producer;
		bool is_new = producer && (!seen || g_hash_table_add(seen, producer));

		for (guint k = 0; is_new && !seen && k < kept; k++)
			is_new = nodes->pdata[k] != producer;
		if (is_new)
			nodes->pdata[kept++] = producer;
	}
	g_ptr_array_set_size(nodes, kept);
}

static gint by_id(gconstpointer left, gconstpointer right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return (a->id > b->id) - (a->id < b->id);
}

static void sort_without_repeats(GPtrArray *nodes)
{
	guint kept = 0;

	if (nodes->len < 2)
		return;
	g_ptr_array_sort(nodes, by_id);
	for (guint i = 0; i < nodes->len; i++)
		if (!kept || nodes->pdata[i] != nodes->pdata[kept - 1])
			nodes->pdata[kept++] = nodes->pdata[i];
	g_ptr_array_set_size(nodes, kept);
}

static void add_user(struct node *user, GPtrArray *nodes)
{
	if (user && user->op == OP_RETURN)
		user = user->block->owner;
	if (user)
		g_ptr_array_add(nodes, user);
}

void node_successors(const struct node *node, GPtrArray *nodes)
{
	g_ptr_array_set_size(nodes, 0);
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			for_each_use (use, node->out[i])
				add_user(node_within(use->node, node->block), nodes);
	sort_without_repeats(nodes);
}

void value_users(const struct value *value, GPtrArray *nodes)
{
	g_ptr_array_set_size(nodes, 0);
	for_each_use (use, value)
		add_user(use->node, nodes);
	sort_without_repeats(nodes);
}
