#include "ir/shapes/premises.h"

#include "ir/shapes/fact_table.h"

enum {
	MAX_PREMISES = 32,
	MAX_SIZES_TRIED = 2048, /* in looking for the least size that meets a demand */
	MEMO_SIZE = 1024,
};

struct premise {
	dim_t low, high;
};

struct premise_set {
	int count;
	struct premise at[MAX_PREMISES];
};

enum question {
	ASK_ADD = 1,
	ASK_UNITE,
	ASK_PROVE,
};

/* The layers of a network ask the same few questions again and again. */
struct memo {
	enum question question;
	premises_t set;
	dim_t a, b;
	uint32_t answer;
};

struct premise_table {
	struct arena arena;
	GPtrArray *sets;
	struct memo memos[MEMO_SIZE];
};

static const struct premise_set *set_at(const struct premise_table *table, premises_t set)
{
	return table->sets->pdata[set];
}

static premises_t store(struct premise_table *table, const struct premise_set *set)
{
	size_t size = offsetof(struct premise_set, at) + set->count * sizeof(struct premise);

	g_ptr_array_add(table->sets, arena_copy(&table->arena, set, size));
	return table->sets->len - 1;
}

/* A stored set has no room past its last premise. */
static void load(const struct premise_table *table, premises_t set, struct premise_set *copy)
{
	copy->count = set_at(table, set)->count;
	memcpy(copy->at, set_at(table, set)->at, copy->count * sizeof(struct premise));
}

struct premise_table *premise_table_new(void)
{
	struct premise_table *table = g_new0(struct premise_table, 1);

	table->sets = g_ptr_array_new();
	store(table, &(struct premise_set){ 0 });
	return table;
}

void premise_table_free(struct premise_table *table)
{
	g_ptr_array_unref(table->sets);
	arena_clear(&table->arena);
	g_free(table);
}

/* False if the set says as much already, or is full. */
static bool include(struct premise_set *set, struct premise premise)
{
	for (int i = 0; i < set->count; i++) {
		struct premise *known = &set->at[i];

		if (known->high != premise.high)
			continue;
		if (known->low == premise.low)
			return false;
		if (dim_is_const(known->low) && dim_is_const(premise.low)) {
			if (known->low > premise.low)
				return false;
			*known = premise;
			return true;
		}
	}
	if (set->count == MAX_PREMISES)
		return false;
	set->at[set->count++] = premise;
	return true;
}

static bool include_all(struct premise_set *set, const struct premise_set *other)
{
	bool changed = false;

	for (int i = 0; i < other->count; i++)
		changed |= include(set, other->at[i]);
	return changed;
}

static uint32_t unite(struct premise_table *table, premises_t a, dim_t b, dim_t unused)
{
	struct premise_set both;

	load(table, b, &both);
	if (both.count < MAX_PREMISES && !include_all(&both, set_at(table, a)))
		return b;
	load(table, a, &both);
	return include_all(&both, set_at(table, b)) ? store(table, &both) : a;
}

static int64_t least_size(const struct premise_set *set, dim_t symbol)
{
	int64_t least = dim_as_symbol(symbol)->min;

	for (int i = 0; i < set->count; i++)
		if (set->at[i].high == symbol && dim_is_const(set->at[i].low))
			least = MAX(least, set->at[i].low);
	return MIN(least, MAX_SYMBOL_SIZE);
}

/* Moves a symbol's range up, so that it starts at the least size that the premises allow. */
static dim_t shift_symbol(dim_t symbol, void *set)
{
	return dim_add(symbol, least_size(set, symbol) - dim_as_symbol(symbol)->min);
}

static bool proves_by_ranges(const struct premise_set *set, dim_t low, dim_t high)
{
	return dim_proves_le(low, high) ||
	       dim_proves_le(dim_substitute(low, shift_symbol, (void *)set),
			     dim_substitute(high, shift_symbol, (void *)set));
}

