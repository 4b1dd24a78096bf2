/* Adding, multiplying and dividing polynomials. */
#include "ir/shapes/dim_formula.h"

#include <string.h>

static const struct term unit = { .coefficient = 1 };

void poly_load(struct poly *poly, dim_t dim)
{
	poly_clear(poly);
	if (dim_is_const(dim)) {
		poly_add_number(poly, dim);
	} else if (dim == DIM_UNKNOWN) {
		poly->failed = true;
	} else {
		poly->count = formula_of(dim)->term_count;
		memcpy(poly->terms, formula_of(dim)->terms, sizeof unit * poly->count);
	}
}

/* Where the term is or belongs. Terms mostly arrive in order, so the search starts at the end. */
static int find_term(const struct poly *poly, const struct term *term, bool *found)
{
	int place = poly->count, order = 1;

	while (place > 0 && (order = term_compare(&poly->terms[place - 1], term)) > 0)
		place--;
	*found = order == 0;
	return place - *found;
}

void poly_add_term(struct poly *sum, const struct term *term, wide_t coefficient)
{
	struct term *place;
	size_t after;
	bool found;

	if (sum->failed || coefficient == 0)
		return;
	place = sum->terms + find_term(sum, term, &found);
	after = sum->terms + sum->count - place;
	if (found)
		coefficient += place->coefficient;
	if (ABS(coefficient) > INT64_MAX || (!found && sum->count == MAX_FORMULA_TERMS)) {
		sum->failed = true;
	} else if (coefficient == 0) {
		memmove(place, place + 1, sizeof unit * (after - 1));
		sum->count--;
	} else {
		if (!found) {
			memmove(place + 1, place, sizeof unit * after);
			*place = *term;
			sum->count++;
		}
		place->coefficient = (int64_t)coefficient;
	}
}

void poly_add_number(struct poly *sum, wide_t number)
{
	poly_add_term(sum, &unit, number);
}

/* Adds poly*by*scale, where only the atoms of `by` count. */
static void add_multiple(struct poly *sum, const struct poly *poly, const struct term *by,
			 int64_t scale)
{
	sum->failed |= poly->failed;
	for (const struct term *term = poly->terms;
	     term < poly->terms + poly->count && !sum->failed; term++) {
		struct term product = { .degree = term->degree + by->degree };

		if (product.degree > MAX_FORMULA_DEGREE) {
			sum->failed = true;
			return;
		}
		for (int i = 0, j = 0; i + j < product.degree;) {
			bool left = j == by->degree ||
				    (i < term->degree && dim_compare(atom_dim(term->atoms[i]),
								     atom_dim(by->atoms[j])) <= 0);
			int place = i + j;

			product.atoms[place] = left ? term->atoms[i++] : by->atoms[j++];
		}
		poly_add_term(sum, &product, (wide_t)term->coefficient * scale);
	}
}

void poly_add_scaled(struct poly *sum, const struct poly *poly, int64_t scale)
{
	add_multiple(sum, poly, &unit, scale);
}

void poly_add_product(struct poly *sum, const struct poly *a, const struct poly *b)
{
	sum->failed |= a->failed || b->failed;
	for (int i = 0; i < b->count; i++)
		add_multiple(sum, a, &b->terms[i], b->terms[i].coefficient);
}

void poly_negate(struct poly *poly)
{
	for (int i = 0; i < poly->count; i++)
		poly->terms[i].coefficient = -poly->terms[i].coefficient;
}

int64_t poly_coefficient(const struct poly *poly, const struct term *like)
{
	bool found;
	int place = find_term(poly, like, &found);

	return found ? poly->terms[place].coefficient : 0;
}

int64_t poly_constant(const struct poly *poly)
{
	return poly_coefficient(poly, &unit);
}

int64_t poly_stride(const struct poly *poly)
{
	int64_t stride = 0;

	for (int i = 0; i < poly->count && poly->terms[i].degree > 0; i++)
		stride = common_divisor(poly->terms[i].coefficient, stride);
	return stride;
}

/* Divides the atoms only. False if `by` has one that the term lacks. */
static bool cancel_atoms(const struct term *term, const struct term *by, struct term *quotient)
{
	int cancelled = 0;

	*quotient = unit;
	for (int i = 0; i < term->degree; i++) {
		if (cancelled < by->degree && term->atoms[i] == by->atoms[cancelled])
			cancelled++;
		else
			quotient->atoms[quotient->degree++] = term->atoms[i];
	}
	return cancelled == by->degree;
}

