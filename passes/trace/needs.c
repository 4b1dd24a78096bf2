/*
 * The tape is one straight line, so a walk backwards finds what the fetches need, and one forwards
 * what depends on the feeds. A write in place counts for all that may share its memory.
 */
#include "ir/graph/aliases.h"
#include "ir/graph/neighbours.h"
#include "passes/trace/tape.h"

typedef struct walk {
	const struct recording *recording;
	struct aliases *aliases; /* NULL without PyTorch's ops */
	struct bitset *fed;
	GPtrArray *reads;

	/* Backwards. */
	struct needs *needs;
	struct bitset *read_regions;
	bool needs_chance, writes_what_is_read;

	/* Forwards: an enum dependence for each value, and for each region. */
	uint8_t *of_contents, *of_shape, *of_region;
	enum dependence written;
} Walk;

static struct walk walk_open(const struct recording *recording, struct trace_request request,
			     struct needs *needs)
{
	const struct graph *tape = recording->tape;
	struct aliases *aliases = recording->census.has[DIALECT_TORCH] ? aliases_new(tape) : NULL;
	uint32_t n_regions = aliases ? aliases_region_count(aliases) : 0;
	struct walk walk = { recording,
			     aliases,
			     bitset_new(tape->values->len),
			     g_ptr_array_new(),
			     needs,
			     bitset_new(n_regions),
			     .of_contents = g_malloc0(tape->values->len + 1),
			     .of_shape = g_malloc0(tape->values->len + 1),
			     .of_region = g_malloc0(n_regions + 1) };

	*needs = (struct needs){ bitset_new(tape->nodes->len), bitset_new(tape->values->len),
				 bitset_new(tape->values->len),
				 bitset_new(recording->census.runs + 1) };
	for_each_port(feed, request.feeds) bitset_add(walk.fed, feed->value->id);
	return walk;
}

