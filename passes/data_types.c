#include "passes/data_types.h"

#include "ir/formats/npz_writer.h"
#include "ir/graph/torch_codes.h"
#include "ir/shapes/declared.h"

#include <math.h>

static const struct tensor *copy_strings(struct arena *arena, const struct tensor *tensor)
{
	struct blob *strings = arena_new(arena, struct blob, tensor->count + 1);
	struct tensor *copy = tensor_new(arena, DTYPE_STRING, tensor->rank, tensor->dims, "");

	for (int64_t i = 0; i < tensor->count; i++)
		strings[i] = (struct blob){ arena_copy(arena, tensor->strings[i].data,
						       tensor->strings[i].size),
					    tensor->strings[i].size };
	copy->storage = STORED_AS_STRINGS;
	copy->strings = strings;
	copy->length = tensor->count;
	return copy;
}

static const struct tensor *copy_tensor(struct arena *arena, const struct tensor *tensor,
					GError **err)
{
	if (tensor->storage == STORED_AS_STRINGS)
		return copy_strings(arena, tensor);
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);

	return bytes ? tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims,
				  g_bytes_get_data(bytes, NULL))
		     : NULL;
}

static bool own_tensors(struct arena *arena, struct literal *data, GError **err)
{
	if (data->kind == LITERAL_TENSOR)
		return (data->tensor = copy_tensor(arena, data->tensor, err));
	for_each_item (item, data)
		if (!own_tensors(arena, (struct literal *)item, err))
			return false;
	return true;
}

const struct literal *data_copy(struct arena *arena, const struct literal *data, GError **err)
{
	struct literal *copy = arena_new(arena, struct literal, 1);

	*copy = literal_copy(arena, data);
	return own_tensors(arena, copy, err) ? copy : NULL;
}

bool data_holds_tensor(const struct literal *data)
{
	for_each_item (item, data)
		if (data_holds_tensor(item))
			return true;
	return data->kind == LITERAL_TENSOR;
}

static void take_sizes(struct arena *arena, struct type *type, const struct tensor *tensor)
{
	const char *spelling = type->spelling;

	*type = *type_of_tensor(arena, tensor);
	type->spelling = spelling;
	struct given_sample sample = { arena_copy(arena, type, sizeof(*type)), tensor };

	type->samples = arena_copy(arena, &sample, sizeof(sample));
	type->n_samples = 1;
}

static void take_members(struct arena *arena, struct type *type, const struct literal *data)
{
	uint32_t step = data->kind == LITERAL_DICT ? 2 : 1, count = data->count / step;
	const struct type **members = arena_new(arena, const struct type *, count);
	const char **names = arena_new(arena, const char *, count);

	for (uint32_t i = 0; i < count; i++) {
		const struct literal *key = &data->items[(size_t)i * step];

		members[i] = data_type(arena, key + step - 1,
				       i < type->n_members && !type->element ? type->members[i]
									     : type->element);
		if (data->kind == LITERAL_DICT)
			names[i] = key->kind == LITERAL_INT
					   ? arena_printf(arena, "%" G_GINT64_FORMAT, key->integer)
					   : literal_as_string(key, "");
	}
	if (data->kind == LITERAL_DICT)
		type->member_names = names;
	if (!type->spelling && count)
		type->element = arena_copy(
			arena, &(struct type){ members[0]->kind, members[0]->dtype, .rank = -1 },
			sizeof(*type));
	type->members = members;
	type->n_members = count;
}

static const struct type *presumed_type(struct arena *arena, const struct literal *data)
{
	static const struct type sequence = { TYPE_SEQUENCE, .rank = -1 };
	g_autofree char *annotation = literal_annotation(data);

	return data->kind == LITERAL_LIST && data_holds_tensor(data)
		       ? &sequence
		       : torch_type(arena, annotation);
}

const struct type *data_type(struct arena *arena, const struct literal *data,
			     const struct type *declared)
{
	struct type type = *(
		declared && declared->kind != TYPE_UNKNOWN ? declared : presumed_type(arena, data));
	const struct tensor *array =
		type.kind == TYPE_TENSOR ? literal_as_array(data, arena) : NULL;

	type.encoded = (struct blob){ 0 };
	type.replaced = NULL;
	type.fallback = NULL;
	if (array)
		take_sizes(arena, &type, array);
	else if (type.kind == TYPE_OPTIONAL && data->kind != LITERAL_NONE)
		type.element = data_type(arena, data, type.element);
	else if (type.kind != TYPE_OPAQUE && type.kind != TYPE_TENSOR && literal_has_items(data))
		take_members(arena, &type, data);
	else if (data->kind != LITERAL_OBJECT)
		type.fallback = data;
	return arena_copy(arena, &type, sizeof(type));
}

static bool is_real_or_bool(enum dtype dtype)
{
	return dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
}

const struct tensor *tensor_cast(const struct tensor *tensor, enum dtype dtype, struct arena *arena)
{
	enum dtype old = tensor->dtype;
	bool can_cast =
		is_real_or_bool(old) && is_real_or_bool(dtype) && dtype != DTYPE_FLOAT8_E8M0FNU;
	g_autoptr(GBytes) bytes = can_cast && dtype != old ? tensor_read(tensor, NULL) : NULL;

	if (!bytes)
		return tensor;
	const void *from = g_bytes_get_data(bytes, NULL);
	uint64_t length = dtype_bytes(dtype, tensor->count);
	void *to = arena_alloc(arena, length);
	struct tensor cast = { .dtype = dtype,
			       .source_dtype = dtype,
			       .rank = tensor->rank,
			       .dims = tensor->dims,
			       .count = tensor->count,
			       .data = to,
			       .length = length };

	for (int64_t i = 0; i < tensor->count; i++) {
		double number = dtype_load_real(old, from, i);

		if (dtype_is_float(dtype))
			dtype_store_real(dtype, to, i, number);
		else if (dtype_is_float(old))
			dtype_store_int(dtype, to, i, fabs(number) < 0x1p63 ? (int64_t)number : 0);
		else
			dtype_store_int(dtype, to, i, dtype_load_int(old, from, i));
	}
	return arena_copy(arena, &cast, sizeof(cast));
}

const struct tensor *tensor_shaped_like(const struct tensor *tensor, const struct tensor *model,
					struct arena *arena)
{
	struct tensor *like = arena_copy(arena, tensor, sizeof(*tensor));

	like->rank = model->rank;
	like->dims = model->dims;
	return like;
}
