#include "ir/engines/locate.h"

#include "ir/engines/places.h"
#include "ir/engines/shim_sources.h"
#include "ir/graph/error.h"

#define SITE_PACKAGES "{lib,lib64,local/lib}/python3*/{site,dist}-packages"

static const struct layout {
	const char *name, *stem;
	const char *file;       /* a pattern */
	const char *in_package; /* the library's folder in site-packages */
	const char *remedy;
} layouts[ENGINE_COUNT] = {
	[ENGINE_ONNXRUNTIME] = { "onnxruntime", "libonnxruntime.so", "libonnxruntime.so{,.*}",
				 "onnxruntime/capi",
				 "get it with `pip install onnxruntime` or `conda install -c "
				 "conda-forge onnxruntime-cpp`, or name your copy with `set "
				 "onnxruntime PATH`" },
	[ENGINE_LIBTORCH] = { "libtorch", "libtorch", "libtorch_cpu.so", "torch/lib",
			      "get it with `pip install torch` or `conda install -c conda-forge "
			      "libtorch`, or name your copy with `set libtorch PATH`; then run "
			      "`nndb -c 'engines build'`" },
};

const char *engine_name(enum engine_kind kind)
{
	return layouts[kind].name;
}

static void installation_free(void *item)
{
	struct installation *copy = item;

	g_free(copy->library);
	g_free(copy->version);
	g_free(copy->unfit);
	g_free(copy->root);
	g_free(copy->shim);
	g_free(copy);
}

/* The header that holds the numbers has moved between versions. */
static char *torch_version(const char *root)
{
	static const char *const headers[] = { "headeronly", "csrc/api/include/torch" };
	g_autoptr(GRegex) numbers =
		g_regex_new("define TORCH_VERSION_MAJOR (\\d+).*?_MINOR (\\d+).*?_PATCH (\\d+)",
			    G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
		g_autofree char *path =
			g_build_filename(root, "include/torch", headers[i], "version.h", NULL);
		g_autofree char *text = NULL;
		g_autoptr(GMatchInfo) match = NULL;

		if (g_file_get_contents(path, &text, NULL, NULL) &&
		    g_regex_match(numbers, text, 0, &match))
			return g_match_info_expand_references(match, "\\1.\\2.\\3", NULL);
	}
	return NULL;
}

/* The checkout's own libtorch keeps its shims beside it, where any user's tests find them. */
static char *shim_store(const char *library)
{
	g_autofree char *checkout = places_checkout();
	g_autofree char *link = checkout ? g_build_filename(checkout, ".engines", NULL) : NULL;
	g_autofree char *own = link ? path_resolve(link) : NULL;

	if (own && g_str_has_prefix(library, own) && library[strlen(own)] == '/')
		return g_build_filename(own, "shims", NULL);
	return g_build_filename(g_get_user_data_dir(), "nndb", "shims", NULL);
}

/* A shim that was built for another libtorch loads and then crashes, so each has its own folder. */
static char *shim_path(const struct installation *copy)
{
	g_autoptr(GChecksum) sources = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *store = shim_store(copy->library);
	struct stat status = { 0 };

	stat(copy->library, &status);
	g_autofree char *traits = g_strdup_printf("%s %jd %d", copy->library,
						  (intmax_t)status.st_size, copy->has_cuda);
	g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, traits, -1);

	for (const struct shim_source *source = shim_sources; source->path; source++)
		if (source->digest)
			g_checksum_update(sources, (const guchar *)source->digest, -1);
	return g_strdup_printf("%s/%s-%.8s/shim-%.12s.so", store, copy->version, key,
			       g_checksum_get_string(sources));
}

static void examine_libtorch(struct installation *copy)
{
	g_autofree char *cuda = g_canonicalize_filename("../libtorch_cuda.so", copy->library);

	/* Debian's libraries lie one folder deeper than others. */
	for (int i = 0; i < 2 && !copy->version; i++) {
		g_free(copy->root);
		copy->root = g_canonicalize_filename(i ? "../../.." : "../..", copy->library);
		copy->version = torch_version(copy->root);
	}
	copy->has_cuda = g_file_test(cuda, G_FILE_TEST_EXISTS);
	if (!copy->version)
		copy->unfit = g_strdup("has no headers beside it");
	else if (!g_str_has_prefix(copy->version, "2."))
		copy->unfit = g_strdup_printf("is version %s and not 2.x", copy->version);
	else
		copy->shim = shim_path(copy);
}

static void add_library(GPtrArray *all, enum engine_kind kind, const char *path, const char *origin)
{
	g_autofree char *library = path_resolve(path);

	if (!library || !g_file_test(library, G_FILE_TEST_IS_REGULAR))
		return;
	/* A library has several names in its folder, and they need not be links. */
	size_t folder = strrchr(library, '/') + 1 - library;

	for (guint i = 0; i < all->len; i++) {
		const char *other = ((struct installation *)all->pdata[i])->library;

		if (!strncmp(other, library, folder) && !strchr(other + folder, '/'))
			return;
	}
	struct installation *copy = g_new0(struct installation, 1);
	const char *suffix = g_strrstr(library, ".so.");

	copy->library = g_steal_pointer(&library);
	copy->origin = origin;
	if (kind == ENGINE_LIBTORCH)
		examine_libtorch(copy);
	else if (suffix && !strchr(suffix, '/'))
		copy->version = g_strdup(suffix + strlen(".so."));
	g_ptr_array_add(all, copy);
}

