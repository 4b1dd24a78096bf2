/* Lists of dimensions. */
#include "ir/shapes/dim.h"

bool dims_all_const(struct dims dims)
{
	for (int i = 0; i < dims.count; i++)
		if (!dim_is_const(dims.at[i]))
			return false;
	return dims_known(dims);
}

bool dims_same(struct dims a, struct dims b)
{
	if (!dims_known(a) || a.count != b.count)
		return false;
	for (int i = 0; i < a.count; i++)
		if (!dim_same(a.at[i], b.at[i]))
			return false;
	return true;
}

dim_t dims_product(struct dims dims)
{
	dim_t product = dims_known(dims) ? 1 : DIM_UNKNOWN;

	for (int i = 0; i < dims.count; i++) {
		if (dims.at[i] == 0) /* even if the others overflow */
			return 0;
		product = dim_mul(product, dims.at[i]);
	}
	return product;
}

void dims_format(GString *text, struct dims dims)
{
	g_string_append(text, dims_known(dims) ? "[" : "[...");
	for (int i = 0; i < dims.count; i++) {
		if (i > 0)
			g_string_append(text, ", ");
		dim_format(text, dims.at[i]);
	}
	g_string_append_c(text, ']');
}
