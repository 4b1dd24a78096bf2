#include "ir/engines/places.h"

#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>

char *path_resolve(const char *path)
{
	return realpath(path, NULL);
}

static bool holds(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static int by_falling_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

void places_match(const char *folder, const char *pattern, GPtrArray *paths)
{
	g_autoptr(GString) whole = g_string_new(NULL);
	glob_t matches;

	for (const char *at = folder; *at; at++)
		g_string_append_printf(whole, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);
	g_string_append_printf(whole, "/%s", pattern);
	if (glob(whole->str, GLOB_NOSORT | GLOB_BRACE, NULL, &matches))
		return;
	qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), by_falling_version);
	for (size_t i = 0; i < matches.gl_pathc; i++)
		g_ptr_array_add(paths, g_strdup(matches.gl_pathv[i]));
	globfree(&matches);
}

char *places_checkout(void)
{
	g_autofree char *program = path_resolve("/proc/self/exe");
	g_autofree char *build = g_path_get_dirname(program ? program : "/");
	g_autofree char *checkout = g_path_get_dirname(build);

	if (!holds(build, "CMakeCache.txt") || !holds(checkout, "ir/engines/places.c"))
		return NULL;
	return g_steal_pointer(&checkout);
}

static void add(GArray *places, const char *folder, const char *under, const char *origin)
{
	if (!folder || !g_path_is_absolute(folder))
		return;
	struct place place = { g_canonicalize_filename(under, folder), origin };

	for (guint i = 0; i < places->len; i++) {
		if (!strcmp(g_array_index(places, struct place, i).folder, place.folder)) {
			g_free(place.folder);
			return;
		}
	}
	g_array_append_val(places, place);
}

/* pyenv's python is a script, which runs the version that the shell or a file of pyenv's names. */
static void add_pyenv(GArray *places, const char *shims)
{
	g_autofree char *file = g_build_filename(shims, "..", "version", NULL);
	g_autofree char *chosen = g_strdup(g_getenv("PYENV_VERSION"));

	if (!chosen && !g_file_get_contents(file, &chosen, NULL, NULL))
		return;
	g_auto(GStrv) versions = g_strsplit_set(chosen, ": \n", -1);
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);

	for (char **version = versions; *version; version++) {
		/* 3.12 stands for the latest 3.12.x. */
		g_autofree char *pattern = g_strdup_printf("../versions/%s{,.*}", *version);

		if (**version)
			places_match(shims, pattern, folders);
	}
	for (guint i = 0; i < folders->len; i++)
		add(places, folders->pdata[i], ".", "pyenv");
}

static void add_pythons(GArray *places)
{
	g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);

	for (char **folder = folders; *folder; folder++) {
		const char *name = holds(*folder, "python3") ? "python3" : "python";
		g_autofree char *python = g_build_filename(*folder, name, NULL);
		g_autofree char *real = path_resolve(python);

		if (!real || !g_path_is_absolute(*folder))
			continue;
		if (holds(*folder, "../shims") && holds(*folder, "../versions")) {
			add_pyenv(places, *folder);
			continue;
		}
		/* That of a virtual environment is a link to another, whose packages it hides. */
		if (holds(*folder, "../pyvenv.cfg"))
			add(places, *folder, "..", "python on PATH");
		else
			add(places, real, "../..", "python on PATH");
	}
}

static void clear_place(void *place)
{
	g_free(((struct place *)place)->folder);
}

GArray *places_list(void)
{
	GArray *places = g_array_new(false, false, sizeof(struct place));
	const char *library_path = g_getenv("LD_LIBRARY_PATH");
	g_auto(GStrv) libraries = g_strsplit(library_path ? library_path : "", ":", -1);
	g_autofree char *checkout = places_checkout();

	g_array_set_clear_func(places, clear_place);
	add(places, g_getenv("VIRTUAL_ENV"), ".", "$VIRTUAL_ENV");
	add(places, g_getenv("CONDA_PREFIX"), ".", "$CONDA_PREFIX");
	add_pythons(places);
	add(places, g_getenv("PYTHONUSERBASE"), ".", "pip's user folder");
	add(places, g_get_home_dir(), ".local", "pip's user folder");
	for (char **folder = libraries; *folder; folder++)
		add(places, *folder, ".", "$LD_LIBRARY_PATH");
	add(places, "/usr/local", ".", "the system");
	add(places, "/usr", ".", "the system");
	add(places, checkout, ".venv", "the checkout");
	add(places, checkout, ".engines", "the checkout");
	return places;
}
