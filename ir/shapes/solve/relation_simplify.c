/* Rewrites a relation into plainer ones, above all into ones with a single symbol each. */
#include "ir/shapes/dim_formula.h"
#include "ir/shapes/solve/relation.h"

enum {
	MAX_REWRITES = 32,
	SIZES_TRIED = 1024
};

struct simplifier {
	GArray *relations;
	int rewrites_left;
};

static void simplify(struct simplifier *simplifier, enum demand_kind kind, dim_t a, dim_t b);

static struct factors factors_of(dim_t dim)
{
	struct factors factors = { .number = dim };

	if (dim_is_formula(dim))
		dim_factor(dim, &factors);
	return factors;
}

/* The product of a formula's factors that are sure to be positive. */
static dim_t positive_part(dim_t dim, dim_t also_dividing)
{
	struct factors factors = factors_of(dim);
	dim_t part = common_divisor(factors.number, factors_of(also_dividing).number);

	for (int i = 0; i < factors.count; i++) {
		dim_t larger = dim_mul(part, factors.at[i]);

		if (dim_lower_bound(factors.at[i]) >= 1 &&
		    dim_exact_div(also_dividing, larger) != DIM_UNKNOWN)
			part = larger;
	}
	return part;
}

/* Cancels what the sides share, in a sum or in a product. */
static bool cancel(struct simplifier *simplifier, enum demand_kind kind, dim_t a, dim_t b)
{
	dim_t gap = dim_sub(a, b), common = b == 0 ? positive_part(a, b) : positive_part(b, a);
	struct poly terms, left, right;

	if (common != 1) {
		a = dim_exact_div(a, common);
		b = dim_exact_div(b, common);
	} else if (kind != DEMAND_MULTIPLE && dim_is_formula(gap)) {
		common = positive_part(gap, gap);
		if (common == 1 && dim_term_count(gap) >= dim_term_count(a) + dim_term_count(b))
			return false;
		if (dim_is_const(common) && (dim_is_const(a) || dim_is_const(b)) &&
		    formula_of(gap)->terms[0].degree > 1)
			return false; /* a product is best left whole */
		poly_load(&terms, dim_exact_div(gap, common));
		poly_clear(&left);
		poly_clear(&right);
		left.failed = terms.failed;
		for (const struct term *term = terms.terms; term < terms.terms + terms.count;
		     term++)
			poly_add_term(term->coefficient > 0 ? &left : &right, term,
				      ABS(term->coefficient));
		a = poly_intern(&left);
		b = poly_intern(&right);
	} else {
		return false;
	}
	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return false;
	simplify(simplifier, kind, a, b);
	return true;
}

/* min(x,y) = x is x <= y, and z <= min(x,y) is z <= x and z <= y; likewise for max. */
static bool open_extreme(struct simplifier *simplifier, enum demand_kind kind, dim_t gap,
			 const struct term *term)
{
	const struct formula *atom = dim_pool[term->atoms[0]];
	dim_t scale = dim_const(term->coefficient), rest = dim_sub(gap, dim_mul(scale, atom->dim));
	bool gap_is_max = (atom->kind == FORMULA_MAX) == (scale > 0), meets = false;
	dim_t gaps[MAX_EXTREME_OPERANDS];

	for (int i = 0; i < atom->operand_count; i++) {
		gaps[i] = dim_add(rest, dim_mul(scale, atom->operands[i]));
		if (gaps[i] == DIM_UNKNOWN)
			return false;
		meets |= gaps[i] == 0;
	}
	if (kind == DEMAND_EQUAL ? !meets : !gap_is_max)
		return false;
	for (int i = 0; i < atom->operand_count; i++) {
		dim_t a = dim_mul(scale, atom->operands[i]), b = dim_sub(0, rest);

		if (scale < 0) {
			b = dim_sub(0, a);
			a = rest;
		}
		simplify(simplifier, DEMAND_AT_MOST, gap_is_max ? a : b, gap_is_max ? b : a);
	}
	return true;
}

static bool open_extremes(struct simplifier *simplifier, enum demand_kind kind, dim_t a, dim_t b)
{
	dim_t gap = dim_sub(a, b);

	for (int i = 0; dim_is_formula(gap) && i < dim_term_count(gap); i++) {
		const struct term *term = &formula_of(gap)->terms[i];
		enum formula_kind of_atom =
			term->degree == 1 ? dim_pool[term->atoms[0]]->kind : FORMULA_SUM;

		if ((of_atom == FORMULA_MIN || of_atom == FORMULA_MAX) &&
		    open_extreme(simplifier, kind, gap, term))
			return true;
	}
	return false;
}

/* The factors of two products that have just one symbol, the same for both. */
struct share {
	dim_t symbol, large, small;
};

