/*
 * A run succeeds only if every demand holds. Those on one symbol are solved, and narrow the set of
 * its sizes. Those on several are simplified in the light of these sets, which may leave new ones
 * on one symbol, and what is left is stated as it stands unless the rest implies it.
 */
#include "passes/constraints.h"

#include "ir/graph/error.h"
#include "passes/constraints/state.h"

enum {
	MAX_ROUNDS = 8,
	MAX_UNSOLVED = 32,  /* a search that fails is slow, so we stop trying */
	MAX_COMPARED = 128, /* relations among which implied ones are sought */
};

struct solver {
	GPtrArray *variables;
	GHashTable *by_name;
	GArray *open; /* of struct need */
	bool progress;
	int unsolved;
	struct constraints *result;
};

static void clear_narrowing(void *data)
{
	struct narrowing *narrowing = data;

	size_set_free(narrowing->alone);
	size_set_free(narrowing->so_far);
}

static void free_variable(void *data)
{
	struct variable *variable = data;

	size_set_free(variable->all);
	g_array_unref(variable->narrowings);
	g_free(variable);
}

static struct variable *variable_of(struct solver *solver, dim_t symbol)
{
	const char *name = dim_as_symbol(symbol)->name;
	struct variable *variable = g_hash_table_lookup(solver->by_name, name);

	if (variable)
		return variable;
	variable = g_new(struct variable, 1);
	*variable = (struct variable){ symbol, symbol, symbol_sizes(symbol),
				       g_array_new(false, false, sizeof(struct narrowing)) };
	g_array_set_clear_func(variable->narrowings, clear_narrowing);
	g_ptr_array_add(solver->variables, variable);
	g_hash_table_insert(solver->by_name, (char *)name, variable);
	return variable;
}

static dim_t symbol_between(dim_t like, int64_t min, int64_t max)
{
	struct symbol symbol = *dim_as_symbol(like);

	symbol.min = min;
	symbol.max = max;
	return min == max ? min : dim_symbol(&symbol);
}

static dim_t as_narrowed(dim_t symbol, void *solver)
{
	struct variable *variable = variable_of(solver, symbol);

	if (variable->narrowed == DIM_UNKNOWN) {
		struct size_run hull = size_set_hull(sizes_of(variable));

		variable->narrowed = symbol_between(symbol, hull.first, hull.last);
	}
	return variable->narrowed;
}

static dim_t as_declared(dim_t symbol, void *solver)
{
	return variable_of(solver, symbol)->symbol;
}

/* As first + stride*k, which also shows the algebra what the size is a multiple of. */
static dim_t as_progression(dim_t symbol, void *solver)
{
	const struct size_set *sizes = sizes_of(variable_of(solver, symbol));
	struct size_run hull = size_set_hull(sizes);
	int64_t stride = MAX(size_set_stride(sizes), 1);
	dim_t steps = symbol_between(symbol, hull.first / stride, hull.last / stride);

	return dim_add(dim_mul(stride, steps), hull.first % stride);
}

/* False if the need could not be taken in. */
static bool narrow(struct solver *solver, const struct need *need, dim_t symbol)
{
	struct variable *variable = variable_of(solver, symbol);
	g_autoptr(SizeSet) alone = NULL;
	g_autoptr(SizeSet) both = NULL;

	/* Solving takes as long as the period is, and a pattern often settles later needs. */
	if (sizes_of(variable)->period > 1 &&
	    relation_truth(relation_substitute(need->relation, as_progression, solver)) ==
		    TRUTH_ALWAYS)
		return true;
	if (solver->unsolved < MAX_UNSOLVED)
		alone = relation_solve(need->relation, symbol);
	both = alone ? size_set_intersect(sizes_of(variable), alone) : NULL;
	if (!both) {
		solver->unsolved++;
		return false;
	}
	if (both->runs->len == 0) {
		state_conflict(solver->result, need, symbol, alone);
	} else if (size_set_count(both) < size_set_count(sizes_of(variable))) {
		struct narrowing narrowing = { *need, g_steal_pointer(&alone),
					       g_steal_pointer(&both) };

		g_array_append_val(variable->narrowings, narrowing);
		variable->narrowed = DIM_UNKNOWN;
		solver->progress = true;
	}
	return true;
}

