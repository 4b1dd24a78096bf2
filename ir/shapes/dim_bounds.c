/*
 * Bounds, and the proofs that rest on them. Adding up the terms' ranges is right but blind to terms
 * that move together, as in h - h//2. So a search also replaces one atom at a time by something
 * that can only make the whole smaller, until like terms cancel. It takes a fixed number of steps
 * at most.
 */
#include "ir/shapes/dim_formula.h"

#define NO_LOW INT64_MIN
#define NO_HIGH INT64_MAX

enum {
	SEARCH_STEPS = 96
};

struct range {
	int64_t low, high;
};

static int64_t saturate(wide_t number)
{
	return (int64_t)CLAMP(number, INT64_MIN, INT64_MAX);
}

static struct range range_of(dim_t dim)
{
	return (struct range){ dim_lower_bound(dim), dim_upper_bound(dim) };
}

/* One more than NO_HIGH, so that it still saturates once negated. */
static wide_t widen_high(int64_t high)
{
	return (wide_t)high + (high == NO_HIGH);
}

static int64_t negate_low(int64_t low)
{
	return saturate(-(wide_t)low);
}

static struct range range_around(wide_t a, wide_t b, wide_t c, wide_t d)
{
	return (struct range){ saturate(MIN(MIN(a, b), MIN(c, d))),
			       saturate(MAX(MAX(a, b), MAX(c, d))) };
}

static struct range range_product(struct range a, struct range b)
{
	wide_t a_high = widen_high(a.high), b_high = widen_high(b.high);

	return range_around((wide_t)a.low * b.low, a.low * b_high, a_high * b.low, a_high * b_high);
}

static struct range range_quotient(struct range a, struct range b)
{
	struct range result;

	if (b.low < 0 || b.high < 1)
		return range_product(a, (struct range){ -1, 1 });
	b.low = MAX(b.low, 1);
	result = range_around(floor_divide(a.low, b.low), floor_divide(a.high, b.low),
			      floor_divide(a.low, widen_high(b.high)),
			      floor_divide(a.high, widen_high(b.high)));
	if (a.low == NO_LOW)
		result.low = NO_LOW;
	if (a.high == NO_HIGH)
		result.high = NO_HIGH;
	return result;
}

static struct range atom_range(const struct formula *atom)
{
	struct range range;

	if (atom->kind == FORMULA_SYMBOL)
		return (struct range){ atom->symbol->min, MIN(atom->symbol->max, MAX_SYMBOL_SIZE) };
	range = range_of(atom->operands[0]);
	if (atom->kind == FORMULA_FLOORDIV)
		return range_quotient(range, range_of(atom->operands[1]));
	for (int i = 1; i < atom->operand_count; i++) {
		struct range next = range_of(atom->operands[i]);

		if ((next.low < range.low) == (atom->kind == FORMULA_MIN))
			range.low = next.low;
		if ((next.high < range.high) == (atom->kind == FORMULA_MIN))
			range.high = next.high;
	}
	return range;
}

static int64_t sum_of_lows(const struct poly *poly)
{
	wide_t sum = 0;

	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		struct range range = { term->coefficient, term->coefficient };

		for (int i = 0; i < term->degree; i++)
			range = range_product(range, range_of(atom_dim(term->atoms[i])));
		if (range.low == NO_LOW)
			return NO_LOW;
		sum += range.low;
	}
	return saturate(sum);
}

/* The bits of the symbols that occur in several terms, if the terms differ in sign. */
static uint64_t opposed_symbols(const struct poly *poly)
{
	uint64_t seen = 0, shared = 0;
	bool opposed = false;

	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		uint64_t bits = 0;

		for (int i = 0; i < term->degree; i++) {
			bits |= dim_pool[term->atoms[i]]->symbol_bits;
			opposed |= (term->coefficient < 0) != (poly->terms[0].coefficient < 0) ||
				   dim_lower_bound(atom_dim(term->atoms[i])) < 0;
		}
		shared |= seen & bits;
		seen |= bits;
	}
	return opposed ? shared : 0;
}

static int64_t search_low(const struct poly *poly, int *steps);

/* A polynomial seen as multiplier*atom + rest. */
struct pivot {
	const struct formula *atom;
	struct poly multiplier, rest;
	int sign; /* of the multiplier, which may also be zero; 0 if it is not known */
};

static int sign_of(struct poly *poly, int *steps)
{
	bool negative;

	if (search_low(poly, steps) >= 0)
		return 1;
	poly_negate(poly);
	negative = search_low(poly, steps) >= 0;
	poly_negate(poly);
	return -negative;
}