struct shares {
	int count;
	struct share at[2 * MAX_FORMULA_DEGREE];
};

static bool share_out(const struct factors *factors, bool large, struct shares *shares)
{
	for (int i = 0; i < factors->count; i++) {
		g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));
		struct share *share = shares->at;
		dim_t *product;

		dim_list_symbols(factors->at[i], symbols);
		if (symbols->len != 1 || dim_lower_bound(factors->at[i]) < large)
			return false;
		while (share < shares->at + shares->count &&
		       share->symbol != g_array_index(symbols, dim_t, 0))
			share++;
		if (share == shares->at + shares->count)
			shares->at[shares->count++] =
				(struct share){ g_array_index(symbols, dim_t, 0), 1, 1 };
		product = large ? &share->large : &share->small;
		*product = dim_mul(*product, factors->at[i]);
	}
	return factors->number > 0;
}

/* Scales the two so that small <= large always, and they meet somewhere. */
static bool scale_to_touch(struct share *share, dim_t *large_scale, dim_t *small_scale)
{
	int64_t first = dim_lower_bound(share->symbol), over = 0, under = 1, common;

	for (int64_t size = first; size < first + SIZES_TRIED; size++) {
		int64_t small, large;

		if (dim_evaluate_at(share->small, size, &small) &&
		    dim_evaluate_at(share->large, size, &large) && large > 0 &&
		    (wide_t)small * under > (wide_t)over * large) {
			over = small;
			under = large;
		}
	}
	common = common_divisor(over, under);
	share->large = dim_mul(share->large, over / common);
	share->small = dim_mul(share->small, under / common);
	*large_scale = dim_mul(*large_scale, over / common);
	*small_scale = dim_mul(*small_scale, under / common);
	return over > 0 && dim_proves_le(share->small, share->large);
}

/* Products in which no factor can make up for another: h*w = 4*(h//2)*(w//2), or h*w = 1. */
static bool split_products(struct simplifier *simplifier, dim_t large, dim_t small)
{
	struct factors of_large = factors_of(large), of_small = factors_of(small);
	dim_t large_scale = of_small.number, small_scale = of_large.number;
	struct shares shares = { 0 };

	if (!share_out(&of_large, true, &shares) || !share_out(&of_small, false, &shares) ||
	    shares.count < 2)
		return false;
	for (int i = 0; i < shares.count; i++)
		if (!scale_to_touch(&shares.at[i], &large_scale, &small_scale))
			return false;
	if (!dim_same(large_scale, small_scale))
		return false;
	for (int i = 0; i < shares.count; i++)
		simplify(simplifier, DEMAND_EQUAL, shares.at[i].large, shares.at[i].small);
	return true;
}

/* A product of sizes is at least 1 if each of them is. */
static bool split_nonempty(struct simplifier *simplifier, dim_t product)
{
	struct factors factors = factors_of(product);

	for (int i = 0; i < factors.count; i++)
		if (dim_lower_bound(factors.at[i]) < 0)
			return false;
	if (factors.count < 2 || factors.number < 1)
		return false;
	for (int i = 0; i < factors.count; i++)
		simplify(simplifier, DEMAND_AT_MOST, 1, factors.at[i]);
	return true;
}

static bool rewrite(struct simplifier *simplifier, enum demand_kind kind, dim_t a, dim_t b)
{
	switch (kind) {
	case DEMAND_EQUAL:
		return open_extremes(simplifier, kind, a, b) || split_products(simplifier, a, b) ||
		       split_products(simplifier, b, a) || cancel(simplifier, kind, a, b);
	case DEMAND_AT_MOST:
		return open_extremes(simplifier, kind, a, b) ||
		       (a == 1 && split_nonempty(simplifier, b)) || cancel(simplifier, kind, a, b);
	case DEMAND_MULTIPLE:
		return cancel(simplifier, kind, a, b);
	default:
		if (stretches_alone(a, b) || stretches_alone(b, a))
			return false;
		simplify(simplifier, DEMAND_EQUAL, a, b);
		return true;
	}
}

static void simplify(struct simplifier *simplifier, enum demand_kind kind, dim_t a, dim_t b)
{
	struct relation relation = { kind, a, b };
	enum truth truth = relation_truth(relation);

	if (truth == TRUTH_ALWAYS || a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return;
	if (truth == TRUTH_NEVER || a == INT64_MIN || b == INT64_MIN ||
	    --simplifier->rewrites_left < 0 || !rewrite(simplifier, kind, a, b))
		g_array_append_val(simplifier->relations, relation);
}

void relation_simplify(struct relation relation, GArray *relations)
{
	simplify(&(struct simplifier){ relations, MAX_REWRITES }, relation.kind, relation.a,
		 relation.b);
}
