/*
 * Writes formulas as a person would. The normal form is multiplied out and keeps what it can
 * outside its atoms, so several spellings that undo this are tried, and the shortest is kept for
 * good.
 */
#include "ir/shapes/dim_formula.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How tightly a piece of text holds together. */
enum binding {
	BINDS_SUM,      /* also anything that starts with a minus */
	BINDS_QUOTIENT, /* its last operator is // or % */
	BINDS_PRODUCT,
	BINDS_ATOM,
};

struct dim_text {
	enum binding binding;
	const char *chars;
};

/* Each appends one way to write the formula and says how it binds, or appends nothing. */
typedef enum binding spelling(GString *text, dim_t dim);

static const struct dim_text *text_of(dim_t dim);

/* Appends it, in parentheses if it binds more loosely than it must. */
static enum binding append(GString *text, dim_t dim, enum binding least)
{
	enum binding binding = dim < 0 ? BINDS_SUM : BINDS_ATOM;
	char digits[24];
	const char *chars = digits;

	if (dim_is_formula(dim)) {
		chars = text_of(dim)->chars;
		binding = text_of(dim)->binding;
	} else {
		g_snprintf(digits, sizeof digits, "%" PRId64, dim);
	}
	if (binding >= least) {
		g_string_append(text, chars);
		return binding;
	}
	g_string_append_printf(text, "(%s)", chars);
	return BINDS_ATOM;
}

static enum binding append_division(GString *text, dim_t a, const char *sign, dim_t b)
{
	append(text, a, BINDS_PRODUCT);
	g_string_append(text, sign);
	append(text, b, BINDS_ATOM);
	return BINDS_QUOTIENT;
}

static enum binding append_call(GString *text, enum formula_kind kind, const dim_t *operands,
				int count)
{
	g_string_append(text, kind == FORMULA_MIN ? "min" : "max");
	for (int i = 0; i < count; i++) {
		g_string_append_c(text, i == 0 ? '(' : ',');
		append(text, operands[i], BINDS_SUM);
	}
	g_string_append_c(text, ')');
	return BINDS_ATOM;
}

static enum binding append_atom(GString *text, const struct formula *atom)
{
	if (atom->kind == FORMULA_FLOORDIV)
		return append_division(text, atom->operands[0], "//", atom->operands[1]);
	if (atom->kind != FORMULA_SYMBOL)
		return append_call(text, atom->kind, atom->operands, atom->operand_count);
	g_string_append(text, atom->symbol->name);
	return BINDS_ATOM;
}

/* Appends a product as the next term of the sum that `text` holds. */
static enum binding append_term(GString *text, const struct factors *factors)
{
	bool first = text->len == 0, negative = factors->number < 0;
	bool show_number = ABS(factors->number) != 1 || factors->count == 0;
	enum binding binding = BINDS_PRODUCT;

	if (negative || !first)
		g_string_append_c(text, negative ? '-' : '+');
	if (show_number)
		g_string_append_printf(text, "%" PRId64, ABS(factors->number));
	if (!show_number && factors->count == 1 && !(first && negative)) {
		binding = append(text, factors->at[0], negative ? BINDS_QUOTIENT : BINDS_SUM);
	} else {
		for (int i = 0; i < factors->count; i++) {
			if (i > 0 || show_number)
				g_string_append_c(text, '*');
			append(text, factors->at[i], BINDS_PRODUCT);
		}
	}
	return first && !negative ? binding : BINDS_SUM;
}

/* Adds to the sum that `text` holds. Only a minus can need care: x+-y is x-y. */
static enum binding append_rest(GString *text, dim_t rest, enum binding so_far)
{
	size_t start = text->len;

	if (rest == 0)
		return so_far;
	append(text, rest, BINDS_SUM);
	if (text->str[start] != '-')
		g_string_insert_c(text, start, '+');
	else if (text->str[start + 1] == '(' && dim_term_count(rest) == 1 &&
		 formula_of(rest)->terms[0].degree == 1)
		append(g_string_truncate(text, start + 1), dim_sub(0, rest), BINDS_QUOTIENT);
	return BINDS_SUM;
}

