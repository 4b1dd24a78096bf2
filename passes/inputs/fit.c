/* Whether the data that was given suits its input. */
#include "ir/graph/error.h"
#include "passes/inputs/leaf.h"

#include <inttypes.h>

static void append_sizes(GString *text, enum dtype dtype, int rank,
			 const struct declared_dim *declared, const int64_t *sizes)
{
	g_string_append(text, dtype ? dtype_name(dtype) : "");
	for (int i = 0; i < rank; i++) {
		g_string_append(text, i ? ", " : "[");
		if (sizes || declared[i].size >= 0)
			g_string_append_printf(text, "%" PRId64,
					       sizes ? sizes[i] : declared[i].size);
		else
			g_string_append(text, declared[i].name ? declared[i].name : "?");
		if (!sizes && declared[i].min > 2)
			g_string_append_printf(text, " from %" PRId64, declared[i].min);
		if (!sizes && declared[i].max)
			g_string_append_printf(text, " up to %" PRId64, declared[i].max);
	}
	g_string_append(text, rank > 0 ? "]" : rank ? "" : "[]");
}

bool leaf_refuse(const struct leaf *leaf, const struct type *type, const char *why, GError **err)
{
	g_autoptr(GString) wanted = g_string_new(type->spelling), given = g_string_new(NULL);

	if (!wanted->len)
		append_sizes(wanted, type->dtype, type->rank, type->dims, NULL);
	append_sizes(given, leaf->data->dtype, leaf->data->rank, NULL, leaf->data->dims);
	return fail(err, "input %s takes %s, but %s has %s%s%s", leaf->name, wanted->str,
		    leaf->source, given->str, why ? "; " : "", why ? why : "");
}

static bool is_real(enum dtype dtype)
{
	return dtype_is_float(dtype) || dtype_is_integer(dtype);
}

/* Python's numbers have no width. */
static bool dtype_fits(const struct type *type, enum dtype dtype)
{
	if (!type->spelling)
		return !type->dtype || type->dtype == dtype;
	if (type->kind == TYPE_OPAQUE)
		return dtype == DTYPE_STRING;
	if (type->dtype == DTYPE_BOOL)
		return dtype == DTYPE_BOOL;
	return type->dtype == DTYPE_INT64 ? dtype_is_integer(dtype) : is_real(dtype);
}

/* PyTorch exports for sizes from 2 up, and then takes 0 and 1 all the same. */
static bool size_fits(const struct declared_dim *dim, int64_t size)
{
	if (dim->size >= 0)
		return dim->size == size;
	return (dim->min <= 2 || size >= dim->min) && (!dim->max || size <= dim->max);
}

static bool data_fits(const struct type *type, const struct tensor *data)
{
	int rank = type->kind == TYPE_OPAQUE ? 0 : type->rank;

	if (!dtype_fits(type, data->dtype) || (rank >= 0 && rank != data->rank))
		return false;
	for (int i = 0; i < rank; i++)
		if (!size_fits(&type->dims[i], data->dims[i]))
			return false;
	return true;
}

bool leaf_check_sample(const struct leaf *leaf, GError **err)
{
	const struct type *stated = NULL;

	for (const struct type *type = leaf->type->replaced; type; type = type->replaced) {
		if (type->n_samples && type->samples->data)
			continue;
		if (data_fits(type, leaf->data))
			return true;
		stated = type;
	}
	return !stated ||
	       leaf_refuse(leaf, stated, "to run it so, declare that with `input` before the file",
			   err);
}

bool leaf_check_data(const struct leaf *leaf, GError **err)
{
	const struct type *first = leaf->type;

	if (!data_fits(leaf->type, leaf->data))
		return leaf_refuse(leaf, leaf->type, NULL, err);
	while (first->replaced)
		first = first->replaced;
	if (first->dtype || first->spelling || !usage_excludes(&leaf->usage, leaf->data->dtype))
		return true;
	g_autofree char *why = g_strdup_printf("it goes into %s", leaf->usage.reader->type->name);

	return leaf_refuse(leaf, &(struct type){ TYPE_TENSOR, usage_dtype(&leaf->usage), -1 }, why,
			   err);
}
