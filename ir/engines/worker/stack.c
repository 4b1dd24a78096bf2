/* The scan inputs and outputs of an ONNX Loop or Scan that is stepped through. */
#include "ir/engines/worker/machine.h"

/*
 * A tensor as runs of bytes: for each of `outer`, one of `size` bytes for each place on the axis.
 */
struct cut {
	int axis;
	bool backwards;
	int64_t outer, length;
	size_t size;
};

static size_t element_size(const struct tensor *tensor)
{
	return tensor->dtype == DTYPE_STRING ? sizeof(struct blob)
					     : (size_t)dtype_bits(tensor->dtype) / 8;
}

static char *bytes_of(const struct tensor *tensor)
{
	return (char *)(tensor->dtype == DTYPE_STRING ? (const void *)tensor->strings
						      : tensor->data);
}

static bool place_axis(uint32_t way, int rank, struct cut *cut, GError **err)
{
	int axis = way_axis(way);

	*cut = (struct cut){ axis < 0 ? axis + rank : axis, way_is_backwards(way) };
	return (cut->axis >= 0 && cut->axis < rank) ||
	       fail(err, "it scans along axis %d of a tensor of rank %d", axis, rank);
}

static void measure_cut(const struct tensor *whole, struct cut *cut)
{
	cut->outer = 1;
	cut->length = whole->dims[cut->axis];
	cut->size = element_size(whole);
	for (int i = 0; i < cut->axis; i++)
		cut->outer *= whole->dims[i];
	for (int i = cut->axis + 1; i < whole->rank; i++)
		cut->size *= whole->dims[i];
}

static char *run_in(const struct tensor *whole, const struct cut *cut, int64_t outer, int64_t round)
{
	return bytes_of(whole) +
	       (outer * cut->length + (cut->backwards ? cut->length - 1 - round : round)) *
		       cut->size;
}

static const struct tensor *read_tensor(const struct object *object, GError **err)
{
	const struct literal *data = engine->read(object->held);

	if (!data)
		engine_failed(err);
	else if (data->kind != LITERAL_TENSOR || !element_size(data->tensor))
		error_set(err, "what it scans is not a tensor of whole bytes");
	return *err ? NULL : data->tensor;
}

/* Like `model`, with an axis of this length added, or removed if the length is negative. */
static struct tensor *tensor_like(const struct tensor *model, int axis, int64_t length,
				  struct arena *arena)
{
	struct tensor *tensor = arena_new(arena, struct tensor, 1);
	int64_t *dims = arena_new(arena, int64_t, model->rank + 1);

	*tensor = (struct tensor){
		.dtype = model->dtype, .dims = dims, .count = 1, .storage = model->storage
	};
	for (int i = 0; i <= model->rank; i++) {
		if (i == axis && length >= 0)
			dims[tensor->rank++] = length;
		if (i < model->rank && (i != axis || length >= 0))
			dims[tensor->rank++] = model->dims[i];
	}
	for (int i = 0; i < tensor->rank; i++)
		tensor->count *= dims[i];
	tensor->length = dtype_bytes(tensor->dtype, tensor->count);
	tensor->data = tensor->strings =
		arena_alloc_raw(arena, tensor->count * element_size(tensor) + 1);
	return tensor;
}

/* The engine's text lasts only until its next read, and has no NULs between the strings. */
static void keep_strings(const struct tensor *tensor, struct arena *arena)
{
	struct blob *strings = (struct blob *)tensor->strings;

	for (int64_t i = 0; tensor->dtype == DTYPE_STRING && i < tensor->count; i++)
		strings[i].data = arena_copy(arena, strings[i].data, strings[i].size);
}

static struct object *make_tensor(const struct tensor *tensor, GError **err)
{
	return object_make(&(struct literal){ LITERAL_TENSOR, .tensor = tensor }, NULL, err);
}

struct object *object_length(const struct object *object, uint32_t way, GError **err)
{
	const struct tensor *whole = read_tensor(object, err);
	g_auto(Arena) arena = { 0 };
	struct cut cut;

	if (!whole || !place_axis(way, whole->rank, &cut, err))
		return NULL;
	return make_tensor(tensor_new(&arena, DTYPE_INT64, 0, NULL, &whole->dims[cut.axis]), err);
}

struct object *object_slice(const struct object *object, uint32_t way, int64_t round,
			    int64_t rounds, GError **err)
{
	const struct tensor *whole = read_tensor(object, err);
	g_auto(Arena) arena = { 0 };
	struct cut cut;

	if (!whole || !place_axis(way, whole->rank, &cut, err))
		return NULL;
	measure_cut(whole, &cut);
	if (cut.length != rounds) {
		error_set(err, "its scan inputs differ in length");
		return NULL;
	}
	struct tensor *part = tensor_like(whole, cut.axis, -1, &arena);

	for (int64_t i = 0; cut.size && i < cut.outer; i++)
		memcpy(bytes_of(part) + i * cut.size, run_in(whole, &cut, i, round), cut.size);
	keep_strings(part, &arena);
	return make_tensor(part, err);
}

static bool fits(const struct tensor *whole, int axis, const struct tensor *part)
{
	for (int i = 0; whole->rank == part->rank + 1 && i < part->rank; i++)
		if (whole->dims[i + (i >= axis)] != part->dims[i])
			return false;
	return whole->rank == part->rank + 1 && whole->dtype == part->dtype;
}

struct object *objects_stack(const GPtrArray *objects, uint32_t way, GError **err)
{
	g_auto(Arena) arena = { 0 };
	struct tensor *whole = NULL;
	struct cut cut;

	for (guint round = 0; round < objects->len; round++) {
		const struct tensor *part = read_tensor(objects->pdata[round], err);

		if (!part || (!whole && !place_axis(way, part->rank + 1, &cut, err)))
			return NULL;
		if (!whole)
			measure_cut(whole = tensor_like(part, cut.axis, objects->len, &arena),
				    &cut);
		if (!fits(whole, cut.axis, part)) {
			error_set(
				err,
				"a scan output has another shape in iteration %u than in the first",
				round);
			return NULL;
		}
		keep_strings(part, &arena);
		for (int64_t i = 0; cut.size && i < cut.outer; i++)
			memcpy(run_in(whole, &cut, i, round), bytes_of(part) + i * cut.size,
			       cut.size);
	}
	return make_tensor(whole, err);
}
