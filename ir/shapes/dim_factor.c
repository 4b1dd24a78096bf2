/*
 * Recovers the product that a polynomial was multiplied out from. A factor that lacks some atom, or
 * that occurs twice, also divides the derivative by that atom, which is of lower degree. So the
 * derivative's factors are the guesses, and division checks them.
 */
#include "ir/shapes/dim_formula.h"

void dim_guess_factors(dim_t dim, struct factors *guesses)
{
	struct poly poly, multiplier, rest, derivative;
	uint32_t atom;

	*guesses = (struct factors){ .number = 1 };
	if (!dim_is_formula(dim) || formula_of(dim)->terms[0].degree < 2)
		return;
	atom = formula_of(dim)->terms[0].atoms[0];
	poly_load(&poly, dim);
	poly_split(&poly, atom, &multiplier, &rest);
	poly_clear(&derivative);
	for (int i = 0; i < multiplier.count; i++) {
		const struct term *term = &multiplier.terms[i];
		int power = 1;

		for (int j = 0; j < term->degree; j++)
			power += term->atoms[j] == atom;
		poly_add_term(&derivative, term, (wide_t)term->coefficient * power);
	}
	dim = poly_intern(&derivative);
	if (dim_is_formula(dim))
		dim_factor(dim, guesses);
}

/* Gives what is left. */
static dim_t take_factor(dim_t dim, dim_t factor, struct factors *factors)
{
	dim_t quotient;

	while ((quotient = dim_exact_div(dim, factor)) != DIM_UNKNOWN) {
		factors->at[factors->count++] = factor;
		dim = quotient;
	}
	return dim;
}

void dim_factor(dim_t dim, struct factors *factors)
{
	const struct term *first = formula_of(dim)->terms;
	struct factors guesses;
	struct poly poly;
	int64_t content;

	poly_load(&poly, dim);
	content = common_divisor(poly_stride(&poly), poly_constant(&poly));
	*factors = (struct factors){ .number = first->coefficient < 0 ? -content : content };
	for (int i = 0; i < poly.count; i++)
		poly.terms[i].coefficient /= factors->number;
	dim = poly_intern(&poly);

	for (int i = 0; i < first->degree; i++)
		dim = take_factor(dim, atom_dim(first->atoms[i]), factors);
	dim_guess_factors(dim, &guesses);
	for (int i = 0; i < guesses.count; i++)
		dim = take_factor(dim, guesses.at[i], factors);
	if (dim != 1)
		factors->at[factors->count++] = dim;
}
