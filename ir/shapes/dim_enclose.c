/* Interval arithmetic on formulas, which interns nothing. */
#include "ir/shapes/dim_formula.h"

#include <math.h>

struct source {
	struct enclosure (*enclose_symbol)(dim_t symbol, void *data);
	void *data;
};

static const struct enclosure everything = { -INFINITY, INFINITY };

/* Doubles hold integers, and floor their quotients, exactly only so far. */
static struct enclosure checked(double low, double high)
{
	return fabs(low) < 0x1p52 && fabs(high) < 0x1p52 ? (struct enclosure){ low, high }
							 : everything;
}

static struct enclosure of_corners(double a, double b, double c, double d)
{
	if (isnan(a + b + c + d))
		return everything;
	return checked(fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)));
}

static struct enclosure enclose(dim_t dim, const struct source *source);

static struct enclosure enclose_sum(const struct formula *formula, const struct source *source)
{
	struct enclosure sum = { 0, 0 };

	for (int i = 0; i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		struct enclosure a = checked((double)term->coefficient, (double)term->coefficient);

		for (int j = 0; j < term->degree; j++) {
			struct enclosure b = enclose(atom_dim(term->atoms[j]), source);

			a = of_corners(a.low * b.low, a.low * b.high, a.high * b.low,
				       a.high * b.high);
		}
		sum = checked(sum.low + a.low, sum.high + a.high);
	}
	return sum;
}

static struct enclosure enclose_operands(const struct formula *atom, const struct source *source)
{
	struct enclosure a = enclose(atom->operands[0], source);

	for (int i = 1; i < atom->operand_count; i++) {
		struct enclosure b = enclose(atom->operands[i], source);

		if (atom->kind == FORMULA_MIN)
			a = checked(fmin(a.low, b.low), fmin(a.high, b.high));
		else if (atom->kind == FORMULA_MAX)
			a = checked(fmax(a.low, b.low), fmax(a.high, b.high));
		else if (b.low <= 0 && b.high >= 0)
			return everything;
		else
			a = of_corners(floor(a.low / b.low), floor(a.low / b.high),
				       floor(a.high / b.low), floor(a.high / b.high));
	}
	return a;
}

static struct enclosure enclose(dim_t dim, const struct source *source)
{
	if (!dim_is_formula(dim))
		return checked((double)dim, (double)dim);
	switch (formula_of(dim)->kind) {
	case FORMULA_SYMBOL:
		return source->enclose_symbol(dim, source->data);
	case FORMULA_SUM:
		return enclose_sum(formula_of(dim), source);
	default:
		return enclose_operands(formula_of(dim), source);
	}
}

struct enclosure
dim_enclose(dim_t dim, struct enclosure (*enclose_symbol)(dim_t symbol, void *data), void *data)
{
	return enclose(dim, &(struct source){ enclose_symbol, data });
}
