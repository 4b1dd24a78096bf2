#include "views/drawing/outline.h"

#include "ir/graph/paddle_nodes.h"
#include "ir/graph/torch_codes.h"

enum {
	MAX_IDENTITIES = 8, /* between a constant and the user that it is tucked into */
	MAX_REUSES = 4,
	MAX_CANVAS_REUSES = 64, /* a frame around them would push all between them aside */
};

struct builder {
	struct outline *outline;
	GHashTable *parts;  /* of blocks and of owners */
	GHashTable *scopes; /* struct place; NULL if scopes get no parts */
	bool for_canvas;
	struct id_map hosts; /* for a node without a scope, the scope around it or else itself */
};

/* A scope has a part in each block that holds some of its nodes. */
struct place {
	const struct block *block;
	const struct scope *scope;
};

static guint place_hash(const void *key)
{
	const struct place *place = key;

	return g_direct_hash(place->block) * 31 + place->scope->id;
}

static gboolean place_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct place));
}

const struct node *outline_producer(const struct outline *outline, const struct value *value,
				    const struct node *reader)
{
	const struct node *old = NULL;

	if (!value->producer || (reader && !reader->attached))
		old = g_hash_table_lookup(outline->old_nodes, value);
	return old ? old : value->producer;
}

const struct value *outline_tucked(const struct outline *outline, const struct value *value,
				   const struct node *reader)
{
	for (int step = 0; value && step <= MAX_IDENTITIES; step++) {
		const struct node *producer = outline_producer(outline, value, reader);

		if (!producer)
			return value->tensor ? value : NULL;
		bool is_constant = producer->op == OP_CONSTANT || node_is_literal(producer) ||
				   node_is_paddle_constant(producer);

		if ((!is_constant && producer->op != OP_IDENTITY) ||
		    outline_leaf(outline, producer))
			return NULL;
		if (is_constant)
			return value;
		value = node_input(producer, 0);
	}
	return NULL;
}

const struct part *part_next_leaf(const struct part *top, const struct part *leaf)
{
	const struct part *part = top;

	if (leaf) {
		while (leaf != top && !leaf->next)
			leaf = leaf->parent;
		if (leaf == top)
			return NULL;
		part = leaf->next;
	}
	while (part && part->kind != PART_NODE)
		part = part->first;
	return part;
}

static void adopt(struct part *parent, struct part *child)
{
	child->parent = parent;
	child->next = NULL;
	*(parent->last ? &parent->last->next : &parent->first) = child;
	parent->last = child;
	parent->n_children++;
}

static struct part *add_part(struct outline *outline, struct part *parent, struct part fields)
{
	struct part *part = arena_new(&outline->arena, struct part, 1);

	*part = fields;
	if (parent)
		adopt(parent, part);
	return part;
}

static struct part *scope_part(struct builder *builder, const struct block *block,
			       const struct scope *scope);

/* The scope of two nodes, unless it is a module that is merely called twice, such as a ReLU. */
static const struct scope *scope_around(const struct node *before, const struct node *after)
{
	const struct scope *scope = before && after ? before->scope : NULL;

	while (scope && !scope_is_within(after->scope, scope))
		scope = scope->parent;
	if (scope && !(before->prev && scope_is_within(before->prev->scope, scope)) &&
	    !(after->next && scope_is_within(after->next->scope, scope)))
		return scope->parent;
	return scope;
}

static const struct scope *scope_of(struct builder *builder, const struct node *node)
{
	if (node->scope || !builder->for_canvas || !node->attached)
		return node->scope;
	if (!id_map_get(&builder->hosts, node->id)) {
		const struct node *first = node, *last = node;

		while (first->prev && !first->prev->scope)
			first = first->prev;
		while (last->next && !last->next->scope)
			last = last->next;
		const void *host = scope_around(first->prev, last->next);

		for (; first != last->next; first = first->next)
			id_map_set(&builder->hosts, first->id, host ? host : first);
	}
	const void *host = id_map_get(&builder->hosts, node->id);

	return host == node ? NULL : host;
}

static struct part *owner_part(struct builder *builder, const struct node *node)
{
	struct part *part = g_hash_table_lookup(builder->parts, node);

	if (!part) {
		part = add_part(builder->outline,
				scope_part(builder, node->block, scope_of(builder, node)),
				(struct part){ PART_OWNER, .node = node });
		g_hash_table_insert(builder->parts, (void *)node, part);
	}
	return part;
}

