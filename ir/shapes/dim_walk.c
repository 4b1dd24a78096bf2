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

dim_t dim_substitute(dim_t dim, dim_t (*replace)(dim_t symbol, void *data), void *data)
{
	static dim_operation *const combine[] = { [FORMULA_FLOORDIV] = dim_floordiv,
						  [FORMULA_MIN] = part_min,
						  [FORMULA_MAX] = part_max };
	const struct formula *formula;
	dim_t result = 0;

	if (!dim_is_formula(dim))
		return dim;
	formula = formula_of(dim);
	if (formula->kind == FORMULA_SYMBOL)
		return replace(dim, data);
	for (int i = 0; i < formula->operand_count; i++) {
		dim_t operand = dim_substitute(formula->operands[i], replace, data);

		result = i == 0 ? operand : combine[formula->kind](result, operand);
	}
	for (int i = 0; formula->kind == FORMULA_SUM && i < formula->term_count; i++) {
		const struct term *term = &formula->terms[i];
		dim_t product = dim_const(term->coefficient);

		for (int j = 0; j < term->degree; j++)
			product = dim_mul(product,
					  dim_substitute(atom_dim(term->atoms[j]), replace, data));
		result = dim_add(result, product);
	}
	return result;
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