/* A lower bound of multiplier*value + scale*rest. */
static int64_t low_with(const struct poly *multiplier, const struct poly *value,
			const struct poly *rest, int64_t scale, int *steps)
{
	struct poly sum;

	poly_clear(&sum);
	poly_add_scaled(&sum, rest, scale);
	poly_add_product(&sum, multiplier, value);
	return search_low(&sum, steps);
}

static int64_t low_at(const struct pivot *pivot, dim_t dim, int *steps)
{
	struct poly value;

	poly_load(&value, dim);
	return low_with(&pivot->multiplier, &value, &pivot->rest, 1, steps);
}

/* The atom equals one of its operands; with the right sign, each of them gives a bound. */
static int64_t low_by_cases(const struct pivot *pivot, int *steps)
{
	bool each_bounds = pivot->sign == (pivot->atom->kind == FORMULA_MAX ? 1 : -1);
	int64_t best = each_bounds ? NO_LOW : NO_HIGH;

	for (int i = 0; i < pivot->atom->operand_count; i++) {
		int64_t low = low_at(pivot, pivot->atom->operands[i], steps);

		best = each_bounds ? MAX(best, low) : MIN(best, low);
	}
	return best;
}

/* For a positive b, the product b*(a//b) lies between a-b+1 and a. */
static int64_t low_by_relaxing(const struct pivot *pivot, int *steps)
{
	dim_t a = pivot->atom->operands[0], b = pivot->atom->operands[1];
	struct poly value, divisor, times;
	int64_t low;

	if (dim_lower_bound(b) < 0)
		return NO_LOW;
	poly_load(&value, a);
	if (pivot->sign > 0) {
		poly_load(&divisor, b);
		poly_add_scaled(&value, &divisor, -1);
		poly_add_number(&value, 1);
	}
	if (dim_is_const(b)) {
		low = low_with(&pivot->multiplier, &value, &pivot->rest, b, steps);
		return low == NO_LOW ? NO_LOW : (int64_t)-floor_divide(-low, b);
	}
	poly_load(&times, dim_exact_div(poly_intern(&pivot->multiplier), b));
	if (!times.failed)
		return low_with(&times, &value, &pivot->rest, 1, steps);
	return pivot->sign < 0 && dim_lower_bound(a) >= 0 ? low_at(pivot, a, steps) : NO_LOW;
}

static int64_t low_at_end(const struct pivot *pivot, int *steps)
{
	dim_t atom = pivot->atom->dim;
	int64_t end = pivot->sign > 0 ? dim_lower_bound(atom) : dim_upper_bound(atom);

	return end == NO_LOW || end == NO_HIGH ? NO_LOW : low_at(pivot, dim_const(end), steps);
}

/* Splitting into cases that must all hold loses nothing, so it goes first; then outer atoms. */
static int urgency(const struct formula *atom, int64_t coefficient)
{
	if (atom->kind == (coefficient > 0 ? FORMULA_MIN : FORMULA_MAX))
		return 2 * (MAX_FORMULA_DEPTH + atom->depth);
	return 2 * atom->depth + (coefficient > 0);
}

enum {
	MAX_PIVOTS = 3
};

/* The most urgent atom that has one of the symbols and is not among those tried; 0 if none. */
static uint32_t choose_atom(const struct poly *poly, uint64_t symbols, const uint32_t *tried)
{
	uint32_t chosen = 0;
	int best = -1;

	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		for (int i = 0; i < term->degree; i++) {
			const struct formula *atom = dim_pool[term->atoms[i]];
			bool eligible = atom->symbol_bits & symbols;

			for (int j = 0; j < MAX_PIVOTS; j++)
				eligible &= tried[j] != term->atoms[i];
			if (eligible && urgency(atom, term->coefficient) > best) {
				best = urgency(atom, term->coefficient);
				chosen = term->atoms[i];
			}
		}
	}
	return chosen;
}

static int64_t low_by_pivot(const struct poly *poly, uint64_t symbols, int *steps)
{
	uint32_t tried[MAX_PIVOTS] = { 0 };
	struct pivot pivot;

	for (int i = 0; i < MAX_PIVOTS && (tried[i] = choose_atom(poly, symbols, tried)); i++) {
		int64_t low = NO_LOW, at_end;

		pivot.atom = dim_pool[tried[i]];
		poly_split(poly, tried[i], &pivot.multiplier, &pivot.rest);
		pivot.sign = sign_of(&pivot.multiplier, steps);
		if (pivot.atom->kind == FORMULA_MIN || pivot.atom->kind == FORMULA_MAX)
			return low_by_cases(&pivot, steps);
		if (!pivot.sign)
			continue;
		if (pivot.atom->kind == FORMULA_FLOORDIV)
			low = low_by_relaxing(&pivot, steps);
		at_end = low_at_end(&pivot, steps);
		return MAX(low, at_end);
	}
	return NO_LOW;
}

