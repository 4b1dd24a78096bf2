#include "ir/formats/paddle/folder.h"

#include "ir/formats/file_name.h"
#include "ir/formats/sniff.h"
#include "ir/graph/error.h"

bool paddle_is_program(const char *path)
{
	struct data_file *file = data_file_open(path);
	enum format format;
	bool is_model = !file->unavailable && sniff_format(file, &format, NULL);

	data_file_free(file);
	return is_model && (format == FORMAT_PADDLE || format == FORMAT_PIR);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list_programs(const char *folder, const char *pattern)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if ((*pattern == '.' ? has_extension(name, pattern) : !strcmp(name, pattern)) &&
		    paddle_is_program(path))
			g_ptr_array_add(found, g_steal_pointer(&path));
	}
	g_ptr_array_sort(found, compare_paths);
	return found;
}

char *paddle_program_in(const char *folder, GError **err)
{
	static const char *const patterns[] = { ".pdmodel", ".json", "__model__", "model" };

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		g_autoptr(GPtrArray) found = list_programs(folder, patterns[i]);

		if (found->len == 1)
			return g_strdup(found->pdata[0]);
		if (found->len) {
			error_set(err, "the folder holds %u Paddle programs; name one, such as %s",
				  found->len, (char *)found->pdata[0]);
			return NULL;
		}
	}
	error_set(err, "it is a folder, not a file, and holds no Paddle program");
	return NULL;
}
