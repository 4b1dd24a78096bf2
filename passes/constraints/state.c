#include "passes/constraints/state.h"

#include "ir/shapes/solve/size_clauses.h"

enum {
	MAX_CULPRITS = 16
};

/* Values, then equations, then the clauses of other kinds, then the other relations. */
enum {
	RANK_EQUATION = 2 * CLAUSE_VALUE + 1,
	RANK_RELATION = 2 * CLAUSE_AT_LEAST + 1
};

static char *reason_of(const struct demand *demand)
{
	GString *text = g_string_new(demand->what);

	g_string_append(text, ": ");
	dim_format(text, demand->a);
	g_string_append(text, demand->kind == DEMAND_AT_MOST ? " <= " : " and ");
	dim_format(text, demand->b);
	return g_string_free(text, false);
}

static struct constraint *state(struct constraints *result, const struct need *need,
				const char *condition, int rank)
{
	GArray *list = result->list;
	struct constraint constraint = {
		.symbols = relation_symbols(need->relation),
		.condition = g_strdup(condition),
		.node = need->demand->node,
		.reason = reason_of(need->demand),
		.others = g_ptr_array_new(),
		.rank = rank,
	};

	g_array_append_val(list, constraint);
	return &g_array_index(list, struct constraint, list->len - 1);
}

struct constraint *state_raw(struct constraints *result, const struct need *need)
{
	g_autoptr(GString) text = g_string_new(NULL);
	enum demand_kind kind = need->relation.kind;

	relation_format(text, need->relation);
	return state(result, need, text->str,
		     kind == DEMAND_EQUAL || kind == DEMAND_BROADCAST ? RANK_EQUATION
								      : RANK_RELATION);
}

void state_conflict(struct constraints *result, const struct need *need, dim_t symbol,
		    const struct size_set *alone)
{
	struct need original = { relation_of(need->demand), need->demand };
	g_autoptr(GArray) clauses = NULL;

	if (result->contradictory)
		return;
	result->contradictory = true;
	if (alone && alone->runs->len > 0)
		clauses = size_clauses(symbol, alone, size_set_hull(alone));
	for (guint i = 0; clauses && i < clauses->len; i++)
		state(result, need, g_array_index(clauses, struct clause, i).condition, 0)
			->conflicts = true;
	if (!clauses)
		state_raw(result, &original)->conflicts = true;
}

/* The first narrowing by which `given` is confined to `goal`. */
static guint first_to_confine(const struct variable *variable, const struct size_set *given,
			      const struct size_set *goal)
{
	guint low = 0, high = variable->narrowings->len - 1;

	while (low < high) {
		guint middle = low + (high - low) / 2;
		g_autoptr(SizeSet) both =
			size_set_intersect(given, narrowing_at(variable, middle)->so_far);

		if (both && size_set_within(both, goal))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Names a few nodes whose demands are enough for the clause, and all needed. */
static void state_clause(struct constraints *result, const struct variable *variable,
			 const struct clause *clause)
{
	g_autoptr(SizeSet) given = symbol_sizes(variable->symbol);
	struct constraint *constraint = NULL;

	for (int i = 0; i < MAX_CULPRITS && given; i++) {
		g_autoptr(SizeSet) before = given;
		const struct narrowing *culprit =
			narrowing_at(variable, first_to_confine(variable, before, clause->sizes));
		const struct node *node = culprit->need.demand->node;

		if (!constraint)
			constraint = state(result, &culprit->need, clause->condition,
					   2 * (int)clause->kind);
		else if (node != constraint->node &&
			 !g_ptr_array_find(constraint->others, node, NULL))
			g_ptr_array_insert(constraint->others, 0, (void *)node);
		given = size_set_intersect(before, culprit->alone);
		if (given && size_set_within(given, clause->sizes))
			break;
	}
}

void state_variable(struct constraints *result, const struct variable *variable)
{
	struct size_run bounds = size_set_hull(variable->all);
	g_autoptr(GArray) clauses = NULL;

	for (guint i = 0; i < variable->narrowings->len; i++) {
		struct size_run hull = size_set_hull(narrowing_at(variable, i)->alone);

		bounds = (struct size_run){ MAX(bounds.first, hull.first),
					    MIN(bounds.last, hull.last) };
	}
	clauses = size_clauses(variable->symbol, sizes_of(variable), bounds);
	for (guint i = 0; clauses && i < clauses->len; i++)
		state_clause(result, variable, &g_array_index(clauses, struct clause, i));
	for (guint i = 0; !clauses && i < variable->narrowings->len; i++)
		state_raw(result, &narrowing_at(variable, i)->need);
}
