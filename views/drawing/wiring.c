#include "views/drawing/wiring.h"

#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/paddle.h"

struct wiring {
	struct picture *picture;
	const struct outline *outline;
	const GArray *pieces;
	struct wiring_limits limits;
	struct arena keys;
	GHashTable *clusters; /* by part, and by block too */
	/* These are keyed by pairs of numbers. */
	GHashTable *terminals; /* kind and value */
	GHashTable *shared;    /* kind and neighbour */
	GHashTable *edges;     /* two boxes, and whether it is a block's result: a struct bundle */
	GHashTable *carried;   /* bundle and value: their edge */
	uint32_t n_terminals[BOX_KIND_COUNT];
};

/* The edges from one box to another. */
struct bundle {
	struct edge *edges[MAX_SINGLE_VALUES];
	uint32_t count;
	bool is_merged; /* into its first edge */
};

struct pair {
	uintptr_t a, b;
};

#define PAIR(a, b) (&(struct pair){ (uintptr_t)(a), (uintptr_t)(b) })

static guint pair_hash(const void *key)
{
	const struct pair *pair = key;

	return (guint)(pair->a * 0x9e3779b1u + pair->b);
}

static gboolean pair_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct pair));
}

static void remember(struct wiring *wiring, GHashTable *table, const struct pair *key, void *item)
{
	g_hash_table_insert(table, arena_copy(&wiring->keys, key, sizeof(*key)), item);
}

static bool may_go_on(const struct wiring *wiring)
{
	return wiring->picture->boxes->len <= wiring->limits.boxes &&
	       wiring->picture->edges->len <= wiring->limits.edges && !interrupted;
}

static const struct cluster *cluster_of(struct wiring *wiring, const struct part *part)
{
	if (part->kind == PART_ROOT)
		return NULL;
	if (part->kind == PART_OWNER)
		return cluster_of(wiring, part->parent);
	struct cluster *cluster = g_hash_table_lookup(wiring->clusters, part);

	if (cluster)
		return cluster;
	cluster = arena_new(&wiring->picture->arena, struct cluster, 1);
	cluster->parent = cluster_of(wiring, part->parent);
	cluster->index = wiring->picture->clusters->len;
	cluster->block = part->kind == PART_BLOCK ? part->block : NULL;
	cluster->scope = cluster->block ? cluster->block->owner->scope : part->scope;
	g_ptr_array_add(wiring->picture->clusters, cluster);
	g_hash_table_insert(wiring->clusters, (void *)part, cluster);
	if (cluster->block)
		g_hash_table_insert(wiring->clusters, (void *)cluster->block, cluster);
	return cluster;
}

static struct box *add_box(struct picture *picture, enum box_kind kind,
			   const struct cluster *cluster)
{
	struct box *box = arena_new(&picture->arena, struct box, 1);

	*box = (struct box){ picture->boxes->len, kind, cluster };
	g_ptr_array_add(picture->boxes, box);
	return box;
}

static void add_piece(struct wiring *wiring, const struct piece *piece)
{
	struct box *box = add_box(wiring->picture, piece_is_node(piece) ? BOX_OP : BOX_FOLD,
				  cluster_of(wiring, piece->first->parent));

	box->node = piece->first->kind == PART_OWNER ? piece->first->node
						     : part_next_leaf(piece->first, NULL)->node;
	if (piece->n_parts == 1 && piece->first->kind == PART_SCOPE)
		box->scope = piece->first->scope;
	box->count = piece->n_nodes;
	box->marks = piece->marks;
	wiring->picture->folded |= box->kind == BOX_FOLD;
}

/* NULL for a node that is tucked in or left out. */
static const struct box *box_of(const struct wiring *wiring, const struct node *node)
{
	const struct part *leaf = outline_leaf(wiring->outline, node);

	return leaf ? wiring->picture->boxes->pdata[piece_index(wiring->pieces, leaf)] : NULL;
}

