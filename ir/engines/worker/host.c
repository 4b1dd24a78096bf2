#include "ir/engines/worker/host.h"

#include "ir/engines/protocol.h"
#include "ir/engines/worker/onnxruntime.h"
#include "ir/graph/bounds.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	MAX_SKETCHED_ITEMS = 1024
};

const struct engine_api *engine;
uint64_t objects_bytes;

/* Through nndb's own descriptor, which still leads to the file after a save over it. */
static bool read_from_file(const struct tensor *tensor, void *buffer, GError **err)
{
	g_autofree char *link = descriptor_path(getppid(), tensor->file->fd);
	struct data_file file = *tensor->file;

	file.fd = open(link, O_RDONLY | O_CLOEXEC);
	if (file.fd < 0)
		return fail(err, "%s: %s", file.path, g_strerror(errno));
	bool done = data_file_read(&file, tensor->offset, buffer, tensor->length, err);

	close(file.fd);
	return done;
}

static const char *read_tensor(const struct tensor *tensor, void *buffer)
{
	static GError *error;

	g_clear_error(&error);
	if (tensor->storage == STORED_IN_FILE)
		read_from_file(tensor, buffer, &error);
	else if (tensor->length)
		memcpy(buffer, tensor->data, tensor->length);
	return error ? error->message : NULL;
}

bool engine_failed(GError **err)
{
	return fail(err, "%s", engine->error());
}

/* NVIDIA's libraries read these as they start. What the user has set stays. */
static void set_up_cuda(bool is_libtorch)
{
	/* libtorch lets cuDNN round float32 to ten bits, which would be blamed on the model. */
	g_setenv("NVIDIA_TF32_OVERRIDE", "0", false);
	/* It also queues its kernels, so that the failure of one would show at a later node. */
	if (is_libtorch)
		g_setenv("CUDA_LAUNCH_BLOCKING", "1", false);
}

bool host_start(const struct literal *request, GError **err)
{
	static const struct engine_host host = { read_tensor };
	static struct engine_setup setup = { &host };
	bool is_shim = literal_as_int(literal_field(request, "is_shim"), false);

	setup.library = g_strdup(literal_as_string(literal_field(request, "library"), ""));
	setup.cuda = (int)literal_as_int(literal_field(request, "cuda"), -1);
	setup.threads = (int)literal_as_int(literal_field(request, "threads"), 0);
	/* Otherwise ONNX Runtime starts a store of usage events before it can be asked not to. */
	g_setenv("ORT_DISABLE_TELEMETRY", "1", false);
	if (setup.cuda >= 0)
		set_up_cuda(is_shim);
	void *library = dlopen(setup.library, RTLD_LAZY);

	if (!library)
		return fail(err, "cannot load %s", dlerror());
	engine = is_shim ? dlsym(library, "nndb_engine") : onnxruntime_engine(library);
	if (!engine || engine->version != ENGINE_API_VERSION)
		return fail(err, "%s is not an engine that this nndb can use", setup.library);
	return engine->start(&setup) || engine_failed(err);
}

struct object *object_new(struct engine_object *held)
{
	return g_memdup2(&(struct object){ held, 1 }, sizeof(struct object));
}

struct object *object_make(const struct literal *literal, const char *type, GError **err)
{
	struct engine_object *held = engine->make(literal, type);

	if (held)
		return object_new(held);
	engine_failed(err);
	return NULL;
}

struct object *object_ref(struct object *object)
{
	if (object)
		object->references++;
	return object;
}

void object_unref(struct object *object)
{
	if (!object || --object->references)
		return;
	objects_bytes -= object->bytes;
	engine->release(object->held);
	g_free(object);
}

static const struct tensor *copy_tensor(const struct tensor *tensor, struct arena *arena)
{
	struct tensor *copy = tensor_new(arena, tensor->dtype, tensor->rank, tensor->dims,
					 tensor->data ? tensor->data : "");

	if (tensor->storage != STORED_AS_STRINGS)
		return copy;
	struct blob *strings = arena_copy(arena, tensor->strings, tensor->count * sizeof(*strings));

	for (int64_t i = 0; i < tensor->count; i++)
		strings[i].data = arena_copy(arena, strings[i].data, strings[i].size);
	copy->storage = STORED_AS_STRINGS;
	copy->strings = strings;
	copy->length = tensor->count;
	return copy;
}