/* The folder is an environment, its site-packages, a package, or holds the library itself. */
static void add_folder(GPtrArray *all, enum engine_kind kind, const char *folder,
		       const char *origin)
{
	const struct layout *layout = &layouts[kind];
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *by_pip =
		g_strdup_printf("{" SITE_PACKAGES ",.}/%s/%s", layout->in_package, layout->file);
	g_autofree char *plain =
		g_strdup_printf("{lib,lib64,lib/*-linux-gnu,capi,.}/%s", layout->file);

	places_match(folder, by_pip, paths);
	places_match(folder, plain, paths);
	for (guint i = 0; i < paths->len; i++)
		add_library(all, kind, paths->pdata[i], origin);
}

static bool add_setting(GPtrArray *all, enum engine_kind kind, const char *path, GError **err)
{
	g_autofree char *name = g_path_get_basename(path), *folder = g_path_get_dirname(path);
	const char *origin = "the setting";

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return fail(err, "`set %s` names %s, which does not exist", engine_name(kind),
			    path);
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		add_folder(all, kind, path, origin);
	else if (g_str_has_prefix(name, layouts[kind].stem) && kind == ENGINE_LIBTORCH)
		add_folder(all, kind, folder, origin);
	else if (g_str_has_prefix(name, layouts[kind].stem))
		add_library(all, kind, path, origin);
	return all->len || fail(err,
				"`set %s` names %s, which is not %s's library, its package or an "
				"environment that has it",
				engine_name(kind), path, engine_title(kind));
}

GPtrArray *installations_find(const struct engine_settings *settings, enum engine_kind kind,
			      GError **err)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(installation_free);

	if (settings->paths[kind])
		return add_setting(all, kind, settings->paths[kind], err) ? g_steal_pointer(&all)
									  : NULL;
	g_autoptr(GArray) places = places_list();

	for (guint i = 0; i < places->len; i++) {
		const struct place *place = &g_array_index(places, struct place, i);

		add_folder(all, kind, place->folder, place->origin);
	}
	return g_steal_pointer(&all);
}

const struct installation *installations_first(const GPtrArray *all, enum engine_kind kind,
					       GError **err)
{
	const struct installation *first = all->len ? all->pdata[0] : NULL;

	for (guint i = 0; i < all->len; i++)
		if (!((struct installation *)all->pdata[i])->unfit)
			return all->pdata[i];
	if (first)
		error_set(err, "%s %s; %s", first->library, first->unfit, layouts[kind].remedy);
	else
		error_set(err, "%s was not found; %s", engine_title(kind), layouts[kind].remedy);
	return NULL;
}

const struct installation *installations_choose(const GPtrArray *all, enum engine_kind kind,
						GError **err)
{
	const struct installation *first = installations_first(all, kind, err);

	if (!first || kind != ENGINE_LIBTORCH)
		return first;
	for (guint i = 0; i < all->len; i++) {
		const struct installation *copy = all->pdata[i];

		if (copy->shim && g_file_test(copy->shim, G_FILE_TEST_EXISTS))
			return copy;
	}
	error_set(err,
		  "libtorch %s is in %s, but nndb's shim for it is not built; run `engines build` "
		  "once, at the prompt or with `nndb -c`",
		  first->version, first->root);
	return NULL;
}

char *engine_locate(const struct engine_settings *settings, enum engine_kind kind, GError **err)
{
	g_autoptr(GPtrArray) all = installations_find(settings, kind, err);
	const struct installation *copy = all ? installations_choose(all, kind, err) : NULL;

	return copy ? g_strdup(copy->shim ? copy->shim : copy->library) : NULL;
}

GPtrArray *installation_operators(const struct installation *libtorch, const char *package)
{
	GPtrArray *libraries = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *folder = g_path_get_dirname(libtorch->library);
	g_autofree char *in_python =
		g_strdup_printf("{../..,python3*/site-packages}/%s/_C*.so", package);
	g_autofree char *alone = g_strdup_printf("lib%s.so", package);

	places_match(folder, in_python, paths);
	if (!paths->len)
		places_match(folder, alone, paths);
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *path = path_resolve(paths->pdata[i]);

		if (path && !g_ptr_array_find_with_equal_func(libraries, path, g_str_equal, NULL))
			g_ptr_array_add(libraries, g_steal_pointer(&path));
	}
	return libraries;
}

bool settings_add_torchvision(struct engine_settings *settings)
{
	g_autoptr(GPtrArray) all = installations_find(settings, ENGINE_LIBTORCH, NULL);
	const struct installation *libtorch =
		all ? installations_choose(all, ENGINE_LIBTORCH, NULL) : NULL;
	g_autoptr(GPtrArray) paths =
		libtorch ? installation_operators(libtorch, "torchvision") : NULL;
	guint before = settings->libraries->len;

	for (guint i = 0; paths && i < paths->len; i++)
		if (!g_ptr_array_find_with_equal_func(settings->libraries, paths->pdata[i],
						      g_str_equal, NULL))
			g_ptr_array_add(settings->libraries, g_strdup(paths->pdata[i]));
	return settings->libraries->len > before;
}
