/* The scan outputs of an ONNX Loop that is stepped through. */
#include "ir/engines/worker/machine.h"

static bool have_one_shape(const struct tensor *stacked, const struct tensor *part)
{
	return stacked->rank == part->rank + 1 &&
	       (!part->rank ||
		!memcmp(stacked->dims + 1, part->dims, part->rank * sizeof(int64_t)));
}

static void begin(struct tensor *stacked, const struct tensor *part, guint count,
		  struct arena *arena)
{
	int64_t *dims = arena_new(arena, int64_t, part->rank + 1);

	dims[0] = count;
	for (int i = 0; i < part->rank; i++)
		dims[i + 1] = part->dims[i];
	*stacked = (struct tensor){ .dtype = part->dtype,
				    .rank = part->rank + 1,
				    .dims = dims,
				    .count = part->count * count,
				    .storage = part->storage,
				    .length = part->length * count };
	if (part->storage == STORED_AS_STRINGS)
		stacked->strings = arena_new(arena, struct blob, stacked->count);
	else
		stacked->data = arena_alloc_raw(arena, stacked->length);
}

static void put_part(struct tensor *stacked, const struct tensor *part, guint index,
		     struct arena *arena)
{
	if (stacked->data && part->length)
		memcpy((char *)stacked->data + index * part->length, part->data, part->length);
	for (int64_t i = 0; stacked->strings && i < part->count; i++) {
		struct blob string = part->strings[i];

		string.data = arena_copy(arena, string.data, string.size);
		((struct blob *)stacked->strings)[index * part->count + i] = string;
	}
}

static bool stack_parts(const GPtrArray *objects, struct tensor *stacked, struct arena *arena,
			GError **err)
{
	for (guint i = 0; i < objects->len; i++) {
		const struct literal *part =
			engine->read(((struct object *)objects->pdata[i])->held);

		if (!part)
			return engine_failed(err);
		if (part->kind != LITERAL_TENSOR || dtype_bits(part->tensor->dtype) % 8)
			return fail(err, "a scan output is not a tensor of whole bytes");
		if (!i)
			begin(stacked, part->tensor, objects->len, arena);
		if (!have_one_shape(stacked, part->tensor))
			return fail(err,
				    "a scan output has another shape in round %u than in round 0",
				    i);
		put_part(stacked, part->tensor, i, arena);
	}
	return true;
}

struct object *objects_stack(const GPtrArray *objects, GError **err)
{
	g_auto(Arena) arena = { 0 };
	struct tensor stacked = { 0 };
	struct literal literal = literal_tensor(&stacked);

	return stack_parts(objects, &stacked, &arena, err) ? object_make(&literal, NULL, err)
							   : NULL;
}