/* Takes off one factor after another that is known to be positive. */
static bool proves_positive_product(const struct premise_set *set, dim_t product)
{
	for (int i = 0; i < set->count; i++) {
		const struct premise *factor = &set->at[i];

		if (dim_is_const(factor->high) || dim_lower_bound(factor->low) < 1)
			continue;
		dim_t rest = dim_exact_div(product, factor->high);

		if (rest == DIM_UNKNOWN)
			continue;
		if (proves_by_ranges(set, 1, rest))
			return true;
		product = rest;
	}
	return false;
}

static uint32_t prove(struct premise_table *table, premises_t id, dim_t low, dim_t high)
{
	const struct premise_set *set = set_at(table, id);

	if (proves_by_ranges(set, low, high))
		return true;
	dim_t slack = dim_sub(high, low);

	for (int i = 0; i < set->count; i++) {
		const struct premise *known = &set->at[i];

		if (dim_proves_le(dim_sub(known->high, known->low), slack) ||
		    (dim_proves_le(low, known->low) && dim_proves_le(known->high, high)))
			return true;
	}
	return dim_upper_bound(low) <= 1 && proves_positive_product(set, high);
}

/* Restates 1 <= (height-7)//2+1 as 7 <= height, which bounds every other formula of height too. */
static bool solve_for_symbol(const struct premise_set *set, dim_t slack, struct premise *solved)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	dim_list_symbols(slack, symbols);
	if (symbols->len != 1)
		return false;
	dim_t symbol = g_array_index(symbols, dim_t, 0);
	int64_t least = least_size(set, symbol), result;

	for (int64_t size = least; size < least + MAX_SIZES_TRIED; size++) {
		if (!dim_evaluate_at(slack, size, &result))
			return false;
		if (result >= 0) {
			*solved = (struct premise){ size, symbol };
			return size > least;
		}
	}
	return false;
}

static uint32_t add(struct premise_table *table, premises_t id, dim_t low, dim_t high)
{
	struct premise_set set;
	struct premise solved;
	bool changed = false;

	load(table, id, &set);
	if (solve_for_symbol(&set, dim_sub(high, low), &solved))
		changed = include(&set, solved);
	if (!proves_by_ranges(&set, low, high))
		changed |= include(&set, (struct premise){ low, high });
	return changed ? store(table, &set) : id;
}

static uint32_t ask(struct premise_table *table, enum question question, premises_t set, dim_t a,
		    dim_t b)
{
	static uint32_t (*const answers[])(struct premise_table *, premises_t, dim_t, dim_t) = {
		[ASK_ADD] = add,
		[ASK_UNITE] = unite,
		[ASK_PROVE] = prove,
	};
	uint64_t hash = hash_mix(hash_mix(hash_mix(question, (uint64_t)set << 8), a), b);
	struct memo *memo = &table->memos[hash % MEMO_SIZE];

	if (memo->question != question || memo->set != set || memo->a != a || memo->b != b)
		*memo = (struct memo){ question, set, a, b, answers[question](table, set, a, b) };
	return memo->answer;
}

premises_t premises_add(struct premise_table *table, premises_t set, dim_t low, dim_t high)
{
	if (low == DIM_UNKNOWN || high == DIM_UNKNOWN)
		return set;
	return ask(table, ASK_ADD, set, low, high);
}

premises_t premises_unite(struct premise_table *table, premises_t a, premises_t b)
{
	if (!a || !b || a == b)
		return a ? a : b;
	return ask(table, ASK_UNITE, a, b, 0);
}

bool premises_prove(struct premise_table *table, premises_t set, dim_t low, dim_t high)
{
	if (low == DIM_UNKNOWN || high == DIM_UNKNOWN)
		return false;
	if (dim_is_const(low) && dim_is_const(high))
		return low <= high;
	return low == high || ask(table, ASK_PROVE, set, low, high);
}
