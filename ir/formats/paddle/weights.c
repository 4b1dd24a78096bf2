#include "ir/formats/paddle/weights.h"

#include "ir/formats/file_name.h"
#include "ir/formats/paddle/record.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

#include <inttypes.h>

char *weights_path_for(const char *program)
{
	g_autofree char *usual = with_extension(program, ".pdiparams");
	g_autofree char *upper = with_extension(program, ".PDIPARAMS");
	bool is_upper =
		!g_file_test(usual, G_FILE_TEST_EXISTS) && g_file_test(upper, G_FILE_TEST_EXISTS);

	return is_upper ? g_steal_pointer(&upper) : g_steal_pointer(&usual);
}

bool weights_start_with(const void *head, size_t size)
{
	static const uint8_t zeros[16];
	const uint8_t *bytes = head;

	/* Two versions and no sequences; a short length; the tag of the element type. */
	return size > 21 && !memcmp(bytes, zeros, 16) && bytes[16] &&
	       !memcmp(bytes + 17, "\0\0\0\x08", 4);
}

/* What stands for a weight that cannot be read. */
static const struct tensor *absent_tensor(struct graph *graph, const struct weight *weight,
					  const struct data_file *file, const char *defect)
{
	struct tensor *tensor = arena_new(&graph->arena, struct tensor, 1);
	const struct type *type = weight->type;
	int rank = type ? CLAMP(type->rank, 0, MAX_RANK) : 0;
	int64_t *dims = arena_new(&graph->arena, int64_t, rank);

	*tensor = (struct tensor){ .dtype = type ? type->dtype : DTYPE_UNKNOWN,
				   .rank = rank,
				   .dims = dims,
				   .storage = STORED_IN_FILE,
				   .file = file,
				   .defect = defect };
	for (int i = 0; i < rank; i++)
		dims[i] = type->dims[i].size;
	tensor->count = checked_element_count(dims, rank);
	if (tensor->count < 0) {
		tensor->defect = "it is missing, and the program does not give its size";
		tensor->count = 0;
	}
	tensor->source_dtype = tensor->dtype;
	tensor->length = tensor_bytes(tensor);
	return tensor;
}

const struct tensor *weights_absent(struct graph *graph, const char *name, const struct type *type,
				    const char *reason)
{
	return absent_tensor(graph, &(struct weight){ name, type }, graph->files->pdata[0], reason);
}

static bool is_as_declared(const struct tensor *tensor, const struct type *type)
{
	if (!type)
		return true;
	if (type->dtype && type->dtype != tensor->dtype)
		return false;
	/* A scalar was a vector of one before Paddle 2.5. */
	if (type->rank < 0 || (tensor->count == 1 && tensor->rank + type->rank == 1 &&
			       (!type->rank || type->dims[0].size == 1)))
		return true;
	for (int i = 0; type->rank == tensor->rank && i < type->rank; i++)
		if (type->dims[i].size >= 0 && type->dims[i].size != tensor->dims[i])
			return false;
	return type->rank == tensor->rank;
}

static const char *describe_mismatch(struct graph *graph, const struct weight *weight,
				     const struct tensor *stored)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s does not fit the program: it has %s[", stored->file->path,
			dtype_name(stored->dtype));
	for (int i = 0; i < stored->rank; i++)
		g_string_append_printf(text, "%s%" PRId64, i ? ", " : "", stored->dims[i]);
	g_string_append_printf(text, "] for `%s`, which is %s[", weight->name,
			       dtype_name(weight->type->dtype));
	for (int i = 0; i < weight->type->rank; i++)
		g_string_append_printf(text, "%s%" PRId64, i ? ", " : "",
				       weight->type->dims[i].size);
	return arena_printf(&graph->arena, "%s]", text->str);
}

/* Gives the weight its tensor, or else says what is wrong. */
static const char *take_weight(struct graph *graph, struct wire *wire, uint64_t *offset,
			       struct weight *weight, enum record_state *state)
{
	struct tensor *tensor = arena_new(&graph->arena, struct tensor, 1);
	const char *path = wire->file->path;

