/*
 * Minimum and maximum. In the normal form the operands are flat and sorted, none is known to beat
 * another, and what they share stands outside: min(2*a+1, 2*b+3) is 2*min(a,b+1)+1.
 */
#include "ir/shapes/dim_formula.h"

#include <stdlib.h>

struct operands {
	int count;
	dim_t at[2 * MAX_EXTREME_OPERANDS];
};

static enum formula_kind opposite(enum formula_kind kind)
{
	return kind == FORMULA_MIN ? FORMULA_MAX : FORMULA_MIN;
}

static bool beats(enum formula_kind kind, dim_t a, dim_t b)
{
	return kind == FORMULA_MIN ? part_proves_le(a, b) : part_proves_le(b, a);
}

/* The term that makes the formula an extreme of this kind, if there is just one. */
static const struct term *sole_inner_extreme(enum formula_kind kind, dim_t dim)
{
	const struct term *found = NULL;

	for (int i = 0; dim_is_formula(dim) && i < dim_term_count(dim); i++) {
		const struct term *term = &formula_of(dim)->terms[i];

		if (term->degree != 1 || dim_pool[term->atoms[0]]->kind !=
						 (term->coefficient > 0 ? kind : opposite(kind)))
			continue;
		if (found)
			return NULL;
		found = term;
	}
	return found;
}

static void add_flattened(struct operands *list, enum formula_kind kind, dim_t dim)
{
	const struct term *inner = sole_inner_extreme(kind, dim);
	const struct formula *atom;
	dim_t scale, offset;

	if (!inner) {
		list->at[list->count++] = dim;
		return;
	}
	atom = dim_pool[inner->atoms[0]];
	scale = dim_const(inner->coefficient);
	offset = dim_sub(dim, dim_mul(scale, atom->dim));
	for (int i = 0; i < atom->operand_count; i++)
		list->at[list->count++] = dim_add(dim_mul(scale, atom->operands[i]), offset);
}

static int compare_operands(const void *a, const void *b)
{
	return dim_compare(*(const dim_t *)a, *(const dim_t *)b);
}

static void sort_operands(struct operands *list)
{
	qsort(list->at, list->count, sizeof(dim_t), compare_operands);
}

static void drop_beaten(struct operands *list, enum formula_kind kind)
{
	for (int i = list->count - 1; i >= 0; i--) {
		for (int j = 0; j < list->count; j++) {
			if (j != i && beats(kind, list->at[j], list->at[i])) {
				list->at[i] = list->at[--list->count];
				break;
			}
		}
	}
}

/* Takes out the terms that all operands have, and gives their sum. */
static dim_t take_shared_terms(struct operands *list)
{
	struct poly shared, operand;
	dim_t offset;

	poly_load(&shared, list->at[0]);
	for (int i = 1; i < list->count; i++) {
		int kept = 0;

		poly_load(&operand, list->at[i]);
		for (int j = 0; j < shared.count; j++)
			if (poly_coefficient(&operand, &shared.terms[j]) ==
			    shared.terms[j].coefficient)
				shared.terms[kept++] = shared.terms[j];
		shared.count = kept;
	}
	offset = poly_intern(&shared);
	for (int i = 0; i < list->count; i++)
		list->at[i] = dim_sub(list->at[i], offset);
	return offset;
}

/* Takes the first operand's constant out of all, and gives it. */
static dim_t take_constant(struct operands *list)
{
	struct poly first;
	dim_t constant;

	poly_load(&first, list->at[0]);
	constant = dim_const(poly_constant(&first));
	for (int i = 0; i < list->count; i++)
		list->at[i] = dim_sub(list->at[i], constant);
	return constant;
}

/* Divides by the common factor and gives it: a negative one if no formula starts positive. */
static dim_t take_scale(struct operands *list)
{
	int64_t scale = 0;
	bool positive = false;

	for (int i = 0; i < list->count; i++) {
		struct poly poly;

		poly_load(&poly, list->at[i]);
		scale = common_divisor(common_divisor(poly_stride(&poly), scale),
				       poly_constant(&poly));
		positive |= dim_is_formula(list->at[i]) && poly.terms[0].coefficient > 0;
	}
	scale = dim_const(positive ? scale : -scale);
	for (int i = 0; i < list->count; i++)
		list->at[i] = dim_exact_div(list->at[i], scale);
	return scale;
}

static dim_t extreme_atom(enum formula_kind kind, struct operands list)
{
	dim_t offset, scale;

	if (list.count > MAX_EXTREME_OPERANDS)
		return DIM_UNKNOWN;
	offset = take_shared_terms(&list);
	sort_operands(&list);
	offset = dim_add(offset, take_constant(&list));
	scale = take_scale(&list);
	sort_operands(&list);
	offset = dim_add(offset, dim_mul(scale, take_constant(&list)));
	sort_operands(&list);
	if (scale < 0)
		kind = opposite(kind);
	return dim_add(offset, dim_mul(scale, dim_atom(kind, list.at, list.count)));
}

static dim_t extreme(enum formula_kind kind, dim_t a, dim_t b)
{
	struct operands list = { 0 };

	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return DIM_UNKNOWN;
	if (beats(kind, a, b))
		return a;
	if (beats(kind, b, a))
		return b;
	add_flattened(&list, kind, a);
	add_flattened(&list, kind, b);
	sort_operands(&list);
	drop_beaten(&list, kind);
	return list.count == 1 ? list.at[0] : extreme_atom(kind, list);
}

dim_t part_min(dim_t a, dim_t b)
{
	return extreme(FORMULA_MIN, a, b);
}

dim_t part_max(dim_t a, dim_t b)
{
	return extreme(FORMULA_MAX, a, b);
}

dim_t dim_min(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return MIN(a, b);
	if (a == INT64_MAX || b == INT64_MAX)
		return a == INT64_MAX ? b : a;
	return dim_cached(part_min, a, b);
}

dim_t dim_max(dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return MAX(a, b);
	if (a == INT64_MIN || b == INT64_MIN)
		return a == INT64_MIN ? b : a;
	return dim_cached(part_max, a, b);
}
