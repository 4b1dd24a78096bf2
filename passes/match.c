/*
 * Each node gets a hash of all that leads to it and one of all that follows it. Before the first
 * difference the former agree, and after the last the latter. Nodes that are alone with a key in
 * both graphs are paired, surest key first, and each pair then spreads to its neighbours.
 */
#include "passes/match.h"

#include "ir/graph/equal.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle_nodes.h"

enum {
	MOST_USERS = 32, /* spreading compares the users of a value with each other */
	SAMPLED_BYTES = 256,
};

enum key {
	KEY_ANCESTRY_AND_NAME,
	KEY_ANCESTRY,
	KEY_PROGENY,
	KEY_NAME,
	KEY_OUTPUT_NAME,
	KEY_LOCAL,
	KEY_SURROUNDINGS, /* ancestry, progeny and the data of its constants */
	KEY_DATA,
};

struct hashes {
	uint64_t local, ancestry, progeny;
};

struct side {
	struct match_side *pairs;
	GPtrArray *nodes; /* in program order */
	struct hashes *hashes;
	uint64_t *samples; /* by value id; 0 until a constant's data is needed */
};

struct matcher {
	struct side a, b;
	GPtrArray *fresh; /* values of `a` whose neighbours are still to be tried */
};

static uint64_t op_hash(const struct node *node)
{
	return g_str_hash(node->type->name);
}

static uint64_t source_hash(const struct side *side, const struct value *value)
{
	uint32_t place = 0;

	if (!value || value_constant(value))
		return value ? tensor_type_hash(value_constant(value)) : 0;
	struct value *const *siblings =
		value->producer ? value->producer->out : value->block->inputs;

	while (value->kind != VALUE_UNDEFINED && siblings[place] != value)
		place++;
	return hash_mix(value->producer ? side->hashes[value->producer->id].ancestry : 1, place);
}

static struct side side_new(struct match_side *pairs, const struct graph *graph)
{
	struct side side = { pairs, g_ptr_array_new(), g_new0(struct hashes, graph->nodes->len + 1),
			     g_new0(uint64_t, graph->values->len + 1) };

	*pairs = (struct match_side){ graph, g_new0(const struct node *, graph->nodes->len + 1),
				      g_new0(const struct value *, graph->values->len + 1) };
	for_each_graph_node (node, graph) {
		struct hashes *own = &side.hashes[node->id];

		own->ancestry = own->local = hash_mix(op_hash(node), node_attrs_hash(node));
		for (uint32_t i = 0; i < node->n_in; i++) {
			uint64_t source = source_hash(&side, node->in[i]);

			own->ancestry = hash_mix(own->ancestry, source);
			own->local =
				hash_mix(own->local,
					 node->in[i] && value_constant(node->in[i]) ? source : 0);
		}
		g_ptr_array_add(side.nodes, node);
	}
	for (guint i = side.nodes->len; i-- > 0;) {
		const struct node *node = side.nodes->pdata[i];
		uint64_t users = 0;

		for (uint32_t k = 0; k < node->n_out; k++)
			if (node->out[k])
				for_each_use (use, node->out[k])
					users += hash_mix(
						use->node->op == OP_RETURN
							? 1
							: side.hashes[use->node->id].progeny,
						use_index(use));
		side.hashes[node->id].progeny = hash_mix(side.hashes[node->id].local, users);
	}
	return side;
}

static void pair_values(struct matcher *matcher, const struct value *a, const struct value *b)
{
	if (!a || !b || a->kind != b->kind || matcher->a.pairs->values[a->id] ||
	    matcher->b.pairs->values[b->id])
		return;
	matcher->a.pairs->values[a->id] = b;
	matcher->b.pairs->values[b->id] = a;
	g_ptr_array_add(matcher->fresh, (gpointer)a);
}

static bool can_pair(const struct matcher *matcher, const struct node *a, const struct node *b)
{
	return a && b && a->op != OP_RETURN && b->op != OP_RETURN &&
	       !matcher->a.pairs->nodes[a->id] && !matcher->b.pairs->nodes[b->id] &&
	       !strcmp(a->type->name, b->type->name);
}

