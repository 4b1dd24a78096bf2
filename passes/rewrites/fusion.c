#include "passes/rewrites/fusion.h"

#include <math.h>

struct node *local_producer(const struct rewriter *rw, const struct value *value, enum op op)
{
	struct node *node = rw_producer(rw, value, op);

	return node && node->block == rw->at->block && node->type->opset >= FIRST_BROADCASTING_OPSET
		       ? node
		       : NULL;
}

struct node *sole_producer(const struct rewriter *rw, const struct value *value, enum op op)
{
	return value && value_has_one_use(value) ? local_producer(rw, value, op) : NULL;
}

bool constant_number(struct rewriter *rw, const struct value *value, int rank, double *number)
{
	const struct tensor *tensor = rw_constant(rw, value);

	if (!tensor || tensor->count != 1 || tensor->rank > MAX(rank, 0) ||
	    !(dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype)))
		return false;
	g_autoptr(GBytes) bytes = rw_read(rw, tensor);

	if (bytes)
		*number = dtype_load_real(tensor->dtype, g_bytes_get_data(bytes, NULL), 0);
	return bytes;
}

bool is_near(enum dtype dtype, double constant, double number)
{
	return fabs(constant - number) <= fabs(number) * (dtype == DTYPE_FLOAT16 ? 1e-3 : 1e-6);
}
