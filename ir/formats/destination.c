#include "ir/formats/destination.h"

#include "ir/formats/file_name.h"
#include "ir/formats/open.h"
#include "ir/formats/write_file.h"
#include "ir/graph/error.h"

bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool destination_init(struct destination *to, const char *path, const struct graph *source,
		      GError **err)
{
	*to = (struct destination){ follow_links(path), g_path_get_dirname(path),
				    g_path_get_basename(path), .source = source };
	g_autofree char *real_folder = g_path_get_dirname(to->model);

	to->leads_away = !same_file(to->folder, real_folder);
	to->stem = g_path_get_basename(to->leads_away ? path : to->model);
	return check_replaceable(path, err);
}

void destination_clear(struct destination *to)
{
	g_free(to->model);
	g_free(to->folder);
	g_free(to->name);
	g_free(to->stem);
	g_clear_pointer(&to->own, g_hash_table_unref);
	g_clear_pointer(&to->others, g_hash_table_unref);
}

char *destination_path(const struct destination *to, const char *name)
{
	return path_in(to->folder, name);
}

static void add_if_beside(const struct destination *to, const char *path, GHashTable *names)
{
	g_autofree char *folder = g_path_get_dirname(path);

	if (same_file(folder, to->folder))
		g_hash_table_add(names, g_path_get_basename(path));
}

/* Adds the names in the folder that the model at `path`, if there is one, keeps weights under. */
static void add_references(const struct destination *to, const char *path, GHashTable *names)
{
	const struct data_file *loaded =
		to->source->files->len ? to->source->files->pdata[0] : NULL;
	bool is_loaded = loaded && !strcmp(loaded->path, path) && !data_file_is_stale(loaded);
	g_autoptr(Graph) opened =
		is_loaded ? NULL : graph_open(path, (struct open_options){ 0 }, NULL);
	const struct graph *graph = is_loaded ? to->source : opened;

	for (guint i = 1; graph && i < graph->files->len; i++) {
		const struct data_file *file = graph->files->pdata[i];
		g_autofree char *target = follow_links(file->path);

		add_if_beside(to, file->path, names);
		add_if_beside(to, target, names);
	}
}

static GHashTable *new_names(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* A hard link is another model: it goes on as it was when this one is replaced. */
static void add_neighbour(const struct destination *to, const char *path, GHashTable *names)
{
	g_autofree char *real = realpath(path, NULL), *model = realpath(to->model, NULL);

	if (g_strcmp0(real, model) != 0)
		add_references(to, path, names);
}

/* A copy of a model, such as a backup, shares its weights. */
static GHashTable *list_names_of_others(const struct destination *to)
{
	g_autoptr(GDir) folder = g_dir_open(to->folder, 0, NULL);
	GHashTable *names = new_names();

	if (to->source->files->len)
		add_neighbour(to, ((struct data_file *)to->source->files->pdata[0])->path, names);
	for (const char *name; folder && !interrupted && (name = g_dir_read_name(folder));) {
		g_autofree char *path = destination_path(to, name);

		if (strcasestr(name, ".onnx") && !g_str_has_suffix(name, "data"))
			add_neighbour(to, path, names);
	}
	return names;
}

static bool is_available(struct destination *to, const char *name, bool may_replace)
{
	g_autofree char *path = destination_path(to, name);
	g_autofree char *real_folder = g_path_get_dirname(to->model);
	g_autofree char *beside_target = g_build_filename(real_folder, name, NULL);
	struct stat status;

	/* Opened by its real path, the model would take that file for its weights. */
	if (to->leads_away && !lstat(beside_target, &status))
		return false;
	if (lstat(path, &status) < 0)
		return may_replace || !destination_uses(to, name);
	if (!may_replace || !S_ISREG(status.st_mode) || !destination_uses(to, name))
		return false;
	if (!to->others)
		to->others = list_names_of_others(to);
	return !g_hash_table_contains(to->others, name);
}

char *destination_data_name(struct destination *to, GHashTable *reserved, bool may_replace)
{
	if (!to->own) {
		g_autofree char *path = destination_path(to, to->stem);

		to->own = new_names();
		add_references(to, path, to->own);
	}
	for (guint number = 0;; number++) {
		g_autofree char *name = number ? g_strdup_printf("%s.%u.data", to->stem, number)
					       : g_strconcat(to->stem, ".data", NULL);

		if (!g_hash_table_contains(reserved, name) && is_available(to, name, may_replace))
			return g_steal_pointer(&name);
	}
}

bool destination_uses(const struct destination *to, const char *name)
{
	return g_hash_table_contains(to->own, name);
}

bool destination_place(const struct destination *to, struct draft *const *drafts, guint count,
		       GError **err)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	if (to->companion)
		g_ptr_array_add(all, to->companion);
	for (guint i = 0; i < count; i++)
		g_ptr_array_add(all, drafts[i]);
	return all->len == 1 ? draft_place(*drafts, err) : drafts_place(all, err);
}
