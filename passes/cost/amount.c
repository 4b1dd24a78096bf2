#include "passes/cost/amount.h"

#include <string.h>

#define MAX_COUNT ((count_t)1 << 90)

struct product product_times(struct product product, dim_t factor)
{
	if (!product_is_known(product) || !dim_is_known(factor) ||
	    (dim_is_const(factor) && factor < 0))
		return PRODUCT_UNKNOWN;
	if (!dim_is_const(factor))
		product.formula = dim_mul(product.formula, factor);
	else if (__builtin_mul_overflow(product.number, (count_t)factor, &product.number) ||
		 product.number > MAX_COUNT)
		return PRODUCT_UNKNOWN;
	return product;
}

struct product product_of(struct dims factors)
{
	struct product product = { 1, dims_known(factors) ? 1 : DIM_UNKNOWN };

	for (int i = 0; i < factors.count; i++)
		product = product_times(product, factors.at[i]);
	return product;
}

void amount_clear(struct amount *amount)
{
	g_clear_pointer(&amount->terms, g_array_unref);
	g_clear_pointer(&amount->places, g_hash_table_unref);
	amount->number = 0;
}

/* Formulas differ in their low 32 bits, and so fit in a key. */
static void *key_of(dim_t formula)
{
	return GUINT_TO_POINTER((guint)formula);
}

static struct product *term_at(const struct amount *amount, guint index)
{
	return &g_array_index(amount->terms, struct product, index);
}

static guint count_terms(const struct amount *amount)
{
	return amount->terms ? amount->terms->len : 0;
}

void amount_add(struct amount *amount, struct product product)
{
	if (!product.number || dim_is_const(product.formula)) {
		amount->number += product.number * product.formula;
		return;
	}
	if (!amount->terms) {
		amount->terms = g_array_new(false, false, sizeof(product));
		amount->places = g_hash_table_new(NULL, NULL);
	}
	guint place =
		GPOINTER_TO_UINT(g_hash_table_lookup(amount->places, key_of(product.formula)));

	if (place)
		term_at(amount, place - 1)->number += product.number;
	else
		g_hash_table_insert(
			amount->places, key_of(product.formula),
			GUINT_TO_POINTER(g_array_append_val(amount->terms, product)->len));
}

static dim_t dim_of_count(count_t count)
{
	return count > INT64_MAX ? DIM_UNKNOWN : dim_const((int64_t)count);
}

dim_t amount_dim(const struct amount *amount)
{
	dim_t sum = dim_of_count(amount->number);

	for (guint i = 0; i < count_terms(amount) && sum != DIM_UNKNOWN; i++)
		sum = dim_add(sum, dim_mul(dim_of_count(term_at(amount, i)->number),
					   term_at(amount, i)->formula));
	return sum;
}

static void append_count(GString *text, count_t count)
{
	gssize start = (gssize)text->len;

	do
		g_string_insert_c(text, start, (char)('0' + count % 10));
	while (count /= 10);
}

void amount_format(GString *text, const struct amount *amount)
{
	dim_t whole = amount_dim(amount);

	if (whole != DIM_UNKNOWN) {
		dim_format(text, whole);
		return;
	}
	for (guint i = 0; i < count_terms(amount); i++) {
		append_count(text, term_at(amount, i)->number);
		dim_format(g_string_append(text, "*("), term_at(amount, i)->formula);
		g_string_append(text, ")+");
	}
	append_count(text, amount->number);
}

void sample_init(struct sample *sample)
{
	*sample = (struct sample){ 1, g_hash_table_new_full(NULL, NULL, NULL, g_free) };
}

void sample_clear(struct sample *sample)
{
	g_hash_table_unref(sample->known);
}

void sample_enlarge(struct sample *sample)
{
	sample->scale *= 8;
	g_hash_table_remove_all(sample->known);
}

int64_t sample_size(const struct sample *sample, dim_t symbol)
{
	static const char *const batches[] = { "n", "b", "bs", NULL };
	static const char *const sides[] = { "h", "w", NULL };
	const struct symbol *about = dim_as_symbol(symbol);
	const int64_t *given =
		sample->given ? g_hash_table_lookup(sample->given, about->name) : NULL;

	if (given)
		return *given;
	g_autofree char *name = g_ascii_strdown(about->name, -1);
	int64_t size = 128 * sample->scale;

	if (strstr(name, "batch") || g_strv_contains(batches, name) ||
	    g_str_has_suffix(name, "_dim0"))
		size = 1;
	else if (strstr(name, "height") || strstr(name, "width") || g_strv_contains(sides, name))
		size = 224 * sample->scale;
	return CLAMP(size, about->min, about->max);
}

static int64_t size_of(dim_t symbol, void *sample)
{
	return sample_size(sample, symbol);
}

double sample_dim(struct sample *sample, dim_t dim)
{
	if (dim_is_const(dim))
		return (double)dim;
	double *known = g_hash_table_lookup(sample->known, key_of(dim));
	int64_t size;

	if (!known) {
		known = g_new(double, 1);
		*known = dim_evaluate(dim, size_of, sample, &size) && size > 0 ? (double)size : 0;
		g_hash_table_insert(sample->known, key_of(dim), known);
	}
	return *known;
}

double sample_product(struct sample *sample, struct product product)
{
	return (double)product.number * sample_dim(sample, product.formula);
}

double sample_amount(struct sample *sample, const struct amount *amount)
{
	double sum = (double)amount->number;

	for (guint i = 0; i < count_terms(amount); i++)
		sum += sample_product(sample, *term_at(amount, i));
	return sum;
}
