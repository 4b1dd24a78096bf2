#include "passes/profile.h"

#include "ir/graph/error.h"
#include "ir/graph/torch.h"
#include "passes/census.h"
#include "passes/cost.h"

enum {
	MAX_DEFAULT_RUNS = 25,
};

static struct run *run_metered(struct run_request request, enum metering metering, GError **err)
{
	request.metering = metering;
	g_autoptr(Run) run = run_new(&request, err);

	return run && run_resume(run, RUN_TO_END, err) ? g_steal_pointer(&run) : NULL;
}

static bool take_readings(struct run_request request, enum metering metering, struct arena *arena,
			  struct readings *readings, GError **err)
{
	g_autoptr(Run) run = run_metered(request, metering, err);

	return run && run_readings(run, arena, readings, err);
}

static void add_memory(struct profile *profile, const struct readings *memory)
{
	for (uint32_t i = 0; i < memory->n_totals; i++) {
		const struct node *node = memory->nodes[i];

		if (!node)
			continue;
		struct usage *usage = &profile->by_node[node->id];

		usage->made = MAX(usage->made, memory->totals[i].gain);
		usage->peak = MAX(usage->peak, memory->totals[i].level);
	}
}

static void take_events(struct profile *profile, const struct readings *times,
			const struct readings *memory)
{
	profile->lacks_events = times->n_events == MAX_READINGS;
	for (uint32_t i = 0; i < times->n_events; i++) {
		struct reading time = times->events[i];
		bool is_twin = i < memory->n_events && memory->events[i].at == time.at;
		struct profile_event event = { times->nodes[time.at], time.level - time.gain,
					       time.gain,
					       is_twin ? MAX(memory->events[i].level, 0) : -1 };

		if (event.node)
			g_array_append_val(profile->events, event);
	}
}

