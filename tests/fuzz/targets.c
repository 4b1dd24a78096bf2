/*
 * libFuzzer's targets, one for each reader and one for the command language. `--target=NAME`
 * chooses. An input that stands for several files has SEPARATOR between them.
 */
#include "ir/formats/tensor_file.h"
#include "repl/parse.h"
#include "repl/run.h"
#include "tests/fuzz/mutate.h"

#include <glib/gstdio.h>
#include <zip.h>

#define SEPARATOR "\n=next file=\n"
#define EXAMINE "info; nodes; check; values; cost; pass simplify; check"
/* The rest of what reads or rewrites a graph without an engine, for one input in four. */
#define EXAMINE_FURTHER                                                                            \
	"scopes; show *; constraints; why is:output; links is:output; boundary @0; "               \
	"render; partition --except Relu,relu,aten::relu; undo; pass inline-functions; "           \
	"pass raise-opset; pass to-half; diff; extract ..@1; save saved; undo; undo; undo; undo"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static struct repl repl;
static char *folder;
static bool goes_further;
static FILE *tally;       /* a byte for each input: whether its reader took it */
static const char *model; /* `--model=FILE`, for the targets that need one to work on */

static GPtrArray *split_files(const uint8_t *data, size_t size)
{
	GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);

	for (;;) {
		const uint8_t *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
		size_t length = end ? (size_t)(end - data) : size;

		g_ptr_array_add(files, g_byte_array_append(g_byte_array_new(), data, length));
		if (!end)
			return files;
		data = end + strlen(SEPARATOR);
		size -= length + strlen(SEPARATOR);
	}
}