static struct part *block_part(struct builder *builder, const struct block *block)
{
	if (!block->owner)
		return builder->outline->root;
	struct part *part = g_hash_table_lookup(builder->parts, block);

	if (!part) {
		part = add_part(builder->outline, owner_part(builder, block->owner),
				(struct part){ PART_BLOCK, .block = block });
		g_hash_table_insert(builder->parts, (void *)block, part);
	}
	return part;
}

static struct part *scope_part(struct builder *builder, const struct block *block,
			       const struct scope *scope)
{
	if (!scope || !builder->scopes ||
	    (block->owner && scope_is_within(block->owner->scope, scope)))
		return block_part(builder, block);
	struct place place = { block, scope };
	struct part *part = g_hash_table_lookup(builder->scopes, &place);

	if (!part) {
		part = add_part(builder->outline, scope_part(builder, block, scope->parent),
				(struct part){ PART_SCOPE, .scope = scope });
		g_hash_table_insert(builder->scopes,
				    arena_copy(&builder->outline->arena, &place, sizeof(place)),
				    part);
	}
	return part;
}

static void list_node(struct outline *outline, const struct node *node)
{
	const struct block *block;

	if (outline_draws(outline, node))
		return;
	id_map_set(&outline->drawn, node->id, node);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		for_each_node (nested, block)
			list_node(outline, nested);
	g_ptr_array_add(outline->nodes, (void *)node);
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i])
			id_map_set(&outline->read, node->in[i]->id, node->in[i]);
	for (uint32_t i = 0; !node->attached && i < node->n_out; i++)
		if (node->out[i])
			g_hash_table_insert(outline->old_nodes, node->out[i], (void *)node);
}

static void list_loose(struct outline *outline, const struct value *value)
{
	if (value->producer || value->kind == VALUE_DETACHED ||
	    (value->tensor && outline_reads(outline, value) && !value_is_model_output(value)))
		return;
	g_ptr_array_add(outline->loose, (void *)value);
}

static void list_selection(struct outline *outline, const struct selection *selection)
{
	for_each_graph_node (node, selection->graph)
		if (bitset_has(selection->nodes, node->id))
			list_node(outline, node);
	for_each_bit (id, selection->nodes)
		if (!id_map_get(&outline->drawn, id))
			list_node(outline, graph_node(selection->graph, id));
	for_each_bit (id, selection->values)
		list_loose(outline, graph_value(selection->graph, id));
}

/* A block's result needs a box to come from. */
static bool can_tuck(const struct outline *outline, const struct node *node)
{
	const struct value *value = node->n_out == 1 ? node->out[0] : NULL;

	if (!value || node->has_blocks || !outline_tucked(outline, value, node) ||
	    !outline_reads(outline, value))
		return false;
	for_each_use (use, value)
		if (use->node->op == OP_RETURN)
			return false;
	return true;
}

/* A module that is called a few times, such as a shared ReLU, is not one place in the flow. */
static bool is_scattered(const struct outline *outline, const struct part *part)
{
	if (part->n_children > outline->max_reuses)
		return false;
	for (const struct part *child = part->first; child; child = child->next) {
		bool is_call = child->kind == PART_OWNER && child->node->op == OP_PRIM_CALL;

		if (child->kind != PART_NODE && !is_call)
			return false;
		for (uint32_t i = 0; i < child->node->n_in; i++) {
			const struct value *value = child->node->in[i];
			const struct part *source =
				value ? outline_leaf(outline, value->producer) : NULL;

			if (source && source->parent->kind == PART_OWNER)
				source = source->parent;
			if (source && source->parent == part)
				return false;
		}
	}
	return true;
}

static bool is_needless(const struct outline *outline, const struct part *part)
{
	if (part->kind == PART_NODE || part->kind == PART_BLOCK)
		return part->kind == PART_BLOCK && !part->first;
	return part->n_children < 2 || (part->kind == PART_SCOPE && is_scattered(outline, part));
}

