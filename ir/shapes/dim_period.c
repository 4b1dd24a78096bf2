/*
 * Sums and divisions by numbers of one symbol rise by the same amount in every period, so one
 * period tells their least value exactly.
 */
#include "ir/shapes/dim_formula.h"

enum {
	MAX_PERIOD = 256
};

/* A multiple of the formula's period. 0 if it has none, a long one, or a second symbol. */
static int64_t period_of(dim_t dim, dim_t *symbol)
{
	const struct formula *formula = formula_of(dim);
	int64_t period = 1;

	if (formula->kind == FORMULA_SYMBOL) {
		if (*symbol == DIM_UNKNOWN)
			*symbol = dim;
		return *symbol == dim;
	}
	if (formula->kind == FORMULA_FLOORDIV) {
		dim_t divisor = formula->operands[1];

		if (divisor < 1 || divisor > MAX_PERIOD || !dim_is_formula(formula->operands[0]))
			return 0;
		period = divisor * period_of(formula->operands[0], symbol);
		return period <= MAX_PERIOD ? period : 0;
	}
	for (int i = 0; i < formula->term_count && formula->terms[i].degree > 0; i++) {
		const struct term *term = &formula->terms[i];
		int64_t own = term->degree == 1 ? period_of(atom_dim(term->atoms[0]), symbol) : 0;

		if (!own)
			return 0;
		period *= own / common_divisor(own, period);
		if (period > MAX_PERIOD)
			return 0;
	}
	return period;
}

int64_t dim_periodic_low(dim_t dim, int sign)
{
	dim_t symbol = DIM_UNKNOWN;
	int64_t period = formula_of(dim)->has_extreme ? 0 : period_of(dim, &symbol);
	wide_t first = 0, least = INT64_MAX, last = 0;

	if (!period || dim_lower_bound(symbol) < 0 || dim_lower_bound(symbol) > MAX_SYMBOL_SIZE)
		return INT64_MIN;
	for (int64_t step = 0; step <= period; step++) {
		int64_t value;

		if (!dim_evaluate_at(dim, dim_lower_bound(symbol) + step, &value))
			return INT64_MIN;
		last = (wide_t)value * sign;
		first = step ? first : last;
		least = MIN(least, last);
	}
	return last >= first ? (int64_t)least : INT64_MIN;
}
