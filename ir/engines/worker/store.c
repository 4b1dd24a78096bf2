#include "ir/engines/worker/store.h"

#include "ir/engines/packing.h"

/* An entry that this many programs in a row have not wanted is dropped. */
enum {
	MAX_IDLE_PROGRAMS = 8
};

struct stored {
	char *digest;
	uint32_t holders;
	uint64_t bytes; /* of the tensors in it */
	uint64_t last_program;

	struct arena arena;
	const struct literal *literal;
	struct object *object;
	GHashTable *kernels; /* the types of the inputs -> struct engine_kernel */
};

static GHashTable *entries; /* by digest */
static uint64_t program, new_bytes;

static void stored_free(void *data)
{
	struct stored *stored = data;

	g_clear_pointer(&stored->kernels, g_hash_table_unref);
	object_unref(stored->object);
	arena_clear(&stored->arena);
	g_free(stored->digest);
	g_free(stored);
}

static uint64_t bytes_in(const struct literal *literal)
{
	uint64_t bytes = literal->kind == LITERAL_TENSOR ? tensor_bytes(literal->tensor) : 0;

	for_each_item (item, literal)
		bytes += bytes_in(item);
	return bytes;
}

static struct stored *hold(struct blob packed)
{
	g_autofree char *digest = g_compute_checksum_for_data(
		G_CHECKSUM_SHA1, (const guchar *)packed.data, packed.size);
	struct stored *stored = g_hash_table_lookup(entries, digest);

	if (!stored) {
		stored = g_new0(struct stored, 1);
		stored->digest = g_steal_pointer(&digest);
		stored->literal = literal_from_bytes(packed.data, packed.size, &stored->arena);
		stored->bytes = bytes_in(stored->literal);
		new_bytes += stored->bytes;
		g_hash_table_insert(entries, stored->digest, stored);
	}
	stored->holders++;
	stored->last_program = program;
	return stored;
}

/* A weight that the run has changed in place must be read afresh for the next. */
static void let_go(void *data)
{
	struct stored *stored = data;

	if (!--stored->holders && stored->object &&
	    object_writes(stored->object) != stored->object->writes)
		g_hash_table_remove(entries, stored->digest);
}

GPtrArray *store_hold(const struct literal *packed)
{
	GPtrArray *held = g_ptr_array_new_full(packed->count, let_go);

	if (!entries)
		entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, stored_free);
	for_each_item (item, packed)
		g_ptr_array_add(held, hold(item->text));
	return held;
}

static gboolean gives_way(void *digest, void *entry, void *unused)
{
	const struct stored *stored = entry;

	if (stored->holders ||
	    (program - stored->last_program < MAX_IDLE_PROGRAMS && !(new_bytes && stored->bytes)))
		return false;
	new_bytes -= MIN(new_bytes, stored->bytes);
	return true;
}

void store_trim(void)
{
	g_hash_table_foreach_remove(entries, gives_way, NULL);
	new_bytes = 0;
	program++;
}

struct object *stored_object(struct stored *stored, bool keeps, GError **err)
{
	if (stored->object)
		return object_ref(stored->object);
	struct object *object = object_make(&stored->literal->items[0], NULL, err);

	if (!object || !keeps)
		return object;
	stored->object = object_ref(object);
	stored->object->writes = object_writes(stored->object);
	stored->literal = NULL;
	arena_clear(&stored->arena);
	return stored->object;
}

static void discard(void *kernel)
{
	engine->discard(kernel);
}

struct engine_kernel *stored_kernel(struct stored *stored, struct engine_object *const *inputs,
				    uint32_t n_inputs, GError **err)
{
	g_autoptr(GString) types = g_string_new(NULL);
	struct engine_outline outline;

	for (uint32_t i = 0; i < n_inputs; i++)
		if (engine->outline(inputs[i], &outline))
			g_string_append_printf(types, "%d.%d ", outline.kind,
					       outline.kind == LITERAL_TENSOR ? outline.dtype : 0);
	if (!stored->kernels)
		stored->kernels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, discard);
	struct engine_kernel *kernel = g_hash_table_lookup(stored->kernels, types->str);

	if (kernel)
		return kernel;
	kernel = engine->prepare(stored->literal, inputs, n_inputs);
	if (kernel)
		g_hash_table_insert(stored->kernels, g_strdup(types->str), kernel);
	else
		engine_failed(err);
	return kernel;
}