/* Gives its path. A file that the input lacks is empty. */
static char *put_file(const char *name, const GPtrArray *files, guint index)
{
	char *path = g_build_filename(folder, name, NULL);
	const GByteArray *file = index < files->len ? files->pdata[index] : &(GByteArray){ 0 };

	/* Asked for no guarantees, GLib 2.74 writes into an existing file without truncating it. */
	g_unlink(path);
	g_assert_true(g_file_set_contents_full(path, (char *)file->data, file->len,
					       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	return path;
}

static void examine_if(bool is_read)
{
	fputc(is_read ? '1' : '0', tally);
	if (is_read)
		run_line(&repl, EXAMINE, NULL);
	if (is_read && goes_further)
		run_line(&repl, EXAMINE_FURTHER, NULL);
}

static bool tries(const char *command, const char *path)
{
	g_autofree char *line = g_strjoin(" ", command, path, NULL);

	return run_line(&repl, line, NULL);
}

static void fuzz_onnx(const GPtrArray *files)
{
	g_autofree char *path = put_file("model.onnx", files, 0);

	examine_if(tries("load", path));
}

static void add_member(zip_t *zip, const char *name, const void *data, size_t size)
{
	zip_int64_t index = zip_file_add(zip, name, zip_source_buffer(zip, data, size, 0), 0);

	zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
}

/* One file is an archive as it is; several are the members of one. */
static void fuzz_pt2(const GPtrArray *files)
{
	static const char *const names[] = { "m/models/model.json",
					     "m/data/weights/model_weights_config.json",
					     "m/data/constants/model_constants_config.json" };
	g_autofree char *path = put_file("model.pt2", files, 0);
	zip_t *zip = files->len > 1 ? zip_open(path, ZIP_TRUNCATE, NULL) : NULL;

	for (guint i = 0; zip && i < files->len; i++) {
		const GByteArray *file = files->pdata[i];
		g_autofree char *weight =
			g_strdup_printf("m/data/weights/weight_%zu", i - G_N_ELEMENTS(names));

		add_member(zip, i < G_N_ELEMENTS(names) ? names[i] : weight, file->data, file->len);
	}
	if (zip) {
		add_member(zip, "m/archive_format", "pt2", 3);
		add_member(zip, "m/archive_version", "0", 1);
		g_assert_false(zip_close(zip));
	}
	examine_if(tries("load", path));
}

static void fuzz_paddle(const GPtrArray *files, const char *name)
{
	g_autofree char *path = put_file(name, files, 0);

	g_free(put_file("model.pdiparams", files, 1));
	examine_if(tries("load", path));
}

static void fuzz_desc(const GPtrArray *files)
{
	fuzz_paddle(files, "model.pdmodel");
}

static void fuzz_pir(const GPtrArray *files)
{
	fuzz_paddle(files, "model.json");
}

/* An .npy file, or an archive of them. */
static void fuzz_npy(const GPtrArray *files)
{
	const GByteArray *file = files->pdata[0];
	bool is_archive = file->len && *file->data == 'P';
	g_autofree char *path = put_file(is_archive ? "data.npz" : "data.npy", files, 0);

	g_assert_true(tries("load", model));
	if (is_archive) {
		tries("run", path); /* reads the inputs, and only then finds no engine */
		return;
	}
	bool is_read = tries("input x", path);

	if (tries("edit w", path))
		tries("print", "w");
	examine_if(is_read);
}

static void fuzz_profile(const GPtrArray *files)
{
	g_autofree char *path = put_file("device.profile", files, 0);

	g_assert_true(tries("load", model));
	examine_if(tries("partition --profile", path));
}

static bool is_harmless(const struct statement *statement)
{
	/* Those that can neither write a file nor start a program. */
	g_auto(GStrv) harmless = g_strsplit(
		"assert bind boundary break check constraints continue cost delete diff echo edit "
		"extract help history info input let links next nodes output pass passes path "
		"print "
		"redo remove rename replace scopes shape show step undo values walk watch where "
		"why",
		" ", -1);

	return !statement->shell && statement->redirection == TO_SCREEN &&
	       g_strv_contains((const char *const *)harmless,
			       g_array_index(statement->words, struct token, 0).text);
}

static void fuzz_commands(const GPtrArray *files)
{
	const GByteArray *file = files->pdata[0];
	g_autofree char *text = g_strndup(file->len ? (char *)file->data : "", file->len);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	bool has_run = false;

	g_assert_true(tries("load", model));
	for (char **line = lines; *line; line++) {
		g_autoptr(GPtrArray) statements = parse_line(*line, repl.variables, NULL);
		bool may_run = true;

		statement_free(parse_partial(*line));
		for (guint i = 0; statements && i < statements->len; i++)
			may_run &= is_harmless(statements->pdata[i]);
		has_run |= may_run && run_line(&repl, *line, NULL);
	}
	run_line(&repl, "abort; delete", NULL);
	examine_if(has_run);
}

static const struct target {
	const char *name;
	void (*fuzz)(const GPtrArray *files);
	bool (*mutate)(GByteArray *input, GRand *random);
	guint main_file; /* the one that is changed most often */
} targets[] = {
	{ "onnx", fuzz_onnx, mutate_protobuf },
	{ "desc", fuzz_desc, mutate_protobuf },
	{ "weights", fuzz_desc, mutate_bytes, 1 },
	{ "pir", fuzz_pir, mutate_json },
	{ "pt2", fuzz_pt2, mutate_json },
	{ "npy", fuzz_npy, mutate_bytes },
	{ "profile", fuzz_profile, mutate_words },
	{ "commands", fuzz_commands, mutate_words },
}, *target;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	for (char **word = *argv; *word; word++) {
		const char *value = strchr(*word, '=') ? strchr(*word, '=') + 1 : "";

		if (g_str_has_prefix(*word, "--model="))
			model = value;
		if (g_str_has_prefix(*word, "--folder="))
			folder = g_strdup(value);
		for (size_t i = 0;
		     g_str_has_prefix(*word, "--target=") && i < G_N_ELEMENTS(targets); i++)
			if (!strcmp(targets[i].name, value))
				target = &targets[i];
	}
	if (!target || !model || !folder)
		g_error("--target, --model and a scratch --folder are needed; see `./dev fuzz`");
	g_assert_false(g_chdir(folder));
	tally = fopen("tally", "w");
	repl_init(&repl);
	repl.keep_going = true;
	/* No engine lies there, and so none is started. */
	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		repl.engines->settings.paths[kind] = g_strdup(folder);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GPtrArray) files = split_files(data, size);

	repl.json = size % 2;
	goes_further = size % 8 < 2;
	target->fuzz(files);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GPtrArray) files = split_files(data, size);
	g_autoptr(GByteArray) whole = g_byte_array_new();
	guint index = g_rand_int_range(random, 0, 4)
			      ? MIN(target->main_file, files->len - 1)
			      : g_rand_int_range(random, 0, (gint32)files->len);

	if (!g_rand_int_range(random, 0, 8) || !target->mutate(files->pdata[index], random))
		mutate_bytes(files->pdata[index], random);
	for (guint i = 0; i < files->len; i++) {
		const GByteArray *file = files->pdata[i];

		g_byte_array_append(whole, (const guint8 *)SEPARATOR, i ? strlen(SEPARATOR) : 0);
		g_byte_array_append(whole, file->data, file->len);
	}
	size = MIN(whole->len, room);
	if (size)
		memcpy(data, whole->data, size);
	return size;
}