/* Adds up the counts and marks, and replaces each needless part by its children. */
static void tidy(struct outline *outline, struct part *part)
{
	struct part *child = part->first;

	part->first = part->last = NULL;
	part->n_children = 0;
	for (struct part *next; child; child = next) {
		next = child->next;
		tidy(outline, child);
		part->n_nodes += child->n_nodes;
		part->marks |= child->marks;
		if (!is_needless(outline, child)) {
			adopt(part, child);
			continue;
		}
		for (struct part *inner = child->first, *after; inner; inner = after) {
			after = inner->next;
			adopt(part, inner);
		}
	}
}

/* A tucked node counts with the next node of its scope, so that runs of nodes count it too. */
static void place_nodes(struct builder *builder, const uint8_t *marks)
{
	struct outline *outline = builder->outline;
	struct part *waiting_in = outline->root;
	uint32_t kept = 0, waiting = 0;

	for (guint i = 0; i < outline->nodes->len; i++) {
		const struct node *node = outline->nodes->pdata[i];
		unsigned mark = marks ? MARK_BIT(marks[node->id]) : 0;
		struct part *parent = node->has_blocks ? owner_part(builder, node)
						       : scope_part(builder, node->block,
								    scope_of(builder, node));

		if (parent != waiting_in) {
			waiting_in->n_nodes += waiting;
			waiting_in = parent;
			waiting = 0;
		}
		waiting++;
		if (!mark && can_tuck(outline, node))
			continue;
		id_map_set(&outline->parts, node->id,
			   add_part(outline, parent,
				    (struct part){ PART_NODE, mark, waiting, .node = node }));
		outline->nodes->pdata[kept++] = (void *)node;
		waiting = 0;
	}
	waiting_in->n_nodes += waiting;
	g_ptr_array_set_size(outline->nodes, kept);
}

static void number_leaves(struct outline *outline, struct part *part)
{
	part->start = outline->leaves->len;
	if (part->kind == PART_NODE)
		g_ptr_array_add(outline->leaves, part);
	for (struct part *child = part->first; child; child = child->next)
		number_leaves(outline, child);
	part->end = outline->leaves->len;
}

static struct outline *outline_empty(void)
{
	struct outline *outline = g_new0(struct outline, 1);

	outline->root = add_part(outline, NULL, (struct part){ PART_ROOT });
	outline->nodes = g_ptr_array_new();
	outline->leaves = g_ptr_array_new();
	outline->loose = g_ptr_array_new();
	outline->old_nodes = g_hash_table_new(NULL, NULL);
	return outline;
}

static struct outline *grow_tree(struct outline *outline, const uint8_t *marks, bool with_scopes,
				 bool for_canvas)
{
	g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) scopes =
		with_scopes ? g_hash_table_new(place_hash, place_equal) : NULL;

	struct builder builder = { outline, parts, scopes, for_canvas };

	outline->max_reuses = for_canvas ? MAX_CANVAS_REUSES : MAX_REUSES;
	place_nodes(&builder, marks);
	id_map_clear(&builder.hosts);
	tidy(outline, outline->root);
	number_leaves(outline, outline->root);
	return outline;
}

struct outline *outline_new(const struct selection *selection, const uint8_t *marks,
			    bool for_canvas)
{
	struct outline *outline = outline_empty();

	list_selection(outline, selection);
	return grow_tree(outline, marks, true, for_canvas && selection->graph->scopes->len);
}

struct outline *outline_of_nodes(const GPtrArray *nodes, const struct value *loose,
				 const uint8_t *marks)
{
	struct outline *outline = outline_empty();

	for (guint i = 0; i < nodes->len; i++)
		list_node(outline, nodes->pdata[i]);
	if (loose)
		list_loose(outline, loose);
	return grow_tree(outline, marks, false, false);
}

static unsigned mark_part(struct part *part, const uint8_t *marks)
{
	part->marks = part->kind == PART_NODE ? MARK_BIT(marks[part->node->id]) : 0;
	for (struct part *child = part->first; child; child = child->next)
		part->marks |= mark_part(child, marks);
	return part->marks;
}

void outline_set_marks(struct outline *outline, const uint8_t *marks)
{
	mark_part(outline->root, marks);
}

void outline_free(struct outline *outline)
{
	g_ptr_array_unref(outline->nodes);
	g_ptr_array_unref(outline->leaves);
	g_ptr_array_unref(outline->loose);
	id_map_clear(&outline->parts);
	id_map_clear(&outline->drawn);
	id_map_clear(&outline->read);
	g_hash_table_unref(outline->old_nodes);
	arena_clear(&outline->arena);
	g_free(outline);
}
