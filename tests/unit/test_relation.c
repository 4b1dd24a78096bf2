/* Solving and simplifying relations, against evaluating them size by size. */
#include "ir/shapes/solve/relation.h"
#include "ir/shapes/solve/size_clauses.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
	ROUNDS = 1500
};

static dim_t symbol_named(const char *name, void *data)
{
	return dim_symbol(&(struct symbol){ name, SYMBOL_INPUT, 1, MAX_SYMBOL_SIZE });
}

static dim_t parse(const char *text)
{
	return dim_parse(text, symbol_named, NULL);
}

/* `sizes` are those of n and of m. */
static int64_t size_of(dim_t symbol, void *sizes)
{
	return ((int64_t *)sizes)[dim_as_symbol(symbol)->name[0] == 'm'];
}

static enum truth truth_at(struct relation relation, int64_t n, int64_t m)
{
	int64_t sizes[] = { n, m }, a, b;
	bool holds;

	if (!dim_evaluate(relation.a, size_of, sizes, &a) ||
	    !dim_evaluate(relation.b, size_of, sizes, &b) ||
	    (relation.kind == DEMAND_MULTIPLE && b == 0))
		return TRUTH_UNDECIDED;
	if (relation.kind == DEMAND_MULTIPLE)
		holds = a % b == 0;
	else if (relation.kind == DEMAND_AT_MOST)
		holds = a <= b;
	else
		holds = a == b || (relation.kind == DEMAND_BROADCAST && (a == 1 || b == 1));
	return holds ? TRUTH_ALWAYS : TRUTH_NEVER;
}

static dim_t random_formula(GRand *rand, int depth, bool with_m)
{
	static dim_t (*const operations[])(dim_t, dim_t) = {
		dim_add, dim_sub, dim_mul, dim_mul, dim_floordiv, dim_floordiv, dim_min, dim_max,
	};
	dim_t a, b;

	if (depth == 0)
		return parse(with_m && g_rand_boolean(rand) ? "m" : "n");
	a = random_formula(rand, depth - 1, with_m);
	b = g_rand_int_range(rand, 0, 3)
		    ? g_rand_int_range(rand, 1, 9)
		    : random_formula(rand, g_rand_int_range(rand, 0, depth), with_m);
	return operations[g_rand_int_range(rand, 0, G_N_ELEMENTS(operations))](a, b);
}

static struct relation random_relation(GRand *rand, bool with_m)
{
	struct relation relation;

	do {
		relation.kind = g_rand_int_range(rand, 0, DEMAND_BROADCAST + 1);
		relation.a = random_formula(rand, g_rand_int_range(rand, 1, 5), with_m);
		relation.b = g_rand_int_range(rand, 0, 3)
				     ? random_formula(rand, g_rand_int_range(rand, 0, 3), with_m)
				     : g_rand_int_range(rand, 1, 13);
	} while (relation.a == DIM_UNKNOWN || relation.b == DIM_UNKNOWN);
	return relation;
}

static void solves_exactly(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	int solved = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct relation relation = random_relation(rand, false);
		g_autoptr(SizeSet) set = relation_solve(relation, parse("n"));

		solved += set != NULL;
		for (int i = 1; set && i < 300; i++) {
			int64_t n = i < 200 ? i : g_rand_int_range(rand, 1, INT32_MAX);
			enum truth truth = truth_at(relation, n, 0);

			if (truth != TRUTH_UNDECIDED)
				assert_int_equal(size_set_has(set, n), truth == TRUTH_ALWAYS);
		}
	}
	assert_true(solved > ROUNDS / 10 * 9);
}

static void simplifies_and_implies_truly(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);

	for (int round = 0; round < 4 * ROUNDS; round++) {
		struct relation relation = random_relation(rand, true);
		struct relation other = random_relation(rand, true);
		g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct relation));
		bool implies = relation_implies(relation, other);

		relation_simplify(relation, parts);
		for (int i = 0; i < 100; i++) {
			int64_t n = i / 10 + 1, m = i % 10 + 1;
			enum truth truth = truth_at(relation, n, m), all = TRUTH_ALWAYS;

			if (truth == TRUTH_UNDECIDED)
				continue;
			for (guint j = 0; j < parts->len; j++)
				all = MIN(all,
					  truth_at(g_array_index(parts, struct relation, j), n, m));
			assert_int_equal(all, truth);
			assert_false(implies && truth == TRUTH_ALWAYS &&
				     truth_at(other, n, m) == TRUTH_NEVER);
		}
	}
}

static void speaks_plainly(void **state)
{
	static const struct {
		enum demand_kind kind;
		const char *a, *b, *words;
	} cases[] = {
		{ DEMAND_EQUAL, "(n+31)//32", "7", "n <= 224; n >= 193" },
		{ DEMAND_EQUAL, "n*n", "49", "n == 7" },
		{ DEMAND_EQUAL, "n*n", "4*(n//2)*(n//2)", "n % 2 == 0" },
		{ DEMAND_AT_MOST, "n//100000", "3", "n <= 399999" },
		{ DEMAND_AT_MOST, "1", "n%4", "n % 4 != 0" },
		{ DEMAND_MULTIPLE, "12", "n", "n <= 4 or n in {6, 12}" },
		{ DEMAND_MULTIPLE, "n//16", "2", "n % 32 < 16" },
		{ DEMAND_MULTIPLE, "(n+15)//16", "2", "(n+15) % 32 < 16" },
		{ DEMAND_MULTIPLE, "(n+4)//8+2", "3", "4 <= n % 24 <= 11" },
		{ DEMAND_BROADCAST, "n", "8", "n in {1, 8}" },
		{ DEMAND_BROADCAST, "n", "2*((n+1)//2)", "n % 2 == 0 or n == 1" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct relation relation = { cases[i].kind, parse(cases[i].a), parse(cases[i].b) };
		g_autoptr(SizeSet) set = relation_solve(relation, parse("n"));
		g_autoptr(GArray) clauses = size_clauses(parse("n"), set, size_set_hull(set));
		g_autoptr(GString) text = g_string_new(NULL);

		for (guint j = 0; j < clauses->len; j++)
			g_string_append_printf(text, "%s%s", j ? "; " : "",
					       g_array_index(clauses, struct clause, j).condition);
		assert_string_equal(text->str, cases[i].words);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(solves_exactly),
		cmocka_unit_test(simplifies_and_implies_truly),
		cmocka_unit_test(speaks_plainly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