static int64_t search_low(const struct poly *poly, int *steps)
{
	int64_t plain, low, stride, constant;
	uint64_t symbols;

	if (poly->failed)
		return NO_LOW;
	plain = sum_of_lows(poly);
	symbols = opposed_symbols(poly);
	if (!symbols || --*steps < 0)
		return plain;
	low = low_by_pivot(poly, symbols, steps);
	if (low <= plain)
		return plain;

	/* The polynomial moves in whole strides from its constant. */
	stride = poly_stride(poly);
	constant = poly_constant(poly);
	return saturate(constant - stride * floor_divide((wide_t)constant - low, stride));
}

/* The range that follows from those of the formula's factors, if it has several. */
static struct range range_by_factors(dim_t dim)
{
	struct factors factors;
	struct range range;

	dim_factor(dim, &factors);
	if (factors.count < 2)
		return (struct range){ NO_LOW, NO_HIGH };
	range = (struct range){ factors.number, factors.number };
	for (int i = 0; i < factors.count; i++)
		range = range_product(range, range_of(factors.at[i]));
	return range;
}

/* A lower bound of the sum times the sign. */
static int64_t signed_low(dim_t dim, int sign)
{
	int steps = SEARCH_STEPS;
	struct range range;
	struct poly poly;
	int64_t low;

	poly_load(&poly, dim);
	if (sign < 0)
		poly_negate(&poly);
	low = search_low(&poly, &steps);
	if (steps == SEARCH_STEPS)
		return low;
	if (poly.terms[0].degree < 2) {
		int64_t periodic = dim_periodic_low(dim, sign);

		return MAX(low, periodic);
	}
	range = range_product(range_by_factors(dim), (struct range){ sign, sign });
	return MAX(low, range.low);
}

int64_t dim_lower_bound(dim_t dim)
{
	struct formula *formula;

	if (!dim_is_formula(dim))
		return dim == DIM_UNKNOWN ? NO_LOW : dim;
	formula = formula_of(dim);
	if (!formula->has_low) {
		formula->low =
			formula->kind == FORMULA_SUM ? signed_low(dim, 1) : atom_range(formula).low;
		formula->has_low = true;
	}
	return formula->low;
}

int64_t dim_upper_bound(dim_t dim)
{
	struct formula *formula;

	if (!dim_is_formula(dim))
		return dim == DIM_UNKNOWN ? NO_HIGH : dim;
	formula = formula_of(dim);
	if (!formula->has_high) {
		formula->high = formula->kind == FORMULA_SUM ? negate_low(signed_low(dim, -1))
							     : atom_range(formula).high;
		formula->has_high = true;
	}
	return formula->high;
}

static int64_t sample_size(dim_t symbol, void *spread)
{
	int64_t step = formula_of(symbol)->hash % *(const int64_t *)spread;

	return MIN(dim_lower_bound(symbol) + (wide_t)step, dim_upper_bound(symbol));
}

/* Most claims are false, and trying a few sizes is far cheaper than a search that fails. */
static bool has_counterexample(dim_t a, dim_t b)
{
	for (int64_t spread = 1; spread < 100000; spread *= 37) {
		int64_t low, high;

		if (dim_evaluate(a, sample_size, &spread, &low) &&
		    dim_evaluate(b, sample_size, &spread, &high) && low > high)
			return true;
	}
	return false;
}

/* 1 or 0, so that the answer can be cached. */
static dim_t proves_by_gap(dim_t a, dim_t b)
{
	return !has_counterexample(a, b) && dim_lower_bound(dim_sub(b, a)) >= 0;
}

bool part_proves_le(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return a <= b;
	if (a == b)
		return a != DIM_UNKNOWN;
	int64_t high = dim_upper_bound(a), low = dim_lower_bound(b);

	if (high <= low && high != NO_HIGH && low != NO_LOW)
		return true;
	return dim_is_formula(a) && dim_is_formula(b) && dim_cached(proves_by_gap, a, b) == 1;
}

bool dim_proves_le(dim_t a, dim_t b)
{
	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return false;
	return a == INT64_MIN || b == INT64_MAX || part_proves_le(a, b);
}

bool dim_proves_different(dim_t a, dim_t b)
{
	struct poly poly;
	dim_t gap;

	if (a == b || (dim_is_const(a) && dim_is_const(b)))
		return a != b;
	if (dim_upper_bound(a) < dim_lower_bound(b) || dim_upper_bound(b) < dim_lower_bound(a))
		return true;
	gap = dim_sub(a, b);
	if (dim_lower_bound(gap) > 0 || dim_upper_bound(gap) < 0)
		return true;
	poly_load(&poly, gap);
	return poly_stride(&poly) > 1 && poly_constant(&poly) % poly_stride(&poly) != 0;
}
