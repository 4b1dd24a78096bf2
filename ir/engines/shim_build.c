#include "ir/engines/shim_build.h"

#include "ir/engines/shim_sources.h"
#include "ir/engines/tether.h"
#include "ir/formats/file_set.h"
#include "ir/formats/write_file.h"
#include "ir/graph/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MAX_JOBS = 2, /* each takes about a gigabyte */
	MAX_ERROR_LINES = 40,
	POLL_MICROSECONDS = 20000,
};

/* One run of the compiler. */
struct job {
	GPid pid;
	const char *source; /* NULL for the link */
	char *made, *log;   /* in the scratch folder */
	const char *kept;   /* where `made` goes */
};

struct build {
	const struct installation *libtorch;
	struct arena arena;
	char *store, *scratch;
	char **compiler;
	GPtrArray *flags, *objects;
	char ***complaints;
	struct job jobs[MAX_JOBS];
	int n_jobs;
	struct tether tether;
};

static bool unpack_sources(struct build *build, GError **err)
{
	for (const struct shim_source *source = shim_sources; source->path; source++) {
		g_autofree char *path = g_build_filename(build->scratch, source->path, NULL);
		g_autofree char *folder = g_path_get_dirname(path);

		g_mkdir_with_parents(folder, 0777);
		if (!g_file_set_contents_full(path, source->text, -1, G_FILE_SET_CONTENTS_NONE,
					      0666, err))
			return false;
	}
	return true;
}

/* Takes a flag's value from libtorch's CMake package, or else the fallback. */
static void add_configured(struct build *build, const char *flag, const char *pattern,
			   const char *fallback)
{
	g_autofree char *path = g_build_filename(build->libtorch->root,
						 "share/cmake/Torch/TorchConfig.cmake", NULL);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *text = NULL, *value = NULL;

	if (g_file_get_contents(path, &text, NULL, NULL) && g_regex_match(regex, text, 0, &match))
		value = g_match_info_fetch(match, 1);
	g_ptr_array_add(build->flags,
			arena_printf(&build->arena, "%s%s", flag, value ? value : fallback));
}

static void add_words(GPtrArray *words, const char *const *more)
{
	for (; *more; more++)
		g_ptr_array_add(words, (char *)*more);
}

#define ADD_WORDS(words, ...) add_words(words, (const char *[]){ __VA_ARGS__, NULL })

static void choose_flags(struct build *build)
{
	const char *include = arena_printf(&build->arena, "%s/include", build->libtorch->root);

	add_configured(build, "-std=c++", "CXX_STANDARD (17|2\\d)", "17");
	add_configured(build, "-D_GLIBCXX_USE_CXX11_ABI=", "_GLIBCXX_USE_CXX11_ABI=([01])", "1");
	ADD_WORDS(build->flags, "-O1", "-fPIC", "-I.");
	/* To name the compiler's own folder breaks the order of its headers. */
	if (strcmp(include, "/usr/include") != 0)
		ADD_WORDS(build->flags, "-isystem", include);
	ADD_WORDS(build->flags, "-isystem",
		  arena_printf(&build->arena, "%s/torch/csrc/api/include", include));
}