/* Term by term, led by a positive one if there is any. */
static enum binding spell_expanded(GString *text, dim_t dim)
{
	const struct formula *sum = formula_of(dim);
	enum binding binding = BINDS_SUM;
	int lead = 0;

	while (lead < sum->term_count && sum->terms[lead].coefficient < 0)
		lead++;
	lead %= sum->term_count;
	for (int i = 0; i < sum->term_count; i++) {
		const struct term *term = &sum->terms[i == 0 ? lead : i - (i <= lead)];
		struct factors factors = { term->coefficient, term->degree };

		for (int j = 0; j < term->degree; j++)
			factors.at[j] = atom_dim(term->atoms[j]);
		binding = append_term(text, &factors);
	}
	return binding;
}

/* Bare symbols first, then the order of the symbols that the factors start with. */
static int compare_factors(const void *left, const void *right)
{
	dim_t a = *(const dim_t *)left, b = *(const dim_t *)right;
	const char *a_text = text_of(a)->chars, *b_text = text_of(b)->chars;
	int order = !dim_as_symbol(a) - !dim_as_symbol(b);

	if (!order)
		order = strcmp(a_text + strspn(a_text, "(0123456789*-"),
			       b_text + strspn(b_text, "(0123456789*-"));
	return order ? order : dim_compare(a, b);
}

static enum binding append_product(GString *text, struct factors *factors)
{
	qsort(factors->at, factors->count, sizeof(dim_t), compare_factors);
	return append_term(text, factors);
}

static enum binding spell_factored(GString *text, dim_t dim)
{
	struct factors factors;

	dim_factor(dim, &factors);
	if (factors.count == 1 && ABS(factors.number) == 1)
		return BINDS_SUM;
	return append_product(text, &factors);
}

/* A product with something added, as in (h+1)*(w+1)+1. */
static enum binding spell_product_and_rest(GString *text, dim_t dim)
{
	struct factors guesses, factors;
	dim_t guess, quotient, rest;

	dim_guess_factors(dim, &guesses);
	if (guesses.count == 0)
		return BINDS_SUM;
	guess = guesses.at[guesses.count - 1];
	if (!dim_long_divide(dim, guess, &quotient, &rest) || !dim_is_formula(quotient) ||
	    rest == 0 || dim_term_count(rest) + 1 >= dim_term_count(dim))
		return BINDS_SUM;
	dim_factor(quotient, &factors);
	factors.at[factors.count++] = guess;
	return append_rest(text, rest, append_product(text, &factors));
}

/* Writes dim as times*(a%b) + rest, if that takes fewer terms. */
static bool try_remainder(GString *text, dim_t dim, dim_t times, dim_t a, dim_t b,
			  enum binding *binding)
{
	dim_t rest = dim_sub(dim, dim_mul(times, dim_mod(a, b)));

	if (rest == DIM_UNKNOWN || dim_term_count(rest) + 1 >= dim_term_count(dim))
		return false;
	if (times == 1) {
		*binding = append_division(text, a, "%", b);
	} else {
		append(text, times, BINDS_PRODUCT);
		g_string_append(text, "*(");
		append_division(text, a, "%", b);
		g_string_append_c(text, ')');
		*binding = BINDS_PRODUCT;
	}
	*binding = append_rest(text, rest, *binding);
	return true;
}

/* b*(a//b) is a - a%b, and for a positive b also a-b+1 + (b-1-a)%b. */
static enum binding spell_remainder(GString *text, dim_t dim)
{
	enum binding binding = BINDS_SUM;
	struct poly poly, multiplier, rest;

	poly_load(&poly, dim);
	for (const struct term *term = poly.terms; term < poly.terms + poly.count; term++) {
		const struct formula *atom;
		dim_t a, b, times;

		if (term->degree == 0)
			break;
		atom = dim_pool[term->atoms[term->degree - 1]];
		if (atom->kind != FORMULA_FLOORDIV)
			continue;
		a = atom->operands[0];
		b = atom->operands[1];
		poly_split(&poly, term->atoms[term->degree - 1], &multiplier, &rest);
		times = dim_exact_div(poly_intern(&multiplier), b);
		if (!dim_is_const(times))
			continue;
		if (times < 0 ? try_remainder(text, dim, -times, a, b, &binding)
			      : dim_is_const(b) && try_remainder(text, dim, times,
								 dim_sub(b - 1, a), b, &binding))
			break;
	}
	return binding;
}