static int compare_reals(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* `seconds` has a row for each run, with a column for each instruction. */
static void add_medians(struct profile *profile, const GArray *seconds, const struct readings *last)
{
	g_autofree double *column = g_new(double, profile->runs);

	for (uint32_t at = 0; at < last->n_totals; at++) {
		if (!last->nodes[at] || !last->totals[at].count)
			continue;
		struct usage *usage = &profile->by_node[last->nodes[at]->id];

		for (uint64_t run = 0; run < profile->runs; run++)
			column[run] = g_array_index(seconds, double, run * last->n_totals + at);
		qsort(column, profile->runs, sizeof(*column), compare_reals);
		usage->seconds += (column[(profile->runs - 1) / 2] + column[profile->runs / 2]) / 2;
		/* A loop has instructions that run in each round, but its first runs once. */
		if (!usage->nodes)
			usage->calls = last->totals[at].count;
		usage->nodes = 1;
	}
	for (uint32_t id = 0; id < profile->n_nodes; id++) {
		profile->seconds += profile->by_node[id].seconds;
		profile->slowest = MAX(profile->slowest, profile->by_node[id].seconds);
	}
}

static bool take_times(struct profile *profile, struct run_request request, uint64_t runs,
		       const struct readings *memory, GError **err)
{
	g_autoptr(GArray) seconds = g_array_new(false, false, sizeof(double));
	gint64 deadline = g_get_monotonic_time() + G_USEC_PER_SEC;
	g_auto(Arena) arena = { 0 };
	struct readings times;

	do {
		arena_reset(&arena);
		if (!take_readings(request, METER_TIME, &arena, &times, err))
			return false;
		for (uint32_t at = 0; at < times.n_totals; at++)
			g_array_append_val(seconds, times.totals[at].gain);
		profile->runs++;
	} while (runs ? profile->runs < runs
		      : profile->runs < MAX_DEFAULT_RUNS && g_get_monotonic_time() < deadline);
	add_medians(profile, seconds, &times);
	take_events(profile, &times, memory);
	return true;
}

static bool add_estimates(struct profile *profile, struct run_request request, GError **err)
{
	g_autoptr(Cost) cost = cost_of_nodes(profile->graph, request.shapes, request.feed->sizes);

	for (uint32_t id = 0; cost && id < profile->n_nodes; id++) {
		profile->by_node[id].macs = cost->by_node[id].macs;
		profile->by_node[id].has_doubt = cost->by_node[id].has_doubt;
		profile->by_node[id].estimated_peak = cost->peak.by_node[id];
	}
	profile->has_estimate = cost && !cost->peak.unsized;
	return keep_going(err);
}

struct profile *profile_take(struct run_request request, uint64_t runs, GError **err)
{
	static uint64_t last_serial;
	const struct graph *graph = request.graph;
	g_autoptr(Profile) profile = g_new(struct profile, 1);
	g_auto(Arena) arena = { 0 };
	struct readings memory = { 0 };

	*profile = (struct profile){
		graph,
		g_new0(struct usage, graph->nodes->len + 1),
		graph->nodes->len,
		g_array_new(false, false, sizeof(struct profile_event)),
		/* The allocator that is asked is the host's. */
		.has_memory = !graph_is_torch(graph) || request.engines->settings.cuda < 0,
		.serial = ++last_serial,
	};
	request.grain = RUN_BY_NODE;
	/* The first run loads the weights and prepares the kernels. */
	struct run *first = run_metered(request, METER_NOTHING, err);

	if (!first)
		return NULL;
	run_free(first);
	if (profile->has_memory && !take_readings(request, METER_MEMORY, &arena, &memory, err))
		return NULL;
	add_memory(profile, &memory);
	return take_times(profile, request, runs, &memory, err) &&
			       add_estimates(profile, request, err)
		       ? g_steal_pointer(&profile)
		       : NULL;
}

void profile_free(struct profile *profile)
{
	g_array_unref(profile->events);
	g_free(profile->by_node);
	g_free(profile);
}

static void add_to_row(const struct profile *profile, struct profile_row *row,
		       const struct node *node)
{
	const struct usage *usage = &profile->by_node[node->id];
	struct usage *sum = &row->usage;

	if (!row->node || usage->seconds > profile->by_node[row->node->id].seconds)
		row->node = node;
	sum->nodes++;
	sum->calls += usage->calls;
	sum->seconds += usage->seconds;
	sum->macs += usage->macs;
	sum->has_doubt |= usage->has_doubt;
	sum->made += usage->made;
	sum->peak = MAX(sum->peak, usage->peak);
	sum->estimated_peak = MAX(sum->estimated_peak, usage->estimated_peak);
}

static struct profile_row *new_row(GPtrArray *rows, const char *name, const struct scope *scope)
{
	struct profile_row row = { name, .scope = scope };

	g_ptr_array_add(rows, g_memdup2(&row, sizeof(row)));
	return rows->pdata[rows->len - 1];
}

static struct profile_row *named_row(GPtrArray *rows, GHashTable *by_name, const char *name,
				     const struct scope *scope)
{
	if (!g_hash_table_contains(by_name, name))
		g_hash_table_insert(by_name, (char *)name, new_row(rows, name, scope));
	return g_hash_table_lookup(by_name, name);
}

static gint slowest_first(gconstpointer left, gconstpointer right)
{
	return compare_reals(&(*(struct profile_row *const *)right)->usage.seconds,
			     &(*(struct profile_row *const *)left)->usage.seconds);
}

static gint in_tree_order(gconstpointer left, gconstpointer right)
{
	return scope_compare((*(struct profile_row *const *)left)->scope,
			     (*(struct profile_row *const *)right)->scope);
}

GPtrArray *profile_rows(const struct profile *profile, const struct selection *selection,
			enum profile_grouping grouping, struct profile_row *total)
{
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(Bitset) nodes = selection_with_nested_nodes(selection);

	*total = (struct profile_row){ "" };
	for_each_graph_node (node, profile->graph) {
		if (!bitset_has(nodes, node->id) || !profile->by_node[node->id].nodes)
			continue;
		add_to_row(profile, total, node);
		if (grouping == PROFILE_BY_NODE)
			add_to_row(profile, new_row(rows, "", NULL), node);
		else if (grouping == PROFILE_BY_OP)
			add_to_row(profile, named_row(rows, by_name, node->type->name, NULL), node);
		else if (!node->scope)
			add_to_row(profile, named_row(rows, by_name, "", NULL), node);
		else
			for (const struct scope *scope = node->scope; scope; scope = scope->parent)
				add_to_row(profile, named_row(rows, by_name, scope->path, scope),
					   node);
	}
	g_ptr_array_sort(rows, grouping == PROFILE_BY_SCOPE ? in_tree_order : slowest_first);
	return rows;
}
