#include "ir/formats/file_name.h"
#include "ir/formats/paddle/folder.h"
#include "ir/formats/paddle/record.h"
#include "ir/formats/paddle/weights.h"
#include "ir/formats/write_file.h"
#include "ir/graph/error.h"

#include <unistd.h>

static bool is_missing(const struct weight *weight)
{
	return weight->tensor->file && weight->tensor->file->unavailable;
}

/* It is added to the drafts, which own it. */
static struct draft *add_draft(GPtrArray *drafts, const char *path, const struct destination *to,
			       GError **err)
{
	struct stat status;
	bool exists = !stat(path, &status);

	if (exists && !S_ISREG(status.st_mode))
		error_set(err, "cannot write %s: it is not a regular file", path);
	else if (exists && access(path, W_OK) < 0)
		cannot_write(path, err);
	else {
		struct draft *draft = draft_new(path, exists ? path : to->model, err);

		if (draft)
			g_ptr_array_add(drafts, draft);
		return draft;
	}
	return NULL;
}

static bool write_weight(struct draft *draft, const struct weight *weight, GError **err)
{
	if (is_missing(weight))
		error_set(err, "%s: %s", weight->tensor->file->path,
			  weight->tensor->file->unavailable);
	else if (record_write(draft, weight->tensor, err))
		return true;
	g_prefix_error(err, "cannot save the weight `%s`: ", weight->name);
	return false;
}

/* A link is replaced, as those of the weights are: where it leads, the old weights still lie. */
static bool place_all(GPtrArray *drafts, const struct destination *to, struct blob program,
		      struct saved *saved, GError **err)
{
	g_autofree char *path = destination_path(to, to->name);
	bool was_link = g_file_test(path, G_FILE_TEST_IS_SYMLINK);
	struct draft *model = add_draft(drafts, path, to, err);

	if (!model)
		return false;
	draft_write(model, program.data, program.size);
	if (!draft_finish(model, err) ||
	    !destination_place(to, (struct draft **)drafts->pdata, drafts->len, err))
		return false;
	for (guint i = 0; i < drafts->len; i++)
		saved->bytes += ((struct draft *)drafts->pdata[i])->size;
	if (was_link)
		g_ptr_array_add(saved->remarks,
				g_strdup_printf("the link %s is replaced, and %s is left as it was",
						path, to->model));
	return true;
}

static guint count_missing(const GArray *weights)
{
	guint missing = 0;

	for (guint i = 0; i < weights->len; i++)
		missing += is_missing(&g_array_index(weights, struct weight, i));
	return missing;
}

static GPtrArray *new_drafts(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)draft_free);
}

static void remark_on_missing(struct saved *saved, guint missing)
{
	if (missing)
		g_ptr_array_add(saved->remarks,
				g_strdup_printf("the program is saved without %u missing weight%s",
						missing, plural(missing)));
}

/* NAME.pdmodel and NAME.json both read NAME.pdiparams. */
static bool check_other_reader(const struct destination *to, const char *path, struct saved *saved,
			       GError **err)
{
	g_autofree char *other =
		with_extension(path, has_extension(to->name, ".json") ? ".pdmodel" : ".json");

	if (!has_extension(path, ".pdiparams") || !g_file_test(path, G_FILE_TEST_EXISTS) ||
	    !paddle_is_program(other))
		return true;
	if (!g_file_test(to->model, G_FILE_TEST_EXISTS))
		return fail(err, "%s holds the weights of %s; save under another name", path,
			    other);
	g_ptr_array_add(saved->remarks,
			g_strdup_printf("%s reads %s too, and may not fit it now", other, path));
	return true;
}

bool weights_save_combined(const struct destination *to, struct blob program, const char *path,
			   const GArray *weights, struct saved *saved, GError **err)
{
	g_autoptr(GPtrArray) drafts = new_drafts();
	g_autoptr(GPtrArray) ordered = weights_in_order(weights);
	struct weight **at = (struct weight **)ordered->pdata;

	if (count_missing(weights) == weights->len) {
		remark_on_missing(saved, weights->len);
		if (weights->len && g_file_test(path, G_FILE_TEST_EXISTS))
			g_ptr_array_add(saved->remarks,
					g_strdup_printf("%s is left as it was", path));
		return place_all(drafts, to, program, saved, err);
	}
	struct draft *data =
		check_other_reader(to, path, saved, err) ? add_draft(drafts, path, to, err) : NULL;

	for (guint i = 0; data && i < ordered->len; i++)
		if ((!i || strcmp(at[i]->name, at[i - 1]->name) != 0) &&
		    !write_weight(data, at[i], err))
			return false;
	if (!data || !draft_finish(data, err) || !place_all(drafts, to, program, saved, err))
		return false;
	saved->data_file = g_strdup(path);
	return true;
}

/* The model chooses the names, so it must not be able to replace just any file. */
static bool may_replace(const char *path, const char *name, GError **err)
{
	struct data_file *file = data_file_open(path);
	g_auto(Wire) wire = { file };
	g_auto(Arena) arena = { 0 };
	struct tensor tensor;
	uint64_t offset = 0;
	bool is_free = file->unavailable
			       ? !g_file_test(path, G_FILE_TEST_IS_REGULAR)
			       : record_read(&wire, &offset, &arena, &tensor) == RECORD_WHOLE &&
					 offset == data_file_size(file);

	data_file_free(file);
	return is_free ||
	       fail(err, "cannot save the weight `%s`: %s is there, and is no weight", name, path);
}

bool weights_save_separate(const struct destination *to, struct blob program, const GArray *weights,
			   struct saved *saved, GError **err)
{
	g_autoptr(GPtrArray) drafts = new_drafts();

	for (guint i = 0; i < weights->len; i++) {
		const struct weight *weight = &g_array_index(weights, struct weight, i);
		g_autofree char *path = destination_path(to, weight->name);

		if (is_missing(weight))
			continue;
		struct draft *draft = may_replace(path, weight->name, err)
					      ? add_draft(drafts, path, to, err)
					      : NULL;

		if (!draft || !write_weight(draft, weight, err) || !draft_finish(draft, err))
			return false;
		draft_close(draft);
	}
	remark_on_missing(saved, count_missing(weights));
	if (!place_all(drafts, to, program, saved, err))
		return false;
	saved->data_file = drafts->len > 1 ? g_strdup(to->folder) : NULL;
	return true;
}
