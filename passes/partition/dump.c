#include "passes/partition/dump.h"

#include "ir/formats/file_set.h"
#include "ir/formats/write_file.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/partition/standalone.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

char *dump_folder_of(const char *folder, const struct node *engine)
{
	return g_build_filename(folder, engine_key(engine), NULL);
}

/* A key that was read from a file may be any text. */
static bool check_place(const char *folder, const struct node *engine, GHashTable *keys,
			GError **err)
{
	const char *key = engine_key(engine);
	g_autofree char *path = dump_folder_of(folder, engine);
	struct stat status;

	if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.-]*\\z", key, G_REGEX_RAW, 0) ||
	    !g_hash_table_add(keys, (char *)key))
		return fail(err, "the key `%s` cannot name a folder of its own; partition anew",
			    key);
	if (lstat(path, &status) < 0)
		return errno == ENOENT || cannot_write(path, err);
	if (!S_ISDIR(status.st_mode))
		return fail(err, "cannot write %s: it is %s", path,
			    S_ISLNK(status.st_mode) ? "a symbolic link" : "not a folder");
	return !access(path, W_OK) || cannot_write(path, err);
}

static const char *model_file(const struct graph *graph)
{
	if (graph_is_paddle(graph))
		return strcmp(graph->format, FORMAT_NAME_PIR) ? "__model__" : "model.json";
	return graph_is_torch(graph) ? "model.pt" : "model.onnx";
}

static bool write_group(const struct node *engine, struct shapes *shapes, struct engines *engines,
			const char *staging, GPtrArray *remarks, GError **err)
{
	g_autofree char *folder = dump_folder_of(staging, engine);
	g_autofree char *path = g_build_filename(folder, model_file(shapes_graph(shapes)), NULL);
	g_autoptr(Graph) model = standalone_model(engine, shapes, remarks);
	g_auto(Saved) saved = { 0 };

	if (mkdir(folder, ACCESSPERMS) < 0)
		return cannot_write(folder, err);
	if (!graph_save(model, NULL, path,
			(struct save_options){ .owns_folder = true, .engines = engines }, &saved,
			err)) {
		g_prefix_error(err, "cannot dump the group %s: ", engine_key(engine));
		return false;
	}
	for (guint i = 0; i < saved.remarks->len; i++)
		g_ptr_array_add(remarks, g_strdup_printf("%s: %s", engine_key(engine),
							 (char *)saved.remarks->pdata[i]));
	return true;
}

/* A folder that exists may hold a converter's results, so it only gets the new files. */
static bool place_group(const struct node *engine, const char *model, const char *staging,
			const char *folder, GError **err)
{
	g_autofree char *from = dump_folder_of(staging, engine),
			*to = dump_folder_of(folder, engine);

	if (!rename(from, to))
		return true;
	if (errno != ENOTEMPTY && errno != EEXIST)
		return cannot_write(to, err);
	g_autoptr(GDir) files = g_dir_open(from, 0, err);
	g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; files && (name = g_dir_read_name(files));) {
		int place = strcmp(name, model) ? 0 : -1; /* the model comes last */

		g_ptr_array_insert(sources, place, g_build_filename(from, name, NULL));
		g_ptr_array_insert(targets, place, g_build_filename(to, name, NULL));
	}
	return files && file_set_replace(sources, targets, err);
}

bool dump_groups(const struct graph *graph, struct shapes *shapes, struct engines *engines,
		 const char *folder, GPtrArray *remarks, GError **err)
{
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *staging = g_build_filename(folder, ".nndb-XXXXXX", NULL);
	bool was_there = g_file_test(folder, G_FILE_TEST_EXISTS), ok = true;

	for_each_node (node, graph->main)
		if (node_is_engine(node) && !check_place(folder, node, keys, err))
			return false;
	if (g_mkdir_with_parents(folder, ACCESSPERMS) < 0 || !g_mkdtemp(staging))
		return cannot_write(folder, err);
	for_each_node (node, graph->main)
		if (ok && node_is_engine(node))
			ok = keep_going(err) &&
			     write_group(node, shapes, engines, staging, remarks, err);
	for_each_node (node, graph->main)
		if (ok && node_is_engine(node))
			ok = place_group(node, model_file(graph), staging, folder, err);
	remove_folder(staging);
	if (!ok && !was_there)
		rmdir(folder);
	return ok;
}