static void pair_nodes(struct matcher *matcher, const struct node *a, const struct node *b)
{
	if (!can_pair(matcher, a, b))
		return;
	matcher->a.pairs->nodes[a->id] = b;
	matcher->b.pairs->nodes[b->id] = a;
	for (uint32_t i = 0; i < MIN(a->n_out, b->n_out); i++)
		pair_values(matcher, a->out[i], b->out[i]);
	for (uint32_t i = 0; i < a->n_attrs; i++) {
		const struct block *of_a = attr_block(&a->attrs[i]);
		const struct block *of_b = attr_block(node_attr(b, a->attrs[i].name));

		for (uint32_t k = 0; of_a && of_b && k < MIN(of_a->n_inputs, of_b->n_inputs); k++)
			pair_values(matcher, of_a->inputs[k], of_b->inputs[k]);
	}
}

static void spread_to_sources(struct matcher *matcher, const struct node *a, const struct node *b)
{
	for (uint32_t i = 0; i < MIN(a->n_in, b->n_in); i++) {
		if (a->in[i] && b->in[i] && a->in[i]->producer)
			pair_nodes(matcher, a->in[i]->producer, b->in[i]->producer);
		else
			pair_values(matcher, a->in[i], b->in[i]);
	}
	for (uint32_t i = 0; i < a->n_attrs; i++) {
		const struct block *of_a = attr_block(&a->attrs[i]);
		const struct block *of_b = attr_block(node_attr(b, a->attrs[i].name));

		if (of_a && of_b)
			spread_to_sources(matcher, &of_a->ret, &of_b->ret);
	}
}

/* The one unpaired node of this op that reads the value in this slot; NULL if there are more. */
static const struct node *only_user(const struct side *side, const struct value *value,
				    const struct use *like)
{
	const struct node *found = NULL;
	int seen = 0;

	for_each_use (use, value) {
		if (++seen > MOST_USERS)
			return NULL;
		if (use->node->op == OP_RETURN || side->pairs->nodes[use->node->id] ||
		    use_index(use) != use_index(like) ||
		    strcmp(use->node->type->name, like->node->type->name) != 0)
			continue;
		if (found)
			return NULL;
		found = use->node;
	}
	return found;
}

static void spread(struct matcher *matcher)
{
	for (guint head = 0; head < matcher->fresh->len && !interrupted; head++) {
		const struct value *a = matcher->fresh->pdata[head],
				   *b = matcher->a.pairs->values[a->id];

		if (a->producer)
			spread_to_sources(matcher, a->producer, b->producer);
		if (value_constant(a))
			continue;
		for_each_use (use, a)
			pair_nodes(matcher, only_user(&matcher->a, a, use),
				   only_user(&matcher->b, b, use));
	}
	g_ptr_array_set_size(matcher->fresh, 0);
}

static uint64_t sample_of(const struct side *side, const struct value *value)
{
	if (value && value_constant(value) && !side->samples[value->id])
		side->samples[value->id] = tensor_hash(value_constant(value), SAMPLED_BYTES);
	return value ? side->samples[value->id] : 0;
}

static uint64_t with_data(const struct side *side, const struct node *node, uint64_t hash)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		hash = hash_mix(hash, sample_of(side, node->in[i]));
	return hash_mix(hash, sample_of(side, node_output(node, 0)));
}

static uint64_t key_of(const struct side *side, const struct node *node, enum key key)
{
	const struct hashes *own = &side->hashes[node->id];
	const struct value *output = node_output(node, 0);
	const char *name =
		key == KEY_OUTPUT_NAME || !*node->name ? (output ? output->name : "") : node->name;

	switch (key) {
	case KEY_ANCESTRY_AND_NAME:
		return hash_mix(own->ancestry, g_str_hash(name));
	case KEY_ANCESTRY:
		return own->ancestry;
	case KEY_PROGENY:
		return own->progeny;
	case KEY_LOCAL:
		return own->local;
	case KEY_SURROUNDINGS:
		return with_data(side, node, hash_mix(own->ancestry, own->progeny));
	case KEY_DATA:
		return with_data(side, node, own->local);
	default:
		return hash_mix(op_hash(node), g_str_hash(name));
	}
}

