#include "ir/shapes/fact.h"

#include <math.h>

const struct fact fact_unknown = { .shape = { -1, NULL }, .length = DIM_UNKNOWN };

const char *fact_text_of(const char *text, size_t size)
{
	if (size > MAX_TEXT_CONTENTS || memchr(text, 0, size))
		return NULL;
	g_autofree char *copy = g_strndup(text, size);

	return g_intern_string(copy);
}

dim_t element_as_int(struct element element)
{
	if (element.divisor)
		return element.divisor == 1 ? element.dim
					    : dim_exact_div(element.dim, element.divisor);
	if (fabs(element.real) < 0x1p63 && element.real == floor(element.real))
		return dim_const((int64_t)element.real);
	return DIM_UNKNOWN;
}

dim_t fact_only_int(const struct fact *fact)
{
	return fact->n_contents == 1 ? element_as_int(fact->contents[0]) : DIM_UNKNOWN;
}

bool fact_is_complete(const struct fact *fact)
{
	if (fact->kind != TYPE_TENSOR)
		return fact->member && fact_is_complete(fact->member);
	for (int i = 0; i < fact->shape.count; i++)
		if (!dim_is_known(fact->shape.at[i]))
			return false;
	return fact->dtype != DTYPE_UNKNOWN && dims_known(fact->shape);
}

bool fact_is_dynamic(const struct fact *fact)
{
	if (fact->kind == TYPE_TENSOR)
		return !dims_all_const(fact->shape);
	return !fact->member || !dim_is_const(fact->length) || fact_is_dynamic(fact->member);
}

bool fact_is_constant(const struct fact *fact)
{
	for (int i = 0; fact->contents && i < fact->n_contents; i++)
		if (!element_is_const(fact->contents[i]))
			return false;
	return fact->contents;
}

void fact_format(GString *text, const struct fact *fact)
{
	switch (fact->kind) {
	case TYPE_OPAQUE:
	case TYPE_UNKNOWN:
		g_string_append_c(text, '?');
		return;
	case TYPE_TENSOR:
		g_string_append(text, dtype_name(fact->dtype));
		dims_format(text, fact->shape);
		return;
	case TYPE_SEQUENCE:
		g_string_append(text, "sequence(");
		break;
	case TYPE_OPTIONAL:
		g_string_append(text, "optional(");
		break;
	case TYPE_MAP:
		g_string_append_printf(text, "map(%s, ", dtype_name(fact->dtype));
		break;
	}
	fact_format(text, fact->member ? fact->member : &fact_unknown);
	g_string_append_c(text, ')');
}

/* With the fewest digits that read back as the same number. */
static void format_real(GString *text, double real, enum dtype dtype)
{
	static const char *const formats[] = { "%.6g", "%.7g", "%.8g", "%.9g", "%.15g", "%.17g" };
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		g_ascii_formatd(digits, sizeof(digits), formats[i], real);
		double read = g_ascii_strtod(digits, NULL);

		if (dtype == DTYPE_FLOAT64 ? read == real : (float)read == (float)real)
			break;
	}
	g_string_append(text, isnan(real) ? "nan" : digits);
}

static void format_quotient(GString *text, struct element element)
{
	bool is_bare = dim_as_symbol(element.dim);

	g_string_append(text, is_bare ? "" : "(");
	dim_format(text, element.dim);
	g_string_append_printf(text, "%s/%" G_GINT64_FORMAT, is_bare ? "" : ")", element.divisor);
}

void element_format(GString *text, struct element element, enum dtype dtype)
{
	if (!element.divisor)
		format_real(text, element.real, dtype);
	else if (dtype == DTYPE_BOOL && dim_is_const(element.dim))
		g_string_append(text, element.dim ? "true" : "false");
	else if (element.divisor == 1 || !dim_is_known(element.dim))
		dim_format(text, element.dim);
	else if (dim_is_const(element.dim))
		format_real(text, (double)element.dim / (double)element.divisor, dtype);
	else
		format_quotient(text, element);
}