static struct box *terminal(struct wiring *wiring, enum box_kind kind, const struct value *value,
			    const struct box *neighbour)
{
	struct box *box = g_hash_table_lookup(wiring->terminals, PAIR(kind, value));

	if (box)
		return box;
	const struct cluster *cluster =
		kind == BOX_BLOCK_INPUT ? g_hash_table_lookup(wiring->clusters, value->block)
					: NULL;
	const void *near = wiring->pieces->len > 1 && neighbour && !box_is_terminal(neighbour)
				   ? neighbour
				   : NULL;
	const struct pair *group = PAIR(kind, cluster ? cluster : near);
	bool shares = wiring->n_terminals[kind]++ >= wiring->limits.single_terminals;

	box = shares ? g_hash_table_lookup(wiring->shared, group) : NULL;
	if (!box) {
		box = add_box(wiring->picture, kind, cluster);
		box->value = value;
		if (shares)
			remember(wiring, wiring->shared, group, box);
	}
	wiring->picture->folded |= ++box->count > 1;
	remember(wiring, wiring->terminals, PAIR(kind, value), box);
	if (kind < BOX_FROM && !g_hash_table_contains(wiring->picture->terminals, value))
		g_hash_table_insert(wiring->picture->terminals, (void *)value, box);
	return box;
}

static bool is_block_input(const struct value *value)
{
	return value->kind == VALUE_INPUT && !value_is_model_input(value);
}

/* Whether the argument runs straight to its readers in the call's body, as it does once inlined. */
static bool runs_into_body(const struct wiring *wiring, const struct node *call, uint32_t index)
{
	const struct block *body = call->op == OP_PRIM_CALL ? node_block(call, 0) : NULL;
	const struct box *box = body ? box_of(wiring, call) : NULL;

	return box && box->kind == BOX_OP && call->attached && body->n_inputs == call->n_in &&
	       call->in[index] && body->inputs[index]->uses &&
	       !outline_tucked(wiring->outline, call->in[index], call);
}

/* The argument that takes the place of this input of a body; otherwise NULL. */
static const struct value *argument_for(const struct wiring *wiring, const struct value *value)
{
	const struct node *call = is_block_input(value) ? value->block->owner : NULL;

	for (uint32_t i = 0; call && call->op == OP_PRIM_CALL && i < value->block->n_inputs; i++)
		if (value->block->inputs[i] == value && runs_into_body(wiring, call, i))
			return call->in[i];
	return NULL;
}

/* A selection may take nodes from within a group, and leave its engine node out. */
static bool is_undrawn_engine(const struct outline *outline, const struct node *node)
{
	return node && node_is_engine(node) && !outline_draws(outline, node);
}

/* The same value where a drawn node makes it, beyond the edges of such groups; or else itself. */
static const struct value *across_groups(const struct wiring *wiring, const struct value *value)
{
	const struct value *far = value;

	if (is_block_input(far) && is_undrawn_engine(wiring->outline, far->block->owner))
		for (uint32_t i = 0; i < value->block->n_inputs; i++)
			if (value->block->inputs[i] == value)
				far = node_input(value->block->owner, i);
	if (far && is_undrawn_engine(wiring->outline, far->producer))
		far = value_within_engine(far);
	return far && box_of(wiring, far->producer) ? far : value;
}

/* Where the value comes from; NULL for the input of a block that is folded away. */
static const struct box *source(struct wiring *wiring, const struct value *value,
				const struct node *reader, const struct box *to)
{
	const struct node *producer = outline_producer(wiring->outline, value, reader);
	const struct box *box = box_of(wiring, producer);

	if (box)
		return box;
	if (to && is_block_input(value) && !g_hash_table_contains(wiring->clusters, value->block))
		return NULL;
	if (value->kind == VALUE_INPUT)
		return terminal(wiring, is_block_input(value) ? BOX_BLOCK_INPUT : BOX_INPUT, value,
				to);
	if (value->kind == VALUE_UNDEFINED)
		return terminal(wiring, BOX_DANGLING, value, to);
	return terminal(wiring, !producer && value->tensor ? BOX_WEIGHT : BOX_FROM, value, to);
}

static void add_value(struct edge *edge, const struct value *value)
{
	if (edge->n_values < LISTED_VALUES)
		edge->values[edge->n_values] = value;
	edge->n_values++;
}

static void add_slot(struct edge *edge, uint32_t slot)
{
	if (edge->n_slots < LISTED_SLOTS)
		edge->slots[edge->n_slots] = slot;
	edge->n_slots++;
}

static void merge_bundle(struct picture *picture, struct bundle *bundle)
{
	struct edge *first = bundle->edges[0];

	for (uint32_t i = 1; i < bundle->count; i++) {
		struct edge *edge = bundle->edges[i];

		add_value(first, edge->values[0]);
		for (uint32_t k = 0; k < edge->n_slots; k++)
			add_slot(first, edge->slots[MIN(k, LISTED_SLOTS - 1)]);
		first->is_removed &= edge->is_removed;
		g_ptr_array_remove(picture->edges, edge);
	}
	bundle->count = 1;
	bundle->is_merged = true;
}

