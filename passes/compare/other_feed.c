/* Gives one model's data to another. */
#include "ir/formats/npz_writer.h"
#include "ir/graph/error.h"
#include "passes/compare/work.h"
#include "passes/data_types.h"
#include "passes/inputs.h"

#include <inttypes.h>

static bool check_fit(const struct value *input, const struct tensor *tensor, GError **err)
{
	const struct type *type = value_declared_type(input);

	if (type->rank >= 0 && type->rank != tensor->rank)
		return fail(err, "its input %s has rank %d, but the data has rank %d", input->name,
			    type->rank, tensor->rank);
	for (int axis = 0; axis < type->rank; axis++)
		if (type->dims[axis].size >= 0 && type->dims[axis].size != tensor->dims[axis])
			return fail(err,
				    "its input %s takes %" PRId64
				    " in axis %d, but the data has %" PRId64,
				    input->name, type->dims[axis].size, axis, tensor->dims[axis]);
	return true;
}

/* For an input that is one of Python's numbers. */
static void take_number(const struct type *type, const struct tensor *tensor, struct literal *data,
			struct arena *arena)
{
	const struct tensor *real = tensor_cast(tensor, DTYPE_FLOAT64, arena);

	if (real->dtype != DTYPE_FLOAT64)
		return;
	double number = dtype_load_real(real->dtype, real->data, 0);

	if (type->dtype == DTYPE_BOOL)
		*data = literal_bool(number);
	else if (type->dtype == DTYPE_INT64 && !dtype_is_float(tensor->dtype))
		*data = literal_int(dtype_load_int(tensor->dtype, tensor->data, 0));
	else
		*data = literal_float(number);
}

static bool adapt(const struct value *input, struct literal *data, struct arena *arena,
		  GError **err)
{
	const struct type *type = value_declared_type(input);
	const struct tensor *tensor =
		type && type->kind == TYPE_TENSOR ? literal_as_array(data, arena) : NULL;

	if (type && (type->kind == TYPE_SEQUENCE || type->kind == TYPE_MAP) &&
	    !literal_has_items(data))
		return fail(err, "its input %s is a %s, but the data is not", input->name,
			    type->kind == TYPE_MAP ? "dict" : "sequence");
	if (!tensor)
		return true;
	if (type->spelling) {
		if (data->kind == LITERAL_TENSOR && tensor->count == 1 && !type->rank)
			take_number(type, tensor, data, arena);
		return true;
	}
	*data = literal_tensor(tensor_cast(tensor, type->dtype, arena));
	return check_fit(input, tensor, err);
}

static void add_leaves(const char *name, const struct literal *data, bool flattens,
		       GPtrArray *names, GPtrArray *leaves)
{
	uint32_t stride = data->kind == LITERAL_DICT ? 2 : 1;

	if (flattens && data->kind == LITERAL_NONE)
		return;
	if (!flattens || !literal_has_items(data)) {
		g_ptr_array_add(names, g_strdup(name));
		g_ptr_array_add(leaves, (void *)data);
		return;
	}
	for (uint32_t i = stride - 1; i < data->count; i += stride) {
		g_autofree char *inner = literal_item_name(name, data, i);

		add_leaves(inner, &data->items[i], true, names, leaves);
	}
}

static bool takes_containers(const struct feed *feed)
{
	for (uint32_t i = 0; i < feed->count; i++) {
		const struct type *type = value_declared_type(feed->inputs[i]);

		if (type && (type->kind != TYPE_TENSOR || (type->spelling && type->rank)))
			return true;
	}
	return false;
}

struct feed *feed_for_other(const struct feed *feed, const struct graph *other, GError **err)
{
	g_autoptr(Feed) made = feed_blank(other, feed->seed);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) leaves = g_ptr_array_new(), wanted = g_ptr_array_new();

	for (uint32_t i = 0; i < made->count; i++)
		g_ptr_array_add(wanted, (void *)made->inputs[i]->name);
	/* An exporter makes an input of each member of a tuple, a list or a dict. */
	for (uint32_t i = 0; i < feed->count; i++)
		add_leaves(feed->inputs[i]->name, &feed->data[i], !takes_containers(made), names,
			   leaves);
	g_autofree int *places = pair_names(names, wanted);

	for (uint32_t i = 0; i < made->count; i++) {
		const struct type *type = value_declared_type(made->inputs[i]);

		if (places[i] < 0 && !(type && type->fallback)) {
			error_set(err, "its input %s has no counterpart", made->inputs[i]->name);
			return NULL;
		}
		made->data[i] = places[i] < 0 ? *type->fallback
					      : *(const struct literal *)leaves->pdata[places[i]];
		if (!adapt(made->inputs[i], &made->data[i], &made->arena, err))
			return NULL;
	}
	return g_steal_pointer(&made);
}
