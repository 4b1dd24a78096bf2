/*
 * A weight is a view of a storage, which is a member of the archive. Since PyTorch 2.9 a JSON file
 * lists the views. Before, they and their storages lie in an inner archive that torch.save wrote.
 */
#include "ir/formats/pt2/pickle.h"
#include "ir/formats/pt2/reader.h"
#include "ir/graph/bounds.h"

#define MAX_PICKLE_SIZE ((uint64_t)16 << 20)
/* Storages are compressed only if someone has zipped the archive anew, and then go into memory. */
#define MAX_UNPACKED_SIZE ((uint64_t)1 << 30)
/* Elements of a view that repeats those of its storage. */
#define MAX_EXPANDED ((int64_t)1 << 28)

/* The weights, or the constants. */
struct store {
	const char *folder; /* of its storages in `archive` */
	struct archive *archive;
	json_t *config;
	GHashTable *pickled;
};

struct weights {
	struct reader *reader;
	struct arena scratch;
	struct store stores[2];
	bool is_big_endian;
	GHashTable *views;    /* a text that describes a view -> its tensor */
	GHashTable *unpacked; /* struct member -> its bytes */
	uint64_t unpacked_size;
	GHashTable *excuses; /* why weights are missing -> the struct data_file that says so */
};

struct view {
	struct store *store;
	const struct member *storage;
	enum dtype dtype;
	int rank;
	int64_t offset, sizes[MAX_RANK], strides[MAX_RANK];
};

static void open_pickled(struct weights *weights, struct store *store, const struct member *inner)
{
	const struct member *member;

	store->archive = archive_open_member(weights->reader->archive, inner, NULL);
	for (size_t i = 0; store->archive && (member = archive_member(store->archive, i)); i++) {
		if (!g_str_has_suffix(member->name, "/data.pkl"))
			continue;
		g_autoptr(GBytes) pickle =
			archive_read(store->archive, member, MAX_PICKLE_SIZE, NULL);
		int stem = (int)(strlen(member->name) - strlen(".pkl"));

		store->folder = arena_printf(&weights->scratch, "%.*s/", stem, member->name);
		store->pickled = pickle ? unpickle_tensors(pickle, &weights->scratch) : NULL;
		return;
	}
}

static void open_store(struct weights *weights, struct store *store, const char *kind,
		       const char *flat_name)
{
	struct reader *reader = weights->reader;
	const char *model = reader->model;
	const struct member *member =
		model ? pt2_find_member(reader, "data/%s/%s_%s_config.json", kind, model, kind)
		      : NULL;

	if (member) {
		store->folder = arena_printf(&weights->scratch, "%sdata/%s/", reader->root, kind);
		store->archive = reader->archive;
		store->config = pt2_read_json(reader, member);
		return;
	}
	member = model ? pt2_find_member(reader, "data/%s/%s.pt", kind, model)
		       : pt2_find_member(reader, "serialized_%s.pt", flat_name);
	/* Up to PyTorch 2.2 it is called JSON, though it is none. */
	if (member || (member = pt2_find_member(reader, "serialized_%s.json", flat_name)))
		open_pickled(weights, store, member);
}

struct weights *pt2_open_weights(struct reader *reader)
{
	struct weights *weights = g_new0(struct weights, 1);
	const struct member *byte_order = pt2_find_member(reader, "byteorder");

	weights->reader = reader;
	weights->is_big_endian = byte_order && byte_order->size == strlen("big");
	weights->views = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	weights->unpacked = g_hash_table_new(NULL, NULL);
	weights->excuses = g_hash_table_new(g_str_hash, g_str_equal);
	open_store(weights, &weights->stores[0], "weights", "state_dict");
	open_store(weights, &weights->stores[1], "constants", "constants");
	return weights;
}

void pt2_free_weights(struct weights *weights)
{
	for (size_t i = 0; i < G_N_ELEMENTS(weights->stores); i++) {
		struct store *store = &weights->stores[i];

		if (store->archive != weights->reader->archive)
			g_clear_pointer(&store->archive, archive_free);
		json_decref(store->config);
		g_clear_pointer(&store->pickled, g_hash_table_unref);
	}
	g_hash_table_unref(weights->views);
	g_hash_table_unref(weights->unpacked);
	g_hash_table_unref(weights->excuses);
	arena_clear(&weights->scratch);
	g_free(weights);
}

