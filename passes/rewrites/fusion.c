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

bool read_setting(struct rewriter *rw, const struct node *node, const char *attr, uint32_t input,
		  struct setting *setting)
{
	const struct attr *list = node_attr(node, attr);
	const struct tensor *tensor = rw_constant(rw, node_input(node, input));

	setting->count = 0;
	if (!node_input(node, input)) {
		if (list && (list->kind != ATTR_INT || list->count > G_N_ELEMENTS(setting->at)))
			return false;
		for (uint32_t i = 0; list && i < list->count; i++)
			setting->at[setting->count++] = list->ints[i];
		return true;
	}
	if (!tensor || !dtype_is_integer(tensor->dtype) ||
	    tensor->count > (int64_t)G_N_ELEMENTS(setting->at))
		return false;
	g_autoptr(GBytes) bytes = rw_read(rw, tensor);

	for (int i = 0; bytes && i < tensor->count; i++)
		setting->at[setting->count++] =
			dtype_load_int(tensor->dtype, g_bytes_get_data(bytes, NULL), i);
	return bytes;
}

uint64_t axes_as_bits(const struct setting *axes, int rank)
{
	uint64_t bits = 0;

	for (int i = 0; i < axes->count; i++) {
		int64_t axis = axes->at[i];

		if (rank > MAX_RANK || axis < -rank || axis >= rank)
			return 0;
		uint64_t bit = (uint64_t)1 << (axis < 0 ? axis + rank : axis);

		if (bits & bit)
			return 0;
		bits |= bit;
	}
	return bits;
}