static void walk_clear(struct walk *walk)
{
	g_clear_pointer(&walk->aliases, aliases_free);
	g_ptr_array_unref(walk->reads);
	g_free(walk->fed);
	g_free(walk->read_regions);
	g_free(walk->of_contents);
	g_free(walk->of_shape);
	g_free(walk->of_region);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

void needs_clear(struct needs *needs)
{
	g_free(needs->nodes);
	g_free(needs->values);
	g_free(needs->varying);
	g_free(needs->runs);
}

static struct regions written_parts(const struct walk *walk, const struct value *value)
{
	return walk->aliases
		       ? region_written_parts(walk->aliases, aliases_region(walk->aliases, value))
		       : (struct regions){ 0 };
}

static void need_value(struct walk *walk, const struct value *value)
{
	struct regions parts = written_parts(walk, value);

	bitset_add(walk->needs->values, value->id);
	for (uint32_t i = 0; i < parts.count; i++)
		bitset_add(walk->read_regions, parts.at[i]);
}

static void note_needed_write(region_t region, enum write write, void *data)
{
	struct walk *walk = data;

	walk->writes_what_is_read |= bitset_has(walk->read_regions, region);
}

/* A fed value starts afresh, whatever was written to it before. */
static void forget_writes(struct walk *walk, const struct value *fed)
{
	struct regions parts = written_parts(walk, fed);

	for (uint32_t i = 0; i < walk->recording->tape->values->len && parts.count; i++) {
		const struct value *other = graph_value(walk->recording->tape, i);

		if (i < fed->id && bitset_has(walk->needs->values, i) &&
		    written_parts(walk, other).count)
			return;
	}
	for (uint32_t i = 0; i < parts.count; i++)
		bitset_remove(walk->read_regions, parts.at[i]);
}

static bool is_needed(struct walk *walk, const struct node *node)
{
	bool is_cut = false;

	for (uint32_t i = 0; i < node->n_out; i++) {
		const struct value *output = node->out[i];

		if (output && bitset_has(walk->fed, output->id)) {
			forget_writes(walk, output);
			is_cut = true;
		} else if (output && bitset_has(walk->needs->values, output->id)) {
			return true;
		}
	}
	walk->writes_what_is_read = false;
	if (walk->aliases && !is_cut)
		aliases_for_writes(walk->aliases, node, note_needed_write, walk);
	return walk->writes_what_is_read ||
	       (walk->needs_chance && !strcmp(node->type->name, "aten::manual_seed"));
}

static void visit_backwards(struct walk *walk, const struct node *node)
{
	if (!is_needed(walk, node))
		return;
	bitset_add(walk->needs->nodes, node->id);
	walk->needs_chance |= node_is_random(node);
	g_ptr_array_set_size(walk->reads, 0);
	node_reads(node, walk->reads);
	for (guint i = 0; i < walk->reads->len; i++)
		need_value(walk, walk->reads->pdata[i]);
}

static void note_runs(const struct recording *recording, struct trace_request request,
		      struct needs *needs)
{
	for_each_bit (id, needs->values)
		bitset_add(needs->runs, taped(recording, graph_value(recording->tape, id))->run);
	/* A run may give what it was given. */
	for (guint i = 0; i < recording->outcomes->len; i++) {
		const struct outcome *outcome =
			&g_array_index(recording->outcomes, struct outcome, i);

		if (outcome->value && !outcome->value->producer &&
		    bitset_has(needs->values, outcome->value->id) &&
		    outcome->decision->run == recording->census.runs)
			bitset_add(needs->runs, outcome->decision->run);
	}
}

struct needs needs_find(const struct recording *recording, struct trace_request request)
{
	struct needs needs;
	g_auto(Walk) walk = walk_open(recording, request, &needs);

	for_each_port(fetch, request.fetches) need_value(&walk, fetch->value);
	for (const struct node *node = recording->tape->main->last; node; node = node->prev)
		visit_backwards(&walk, node);
	note_runs(recording, request, &needs);
	return needs;
}

static enum dependence contents_dependence(const struct walk *walk, const struct value *value)
{
	struct regions parts = written_parts(walk, value);
	enum dependence most = walk->of_contents[value->id];

	for (uint32_t i = 0; i < parts.count; i++)
		most = MAX(most, walk->of_region[parts.at[i]]);
	return most;
}

static void note_dependent_write(region_t region, enum write write, void *data)
{
	struct walk *walk = data;

	walk->of_region[region] = MAX(walk->of_region[region], walk->written);
}

/* The length of a list is what has been written to it. */
static enum dependence shape_dependence(const struct walk *walk, const struct value *value)
{
	bool is_reshaped = walk->aliases && aliases_write(walk->aliases, value) == WRITE_SHAPE;
	const struct type *type = value_declared_type(value);

	return is_reshaped && type && type->kind == TYPE_TENSOR && !type->spelling
		       ? MAX(walk->of_shape[value->id], contents_dependence(walk, value))
		       : walk->of_shape[value->id];
}

static bool tells_sizes(const struct node *node)
{
	return node->op == OP_PRIM_SIZE || node->op == OP_SHAPE;
}

/* A rank counts as part of the type, as no model takes any that it is given. */
static void visit_forwards(struct walk *walk, const struct node *node)
{
	const struct op_traits *traits = node_traits(node);
	bool is_torch = dialect_of_op(node->type) == DIALECT_TORCH;
	enum dependence contents = node_is_random(node) ? ON_DATA : ON_NOTHING, shape = ON_NOTHING;

	g_ptr_array_set_size(walk->reads, 0);
	if (node->has_blocks)
		node_reads(node, walk->reads);
	else
		for (uint32_t i = 0; i < node->n_in; i++)
			g_ptr_array_add(walk->reads, node->in[i]);
	for (uint32_t i = 0; i < walk->reads->len && node->op != OP_PRIM_DIM; i++) {
		const struct value *input = walk->reads->pdata[i];
		uint32_t place = is_torch ? torch_input_place(node, i) : i;

		if (!input || input_set_has(traits->type_only, place) || node->op == OP_PRIM_IS ||
		    node->op == OP_PRIM_IS_NOT || node->op == OP_PRIM_IS_INSTANCE)
			continue;
		shape = MAX(shape, shape_dependence(walk, input));
		if (input_set_has(traits->shape_only, place))
			continue;
		contents = MAX(contents, contents_dependence(walk, input));
		if (input_set_has(traits->sizing, place))
			shape = MAX(shape, contents_dependence(walk, input));
	}
	walk->written = MAX(contents, shape);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i] || bitset_has(walk->fed, node->out[i]->id))
			continue;
		walk->of_contents[node->out[i]->id] = walk->written;
		walk->of_shape[node->out[i]->id] = tells_sizes(node) ? ON_NOTHING : shape;
	}
	if (walk->aliases)
		aliases_for_writes(walk->aliases, node, note_dependent_write, walk);
}

