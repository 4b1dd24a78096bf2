/* Walks over a formula, which recurse no deeper than MAX_FORMULA_DEPTH allows. */
#include "ir/shapes/dim_formula.h"

void dim_list_symbols(dim_t dim, GArray *symbols)
{
	const struct formula *formula;

	if (!dim_is_formula(dim))
		return;
	formula = formula_of(dim);
	if (formula->kind == FORMULA_SYMBOL) {
		for (guint i = 0; i < symbols->len; i++)
			if (g_array_index(symbols, dim_t, i) == dim)
				return;
		g_array_append_val(symbols, dim);
	}
	for (int i = 0; i < formula->operand_count; i++)
		dim_list_symbols(formula->operands[i], symbols);
	for (int i = 0; formula->kind == FORMULA_SUM && i < formula->term_count; i++)
		for (int j = 0; j < formula->terms[i].degree; j++)
			dim_list_symbols(atom_dim(formula->terms[i].atoms[j]), symbols);
}

/* Either callback may be NULL. */
struct rebuilder {
	dim_t (*replace)(dim_t symbol, void *data);
	bool (*proves_le)(dim_t a, dim_t b, void *data);
	void *data;
};

static dim_t combine(enum formula_kind kind, dim_t a, dim_t b, const struct rebuilder *how)
{
	if (kind == FORMULA_FLOORDIV)
		return dim_floordiv(a, b);
	if (how->proves_le && how->proves_le(a, b, how->data))
		return kind == FORMULA_MIN ? a : b;
	if (how->proves_le && how->proves_le(b, a, how->data))
		return kind == FORMULA_MIN ? b : a;
	return dim_cached(kind == FORMULA_MIN ? part_min : part_max, a, b);
}

static dim_t rebuild(dim_t dim, const struct rebuilder *how)
{
	const struct formula *formula;
	dim_t result = 0;

	if (!dim_is_formula(dim) || (!how->replace && !dim_has_extreme(dim)))
		return dim;
	formula = formula_of(dim);
	if (formula->kind == FORMULA_SYMBOL)
		return how->replace ? how->replace(dim, how->data) : dim;
	for (int i = 0; i < formula->operand_count; i++) {
		dim_t operand = rebuild(formula->operands[i], how);

		result = i == 0 ? operand : combine(formula->kind, result, operand, how);
	}
	for (int i = 0; formula->kind == FORMULA_SUM && i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		dim_t product = dim_const(term->coefficient);

		for (int j = 0; j < term->degree; j++)
			product = dim_mul(product, rebuild(atom_dim(term->atoms[j]), how));
		result = dim_add(result, product);
	}
	return result;
}

dim_t dim_substitute(dim_t dim, dim_t (*replace)(dim_t symbol, void *data), void *data)
{
	return rebuild(dim, &(struct rebuilder){ .replace = replace, .data = data });
}

dim_t dim_decide_extremes(dim_t dim, bool (*proves_le)(dim_t a, dim_t b, void *data), void *data)
{
	return rebuild(dim, &(struct rebuilder){ .proves_le = proves_le, .data = data });
}

struct sizes {
	int64_t (*size_of)(dim_t symbol, void *data);
	void *data;
};

static bool evaluate(dim_t dim, const struct sizes *sizes, int64_t *result);

static bool evaluate_sum(const struct formula *formula, const struct sizes *sizes, int64_t *result)
{
	wide_t sum = 0;

	for (int i = 0; i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		int64_t product = term->coefficient, factor;

		for (int j = 0; j < term->degree; j++)
			if (!evaluate(atom_dim(term->atoms[j]), sizes, &factor) ||
			    __builtin_mul_overflow(product, factor, &product))
				return false;
		sum += product;
	}
	*result = (int64_t)sum;
	return *result == sum;
}

static bool evaluate_operands(const struct formula *atom, const struct sizes *sizes,
			      int64_t *result)
{
	if (!evaluate(atom->operands[0], sizes, result))
		return false;
	for (int i = 1; i < atom->operand_count; i++) {
		int64_t next;

		if (!evaluate(atom->operands[i], sizes, &next))
			return false;
		if (atom->kind == FORMULA_MIN)
			*result = MIN(*result, next);
		else if (atom->kind == FORMULA_MAX)
			*result = MAX(*result, next);
		else if (next == 0 || (next == -1 && *result == INT64_MIN))
			return false;
		else
			*result = (int64_t)floor_divide(*result, next);
	}
	return true;
}

static bool evaluate(dim_t dim, const struct sizes *sizes, int64_t *result)
{
	if (!dim_is_formula(dim)) {
		*result = dim;
		return dim != DIM_UNKNOWN;
	}
	switch (formula_of(dim)->kind) {
	case FORMULA_SYMBOL:
		*result = sizes->size_of(dim, sizes->data);
		return dim_is_const(*result);
	case FORMULA_SUM:
		return evaluate_sum(formula_of(dim), sizes, result);
	default:
		return evaluate_operands(formula_of(dim), sizes, result);
	}
}

bool dim_evaluate(dim_t dim, int64_t (*size_of)(dim_t symbol, void *data), void *data,
		  int64_t *result)
{
	return evaluate(dim, &(struct sizes){ size_of, data }, result);
}

static int64_t same_size(dim_t symbol, void *size)
{
	return *(int64_t *)size;
}

bool dim_evaluate_at(dim_t dim, int64_t size, int64_t *result)
{
	return dim_evaluate(dim, same_size, &size, result);
}