void poly_split(const struct poly *poly, uint32_t atom, struct poly *multiplier, struct poly *rest)
{
	struct term by = { 1, 1, { atom } }, quotient;

	poly_clear(multiplier);
	poly_clear(rest);
	multiplier->failed = rest->failed = poly->failed;
	for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
		if (cancel_atoms(term, &by, &quotient))
			poly_add_term(multiplier, &quotient, term->coefficient);
		else
			poly_add_term(rest, term, term->coefficient);
	}
}

/* Cancelling a term disturbs only later ones, so one sweep does it. */
static bool long_divide(dim_t a, dim_t b, bool exactly, struct poly *quotient, struct poly *rest)
{
	struct poly divisor;

	poly_load(rest, a);
	poly_load(&divisor, b);
	poly_clear(quotient);
	if (divisor.count == 0)
		return false;
	for (int i = 0; i < rest->count && !rest->failed && !quotient->failed;) {
		int64_t have = rest->terms[i].coefficient, lead = divisor.terms[0].coefficient;
		struct term step;

		if (have % lead == 0 && cancel_atoms(&rest->terms[i], &divisor.terms[0], &step)) {
			poly_add_term(quotient, &step, have / lead);
			add_multiple(rest, &divisor, &step, -(have / lead));
		} else if (exactly) {
			return false;
		} else {
			i++;
		}
	}
	return !rest->failed && !quotient->failed;
}

bool dim_long_divide(dim_t a, dim_t b, dim_t *quotient, dim_t *remainder)
{
	struct poly whole, rest;

	if (!long_divide(a, b, false, &whole, &rest))
		return false;
	*quotient = poly_intern(&whole);
	*remainder = poly_intern(&rest);
	return *quotient != DIM_UNKNOWN && *remainder != DIM_UNKNOWN;
}

static dim_t divide_exactly(dim_t a, dim_t b)
{
	struct poly quotient, rest;

	return long_divide(a, b, true, &quotient, &rest) ? poly_intern(&quotient) : DIM_UNKNOWN;
}

dim_t dim_exact_div(dim_t a, dim_t b)
{
	if (b == 1)
		return a;
	if (dim_is_const(a) && dim_is_const(b))
		return b != 0 && (wide_t)a % b == 0 ? dim_of_wide((wide_t)a / b) : DIM_UNKNOWN;
	return dim_cached(divide_exactly, a, b);
}

/* Trades one of x//2 and (x+1)//2, which add up to x, for the other if that saves a term. */
static bool trade_half(struct poly *sum, struct term half)
{
	const struct formula *atom = half.degree == 1 ? dim_pool[half.atoms[0]] : NULL;
	struct poly x, other, traded;
	int64_t odd;

	if (!atom || atom->kind != FORMULA_FLOORDIV || atom->operands[1] != 2)
		return false;
	poly_load(&x, atom->operands[0]);
	odd = poly_constant(&x);
	poly_add_number(&x, odd ? -1 : 1);
	poly_load(&other, dim_atom(FORMULA_FLOORDIV, (dim_t[]){ poly_intern(&x), 2 }, 2));
	poly_add_number(&x, -poly_constant(&x));
	traded = *sum;
	poly_add_term(&traded, &half, -half.coefficient);
	poly_add_scaled(&traded, &x, half.coefficient);
	poly_add_scaled(&traded, &other, -half.coefficient);
	if (traded.failed || traded.count >= sum->count)
		return false;
	*sum = traded;
	return true;
}

static dim_t add_scaled(dim_t a, dim_t b, int64_t scale)
{
	struct poly sum, other;

	poly_load(&sum, a);
	poly_load(&other, b);
	poly_add_scaled(&sum, &other, scale);
	for (int i = 0; sum.count > 1 && i < sum.count; i++)
		if (trade_half(&sum, sum.terms[i]))
			break;
	return poly_intern(&sum);
}

static dim_t add(dim_t a, dim_t b)
{
	return add_scaled(a, b, 1);
}

static dim_t subtract(dim_t a, dim_t b)
{
	return add_scaled(a, b, -1);
}

static dim_t multiply(dim_t a, dim_t b)
{
	struct poly product, left, right;

	poly_clear(&product);
	poly_load(&left, a);
	poly_load(&right, b);
	poly_add_product(&product, &left, &right);
	return poly_intern(&product);
}

dim_t dim_add(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return dim_of_wide((wide_t)a + b);
	if (a == 0 || b == 0)
		return a == 0 ? b : a;
	return dim_cached(add, a, b);
}

dim_t dim_sub(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return dim_of_wide((wide_t)a - b);
	return b == 0 ? a : dim_cached(subtract, a, b);
}

dim_t dim_mul(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return dim_of_wide((wide_t)a * b);
	if (a == 1 || b == 1)
		return a == 1 ? b : a;
	return dim_cached(multiply, a, b);
}
