/* Data on its way into and out of ONNX Runtime. Between kernels it lies in the host's memory. */
#include "ir/engines/worker/ort_api.h"
#include "ir/graph/literals.h"

static char nothing;
struct engine_object *const ort_nothing = (struct engine_object *)&nothing;

/* The C API numbers the three newest types otherwise than ONNX's files do. */
static int ort_type(enum dtype dtype)
{
	return dtype == DTYPE_FLOAT8_E8M0FNU  ? 26
	       : dtype > DTYPE_FLOAT8_E8M0FNU ? dtype - 1
					      : dtype;
}

static enum dtype dtype_from_ort(int type)
{
	for (enum dtype dtype = DTYPE_UNKNOWN; dtype < DTYPE_COUNT; dtype++)
		if (ort_type(dtype) == type)
			return dtype;
	return DTYPE_UNKNOWN;
}

static bool fill_tensor(void *value, const struct tensor *tensor)
{
	void *data = NULL;

	if (tensor->dtype == DTYPE_STRING) {
		g_autofree const char **strings = g_new(const char *, tensor->count + 1);

		for (int64_t i = 0; i < tensor->count; i++)
			strings[i] = tensor->strings[i].data;
		return ort_ok(ort.FillStringTensor(value, strings, tensor->count));
	}
	if (!tensor->count)
		return true;
	if (!ort_ok(ort.GetTensorMutableData(value, &data)))
		return false;
	const char *error = ort_host->read_tensor(tensor, data);

	return !error || ort_fail("%s", error);
}

static void *make_tensor(const struct tensor *tensor)
{
	void *value = NULL;

	if (!ort_ok(ort.CreateTensorAsOrtValue(ort_allocator, tensor->dims, tensor->rank,
					       ort_type(tensor->dtype), &value)) ||
	    fill_tensor(value, tensor))
		return value;
	ort.ReleaseValue(value);
	return NULL;
}

/* A map is made of two tensors, its keys and its values, and is a dict of one pair here. */
static void *make_container(const struct literal *literal)
{
	g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func((GDestroyNotify)ort_release);
	void *value = NULL;

	for_each_item (item, literal) {
		struct engine_object *made =
			item->kind == LITERAL_TENSOR ? ort_make(item, NULL) : NULL;

		if (item->kind != LITERAL_TENSOR)
			ort_fail("ONNX Runtime's C API can only be given a sequence of tensors");
		if (!made)
			return NULL;
		g_ptr_array_add(items, made);
	}
	if (!items->len)
		ort_fail("ONNX Runtime's C API cannot be given an empty sequence");
	else
		ort_ok(ort.CreateValue(items->pdata, items->len,
				       literal->kind == LITERAL_DICT ? ORT_MAP : ORT_SEQUENCE,
				       &value));
	return value;
}

struct engine_object *ort_make(const struct literal *literal, const char *type)
{
	if (literal->kind == LITERAL_NONE)
		return ort_nothing;
	if (literal->kind == LITERAL_TENSOR)
		return make_tensor(literal->tensor);
	if (literal_has_items(literal))
		return make_container(literal);
	ort_fail("ONNX Runtime takes only tensors, sequences, maps and optionals");
	return NULL;
}

void ort_release(struct engine_object *object)
{
	if (object != ort_nothing)
		ort.ReleaseValue(object);
}

static bool outline_tensor(void *value, struct engine_outline *outline)
{
	static int64_t *dims;
	void *info = NULL;
	size_t rank = 0;
	int type = 0;

	if (!ort_ok(ort.GetTensorTypeAndShape(value, &info)))
		return false;
	bool done = ort_ok(ort.GetTensorElementType(info, &type)) &&
		    ort_ok(ort.GetDimensionsCount(info, &rank)) &&
		    ort_ok(ort.GetDimensions(info, dims = g_renew(int64_t, dims, rank + 1), rank));

	ort.ReleaseTensorTypeAndShapeInfo(info);
	*outline = (struct engine_outline){ LITERAL_TENSOR, dtype_from_ort(type), (int)rank, dims };
	return done;
}

bool ort_outline(struct engine_object *object, struct engine_outline *outline)
{
	size_t count = 0;
	int type = 0;

	*outline = (struct engine_outline){ object == ort_nothing ? LITERAL_NONE : LITERAL_OBJECT };
	if (object == ort_nothing)
		return true;
	if (!ort_ok(ort.GetValueType(object, &type)))
		return false;
	if (type == ORT_TENSOR)
		return outline_tensor(object, outline);
	if (type != ORT_SEQUENCE && type != ORT_MAP)
		return true;
	outline->kind = type == ORT_MAP ? LITERAL_DICT : LITERAL_LIST;
	if (!ort_ok(ort.GetValueCount(object, &count)))
		return false;
	outline->count = count;
	return true;
}

struct engine_object *ort_item(struct engine_object *object, uint32_t index)
{
	void *item = NULL;

	ort_ok(ort.GetValue(object, (int)index, ort_allocator, &item));
	return item;
}

static bool read_strings(void *value, struct tensor *tensor, struct arena *arena)
{
	struct blob *strings = arena_new(arena, struct blob, tensor->count + 1);
	size_t size = 0, *starts = arena_new(arena, size_t, tensor->count + 1);

	if (!ort_ok(ort.GetStringTensorDataLength(value, &size)))
		return false;
	char *text = arena_alloc(arena, size + 1);

	if (!ort_ok(ort.GetStringTensorContent(value, text, size, starts, tensor->count)))
		return false;
	starts[tensor->count] = size;
	for (int64_t i = 0; i < tensor->count; i++)
		strings[i] = (struct blob){ text + starts[i], starts[i + 1] - starts[i] };
	tensor->storage = STORED_AS_STRINGS;
	tensor->strings = strings;
	tensor->length = tensor->count;
	return true;
}

const struct literal *ort_read(struct engine_object *object)
{
	static struct arena arena;
	static struct literal literal;
	static struct tensor tensor;
	struct engine_outline outline;

	if (!ort_outline(object, &outline))
		return NULL;
	literal = (struct literal){ LITERAL_OBJECT, .text = { "", 0 } };
	if (outline.kind == LITERAL_NONE)
		literal = literal_none();
	if (outline.kind != LITERAL_TENSOR)
		return &literal;
	arena_reset(&arena);
	tensor = (struct tensor){ .dtype = outline.dtype,
				  .rank = outline.rank,
				  .count = 1,
				  .dims = arena_copy(&arena, outline.dims,
						     outline.rank * sizeof(int64_t)) };
	for (int i = 0; i < tensor.rank; i++)
		tensor.count *= tensor.dims[i];
	tensor.length = dtype_bytes(tensor.dtype, tensor.count);
	literal = literal_tensor(&tensor);
	if (tensor.dtype == DTYPE_STRING)
		return read_strings(object, &tensor, &arena) ? &literal : NULL;
	return ort_ok(ort.GetTensorMutableData(object, (void **)&tensor.data)) ? &literal : NULL;
}
