/*
 * Solves a relation in one symbol. Along a progression n = first + period*k, with a period that the
 * divisors go into, a formula is a polynomial in k between the places where a min or max changes
 * sides. So each progression is split until the relation is decided for a whole piece, by that
 * polynomial or by plain bounds. The period grows when a division is what stands in the way.
 */
#include "ir/shapes/dim_formula.h"
#include "ir/shapes/solve/relation.h"

enum {
	MAX_POWER = 3,
	PIECES_PER_REMAINDER = 160,
	PIECES_AT_MOST = 1 << 17
};

/* Numbers are cut off here, and a bound that reaches it is no bound. */
#define HUGE_NUMBER ((wide_t)1 << 120)

struct piece {
	int64_t first, period, steps; /* k goes from 0 to steps */
	int64_t wanted;               /* a factor by which the period falls short, or 1 */
	bool divides_by_zero;
};

/* How a formula runs along a piece. */
struct curve {
	wide_t low, high;
	bool exact;
	wide_t by_power[MAX_POWER + 1]; /* of k, if exact */
};

static const struct curve anything = { -HUGE_NUMBER, HUGE_NUMBER };

static bool is_huge(wide_t number)
{
	return ABS(number) >= HUGE_NUMBER;
}

static wide_t times(wide_t a, wide_t b)
{
	wide_t product;

	if (__builtin_mul_overflow(a, b, &product))
		return (a < 0) == (b < 0) ? HUGE_NUMBER : -HUGE_NUMBER;
	return CLAMP(product, -HUGE_NUMBER, HUGE_NUMBER);
}

static struct curve flat(wide_t number)
{
	return (struct curve){ number, number, true, { number } };
}

/* Tightens the bounds by the polynomial, or the reverse. */
static struct curve settle(struct curve curve, const struct piece *piece)
{
	wide_t low = curve.by_power[0], high = low, power = 1;

	if (is_huge(curve.low) || is_huge(curve.high))
		return anything;
	for (int i = 0; curve.exact && i <= MAX_POWER; i++) {
		wide_t reach = times(curve.by_power[i], power);

		curve.exact = !is_huge(curve.by_power[i]) && !is_huge(reach);
		if (i > 0)
			*(reach < 0 ? &low : &high) += reach;
		power *= piece->steps;
	}
	if (curve.exact) {
		curve.low = MAX(curve.low, low);
		curve.high = MIN(curve.high, high);
	}
	return curve.low == curve.high ? flat(curve.low) : curve;
}

static struct curve add(struct curve a, struct curve b, const struct piece *piece)
{
	struct curve sum = { a.low + b.low, a.high + b.high, a.exact && b.exact };

	if (is_huge(a.low) || is_huge(b.low))
		return anything;
	for (int i = 0; sum.exact && i <= MAX_POWER; i++)
		sum.by_power[i] = a.by_power[i] + b.by_power[i];
	return settle(sum, piece);
}

static struct curve between(wide_t a, wide_t b, wide_t c, wide_t d)
{
	return (struct curve){ MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d)) };
}

static struct curve multiply(struct curve a, struct curve b, const struct piece *piece)
{
	struct curve product = between(times(a.low, b.low), times(a.low, b.high),
				       times(a.high, b.low), times(a.high, b.high));

	product.exact = a.exact && b.exact;
	for (int i = 0; product.exact && i <= MAX_POWER; i++) {
		for (int j = 0; j <= MAX_POWER; j++) {
			wide_t part = times(a.by_power[i], b.by_power[j]);

			if (part != 0 && (i + j > MAX_POWER || is_huge(part)))
				product.exact = false;
			else if (part != 0)
				product.by_power[i + j] += part;
		}
	}
	return settle(product, piece);
}

static struct curve subtract(struct curve a, struct curve b, const struct piece *piece)
{
	return add(a, multiply(b, flat(-1), piece), piece);
}

static struct curve divide(struct curve a, struct curve b, struct piece *piece)
{
	struct curve quotient;

	piece->divides_by_zero |= b.low == 0 && b.high == 0;
	if ((b.low <= 0 && b.high >= 0) || is_huge(a.low))
		return anything;
	quotient = between(floor_divide(a.low, b.low), floor_divide(a.low, b.high),
			   floor_divide(a.high, b.low), floor_divide(a.high, b.high));
	if (!a.exact || b.low != b.high || quotient.low == quotient.high)
		return settle(quotient, piece);
	quotient.exact = true;
	for (int i = 0; i <= MAX_POWER && quotient.exact; i++) {
		wide_t rest = a.by_power[i] % b.low;

		quotient.by_power[i] = floor_divide(a.by_power[i], b.low);
		quotient.exact = i == 0 || rest == 0;
		if (!quotient.exact && piece->wanted == 1 && ABS(b.low) < INT64_MAX)
			piece->wanted =
				(int64_t)ABS(b.low) / common_divisor((int64_t)rest, (int64_t)b.low);
	}
	return settle(quotient, piece);
}