static const struct member *find_storage(const struct store *store, const char *name)
{
	g_autofree char *path = g_strconcat(store->folder, name, NULL);

	return name ? archive_find(store->archive, path) : NULL;
}

/* Negative for anything else than a number. */
static int64_t number_in(const json_t *json)
{
	const json_t *number = choice_of(json).json;

	return json_is_integer(number) ? json_integer_value(number) : -1;
}

static void view_from_config(struct view *view, const json_t *entry)
{
	const json_t *meta = json_object_get(entry, "tensor_meta");
	const json_t *sizes = json_object_get(meta, "sizes"),
		     *strides = json_object_get(meta, "strides");

	view->storage =
		find_storage(view->store, json_string_value(json_object_get(entry, "path_name")));
	view->dtype = dtype_from_torch(
		scalar_type_to_c10(json_integer_value(json_object_get(meta, "dtype"))));
	view->rank = (int)MIN(json_array_size(sizes), MAX_RANK + 1);
	view->offset = number_in(json_object_get(meta, "storage_offset"));
	for (int i = 0; i < MIN(view->rank, MAX_RANK); i++) {
		view->sizes[i] = number_in(json_array_get(sizes, i));
		view->strides[i] = number_in(json_array_get(strides, i));
	}
}

static int64_t number_at(const struct literal *tuple, uint32_t index)
{
	return literal_has_items(tuple) && index < tuple->count
		       ? literal_as_int(&tuple->items[index], -1)
		       : -1;
}

static void view_from_pickle(struct view *view, const struct pickled_tensor *tensor)
{
	view->storage = find_storage(view->store, tensor->storage);
	view->rank = (int)MIN(tensor->sizes.count, MAX_RANK + 1);
	view->offset = literal_as_int(&tensor->offset, -1);
	for (int i = 0; i < MIN(view->rank, MAX_RANK); i++) {
		view->sizes[i] = number_at(&tensor->sizes, i);
		view->strides[i] = number_at(&tensor->strides, i);
	}
}

/* Gives the reason if there is no data for it. */
static const char *find_view(struct weights *weights, const char *path, struct view *view)
{
	for (size_t i = 0; i < G_N_ELEMENTS(weights->stores); i++) {
		struct store *store = view->store = &weights->stores[i];
		const json_t *entry =
			json_object_get(json_object_get(store->config, "config"), path);
		const void *pickled =
			store->pickled ? g_hash_table_lookup(store->pickled, path) : NULL;

		if (json_is_true(json_object_get(entry, "use_pickle")))
			return "they are pickled Python objects";
		if (entry)
			view_from_config(view, entry);
		else if (pickled)
			view_from_pickle(view, pickled);
		else
			continue;
		if (weights->is_big_endian)
			return "they are big-endian";
		return view->storage ? NULL : "the archive lacks their data";
	}
	return weights->stores[0].config ? "the archive does not list them"
					 : "the archive does not hold them as plain tensors";
}

/* False unless the sizes are those of a tensor that could exist. */
static bool take_shape(struct tensor *tensor, struct arena *arena, const struct view *view)
{
	if (view->rank > MAX_RANK)
		return false;
	tensor->rank = view->rank;
	tensor->dims = arena_copy(arena, view->sizes, view->rank * sizeof(int64_t));
	tensor->count = checked_element_count(view->sizes, view->rank);
	return tensor->count >= 0;
}

/* How many elements lie from the view's first to its last; negative if that cannot be. */
static int64_t span_of(const struct view *view, bool *is_packed)
{
	int64_t span = 1, packed_stride = 1, step;

	*is_packed = true;
	for (int i = view->rank - 1; i >= 0; i--) {
		if (view->strides[i] < 0 ||
		    __builtin_mul_overflow(view->sizes[i] - 1, view->strides[i], &step) ||
		    step > MAX_ELEMENTS - span)
			return -1;
		span += step;
		*is_packed &= view->sizes[i] == 1 || view->strides[i] == packed_stride;
		packed_stride *= view->sizes[i];
	}
	return span;
}

static const char *unpack(struct weights *weights, const struct view *view, GError **err)
{
	void *data = g_hash_table_lookup(weights->unpacked, view->storage);
	gsize size;

	if (data)
		return data;
	GBytes *bytes = archive_read(view->store->archive, view->storage,
				     MAX_UNPACKED_SIZE - weights->unpacked_size, err);

	/* A try that fails counts too, or a damaged member could be unpacked over and over. */
	weights->unpacked_size +=
		MIN(view->storage->size, MAX_UNPACKED_SIZE - weights->unpacked_size);
	if (!bytes)
		return NULL;
	data = g_bytes_unref_to_data(bytes, &size);
	g_ptr_array_add(weights->reader->graph->buffers, data);
	g_hash_table_insert(weights->unpacked, (void *)view->storage, data);
	return data;
}