/* The formula's only term that is not made of symbols, if it is plus or minus one atom. */
static const struct term *sole_compound_term(dim_t dim)
{
	const struct formula *sum = formula_of(dim);
	const struct term *found = NULL;

	for (const struct term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
		if (term->degree == 0 || dim_pool[term->atoms[term->degree - 1]]->symbol)
			continue;
		if (found || term->degree > 1 || ABS(term->coefficient) != 1)
			return NULL;
		found = term;
	}
	return found;
}

/* Moves the other terms into the atom: (h+1)//2-1 is (h-1)//2, and max(s,3)-3 is max(s-3,0). */
static enum binding spell_absorbed(GString *text, dim_t dim)
{
	const struct term *term = sole_compound_term(dim);
	const struct formula *atom;
	dim_t rest, operands[MAX_EXTREME_OPERANDS];
	bool has_zero = false;

	if (!term || dim_term_count(dim) < 2)
		return BINDS_SUM;
	atom = dim_pool[term->atoms[0]];
	rest = dim_sub(dim, dim_mul(term->coefficient, atom->dim));
	if (atom->kind == FORMULA_FLOORDIV) {
		dim_t a = atom->operands[0], b = atom->operands[1];
		dim_t whole = dim_add(term->coefficient > 0 ? a : dim_sub(dim_sub(b, 1), a),
				      dim_mul(b, rest));

		if (!dim_is_const(b) || whole == DIM_UNKNOWN ||
		    dim_term_count(whole) > dim_term_count(a) + 1)
			return BINDS_SUM;
		return append_division(text, whole, "//", b);
	}
	for (int i = 0; i < atom->operand_count; i++) {
		operands[i] = dim_add(dim_mul(term->coefficient, atom->operands[i]), rest);
		if (operands[i] == DIM_UNKNOWN)
			return BINDS_SUM;
		has_zero |= operands[i] == 0;
	}
	if (!has_zero)
		return BINDS_SUM;
	return append_call(text,
			   (atom->kind == FORMULA_MIN) == (term->coefficient > 0) ? FORMULA_MIN
										  : FORMULA_MAX,
			   operands, atom->operand_count);
}

/* Of equally long spellings the earliest wins. */
static enum binding append_shortest(GString *best, dim_t dim)
{
	static spelling *const spellings[] = { spell_remainder, spell_absorbed, spell_expanded,
					       spell_factored, spell_product_and_rest };
	g_autoptr(GString) text = g_string_new(NULL);
	enum binding best_binding = BINDS_SUM;
	size_t best_length = SIZE_MAX;

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		enum binding binding = spellings[i](g_string_truncate(text, 0), dim);
		/* A product of formulas is worth its parentheses: batch*(past+seq). */
		bool product =
			spellings[i] == spell_factored && formula_of(dim)->terms[0].degree > 1;
		size_t length = text->len - (product ? strlen("()") : 0);

		if (text->len > 0 && length < best_length) {
			best_length = length;
			g_string_assign(best, text->str);
			best_binding = binding;
		}
	}
	return best_binding;
}

static const struct dim_text *text_of(dim_t dim)
{
	struct formula *formula = formula_of(dim);

	if (!formula->text) {
		g_autoptr(GString) chars = g_string_new(NULL);
		struct dim_text text;

		text.binding = formula->kind == FORMULA_SUM ? append_shortest(chars, dim)
							    : append_atom(chars, formula);
		text.chars = dim_pool_copy(chars->str, chars->len + 1);
		formula->text = dim_pool_copy(&text, sizeof text);
	}
	return formula->text;
}

void dim_format(GString *text, dim_t dim)
{
	if (dim_is_known(dim))
		append(text, dim, BINDS_SUM);
	else
		g_string_append_c(text, '?');
}