static bool is_known(struct relation relation)
{
	return relation.a != DIM_UNKNOWN && relation.b != DIM_UNKNOWN;
}

/* Takes in a need on one symbol; false for any other. */
static bool solve(struct solver *solver, struct need *need)
{
	g_autoptr(GArray) symbols = relation_symbols(need->relation);

	if (symbols->len != 1 || need->unsolvable)
		return false;
	need->unsolvable = !narrow(solver, need, g_array_index(symbols, dim_t, 0));
	return !need->unsolvable;
}

/* Leaves in `open` whatever of the need is not settled. */
static void take_in(struct solver *solver, struct need need)
{
	g_autoptr(GArray) parts = NULL;
	struct relation narrowed;

	if (solve(solver, &need))
		return;
	narrowed = relation_substitute(need.relation, as_narrowed, solver);
	parts = g_array_new(false, false, sizeof(struct relation));
	relation_simplify(is_known(narrowed) ? narrowed : need.relation, parts);
	for (guint i = 0; i < parts->len; i++) {
		struct relation part = g_array_index(parts, struct relation, i);
		struct need next = { relation_substitute(part, as_declared, solver), need.demand };

		next.unsolvable = need.unsolvable && next.relation.a == need.relation.a &&
				  next.relation.b == need.relation.b;
		if (relation_truth(part) == TRUTH_NEVER)
			state_conflict(solver->result, &need, DIM_UNKNOWN, NULL);
		else if (is_known(next.relation) && !solve(solver, &next))
			g_array_append_val(solver->open, next);
	}
}

static guint hash_need(gconstpointer data)
{
	const struct relation *relation = &((const struct need *)data)->relation;

	return (guint)((uint64_t)relation->a * 65599 + (uint64_t)relation->b);
}

static gboolean same_need(gconstpointer left, gconstpointer right)
{
	const struct need *a = left, *b = right;

	return a->relation.kind == b->relation.kind && a->relation.a == b->relation.a &&
	       a->relation.b == b->relation.b;
}

static void drop_repeats(GArray *needs)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(hash_need, same_need);
	guint kept = 0;

	for (guint i = 0; i < needs->len; i++) {
		struct need *place = &g_array_index(needs, struct need, kept);

		*place = g_array_index(needs, struct need, i);
		if (!g_hash_table_contains(seen, place)) {
			g_hash_table_add(seen, place);
			kept++;
		}
	}
	g_array_set_size(needs, kept);
}

static void solve_in_rounds(struct solver *solver)
{
	solver->progress = true;
	for (int round = 0; round < MAX_ROUNDS && solver->progress; round++) {
		g_autoptr(GArray) needs = solver->open;

		solver->open = g_array_new(false, false, sizeof(struct need));
		solver->progress = false;
		for (guint i = 0; i < needs->len && !interrupted; i++)
			take_in(solver, g_array_index(needs, struct need, i));
		drop_repeats(solver->open);
	}
}

/* Of two that imply each other, the earlier stays. */
static void drop_implied(GArray *needs)
{
	for (guint i = MIN(needs->len, MAX_COMPARED); i-- > 0 && !interrupted;) {
		for (guint j = 0; j < MIN(needs->len, MAX_COMPARED); j++) {
			if (j != i &&
			    relation_implies(g_array_index(needs, struct need, j).relation,
					     g_array_index(needs, struct need, i).relation)) {
				g_array_remove_index(needs, i);
				break;
			}
		}
	}
}

