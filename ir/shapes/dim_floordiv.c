/*
 * Floor division. In the normal form of x//d for a number d, the divisor is at least 2 and shares
 * no factor with all of x's coefficients, those lie within d/2 of zero, the first that could have
 * either sign is positive, the constant is in [0, d), and no division in x can merge with this one.
 */
#include "ir/shapes/dim_formula.h"

static dim_t floordiv_atom(dim_t a, dim_t b)
{
	dim_t atom = dim_atom(FORMULA_FLOORDIV, (dim_t[]){ a, b }, 2);
	int64_t low = dim_lower_bound(atom);

	return low == dim_upper_bound(atom) && low != INT64_MIN && low != INT64_MAX ? dim_const(low)
										    : atom;
}

static void split_multiples(const struct poly *poly, int64_t divisor, struct poly *whole,
			    struct poly *rest)
{
	poly_clear(whole);
	poly_clear(rest);
	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		wide_t bias = term->degree > 0 ? (divisor - 1) / 2 : 0;
		wide_t times = floor_divide(term->coefficient + bias, divisor);

		poly_add_term(whole, term, times);
		poly_add_term(rest, term, term->coefficient - times * divisor);
	}
}

static bool leads_negative(const struct poly *poly, int64_t divisor)
{
	for (int i = 0; i < poly->count && poly->terms[i].degree > 0; i++)
		if (2 * (wide_t)poly->terms[i].coefficient != divisor)
			return poly->terms[i].coefficient < 0;
	return false;
}

/* The term that is plus or minus a division by a number, if there is just one. */
static const struct term *sole_inner_division(const struct poly *poly)
{
	const struct term *found = NULL;

	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		const struct formula *atom = term->degree == 1 ? dim_pool[term->atoms[0]] : NULL;

		if (!atom || ABS(term->coefficient) != 1 || atom->kind != FORMULA_FLOORDIV ||
		    !dim_is_const(atom->operands[1]))
			continue;
		if (found)
			return NULL;
		found = term;
	}
	return found;
}

/* (x//c + y)//d is (x + c*y)//(c*d), and -(x//c) is (c-1-x)//c. */
static dim_t merge_divisions(dim_t sum, const struct term *inner, int64_t divisor)
{
	dim_t atom = atom_dim(inner->atoms[0]);
	dim_t x = formula_of(atom)->operands[0], c = formula_of(atom)->operands[1];
	dim_t y = dim_sub(sum, dim_mul(inner->coefficient, atom));

	if (inner->coefficient < 0)
		x = dim_sub(c - 1, x);
	return dim_floordiv(dim_add(x, dim_mul(c, y)), dim_mul(c, divisor));
}

/* For a polynomial with no multiples of the divisor left in it. */
static dim_t divide_remainder(struct poly *rest, int64_t divisor)
{
	int64_t common = common_divisor(poly_stride(rest), divisor);
	const struct term *inner = sole_inner_division(rest);
	dim_t dim = poly_intern(rest), merged;

	if (!dim_is_formula(dim))
		return dim_floordiv(dim, divisor);
	if (common > 1) {
		dim = dim_exact_div(dim_sub(dim, poly_constant(rest) % common), common);
		return dim_floordiv(dim, divisor / common);
	}
	if (leads_negative(rest, divisor))
		return dim_sub(0, dim_floordiv(dim_sub(divisor - 1, dim), divisor));
	if (inner && (merged = merge_divisions(dim, inner, divisor)) != DIM_UNKNOWN)
		return merged;
	return floordiv_atom(dim, divisor);
}

static dim_t divide_by_number(dim_t a, int64_t divisor)
{
	struct poly poly, whole, rest;

	poly_load(&poly, a);
	split_multiples(&poly, divisor, &whole, &rest);
	return dim_add(poly_intern(&whole), divide_remainder(&rest, divisor));
}

/* Also leaves the divisor starting with a positive term. */
static void cancel_common_factors(dim_t *a, dim_t *b)
{
	struct factors factors;
	struct poly poly;
	int64_t common;

	dim_factor(*b, &factors);
	for (int i = 0; i < factors.count; i++) {
		dim_t quotient = dim_exact_div(*a, factors.at[i]);

		if (quotient != DIM_UNKNOWN) {
			*a = quotient;
			*b = dim_exact_div(*b, factors.at[i]);
		}
	}
	poly_load(&poly, *a);
	common = common_divisor(poly_stride(&poly), poly_constant(&poly));
	common = common_divisor(common, factors.number);
	common = dim_const(factors.number < 0 ? -common : common);
	*a = dim_exact_div(*a, common);
	*b = dim_exact_div(*b, common);
}

static dim_t divide_by_formula(dim_t a, dim_t b)
{
	dim_t whole = dim_exact_div(a, b), rest;

	if (whole != DIM_UNKNOWN)
		return whole;
	cancel_common_factors(&a, &b);
	if (a == DIM_UNKNOWN || !dim_is_formula(b))
		return dim_floordiv(a, b);
	if (part_proves_le(0, a) && part_proves_le(dim_add(a, 1), b))
		return 0;
	if (dim_long_divide(a, b, &whole, &rest) && dim_term_count(rest) < dim_term_count(a))
		return dim_add(whole, dim_floordiv(rest, b));
	return floordiv_atom(a, b);
}

static dim_t divide(dim_t a, dim_t b)
{
	if (!dim_is_const(b))
		return divide_by_formula(a, b);
	return b < 0 ? dim_floordiv(dim_sub(0, a), dim_sub(0, b)) : divide_by_number(a, b);
}

dim_t dim_floordiv(dim_t a, dim_t b)
{
	if (b == 0 || b == 1)
		return b ? a : DIM_UNKNOWN;
	if (dim_is_const(a) && dim_is_const(b))
		return dim_of_wide(floor_divide(a, b));
	return dim_cached(divide, a, b);
}

dim_t dim_mod(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b) && b != 0)
		return dim_of_wide(a - b * floor_divide(a, b));
	return dim_sub(a, dim_mul(b, dim_floordiv(a, b)));
}

dim_t dim_ceildiv(dim_t a, dim_t b)
{
	dim_t exact;

	if (dim_is_const(a) && dim_is_const(b) && b != 0)
		return dim_of_wide(-floor_divide(-(wide_t)a, b));
	exact = dim_exact_div(a, b);
	if (exact != DIM_UNKNOWN)
		return exact;
	if (dim_lower_bound(b) >= 0)
		return dim_add(dim_floordiv(dim_sub(a, 1), b), 1);
	return dim_sub(0, dim_floordiv(dim_sub(0, a), b));
}