static bool start_job(struct build *build, const char *source, const GPtrArray *words,
		      const char *kept, GError **err)
{
	g_autofree char *name = g_path_get_basename(kept);
	struct job job = { 0, source, arena_printf(&build->arena, "%s/%s", build->scratch, name),
			   arena_printf(&build->arena, "%s/%s.log", build->scratch, name), kept };
	g_autoptr(GPtrArray) argv = g_ptr_array_new();
	g_autoptr(GError) cause = NULL;
	int log = open(job.log, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

	add_words(argv, (const char *const *)build->compiler);
	g_ptr_array_extend(argv, (GPtrArray *)words, NULL, NULL);
	ADD_WORDS(argv, "-o", job.made);
	g_ptr_array_add(argv, NULL);
	bool started = tether_start(&build->tether, build->scratch, (char **)argv->pdata, log,
				    &job.pid, &cause);

	if (log >= 0)
		close(log);
	if (!started && !g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
		return fail(err, "cannot run the C++ compiler: %s", cause->message);
	if (!started)
		return fail(err,
			    "cannot run the C++ compiler `%s`; install g++ or clang++, or name one "
			    "in $CXX",
			    build->compiler[0]);
	build->jobs[build->n_jobs++] = job;
	return true;
}

static bool keep_result(struct build *build, const struct job *job, int status, GError **err)
{
	g_autofree char *log = NULL;

	if (WIFEXITED(status) && !WEXITSTATUS(status))
		return !rename(job->made, job->kept) || cannot_write(job->kept, err);
	if (g_file_get_contents(job->log, &log, NULL, NULL))
		*build->complaints = g_strsplit(g_strchomp(log), "\n", MAX_ERROR_LINES + 1);
	if (*build->complaints && g_strv_length(*build->complaints) > MAX_ERROR_LINES)
		g_clear_pointer(&(*build->complaints)[MAX_ERROR_LINES], g_free);
	return fail(err, "%s failed on %s", build->compiler[0],
		    job->source ? job->source : "linking the shim");
}

static bool wait_until_at_most(struct build *build, int n_jobs, GError **err)
{
	while (build->n_jobs > n_jobs) {
		if (!keep_going(err))
			return false;
		g_usleep(POLL_MICROSECONDS);
		for (int i = 0, status = -1; i < build->n_jobs; i++) {
			struct job job = build->jobs[i];

			if (!waitpid(job.pid, &status, WNOHANG))
				continue;
			build->jobs[i] = build->jobs[--build->n_jobs];
			if (!keep_result(build, &job, status, err))
				return false;
			break;
		}
	}
	return true;
}

static void stop_jobs(struct build *build)
{
	/* Asked to end, a compiler removes its temporary files. */
	if (build->n_jobs)
		kill(-build->tether.keeper, SIGTERM);
	for (int i = 0; i < build->n_jobs; i++)
		while (waitpid(build->jobs[i].pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	tether_clear(&build->tether);
}

/* An object is named after all that goes into it, so only what has changed is compiled again. */
static const char *object_path(struct build *build, const struct shim_source *source)
{
	g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);

	g_checksum_update(key, (const guchar *)source->digest, -1);
	for (char **word = build->compiler; *word; word++)
		g_checksum_update(key, (const guchar *)*word, -1);
	for (guint i = 0; i < build->flags->len; i++)
		g_checksum_update(key, build->flags->pdata[i], -1);
	return arena_printf(&build->arena, "%s/%.16s.o", build->store, g_checksum_get_string(key));
}

static bool compile(struct build *build, void (*tell)(const char *step, void *data), void *data,
		    GError **err)
{
	g_autoptr(GPtrArray) units = g_ptr_array_new();

	for (const struct shim_source *source = shim_sources; source->path; source++)
		if (source->digest)
			g_ptr_array_add(units, (void *)source);
	for (guint i = 0; i < units->len; i++) {
		const struct shim_source *source = units->pdata[i];
		const char *object = object_path(build, source);
		g_autoptr(GPtrArray) words = g_ptr_array_copy(build->flags, NULL, NULL);

		g_ptr_array_add(build->objects, (char *)object);
		if (!wait_until_at_most(build, MAX_JOBS - 1, err))
			return false;
		if (g_file_test(object, G_FILE_TEST_EXISTS))
			continue;
		tell(arena_printf(&build->arena, "compiling %s (%u of %u)",
				  strrchr(source->path, '/') + 1, i + 1, units->len),
		     data);
		ADD_WORDS(words, "-c", source->path);
		if (!start_job(build, source->path, words, object, err))
			return false;
	}
	return wait_until_at_most(build, 0, err);
}

static bool link_objects(struct build *build, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(build->libtorch->library);
	GPtrArray *words = build->objects;

	/* An old-style rpath comes before $LD_LIBRARY_PATH, which may hold another libtorch. */
	ADD_WORDS(words, "-shared", "-L", folder, "-Wl,--disable-new-dtags,-z,defs", "-Xlinker",
		  "-rpath", "-Xlinker", folder, "-ltorch_cpu", "-lc10", "-ldl");
	/*
	 * Operator libraries from PyPI ask for libtorch_python, which cannot load without Python,
	 * and mostly use nothing of it. Under that name the shim stands in for it.
	 */
	ADD_WORDS(words, "-Wl,-soname,libtorch_python.so");
	/*
	 * We use no symbol of these. Operator libraries ask for the one without saying where it is,
	 * and loading the other registers its kernels.
	 */
	ADD_WORDS(words, "-Wl,--no-as-needed", "-ltorch");
	if (build->libtorch->has_cuda)
		ADD_WORDS(words, "-ltorch_cuda");
	return start_job(build, NULL, words, build->libtorch->shim, err) &&
	       wait_until_at_most(build, 0, err);
}

bool shim_build(const struct installation *libtorch, void (*tell)(const char *step, void *data),
		void *data, char ***complaints, GError **err)
{
	const char *named = g_getenv("CXX");
	g_autofree char *store = g_path_get_dirname(libtorch->shim);
	g_autofree char *scratch = g_build_filename(store, "build-XXXXXX", NULL);
	g_autoptr(GPtrArray) flags = g_ptr_array_new(), objects = g_ptr_array_new();
	g_auto(GStrv) compiler = NULL;

	if (!g_shell_parse_argv(named && *named ? named : "c++", NULL, &compiler, NULL))
		return fail(err, "$CXX is not a command");
	if (g_mkdir_with_parents(store, 0777) || !g_mkdtemp(scratch))
		return fail(err, "cannot write in %s: %s", store, g_strerror(errno));
	struct build build = {
		libtorch, { 0 }, store, scratch, compiler, flags, objects, complaints
	};

	choose_flags(&build);
	bool built = unpack_sources(&build, err) && compile(&build, tell, data, err);

	if (built)
		tell("linking", data);
	built = built && link_objects(&build, err);
	stop_jobs(&build);
	remove_folder(scratch);
	arena_clear(&build.arena);
	return built;
}
