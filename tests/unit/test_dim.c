/* The dimension algebra, against worked examples and against plain 128-bit arithmetic. */
#include "ir/graph/bounds.h"
#include "ir/shapes/dim.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

typedef __int128 wide_t;

/* Any name is an input symbol, but `past` may be 0 and `lost` is lost. */
static dim_t symbol_named(const char *name, void *data)
{
	return dim_symbol(&(struct symbol){
		.name = name,
		.kind = strcmp(name, "lost") == 0 ? SYMBOL_LOST : SYMBOL_INPUT,
		.min = strcmp(name, "past") != 0,
		.max = MAX_SYMBOL_SIZE,
	});
}

static dim_t parse(const char *text)
{
	return dim_parse(text, symbol_named, NULL);
}

/* Valid until the next call. */
static const char *format(dim_t dim)
{
	static GString *text;

	text = text ? g_string_truncate(text, 0) : g_string_new(NULL);
	dim_format(text, dim);
	return text->str;
}

static void simplifies(void **state)
{
	static const char *const cases[][2] = {
		{ "(((((h-1)//2+1-1)//2+1-1)//2+1-1)//2+1-1)//2+1", "(h+31)//32" },
		{ "h//2//3", "h//6" },
		{ "(4*h+2)//8", "h//2" },
		{ "(6*h+w+7)//3", "(6*h+w+7)//3" },
		{ "(((((((n-10)//5+1-3)//2+1-3)//2+1-3)//2+1-3)//2+1-2)//2+1-2)//2+1",
		  "(n-80)//320" },
		{ "(b*s*16)//(b*s*4)", "4" },
		{ "(b*s*6)//(b*4)", "3*s//2" },
		{ "(b*s*6)//(b*w*4)", "3*s//(2*w)" },
		{ "8*b*(h//2+1)*(w//2+1)//((h//2+1)*(w//2+1))", "8*b" },
		{ "b*(past+s)*(past+s)//(past+s)", "b*(past+s)" },
		{ "b*(h+1)//(2*h+2)", "b//2" },
		{ "s//(s+1)", "0" },
		{ "max(min(s,512),s)", "s" },
		{ "min(s,9223372036854775807)", "s" },
		{ "min(b*s*h,9223372036854775807)", "b*h*s" },
		{ "min(min(s,512),min(h,256))", "min(h,s,256)" },
		{ "min(min(s,512)+1,s)", "min(s,513)" },
		{ "min(past+s,past+512)", "past+min(s,512)" },
		{ "max(0,s-3)", "max(s-3,0)" },
		{ "h+(7-h%7)%7", "7*((h+6)//7)" },
		{ "(7-h%7)%7", "(-h)%7" },
		{ "(8*h)%4", "0" },
		{ "h%32%8", "h%8" },
		{ "h%w", "h%w" },
		{ "h//2+(h+1)//2", "h" },
		{ "h-h//2", "(h+1)//2" },
		{ "((w+31)//32)*b*((h+31)//32)", "b*((h+31)//32)*((w+31)//32)" },
		{ "h//2*2", "2*(h//2)" },
		{ "(w//2+1)*(h//2+1)*b*4", "4*b*(h//2+1)*(w//2+1)" },
		{ "(h//2+1)*(w//2+1)+1", "(h//2+1)*(w//2+1)+1" },
		{ "(past+s)**2", "(past+s)*(past+s)" },
		{ "0-h//2", "-(h//2)" },
		{ "512-s", "512-s" },
		{ "floor(h/2 - 1/2) + 1", "(h+1)//2" },
		{ "ceiling(h/4) + Mod(w, 2) + Max(1, Min(s, s))", "w%2+s+(h+3)//4" },
		{ "lost+1", "?" },
		{ "lost-lost", "0" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_string_equal(format(parse(cases[i][0])), cases[i][1]);
		if (cases[i][1][0] != '?')
			assert_true(parse(cases[i][0]) == parse(cases[i][1]));
	}
}

static void proves(void **state)
{
	static const char *const ordered[][2] = {
		{ "h//2", "h" },
		{ "h", "7*((h+6)//7)" },
		{ "1", "(h+1)//2" },
		{ "h//4", "h//2" },
		{ "h//2", "(h+1)//2" },
		{ "h//w", "h" },
		{ "min(h,w)", "h" },
		{ "min(h,w)//2", "max(h,s)" },
		{ "min(h,w,s)", "min(h,w+1)" },
		{ "1", "(2*h-1)*(2*w-1)*(2*s-1)" },
		{ "1", "(h-h//2)*(w-w//2)*(s-s//3)" },
		{ "s", "b*s" },
		{ "s", "s*s" },
		{ "0", "h%7" },
		{ "h%7", "6" },
		{ "0", "h%w" },
		{ "h%w", "w-1" },
		{ "b*(h//2)*(w//2)", "b*h*w" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ordered); i++) {
		if (!dim_proves_le(parse(ordered[i][0]), parse(ordered[i][1])))
			fail_msg("no proof of %s <= %s", ordered[i][0], ordered[i][1]);
		assert_false(dim_proves_le(parse(ordered[i][1]), parse(ordered[i][0])));
	}
	assert_true(dim_proves_different(parse("2*h"), parse("2*w+1")));
	assert_true(dim_proves_different(parse("h"), parse("h+w")));
	assert_false(dim_proves_different(parse("h"), parse("h+past")));
	assert_false(dim_proves_different(DIM_UNKNOWN, 1));
	assert_false(dim_proves_le(DIM_UNKNOWN, INT64_MAX));
}

static void refuses_what_is_no_formula(void **state)
{
	static const char *const texts[] = {
		"",       "h+",         "(h",   "h)",
		"h w",    "h/2",        "h//0", "h%0",
		"2h",     "1.5",        "f(h)", "min(h)",
		"h**100", "Mod(h,2,3)", "h**w", "9223372036854775808",
	};
	g_autofree char *nested = g_strnfill(100000, '(');

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		assert_true(parse(texts[i]) == DIM_UNKNOWN);
	assert_true(parse(nested) == DIM_UNKNOWN);
}

static void gives_up_past_the_limits(void **state)
{
	dim_t deep = parse("h"), wide = 0, steep = 1;

	for (int i = 0; i <= MAX_FORMULA_DEPTH; i++)
		deep = dim_floordiv(dim_mul(deep, parse("w")), 3);
	for (int i = 0; i <= MAX_FORMULA_TERMS; i++)
		wide = dim_add(wide, dim_floordiv(parse("h"), 100 + i));
	for (int i = 0; i <= MAX_FORMULA_DEGREE; i++)
		steep = dim_mul(steep, parse("h"));
	assert_true(deep == DIM_UNKNOWN && wide == DIM_UNKNOWN && steep == DIM_UNKNOWN);
	assert_true(dim_add(INT64_MAX, 1) == DIM_UNKNOWN);
	assert_true(dim_floordiv(INT64_MIN, -1) == DIM_UNKNOWN);
	assert_true(dim_add(DIM_UNKNOWN - 1, 2) == DIM_UNKNOWN);
}

static dim_t past_is_zero(dim_t symbol, void *data)
{
	return symbol == parse("past") ? 0 : symbol;
}

static void parts_may_pass_64_bits(void **state)
{
	dim_t dim = parse("min((0-9223372036854775807)%(h+w),past)");

	dim = dim_substitute(dim, past_is_zero, NULL);
	assert_true(dim != parse("(0-9223372036854775807)%(h+w)"));
}

static bool h_is_small(dim_t a, dim_t b, void *data)
{
	return a == parse("h") && b == 512;
}

static void decides_extremes(void **state)
{
	dim_t dim = parse("min(h,512)//2+max(h,512)*min(w,512)");

	assert_true(dim_has_extreme(dim) && !dim_has_extreme(parse("h//2")));
	assert_true(dim_decide_extremes(dim, h_is_small, NULL) == parse("h//2+512*min(w,512)"));
}

static void text_ignores_the_order_of_making(void **state)
{
	parse("late2//3+late1//3");
	parse("early1//3+early2//3");
	assert_string_equal(format(parse("late2//3-late1//3*late2")), "late2//3-late2*(late1//3)");
	assert_string_equal(format(parse("late2+late1")), "late1+late2");
	assert_string_equal(format(parse("early2+early1")), "early1+early2");
}

static void lists(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	dims_format(text, DIMS(parse("b"), 3, DIM_UNKNOWN));
	dims_format(text, DIMS_SCALAR);
	dims_format(text, DIMS_UNKNOWN);
	assert_string_equal(text->str, "[b, 3, ?][][...]");
	assert_true(dims_product(DIMS(2, parse("b"), 3)) == parse("6*b"));
	assert_true(dims_product(DIMS(INT64_MAX, 2, 0)) == 0);
	assert_true(dims_product(DIMS_UNKNOWN) == DIM_UNKNOWN);
	assert_false(dims_same(DIMS(DIM_UNKNOWN), DIMS(DIM_UNKNOWN)));
	assert_false(dims_all_const(DIMS_UNKNOWN));
	dim_list_symbols(parse("h*min(h//2,w)"), symbols);
	assert_int_equal(symbols->len, 2);
}

/* Random formulas, each beside its true value at a number of points. */

enum {
	SYMBOLS = 3,
	POINTS = 24,
	KEPT = 14,
	ROUNDS = 1500
};

static const char *const names[SYMBOLS] = { "h", "past", "w" };

struct point {
	dim_t symbols[SYMBOLS];
	int64_t sizes[SYMBOLS];
};

struct sample {
	dim_t dim;
	bool defined[POINTS]; /* no step overflowed or divided by zero */
	wide_t value[POINTS];
};

enum operation {
	ADD,
	SUB,
	MUL,
	FLOORDIV,
	MOD,
	CEILDIV,
	MINIMUM,
	MAXIMUM,
	EXACT_DIV,
	OPERATIONS
};

static dim_t (*const operations[OPERATIONS])(dim_t, dim_t) = {
	dim_add,     dim_sub, dim_mul, dim_floordiv,  dim_mod,
	dim_ceildiv, dim_min, dim_max, dim_exact_div,
};

static bool compute(enum operation operation, wide_t a, wide_t b, wide_t *result)
{
	wide_t rest = b ? (a % b + b) % b : 0, down = b ? (a - rest) / b : 0;
	wide_t results[OPERATIONS] = {
		a + b, a - b, a * b, down, rest, down + (rest != 0), MIN(a, b), MAX(a, b), down,
	};

	*result = results[operation];
	if (b == 0 && operation >= FLOORDIV && operation != MINIMUM && operation != MAXIMUM)
		return false;
	return *result >= INT64_MIN && *result <= INT64_MAX;
}

static int64_t size_at(dim_t symbol, void *data)
{
	const struct point *point = data;
	int i = 0;

	while (point->symbols[i] != symbol)
		i++;
	return point->sizes[i];
}

static int64_t random_number(GRand *rand)
{
	static const int64_t extremes[] = {
		INT64_MAX, INT64_MIN, INT64_MIN + 1, INT64_MAX / 2, INT32_MAX, -((int64_t)1 << 32),
	};

	if (g_rand_int_range(rand, 0, 12) == 0)
		return extremes[g_rand_int_range(rand, 0, G_N_ELEMENTS(extremes))];
	return g_rand_int_range(rand, -6, 13);
}

static void choose_points(GRand *rand, struct point *points)
{
	for (int p = 0; p < POINTS; p++) {
		for (int i = 0; i < SYMBOLS; i++) {
			dim_t symbol = symbol_named(names[i], NULL);
			int64_t step = g_rand_int_range(rand, 0, p < 8 ? 3 : p < 16 ? 40 : 5000);
			bool top = p >= 20 && g_rand_boolean(rand);

			points[p].symbols[i] = symbol;
			points[p].sizes[i] =
				top ? MAX_SYMBOL_SIZE - step % 2 : dim_lower_bound(symbol) + step;
		}
	}
}

static struct sample leaf(dim_t dim, struct point *points)
{
	struct sample sample = { dim };

	for (int p = 0; p < POINTS; p++) {
		sample.defined[p] = true;
		sample.value[p] = dim_is_const(dim) ? dim : size_at(dim, &points[p]);
	}
	return sample;
}

static struct sample combine(enum operation operation, const struct sample *a,
			     const struct sample *b)
{
	struct sample sample = { operations[operation](a->dim, b->dim) };
	bool le = dim_proves_le(a->dim, b->dim), different = dim_proves_different(a->dim, b->dim);

	for (int p = 0; p < POINTS; p++) {
		if (!a->defined[p] || !b->defined[p])
			continue;
		assert_true(!le || a->value[p] <= b->value[p]);
		assert_true(!different || a->value[p] != b->value[p]);
		sample.defined[p] = compute(operation, a->value[p], b->value[p], &sample.value[p]);
		if (operation == EXACT_DIV && sample.dim != DIM_UNKNOWN && sample.defined[p])
			assert_true(sample.value[p] * b->value[p] == a->value[p]);
	}
	return sample;
}

/* Gives the number of points at which the formula could be evaluated. */
static int check_values(dim_t dim, const struct sample *sample, struct point *points)
{
	int checked = 0;

	for (int p = 0; p < POINTS; p++) {
		wide_t truth = sample->value[p];
		int64_t value;
		dim_t number;

		if (!sample->defined[p])
			continue;
		if (truth < dim_lower_bound(dim) || truth > dim_upper_bound(dim))
			fail_msg("%s leaves its bounds", format(dim));
		number = dim_substitute(dim, size_at, &points[p]);
		assert_true(number == DIM_UNKNOWN || number == truth);
		if (!dim_evaluate(dim, size_at, &points[p], &value))
			continue;
		if (value != truth)
			fail_msg("%s has the wrong value", format(dim));
		checked++;
	}
	return checked;
}

static dim_t swap_symbols(dim_t symbol, void *data)
{
	return symbol == parse("h") ? parse("w") : symbol == parse("w") ? parse("h") : symbol;
}

static void agrees_with_arithmetic(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	int made = 0, checked = 0, read_back = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct point points[POINTS];
		struct sample kept[KEPT];
		int count = SYMBOLS;

		choose_points(rand, points);
		for (int i = 0; i < SYMBOLS; i++)
			kept[i] = leaf(points[0].symbols[i], points);
		while (count < KEPT) {
			struct sample a = kept[g_rand_int_range(rand, 0, count)];
			struct sample b = g_rand_boolean(rand)
						  ? kept[g_rand_int_range(rand, 0, count)]
						  : leaf(random_number(rand), points);
			enum operation operation = g_rand_int_range(rand, 0, OPERATIONS);
			struct sample next = g_rand_int_range(rand, 0, 6)
						     ? combine(operation, &a, &b)
						     : combine(operation, &b, &a);
			dim_t swapped = dim_substitute(next.dim, swap_symbols, NULL);

			if (next.dim == DIM_UNKNOWN)
				continue;
			made++;
			checked += check_values(next.dim, &next, points);
			read_back += check_values(parse(format(next.dim)), &next, points);
			check_values(dim_substitute(swapped, swap_symbols, NULL), &next, points);
			kept[count++] = next;
		}
	}
	/* Giving up is allowed, but only for the few that overflow. */
	assert_true(checked > made * POINTS / 10 * 9);
	assert_true(read_back > checked / 100 * 99);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(simplifies),
		cmocka_unit_test(proves),
		cmocka_unit_test(refuses_what_is_no_formula),
		cmocka_unit_test(gives_up_past_the_limits),
		cmocka_unit_test(parts_may_pass_64_bits),
		cmocka_unit_test(decides_extremes),
		cmocka_unit_test(text_ignores_the_order_of_making),
		cmocka_unit_test(lists),
		cmocka_unit_test(agrees_with_arithmetic),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