static bool is_shared(const struct box *box)
{
	return box_is_terminal(box) && box->count > 1;
}

/* An edge for a value that the bundle does not carry yet. */
static struct edge *extend(struct wiring *wiring, struct bundle *bundle, struct edge ends,
			   const struct value *value)
{
	if (bundle->count == wiring->limits.single_values ||
	    (bundle->count && (is_shared(ends.from) || is_shared(ends.to))))
		merge_bundle(wiring->picture, bundle);
	if (!bundle->is_merged) {
		bundle->edges[bundle->count] =
			arena_copy(&wiring->picture->arena, &ends, sizeof(ends));
		g_ptr_array_add(wiring->picture->edges, bundle->edges[bundle->count++]);
	}
	struct edge *edge = bundle->edges[bundle->count - 1];

	remember(wiring, wiring->carried, PAIR(bundle, value), edge);
	add_value(edge, value);
	return edge;
}

/* `reader` is NULL at a terminal. Gives NULL if the value stays within a fold. */
static struct edge *join(struct wiring *wiring, const struct box *from, const struct box *to,
			 const struct value *value, const struct node *reader)
{
	if (!from || (from == to && to->kind == BOX_FOLD))
		return NULL;
	bool is_result = reader && to->kind == BOX_OP && reader->op == OP_RETURN;
	const struct pair *ends = PAIR(from->index, (uintptr_t)to->index * 2 + is_result);
	struct bundle *bundle = g_hash_table_lookup(wiring->edges, ends);

	if (!bundle) {
		bundle = arena_new(&wiring->keys, struct bundle, 1);
		remember(wiring, wiring->edges, ends, bundle);
	}
	struct edge *edge = g_hash_table_lookup(wiring->carried, PAIR(bundle, value));

	if (edge && bundle->is_merged)
		edge = bundle->edges[0];
	if (!edge)
		edge = extend(wiring, bundle,
			      (struct edge){ from, to, .is_result = is_result, .is_removed = true },
			      value);
	edge->is_removed &=
		reader && !node_is_live(reader->op == OP_RETURN ? reader->block->owner : reader);
	return edge;
}

/* `reader` is the node itself, or the return of one of its blocks. */
static void wire_inputs(struct wiring *wiring, const struct node *node, const struct node *reader)
{
	const struct box *to = box_of(wiring, node);

	for (uint32_t i = 0; i < reader->n_in && may_go_on(wiring); i++) {
		const struct value *value = reader->in[i];

		if (!value || ((reader == node || to->kind == BOX_FOLD) &&
			       outline_tucked(wiring->outline, value, node)))
			continue;
		if (reader == node && runs_into_body(wiring, node, i))
			continue;
		while (argument_for(wiring, value))
			value = argument_for(wiring, value);
		value = across_groups(wiring, value);
		struct edge *edge =
			join(wiring, source(wiring, value, node, to), to, value, reader);

		if (edge && to->kind == BOX_OP)
			add_slot(edge, i);
	}
}

/* NULL for one of the model's outputs. */
static const struct node *user_of(const struct use *use)
{
	return use->node->op == OP_RETURN ? use->node->block->owner : use->node;
}

/* A result is followed out of its group and into another, as far as across_groups() looks back. */
static bool goes_outside(const struct outline *outline, const struct use *use)
{
	const struct node *user = user_of(use);

	if (!is_undrawn_engine(outline, user) || !use->node->in[use_index(use)]->producer)
		return !user || !outline_draws(outline, user);
	const struct value *twin = use->node == user ? engine_body(user)->inputs[use_index(use)]
						     : user->out[use_index(use)];

	for_each_use (further, twin)
		if (goes_outside(outline, further))
			return true;
	return !twin->uses;
}

/* Adds the terminals that the value goes to. */
static void wire_uses(struct wiring *wiring, const struct box *from, const struct value *value)
{
	bool is_joined[BOX_KIND_COUNT] = { false };

	for_each_use (use, value) {
		enum box_kind kind = user_of(use) ? BOX_TO : BOX_OUTPUT;

		if (is_joined[kind] || !goes_outside(wiring->outline, use))
			continue;
		is_joined[kind] = true;
		join(wiring, from, terminal(wiring, kind, value, from), value, NULL);
	}
}

static void wire_node(struct wiring *wiring, const struct node *node)
{
	const struct block *block;

	wire_inputs(wiring, node, node);
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		wire_inputs(wiring, node, &block->ret);
	for (uint32_t i = 0; node_is_live(node) && i < node->n_out && may_go_on(wiring); i++)
		if (node->out[i])
			wire_uses(wiring, box_of(wiring, node), node->out[i]);
}