static void find_dependences(struct walk *walk, struct bitset *varying)
{
	const struct graph *tape = walk->recording->tape;

	for_each_bit (id, walk->fed) {
		walk->of_contents[id] = ON_DATA;
		if (!taped(walk->recording, graph_value(tape, id))->has_fixed_sizes)
			walk->of_shape[id] = ON_SIZES;
	}
	for_each_node (node, tape->main)
		visit_forwards(walk, node);
	for (uint32_t id = 0; id < tape->values->len; id++)
		if (walk->of_shape[id] == ON_DATA)
			bitset_add(varying, id);
}

static void need_conditions(struct walk *walk, const struct decision *decision, GHashTable *matter)
{
	if (!g_hash_table_add(matter, (void *)decision))
		return;
	for (guint i = 0; i < decision->conditions->len; i++)
		need_value(walk, decision->conditions->pdata[i]);
}

/* A decision matters if the fetches need what it gave, or another that matters does. */
static GHashTable *find_what_matters(struct walk *walk, struct trace_request request,
				     const struct bitset *runs)
{
	const struct recording *recording = walk->recording;
	const struct outcome *outcomes = (const struct outcome *)recording->outcomes->data;
	GHashTable *matter = g_hash_table_new(NULL, NULL);
	guint left = recording->outcomes->len;

	for_each_port(fetch, request.fetches) need_value(walk, fetch->value);
	for (guint i = 0; i < recording->decisions->len; i++) {
		const struct decision *decision = recording->decisions->pdata[i];

		if ((decision->has_effects || !decision->has_ended) &&
		    bitset_has(runs, decision->run))
			need_conditions(walk, decision, matter);
	}
	for (const struct node *node = recording->tape->main->last;; node = node->prev) {
		for (; left && outcomes[left - 1].after == node; left--) {
			const struct outcome *outcome = &outcomes[left - 1];

			if (outcome->value && bitset_has(walk->needs->values, outcome->value->id) &&
			    bitset_has(runs, outcome->decision->run))
				need_conditions(walk, outcome->decision, matter);
		}
		if (!node)
			return matter;
		visit_backwards(walk, node);
	}
}

static enum dependence dependence_of(const struct walk *walk, const struct decision *decision)
{
	enum dependence most = ON_NOTHING;

	for (guint i = 0; i < decision->conditions->len; i++) {
		const struct value *condition = decision->conditions->pdata[i];

		most = MAX(most, decision->by_length ? shape_dependence(walk, condition)
						     : contents_dependence(walk, condition));
	}
	return decision->is_guard && most == ON_SIZES ? ON_NOTHING : most;
}

GArray *needs_find_frozen(const struct recording *recording, struct trace_request request,
			  struct needs *needs)
{
	g_auto(Needs) wider = { 0 };
	g_auto(Walk) walk = walk_open(recording, request, &wider);
	g_autoptr(GHashTable) matter = find_what_matters(&walk, request, needs->runs);
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* by node, from 1 */
	GArray *list = g_array_new(false, false, sizeof(struct frozen));

	find_dependences(&walk, needs->varying);
	for (guint i = 0; i < recording->decisions->len; i++) {
		const struct decision *decision = recording->decisions->pdata[i];
		enum dependence dependence = g_hash_table_contains(matter, decision)
						     ? dependence_of(&walk, decision)
						     : 0;
		guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, decision->node));

		if (!dependence)
			continue;
		if (!place) {
			place = g_array_append_val(list, decision->frozen)->len;
			g_hash_table_insert(places, (void *)decision->node,
					    GUINT_TO_POINTER(place));
		} else {
			g_array_index(list, struct frozen, place - 1).times++;
			g_array_index(list, struct frozen, place - 1).amount +=
				decision->frozen.amount;
		}
		struct frozen *frozen = &g_array_index(list, struct frozen, place - 1);

		frozen->dependence = MAX(frozen->dependence, dependence);
	}
	return list;
}