struct keyed {
	uint64_t key;
	guint place;
};

static gint by_key(gconstpointer left, gconstpointer right)
{
	const struct keyed *a = left, *b = right;

	return a->key != b->key ? (a->key < b->key ? -1 : 1)
				: (a->place > b->place) - (a->place < b->place);
}

/* Constants look alike, so they wait for their users to pair them. */
static GArray *unpaired_by_key(const struct side *side, enum key key)
{
	GArray *keyed = g_array_new(false, false, sizeof(struct keyed));

	for (guint i = 0; i < side->nodes->len; i++) {
		const struct node *node = side->nodes->pdata[i];

		if (!side->pairs->nodes[node->id] &&
		    ((node->op != OP_CONSTANT && node->op != OP_PRIM_CONSTANT &&
		      !node_is_paddle_constant(node)) ||
		     key == KEY_LOCAL || key == KEY_DATA)) {
			struct keyed entry = { key_of(side, node, key), i };

			g_array_append_val(keyed, entry);
		}
	}
	g_array_sort(keyed, by_key);
	return keyed;
}

static guint run_length(const GArray *keyed, guint from, uint64_t key)
{
	guint end = from;

	while (end < keyed->len && g_array_index(keyed, struct keyed, end).key == key)
		end++;
	return end - from;
}

/* Each pair spreads at once, or else the next nodes of two twins might be paired crosswise. */
static void pair_in_order(struct matcher *matcher, const struct keyed *a, const struct keyed *b,
			  guint count)
{
	for (guint i = 0, k = 0; i < count && k < count;) {
		const struct node *of_a = matcher->a.nodes->pdata[a[i].place];
		const struct node *of_b = matcher->b.nodes->pdata[b[k].place];

		if (matcher->b.pairs->nodes[of_b->id]) {
			k++;
			continue;
		}
		pair_nodes(matcher, of_a, of_b);
		spread(matcher);
		i++;
	}
}

/* With `in_order`, several nodes that share a key are paired as they come in the program. */
static void pair_by_key(struct matcher *matcher, enum key key, bool in_order)
{
	g_autoptr(GArray) of_a = unpaired_by_key(&matcher->a, key),
			  of_b = unpaired_by_key(&matcher->b, key);
	const struct keyed *a = (struct keyed *)of_a->data, *b = (struct keyed *)of_b->data;

	for (guint i = 0, k = 0; i < of_a->len && k < of_b->len;) {
		uint64_t least = MIN(a[i].key, b[k].key);
		guint in_a = run_length(of_a, i, least), in_b = run_length(of_b, k, least);

		if (in_a == in_b && in_order)
			pair_in_order(matcher, a + i, b + k, in_a);
		else if (in_a == 1 && in_b == 1)
			pair_nodes(matcher, matcher->a.nodes->pdata[a[i].place],
				   matcher->b.nodes->pdata[b[k].place]);
		i += in_a;
		k += in_b;
	}
}

static void pair_sources_by_name(struct matcher *matcher, enum value_kind kind)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	const struct graph *a = matcher->a.pairs->graph, *b = matcher->b.pairs->graph;

	for (guint id = 0; id < b->values->len; id++) {
		struct value *value = graph_value(b, id);

		if (value->kind == kind && value_is_live(value) &&
		    (kind != VALUE_INPUT || value_is_model_input(value)))
			g_hash_table_insert(named, (char *)value->name, value);
	}
	for (guint id = 0; id < a->values->len; id++) {
		const struct value *value = graph_value(a, id);

		if (value->kind == kind && value_is_live(value) &&
		    (kind != VALUE_INPUT || value_is_model_input(value)))
			pair_values(matcher, value, g_hash_table_lookup(named, value->name));
	}
}

