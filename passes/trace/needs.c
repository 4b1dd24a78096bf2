/*
 * The tape is one straight line, so a walk backwards finds what the fetches need, and one forwards
 * what depends on the feeds. A write in place counts for all that may share its memory.
 */
#include "ir/graph/aliases.h"
#include "ir/graph/neighbours.h"
#include "passes/trace/tape.h"

/* An enum dependence for each aspect of a value. A list's shape is that of its members too. */
struct reach {
	uint8_t contents, shape, length;
};

typedef struct walk {
	const struct recording *recording;
	struct aliases *aliases; /* NULL without PyTorch's ops */
	struct bitset *fed;
	GPtrArray *reads;

	/* Backwards. */
	struct needs *needs;
	struct bitset *read_regions;
	bool needs_chance, writes_what_is_read;

	/* Forwards. */
	struct reach *of_values, *of_regions;
	struct reach written;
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
			     .of_values = g_new0(struct reach, tape->values->len + 1),
			     .of_regions = g_new0(struct reach, n_regions + 1) };

	*needs = (struct needs){ bitset_new(tape->nodes->len), bitset_new(tape->values->len),
				 bitset_new(tape->values->len),
				 bitset_new(recording->census.runs + 1) };
	for_each_port (feed, request.feeds)
		bitset_add(walk.fed, feed->value->id);
	return walk;
}

static void walk_clear(struct walk *walk)
{
	g_clear_pointer(&walk->aliases, aliases_free);
	g_ptr_array_unref(walk->reads);
	g_free(walk->fed);
	g_free(walk->read_regions);
	g_free(walk->of_values);
	g_free(walk->of_regions);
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

static void note_runs(const struct recording *recording, struct needs *needs)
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

	for_each_port (fetch, request.fetches)
		need_value(&walk, fetch->value);
	for (const struct node *node = recording->tape->main->last; node; node = node->prev)
		visit_backwards(&walk, node);
	note_runs(recording, &needs);
	return needs;
}

static struct reach join(struct reach a, struct reach b)
{
	return (struct reach){ MAX(a.contents, b.contents), MAX(a.shape, b.shape),
			       MAX(a.length, b.length) };
}

/* With all that has been written to it so far. */
static struct reach reach_of(const struct walk *walk, const struct value *value)
{
	struct regions parts = written_parts(walk, value);
	struct reach reach = walk->of_values[value->id];

	for (uint32_t i = 0; i < parts.count; i++)
		reach = join(reach, walk->of_regions[parts.at[i]]);
	return reach;
}

static void note_write(region_t region, enum write write, void *data)
{
	struct walk *walk = data;
	struct reach written =
		write == WRITE_SHAPE ? walk->written : (struct reach){ walk->written.contents };

	walk->of_regions[region] = join(walk->of_regions[region], written);
}

/* A rank counts as part of the type, as no model takes any that it is given. */
static bool reads_only_types(const struct node *node)
{
	return node->op == OP_PRIM_DIM || node->op == OP_PRIM_IS || node->op == OP_PRIM_IS_NOT ||
	       node->op == OP_PRIM_IS_INSTANCE;
}

static struct reach reach_from_inputs(struct walk *walk, const struct node *node)
{
	const struct op_traits *traits = node_traits(node);
	bool is_torch = dialect_of_op(node->type) == DIALECT_TORCH;
	struct reach reach = { node_is_random(node) ? ON_DATA : ON_NOTHING };

	g_ptr_array_set_size(walk->reads, 0);
	if (node->has_blocks)
		node_reads(node, walk->reads);
	for (uint32_t i = 0; i < MAX(walk->reads->len, node->n_in) && !reads_only_types(node);
	     i++) {
		const struct value *input =
			i < walk->reads->len ? walk->reads->pdata[i] : node->in[i];
		uint32_t place = is_torch ? torch_input_place(node, i) : i;

		if (!input || input_set_has(traits->type_only, place))
			continue;
		struct reach given = reach_of(walk, input);

		if (input_set_has(traits->shape_only, place))
			given.contents = ON_NOTHING;
		if (input_set_has(traits->sizing, place) && node->op != OP_PRIM_DICT_VIEW)
			given.shape = MAX(given.shape, given.contents);
		reach = join(reach, given);
	}
	reach.contents = MAX(reach.contents, reach.shape);
	return reach;
}

/* Where the op's own arguments do not decide how many members its result has, its shape does. */
static struct reach reach_of_results(struct walk *walk, const struct node *node)
{
	struct reach reach = reach_from_inputs(walk, node);
	uint8_t length = node_input(node, 0) ? reach_of(walk, node->in[0]).length : ON_NOTHING;

	switch (node->op) {
	case OP_PRIM_LEN:
	case OP_SEQUENCE_LENGTH:
		return (struct reach){ length };
	case OP_PRIM_SIZE:
	case OP_SHAPE:
		return (struct reach){ reach.contents };
	case OP_PRIM_DICT_CONSTRUCT:
	case OP_PRIM_LIST_CONSTRUCT:
	case OP_PRIM_TUPLE_CONSTRUCT:
	case OP_SEQUENCE_CONSTRUCT:
		return (struct reach){ reach.contents, reach.shape };
	case OP_PRIM_APPEND:
	case OP_PRIM_DICT_VALUES:
	case OP_PRIM_DICT_VIEW:
	case OP_PRIM_INSERT:
	case OP_PRIM_SET_ITEM:
	case OP_SEQUENCE_INSERT:
		return (struct reach){ reach.contents, reach.shape, length };
	default:
		return (struct reach){ reach.contents, reach.shape, reach.shape };
	}
}

static void find_dependences(struct walk *walk, struct bitset *varying)
{
	const struct graph *tape = walk->recording->tape;

	for_each_bit (id, walk->fed) {
		bool is_fixed = taped(walk->recording, graph_value(tape, id))->has_fixed_sizes;

		walk->of_values[id] = is_fixed ? (struct reach){ ON_DATA }
					       : (struct reach){ ON_DATA, ON_SIZES, ON_SIZES };
	}
	for_each_node (node, tape->main) {
		walk->written = reach_of_results(walk, node);
		for (uint32_t i = 0; i < node->n_out; i++) {
			if (!node->out[i] || bitset_has(walk->fed, node->out[i]->id))
				continue;
			walk->of_values[node->out[i]->id] = walk->written;
			if (walk->written.shape == ON_DATA)
				bitset_add(varying, node->out[i]->id);
		}
		if (walk->aliases)
			aliases_for_writes(walk->aliases, node, note_write, walk);
	}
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

	for_each_port (fetch, request.fetches)
		need_value(walk, fetch->value);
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
		struct reach reach = reach_of(walk, decision->conditions->pdata[i]);

		most = MAX(most, decision->by_length ? reach.shape : reach.contents);
	}
	return most;
}

GArray *needs_find_suspects(const struct recording *recording, struct trace_request request,
			    struct needs *needs, struct needs *wider)
{
	g_auto(Walk) walk = walk_open(recording, request, wider);
	g_autoptr(GHashTable) matter = find_what_matters(&walk, request, needs->runs);
	GArray *suspects = g_array_new(false, false, sizeof(struct suspect));

	find_dependences(&walk, needs->varying);
	for (guint i = 0; i < recording->decisions->len; i++) {
		struct suspect suspect = { recording->decisions->pdata[i] };

		if (g_hash_table_contains(matter, suspect.decision) &&
		    (suspect.dependence = dependence_of(&walk, suspect.decision)))
			g_array_append_val(suspects, suspect);
	}
	return suspects;
}
