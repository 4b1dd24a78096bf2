/*
 * How formulas are held; only the dim_*.c files and solve/ include this. A formula is a polynomial
 * with integer coefficients over atoms, and an atom is a symbol, a floor division, a minimum or a
 * maximum. Everything is ordered by structure, never by age, so no result depends on what was made
 * before.
 */
#pragma once

#include "ir/graph/bounds.h"
#include "ir/shapes/dim.h"

typedef __int128 wide_t;

/* The coefficient is never 0 or INT64_MIN. The atoms are pool indices, sorted, with repeats. */
struct term {
	int64_t coefficient;
	int degree;
	uint32_t atoms[MAX_FORMULA_DEGREE];
};

enum formula_kind {
	FORMULA_SYMBOL,
	FORMULA_FLOORDIV,
	FORMULA_MIN,
	FORMULA_MAX,
	FORMULA_SUM, /* the only kind that is no atom */
};

struct formula {
	dim_t dim;
	enum formula_kind kind;
	uint32_t hash;
	int term_count, operand_count;
	const struct term *terms; /* an atom has one: itself */
	const dim_t *operands;
	const struct symbol *symbol;
	uint64_t symbol_bits; /* formulas that share no bit share no symbol */
	uint16_t size;
	uint8_t depth, symbol_kinds;
	bool has_extreme;

	/* Worked out when first asked for. */
	bool has_low, has_high;
	int64_t low, high;
	const struct dim_text *text;
};

/* The pool. */

extern struct formula **dim_pool;

static inline bool dim_is_formula(dim_t dim)
{
	return !dim_is_const(dim) && dim != DIM_UNKNOWN;
}

static inline struct formula *formula_of(dim_t dim)
{
	return dim_pool[dim - DIM_UNKNOWN];
}

static inline dim_t atom_dim(uint32_t atom)
{
	return DIM_UNKNOWN + atom;
}

/* Interns an atom as it stands: the caller has simplified it. */
dim_t dim_atom(enum formula_kind kind, const dim_t *operands, int count);
/* Memory that lasts as long as the formulas. */
void *dim_pool_copy(const void *data, size_t size);
/* A total order on formulas and numbers, with the numbers last. */
int dim_compare(dim_t a, dim_t b);
/* Higher degrees come first; coefficients are ignored. Multiplication preserves this order. */
int term_compare(const struct term *a, const struct term *b);

typedef dim_t dim_operation(dim_t a, dim_t b);
/* Calls the operation unless its result is remembered or an operand is unknown. */
dim_t dim_cached(dim_operation *operation, dim_t a, dim_t b);

/* Polynomials under construction. Overflow sets `failed`, which every later result inherits. */

struct poly {
	int count;
	bool failed;
	struct term terms[MAX_FORMULA_TERMS];
};

static inline void poly_clear(struct poly *poly)
{
	poly->count = 0;
	poly->failed = false;
}

void poly_load(struct poly *poly, dim_t dim);
dim_t poly_intern(const struct poly *poly);
/* Adds the term's atoms with this coefficient in place of its own. */
void poly_add_term(struct poly *sum, const struct term *term, wide_t coefficient);
void poly_add_number(struct poly *sum, wide_t number);
void poly_add_scaled(struct poly *sum, const struct poly *poly, int64_t scale);
void poly_add_product(struct poly *sum, const struct poly *a, const struct poly *b);
void poly_negate(struct poly *poly);
int64_t poly_constant(const struct poly *poly);
/* The coefficient of the term with the same atoms; 0 if there is none. */
int64_t poly_coefficient(const struct poly *poly, const struct term *like);
/* The greatest common divisor of the coefficients, the constant's aside; 0 if there are none. */
int64_t poly_stride(const struct poly *poly);
/* poly = multiplier*atom + rest, where the rest is free of the atom. */
void poly_split(const struct poly *poly, uint32_t atom, struct poly *multiplier, struct poly *rest);
/* a = quotient*b + remainder, for a `b` that is not zero. False on overflow. */
bool dim_long_divide(dim_t a, dim_t b, dim_t *quotient, dim_t *remainder);

static inline int dim_term_count(dim_t dim)
{
	return dim_is_formula(dim) ? formula_of(dim)->term_count : dim != 0;
}

/* A number times formulas, each an atom or a sum that starts with a positive term. */
struct factors {
	int64_t number;
	int count;
	dim_t at[MAX_FORMULA_DEGREE];
};

/* Splits a formula as far as cheap methods go. */
void dim_factor(dim_t dim, struct factors *factors);
/* Formulas that are likely to divide it, or to leave a short remainder. */
void dim_guess_factors(dim_t dim, struct factors *guesses);

/* A lower bound of the formula times the sign, which is 1 or -1; INT64_MIN if none is found. */
int64_t dim_periodic_low(dim_t dim, int sign);

/* A dimension fits in 64 bits, but a part of its formula need not; these do not assume it. */
bool part_proves_le(dim_t a, dim_t b);
dim_t part_min(dim_t a, dim_t b);
dim_t part_max(dim_t a, dim_t b);

/* Numbers. */

static inline dim_t dim_of_wide(wide_t number)
{
	return number < INT64_MIN || number > INT64_MAX ? DIM_UNKNOWN : dim_const((int64_t)number);
}

static inline wide_t floor_divide(wide_t a, wide_t b)
{
	return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