static void state_open(struct solver *solver)
{
	drop_implied(solver->open);
	for (guint i = 0; i < solver->open->len && !interrupted; i++) {
		const struct need *need = &g_array_index(solver->open, struct need, i);
		enum truth truth =
			relation_truth(relation_substitute(need->relation, as_progression, solver));

		if (truth == TRUTH_NEVER)
			state_conflict(solver->result, need, DIM_UNKNOWN, NULL);
		else if (truth == TRUTH_UNDECIDED)
			state_raw(solver->result, need);
	}
}

static bool is_about_inputs(dim_t dim)
{
	return dim_is_known(dim) && !dim_mentions(dim, SYMBOL_DATA);
}

static void collect_needs(struct solver *solver, const GArray *demands)
{
	GArray *needs = solver->open;
	guint kept = 0;

	for (guint i = 0; i < demands->len; i++) {
		const struct demand *demand = &g_array_index(demands, struct demand, i);

		g_array_append_vals(needs, &(struct need){ relation_of(demand), demand }, 1);
	}
	drop_repeats(needs);
	for (guint i = 0; i < needs->len; i++) {
		struct need need = g_array_index(needs, struct need, i);

		if (is_about_inputs(need.relation.a) && is_about_inputs(need.relation.b))
			g_array_index(needs, struct need, kept++) = need;
	}
	solver->result->left_out = needs->len - kept;
	g_array_set_size(needs, kept);
}

static void list_free(struct constraints *result, const struct graph *graph, const GArray *inputs)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; i < graph->n_bindings; i++)
		g_hash_table_add(taken, (char *)graph->bindings[i].symbol);
	for (guint i = 0; i < result->list->len; i++) {
		const GArray *symbols = g_array_index(result->list, struct constraint, i).symbols;

		for (guint j = 0; j < symbols->len; j++)
			g_hash_table_add(
				taken,
				(char *)dim_as_symbol(g_array_index(symbols, dim_t, j))->name);
	}
	for (guint i = 0; i < inputs->len; i++) {
		dim_t symbol = g_array_index(inputs, struct input_symbol, i).symbol;

		if (!g_hash_table_contains(taken, dim_as_symbol(symbol)->name))
			g_array_append_val(result->free, symbol);
	}
}

static int compare_constraints(gconstpointer left, gconstpointer right)
{
	const struct constraint *a = left, *b = right;

	return a->conflicts != b->conflicts ? a->conflicts - b->conflicts : a->rank - b->rank;
}

static void clear_constraint(void *data)
{
	struct constraint *constraint = data;

	g_array_unref(constraint->symbols);
	g_free(constraint->condition);
	g_free(constraint->reason);
	g_ptr_array_unref(constraint->others);
}

struct constraints *constraints_find(const struct graph *graph, struct shapes *shapes, GError **err)
{
	g_autoptr(GArray) demands = shapes_list_demands(shapes);
	g_autoptr(Constraints) result = g_new0(struct constraints, 1);
	g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(free_variable);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *inputs = shapes_input_symbols(shapes);
	struct solver solver = { variables, by_name, g_array_new(false, false, sizeof(struct need)),
				 .result = result };

	result->list = g_array_new(false, false, sizeof(struct constraint));
	result->free = g_array_new(false, false, sizeof(dim_t));
	g_array_set_clear_func(result->list, clear_constraint);
	for (guint i = 0; i < inputs->len; i++)
		variable_of(&solver, g_array_index(inputs, struct input_symbol, i).symbol);

	collect_needs(&solver, demands);
	solve_in_rounds(&solver);
	for (guint i = 0; i < variables->len; i++) {
		const struct variable *variable = variables->pdata[i];

		if (variable->narrowings->len > 0)
			state_variable(result, variable);
	}
	state_open(&solver);
	g_array_unref(solver.open);

	g_array_sort(result->list, compare_constraints);
	list_free(result, graph, inputs);
	for_each_node (node, graph->main)
		result->unchecked += shapes_loss(shapes, node) != NULL;
	return keep_going(err) ? g_steal_pointer(&result) : NULL;
}

void constraints_free(struct constraints *constraints)
{
	g_array_unref(constraints->list);
	g_array_unref(constraints->free);
	g_free(constraints);
}