static bool read_at_depth(struct engine_object *held, int depth, struct arena *arena,
			  struct literal *data, GError **err)
{
	struct engine_outline outline;

	if (depth > MAX_NESTING)
		return fail(err, "its lists nest deeper than the limit of %d", MAX_NESTING);
	if (!engine->outline(held, &outline))
		return engine_failed(err);
	*data = (struct literal){ outline.kind };
	if (!literal_has_items(data)) {
		const struct literal *plain = engine->read(held);

		if (!plain)
			return engine_failed(err);
		*data = literal_copy(arena, plain);
		if (depth && data->kind == LITERAL_TENSOR)
			data->tensor = copy_tensor(data->tensor, arena);
		return true;
	}
	struct literal *items = arena_new(arena, struct literal, outline.count);

	*data = literal_items(outline.kind, items, outline.count);
	for (uint32_t i = 0; i < outline.count; i++) {
		struct engine_object *item = engine->item(held, i);

		if (!item)
			return engine_failed(err);
		bool done = read_at_depth(item, depth + 1, arena, &items[i], err);

		engine->release(item);
		if (!done)
			return false;
	}
	return true;
}

bool object_read(struct engine_object *held, struct arena *arena, struct literal *data,
		 GError **err)
{
	return read_at_depth(held, 0, arena, data, err);
}

bool object_integer(const struct object *object, int64_t *integer, GError **err)
{
	const struct literal *data = engine->read(object->held);

	if (!data)
		return engine_failed(err);
	if (data->kind == LITERAL_BOOL || data->kind == LITERAL_INT) {
		*integer = data->integer;
		return true;
	}
	const struct tensor *tensor = data->kind == LITERAL_TENSOR ? data->tensor : NULL;

	if (!tensor || tensor->count != 1 ||
	    !(tensor->dtype == DTYPE_BOOL || dtype_is_integer(tensor->dtype)))
		return fail(err, "its condition or count is not a single bool or integer");
	*integer = dtype_load_int(tensor->dtype, tensor->data, 0);
	return true;
}

uint64_t object_writes(const struct object *object)
{
	struct engine_outline outline;

	return engine->snapshot && engine->outline(object->held, &outline) &&
			       outline.kind == LITERAL_TENSOR
		       ? outline.writes
		       : 0;
}

static void append_tag(GArray *words, int64_t number)
{
	int64_t tag = SKETCH_TAG(number);

	g_array_append_val(words, tag);
}

static void sketch_at_depth(struct engine_object *held, int depth, GArray *words)
{
	struct engine_outline outline;

	if (!held || depth > MAX_NESTING || !engine->outline(held, &outline))
		outline = (struct engine_outline){ LITERAL_OBJECT };
	bool has_items = literal_has_items(&(struct literal){ outline.kind });

	if (has_items && outline.count > MAX_SKETCHED_ITEMS) {
		append_tag(words, LITERAL_OBJECT);
		return;
	}
	append_tag(words, outline.kind);
	if (outline.kind == LITERAL_TENSOR) {
		append_tag(words, outline.dtype);
		append_tag(words, outline.rank);
		g_array_append_vals(words, outline.dims, outline.rank);
	} else if (has_items) {
		append_tag(words, outline.count);
	}
	for (uint32_t i = 0; has_items && i < outline.count; i++) {
		struct engine_object *item = engine->item(held, i);

		sketch_at_depth(item, depth + 1, words);
		if (item)
			engine->release(item);
	}
}

void object_sketch(struct engine_object *held, GArray *words)
{
	sketch_at_depth(held, 0, words);
}

void sketches_join(GArray *joined, const GArray *other)
{
	if (joined->len != other->len)
		g_array_set_size(joined, 0);
	for (guint i = 0; i < joined->len; i++) {
		int64_t *word = &g_array_index(joined, int64_t, i),
			theirs = g_array_index(other, int64_t, i);

		if (*word != theirs && MIN(*word, theirs) < -1)
			g_array_set_size(joined, 0);
		else if (*word != theirs)
			*word = -1;
	}
}