/* An input, a weight or a dangling name that is selected shows even if no drawn node reads it. */
static void wire_loose_value(struct wiring *wiring, const struct value *value)
{
	const struct node *owner = value->block ? value->block->owner : NULL;
	bool is_read = outline_reads(wiring->outline, value);

	/* Paddle's loops have no round or condition to read: only our form of them has. */
	if (owner && !is_read && op_type_is_paddle(owner->type))
		return;
	if (owner && (is_read || outline_draws(wiring->outline, owner)) &&
	    !g_hash_table_contains(wiring->clusters, value->block))
		return;
	if (!argument_for(wiring, value))
		wire_uses(wiring, source(wiring, value, NULL, NULL), value);
}

static void join_reaches(struct reach *reaches, uint32_t a, uint32_t b)
{
	reaches[a] = (struct reach){ MIN(reaches[a].least, b), MAX(reaches[a].most, b) };
	reaches[b] = (struct reach){ MIN(reaches[b].least, a), MAX(reaches[b].most, a) };
}

/* A node that touches a terminal reaches past every fold. */
static void reach_inputs(const struct outline *outline, struct reach *reaches,
			 const struct part *leaf, const struct node *reader)
{
	for (uint32_t i = 0; i < reader->n_in; i++) {
		const struct value *value = reader->in[i];
		const struct part *from =
			value ? outline_leaf(outline, outline_producer(outline, value, leaf->node))
			      : NULL;

		if (from)
			join_reaches(reaches, leaf->start, from->start);
		else if (value && !outline_tucked(outline, value, leaf->node))
			reaches[leaf->start].most = UINT32_MAX;
	}
}

struct reach *find_reaches(const struct outline *outline)
{
	struct reach *reaches = g_new(struct reach, outline->leaves->len + 1);
	const struct block *block;

	for (uint32_t i = 0; i < outline->leaves->len; i++)
		reaches[i] = (struct reach){ i, i };
	for (uint32_t i = 0; i < outline->leaves->len; i++) {
		const struct part *leaf = outline->leaves->pdata[i];
		const struct node *node = leaf->node;

		reach_inputs(outline, reaches, leaf, node);
		for (uint32_t k = 0; (block = node_block(node, k)); k++)
			reach_inputs(outline, reaches, leaf, &block->ret);
		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k])
				for_each_use (use, node->out[k])
					if (goes_outside(outline, use))
						reaches[i].most = UINT32_MAX;
	}
	return reaches;
}

static void wire_border(struct wiring *wiring, const struct piece *piece,
			const struct reach *reaches)
{
	uint32_t start = piece->first->start, end = piece->last->end;
	struct part *const *leaves = (void *)wiring->outline->leaves->pdata;

	for (uint32_t i = start; i < end; i++)
		if ((reaches[i].least < start || reaches[i].most >= end || piece_is_node(piece)) &&
		    may_go_on(wiring))
			wire_node(wiring, leaves[i]->node);
}

bool wire(struct picture *picture, const struct outline *outline, const GArray *pieces,
	  const struct reach *reaches, struct wiring_limits limits)
{
	g_autoptr(GHashTable) clusters = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) terminals = g_hash_table_new(pair_hash, pair_equal);
	g_autoptr(GHashTable) shared = g_hash_table_new(pair_hash, pair_equal);
	g_autoptr(GHashTable) edges = g_hash_table_new(pair_hash, pair_equal);
	g_autoptr(GHashTable) carried = g_hash_table_new(pair_hash, pair_equal);
	struct wiring wiring = { picture,  outline,   pieces, limits, { 0 },
				 clusters, terminals, shared, edges,  carried };

	for (guint i = 0; i < pieces->len; i++)
		add_piece(&wiring, &g_array_index(pieces, struct piece, i));
	for (guint i = 0; reaches && i < pieces->len; i++)
		wire_border(&wiring, &g_array_index(pieces, struct piece, i), reaches);
	for (guint i = 0; !reaches && i < outline->nodes->len && may_go_on(&wiring); i++)
		wire_node(&wiring, outline->nodes->pdata[i]);
	for (guint i = 0; i < outline->loose->len && may_go_on(&wiring); i++)
		wire_loose_value(&wiring, outline->loose->pdata[i]);
	arena_clear(&wiring.keys);
	return may_go_on(&wiring);
}