	*state = record_read(wire, offset, &graph->arena, tensor);
	if (*state == RECORD_CUT_SHORT)
		return arena_printf(&graph->arena, "its data lies past the end of %s", path);
	if (*state == RECORD_DAMAGED)
		return arena_printf(&graph->arena, "%s has no Paddle tensor at byte %" PRIu64, path,
				    *offset);
	if (!is_as_declared(tensor, weight->type))
		return describe_mismatch(graph, weight, tensor);
	weight->tensor = tensor;
	return NULL;
}

static const char *describe_surplus(struct graph *graph, const struct data_file *file,
				    uint64_t used)
{
	uint64_t left = data_file_size(file) - used;

	return left ? arena_printf(&graph->arena,
				   "%s does not fit the program: it has %" PRIu64
				   " byte%s too many",
				   file->path, left, plural(left))
		    : NULL;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp((*(struct weight *const *)left)->name,
		      (*(struct weight *const *)right)->name);
}

GPtrArray *weights_in_order(const GArray *weights)
{
	GPtrArray *ordered = g_ptr_array_sized_new(weights->len);

	for (guint i = 0; i < weights->len; i++)
		g_ptr_array_add(ordered, &g_array_index(weights, struct weight, i));
	g_ptr_array_sort(ordered, compare_names);
	return ordered;
}

void weights_read_combined(struct graph *graph, const char *path, GArray *weights)
{
	if (!weights->len)
		return;
	g_autoptr(GPtrArray) ordered = weights_in_order(weights);
	struct weight **at = (struct weight **)ordered->pdata;
	struct data_file *file = data_file_open(path);
	g_auto(Wire) wire = { file };
	enum record_state state = RECORD_WHOLE;
	const char *defect = NULL;
	uint64_t offset = 0;
	guint sound = 0;

	g_ptr_array_add(graph->files, file);
	for (; !file->unavailable && sound < ordered->len; sound++) {
		if (sound && !strcmp(at[sound]->name, at[sound - 1]->name))
			at[sound]->tensor = at[sound - 1]->tensor;
		else if ((defect = take_weight(graph, &wire, &offset, at[sound], &state)))
			break;
	}
	if (!file->unavailable && !defect)
		defect = describe_surplus(graph, file, offset);
	/* Records have no names. In a file for another program, those that fit do so by chance. */
	if (defect && (state == RECORD_WHOLE || offset == data_file_size(file)))
		sound = 0;
	for (guint i = sound; i < ordered->len; i++)
		at[i]->tensor = absent_tensor(graph, at[i], file, defect);
}

/* A model from a stranger must not make us read files outside its folder. */
static bool may_leave_folder(const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, "/", -1);

	return g_path_is_absolute(name) || g_strv_contains((const char *const *)parts, "..");
}

static void read_own_file(struct graph *graph, const char *folder, struct weight *weight)
{
	g_autofree char *path = path_in(folder, weight->name);
	struct data_file *file =
		may_leave_folder(weight->name)
			? data_file_refuse(weight->name, "it lies outside the model's folder")
			: data_file_open(path);
	g_auto(Wire) wire = { file };
	enum record_state state;
	const char *defect = NULL;
	uint64_t offset = 0;

	g_ptr_array_add(graph->files, file);
	if (!file->unavailable && !(defect = take_weight(graph, &wire, &offset, weight, &state)))
		defect = describe_surplus(graph, file, offset);
	if (file->unavailable || defect)
		weight->tensor = absent_tensor(graph, weight, file, defect);
}

bool weights_are_in_folder(const char *folder, const GArray *weights)
{
	for (guint i = 0; i < weights->len; i++) {
		const char *name = g_array_index(weights, struct weight, i).name;
		g_autofree char *path = path_in(folder, name);

		if (!may_leave_folder(name) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return true;
	}
	return false;
}

void weights_read_separate(struct graph *graph, const char *folder, GArray *weights)
{
	struct data_file *none = NULL;

	/* One problem says more than one for each file. */
	if (weights->len > 1 && !weights_are_in_folder(folder, weights)) {
		none = data_file_refuse(folder, "no file there is named after a parameter");
		g_ptr_array_add(graph->files, none);
	}
	for (guint i = 0; i < weights->len; i++) {
		struct weight *weight = &g_array_index(weights, struct weight, i);

		if (none && !may_leave_folder(weight->name))
			weight->tensor = absent_tensor(graph, weight, none, NULL);
		else
			read_own_file(graph, folder, weight);
	}
}