/* Gives the defect, if it has one. */
static const char *place_data(struct weights *weights, const struct view *view,
			      struct tensor *tensor)
{
	struct reader *reader = weights->reader;
	g_autoptr(GError) error = NULL;
	bool is_packed;
	int64_t span = span_of(view, &is_packed);

	if (span < 0 || view->offset < 0 || view->offset > MAX_ELEMENTS)
		return "its strides or its offset are impossible";
	if (tensor->count > MAX(span, MAX_EXPANDED))
		return "it repeats its data too often";
	uint64_t skipped = dtype_bytes(view->dtype, view->offset);

	tensor->length = dtype_bytes(view->dtype, span);
	if (skipped + tensor->length > view->storage->size)
		return arena_printf(
			reader->arena, "it needs %" PRIu64 " bytes of %s, which has %" PRIu64,
			skipped + tensor->length, view->storage->name, view->storage->size);
	if (view->storage->is_stored) {
		archive_locate(view->store->archive, view->storage, &tensor->offset, &error);
		tensor->storage = STORED_IN_FILE;
		tensor->file = reader->file;
		tensor->offset += skipped;
	} else {
		const char *data = unpack(weights, view, &error);

		tensor->data = data ? data + skipped : NULL;
	}
	if (!is_packed) {
		tensor->storage = STORED_STRIDED;
		tensor->strides =
			arena_copy(reader->arena, view->strides, view->rank * sizeof(int64_t));
	}
	return error ? arena_strdup(reader->arena, error->message) : NULL;
}

static void mark_missing(struct weights *weights, struct tensor *tensor, const char *reason)
{
	struct reader *reader = weights->reader;
	struct data_file *excuse = g_hash_table_lookup(weights->excuses, reason);

	if (!excuse) {
		excuse = data_file_refuse(reader->file->path, reason);
		g_ptr_array_add(reader->graph->files, excuse);
		g_hash_table_insert(weights->excuses, (char *)reason, excuse);
	}
	tensor->storage = STORED_IN_FILE;
	tensor->file = excuse;
	tensor->length = dtype_bytes(tensor->dtype, tensor->count);
}

static char *describe_view(const struct view *view)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%p %d %" PRId64, (void *)view->storage, view->dtype, view->offset);
	for (int i = 0; i < view->rank; i++)
		g_string_append_printf(text, " %" PRId64 ":%" PRId64, view->sizes[i],
				       view->strides[i]);
	return g_string_free(text, false);
}

static const struct tensor *share(struct weights *weights, const struct view *view,
				  struct tensor *tensor)
{
	g_autofree char *key = describe_view(view);
	const struct tensor *twin = g_hash_table_lookup(weights->views, key);

	if (twin)
		return twin;
	tensor->defect = place_data(weights, view, tensor);
	g_hash_table_insert(weights->views, g_steal_pointer(&key), tensor);
	return tensor;
}

const struct tensor *pt2_find_weight(struct weights *weights, const char *path,
				     const struct type *declared)
{
	struct arena *arena = weights->reader->arena;
	struct tensor *tensor = arena_new(arena, struct tensor, 1);
	struct view view = { .dtype = declared->dtype, .rank = MAX(declared->rank, 0) };

	for (int i = 0; i < view.rank; i++)
		view.sizes[i] = declared->dims[i].size;
	const char *reason = find_view(weights, path, &view);

	tensor->name = arena_strdup(arena, path);
	tensor->dtype = tensor->source_dtype = view.dtype;
	tensor->data = "";
	if (!take_shape(tensor, arena, &view)) {
		static const int64_t unknown = -1;

		*tensor = (struct tensor){ tensor->name, view.dtype, 1, &unknown,
					   .defect = "its shape is impossible" };
	} else if (!tensor->count) {
		return tensor;
	} else if (reason || !view.storage->size) {
		mark_missing(weights, tensor, reason ? reason : "they were saved without data");
	} else if (!view.dtype) {
		tensor->defect = "its element type is unknown";
	} else {
		return share(weights, &view, tensor);
	}
	return tensor;
}