static struct curve extreme(enum formula_kind kind, struct curve a, struct curve b,
			    const struct piece *piece)
{
	struct curve gap = subtract(a, b, piece), either = { 0 };
	bool least = kind == FORMULA_MIN;

	if (gap.high <= 0 || gap.low >= 0)
		return (gap.high <= 0) == least ? a : b;
	either.low = (a.low < b.low) == least ? a.low : b.low;
	either.high = (a.high < b.high) == least ? a.high : b.high;
	return settle(either, piece);
}

static struct curve follow(dim_t dim, struct piece *piece)
{
	const struct formula *formula;
	struct curve curve = flat(0);

	if (!dim_is_formula(dim))
		return dim == DIM_UNKNOWN ? anything : flat(dim);
	formula = formula_of(dim);
	if (formula->kind == FORMULA_SYMBOL)
		return settle((struct curve){ piece->first,
					      piece->first + piece->period * piece->steps,
					      true,
					      { piece->first, piece->period } },
			      piece);
	for (int i = 0; i < formula->operand_count; i++) {
		struct curve operand = follow(formula->operands[i], piece);

		if (i == 0)
			curve = operand;
		else if (formula->kind == FORMULA_FLOORDIV)
			curve = divide(curve, operand, piece);
		else
			curve = extreme(formula->kind, curve, operand, piece);
	}
	for (int i = 0; formula->kind == FORMULA_SUM && i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		struct curve product = flat(term->coefficient);

		for (int j = 0; j < term->degree; j++)
			product = multiply(product, follow(atom_dim(term->atoms[j]), piece), piece);
		curve = add(curve, product, piece);
	}
	return curve;
}

static enum truth are_equal(struct curve a, struct curve b, const struct piece *piece)
{
	struct curve gap = subtract(a, b, piece);

	if (gap.low > 0 || gap.high < 0)
		return TRUTH_NEVER;
	return gap.low == gap.high ? TRUTH_ALWAYS : TRUTH_UNDECIDED;
}

static enum truth decide(struct relation relation, struct piece *piece)
{
	struct curve a = follow(relation.a, piece), b = follow(relation.b, piece), gap;
	enum truth truth, a_one, b_one;

	if (relation.kind == DEMAND_MULTIPLE)
		b = multiply(divide(a, b, piece), b, piece);
	if (piece->divides_by_zero)
		return TRUTH_ALWAYS;
	if (relation.kind == DEMAND_AT_MOST) {
		gap = subtract(a, b, piece);
		return gap.high <= 0 ? TRUTH_ALWAYS : gap.low > 0 ? TRUTH_NEVER : TRUTH_UNDECIDED;
	}
	truth = are_equal(a, b, piece);
	if (relation.kind != DEMAND_BROADCAST)
		return truth;
	a_one = are_equal(a, flat(1), piece);
	b_one = are_equal(b, flat(1), piece);
	return MAX(truth, MAX(a_one, b_one));
}

struct search {
	struct relation relation;
	struct size_set *found;
	int pieces_left, pieces_left_here;
	int64_t wanted; /* by the longest piece that was undecided */
};

static bool search_piece(struct search *search, int64_t first, int64_t steps)
{
	int64_t period = search->found->period;

	for (;;) {
		struct piece piece = { first, period, steps, 1 };
		enum truth truth = decide(search->relation, &piece);
		/* Most of what happens, happens at small sizes. */
		int64_t head = MIN(steps / 2, first / period + 8);

		if (--search->pieces_left < 0 || --search->pieces_left_here < 0)
			return false;
		if (truth == TRUTH_ALWAYS)
			size_set_add(search->found, first, first + period * steps);
		if (truth != TRUTH_UNDECIDED)
			return true;
		if (search->wanted == 1)
			search->wanted = piece.wanted;
		if (steps == 0 || !search_piece(search, first, head))
			return false;
		first += period * (head + 1);
		steps -= head + 1;
	}
}

static bool search_all(struct search *search, dim_t symbol, int pieces_each)
{
	int64_t low = dim_lower_bound(symbol), high = dim_upper_bound(symbol);
	int64_t period = search->found->period;

	for (int64_t remainder = 0; remainder < period; remainder++) {
		int64_t first = low + (remainder - low % period + period) % period;

		search->pieces_left_here = pieces_each;
		search->wanted = 1;
		if (first <= high && !search_piece(search, first, (high - first) / period))
			return false;
	}
	return true;
}

struct size_set *relation_solve(struct relation relation, dim_t symbol)
{
	struct search search = { relation, .pieces_left = PIECES_AT_MOST };
	int pieces_each = PIECES_PER_REMAINDER;
	int64_t period = 1;

	if (dim_lower_bound(symbol) < 0)
		return NULL;
	for (;;) {
		g_autoptr(SizeSet) found = size_set_new(period);

		search.found = found;
		if (search_all(&search, symbol, pieces_each))
			return g_steal_pointer(&found);
		if (search.wanted > 1 && search.wanted <= MAX_SIZE_PERIOD / period)
			period *= search.wanted;
		else if (pieces_each == PIECES_PER_REMAINDER)
			pieces_each *= 32; /* as for the divisors of a number */
		else
			return NULL;
	}
}