static GArray *unpaired_params(const struct side *side)
{
	GArray *keyed = g_array_new(false, false, sizeof(struct keyed));

	for (guint id = 0; id < side->pairs->graph->values->len; id++) {
		const struct value *value = graph_value(side->pairs->graph, id);

		if (value->kind == VALUE_PARAM && value_is_live(value) &&
		    !side->pairs->values[id]) {
			struct keyed entry = { sample_of(side, value), id };

			g_array_append_val(keyed, entry);
		}
	}
	g_array_sort(keyed, by_key);
	return keyed;
}

/* A weight that nothing reads has only its data to go by. */
static void pair_params_by_data(struct matcher *matcher)
{
	g_autoptr(GArray) of_a = unpaired_params(&matcher->a), of_b = unpaired_params(&matcher->b);

	for (guint i = 0, k = 0; i < of_a->len && k < of_b->len;) {
		struct keyed a = g_array_index(of_a, struct keyed, i);
		struct keyed b = g_array_index(of_b, struct keyed, k);

		if (a.key == b.key)
			pair_values(matcher, graph_value(matcher->a.pairs->graph, a.place),
				    graph_value(matcher->b.pairs->graph, b.place));
		i += a.key <= b.key;
		k += b.key <= a.key;
	}
}

static bool is_unpaired_result(const struct side *side, const struct value *value)
{
	return value && value->producer && !side->pairs->nodes[value->producer->id];
}

static void pair_replaced_inputs(struct matcher *matcher, const struct node *a,
				 const struct node *b)
{
	for (uint32_t i = 0; b && i < MIN(a->n_in, b->n_in); i++)
		if (is_unpaired_result(&matcher->a, a->in[i]) &&
		    is_unpaired_result(&matcher->b, b->in[i]))
			pair_values(matcher, a->in[i], b->in[i]);
}

/* Where one op has taken the place of another, its users have not changed. */
static void pair_replaced_results(struct matcher *matcher)
{
	const struct match_side *a = matcher->a.pairs, *b = matcher->b.pairs;

	for_each_graph_node (node, a->graph)
		pair_replaced_inputs(matcher, node, a->nodes[node->id]);
	pair_replaced_inputs(matcher, &a->graph->main->ret, &b->graph->main->ret);
}

struct match match_graphs(const struct graph *before, const struct graph *after)
{
	struct match match;
	g_autoptr(GPtrArray) fresh = g_ptr_array_new();
	struct matcher matcher = { side_new(&match.before, before), side_new(&match.after, after),
				   fresh };

	pair_sources_by_name(&matcher, VALUE_INPUT);
	for (uint32_t i = 0; i < MIN(before->main->n_inputs, after->main->n_inputs); i++)
		if (before->main->inputs[i]->kind == VALUE_INPUT)
			pair_values(&matcher, before->main->inputs[i], after->main->inputs[i]);
	/* Spreading can pair across a difference, so the sure keys go first. */
	for (enum key key = 0; key <= KEY_LOCAL; key++) {
		if (key == KEY_LOCAL) {
			spread_to_sources(&matcher, &before->main->ret, &after->main->ret);
			spread(&matcher);
		}
		pair_by_key(&matcher, key, false);
	}
	spread(&matcher);
	pair_by_key(&matcher, KEY_SURROUNDINGS, false);
	spread(&matcher);
	pair_by_key(&matcher, KEY_SURROUNDINGS, true);
	pair_by_key(&matcher, KEY_DATA, false);
	spread(&matcher);
	pair_by_key(&matcher, KEY_ANCESTRY, true);
	pair_by_key(&matcher, KEY_DATA, true);
	pair_by_key(&matcher, KEY_LOCAL, true);
	pair_replaced_results(&matcher);
	pair_sources_by_name(&matcher, VALUE_PARAM);
	pair_params_by_data(&matcher);
	pair_sources_by_name(&matcher, VALUE_UNDEFINED);
	g_ptr_array_unref(matcher.a.nodes);
	g_ptr_array_unref(matcher.b.nodes);
	g_free(matcher.a.hashes);
	g_free(matcher.b.hashes);
	g_free(matcher.a.samples);
	g_free(matcher.b.samples);
	return match;
}

void match_clear(struct match *match)
{
	g_free(match->before.nodes);
	g_free(match->before.values);
	g_free(match->after.nodes);
	g_free(match->after.values);
}
