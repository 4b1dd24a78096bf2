#include "repl/faults/program_check.h"

#include "ir/engines/tether.h"
#include "ir/formats/file_set.h"
#include "ir/formats/npz_writer.h"
#include "ir/formats/save.h"
#include "ir/formats/write_file.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MODEL_MARK "{}"
#define INPUTS_MARK "{inputs}"

enum {
	MAX_OUTPUT = 1 << 20, /* bytes, from its end */
};

struct program_check {
	GStrv words;
	char *folder, *model, *inputs, *log;
};

struct program_check *program_check_new(GStrv words, const char *extension, GError **err)
{
	struct program_check check = { words, g_dir_make_tmp("nndb-XXXXXX", err) };

	if (!check.folder) {
		g_strfreev(words);
		return NULL;
	}
	check.model = g_strconcat(check.folder, "/candidate", extension, NULL);
	check.inputs = g_strconcat(check.folder, "/inputs.npz", NULL);
	check.log = g_strconcat(check.folder, "/output", NULL);
	return g_memdup2(&check, sizeof(check));
}

static void empty_folder(const char *folder)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	const char *name;

	while (entries && (name = g_dir_read_name(entries))) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		unlink(path);
	}
}

void program_check_free(struct program_check *check)
{
	remove_folder(check->folder);
	g_strfreev(check->words);
	g_free(check->folder);
	g_free(check->model);
	g_free(check->inputs);
	g_free(check->log);
	g_free(check);
}

static bool mentions(const struct program_check *check, const char *mark)
{
	for (char **word = check->words; *word; word++)
		if (strstr(*word, mark))
			return true;
	return false;
}

static GStrv arguments_for(const struct program_check *check, const char *model, const char *inputs)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	for (char **word = check->words; *word; word++) {
		g_autoptr(GString) argument = g_string_new(*word);

		g_string_replace(argument, MODEL_MARK, model, 0);
		g_string_replace(argument, INPUTS_MARK, inputs ? inputs : "", 0);
		g_strv_builder_add(builder, argument->str);
	}
	if (!mentions(check, MODEL_MARK))
		g_strv_builder_add(builder, model);
	return g_strv_builder_end(builder);
}

char *program_check_line(const struct program_check *check, const char *model, const char *inputs)
{
	g_auto(GStrv) arguments = arguments_for(check, model, inputs);
	GString *line = g_string_new(NULL);

	for (char **word = arguments; *word; word++)
		append_shell_word(line, *word);
	return g_string_free(line, false);
}

struct npz_writer *draft_inputs(const struct feed *feed, const char *path, GError **err)
{
	g_autoptr(NpzWriter) writer = npz_writer_new(path, err);

	for (uint32_t i = 0; writer && i < feed->count; i++)
		if (!npz_writer_add(writer, feed->inputs[i]->name, &feed->data[i], err))
			return NULL;
	return g_steal_pointer(&writer);
}

static bool write_files(const struct program_check *check, struct engines *engines,
			const struct candidate *candidate, GError **err)
{
	empty_folder(check->folder);
	if (!graph_save(candidate->graph, candidate->shapes, check->model,
			(struct save_options){ .engines = engines }, NULL, err))
		return false;
	if (!mentions(check, INPUTS_MARK))
		return true;
	g_autoptr(Feed) feed = candidate_feed(candidate, err);
	g_autoptr(NpzWriter) inputs = feed ? draft_inputs(feed, check->inputs, err) : NULL;

	return inputs && npz_writer_finish(inputs, err);
}

static char *read_output(int fd)
{
	off_t size = MAX(lseek(fd, 0, SEEK_END), 0), length = MIN(size, MAX_OUTPUT);
	g_autofree char *bytes = g_malloc(length + 1);
	ssize_t got = pread(fd, bytes, length, size - length);

	return g_strchomp(g_utf8_make_valid(bytes, MAX(got, 0)));
}

/*
 * Python exits with status 1 whatever has been raised, so the class of that tells failures apart.
 */
static char *python_exception(const char *output)
{
	const char *at = g_strrstr(output, "Traceback (most recent call last):");

	while (at && (at = strchr(at, '\n')) && *++at == ' ')
		continue;
	return g_strndup(at ? at : "", at ? strcspn(at, ":\n") : 0);
}

static void judge_status(const char *program, int status, struct finding *finding)
{
	const char *last_break = strrchr(finding->output, '\n');
	const char *last_line = last_break ? last_break + 1 : finding->output;
	g_autofree char *exception = python_exception(finding->output);
	g_autofree char *sign =
		WIFSIGNALED(status)
			? g_strdup_printf("was stopped (%s)", g_strsignal(WTERMSIG(status)))
			: g_strdup_printf("exited with status %d", WEXITSTATUS(status));
	bool is_untestable = WIFEXITED(status) && WEXITSTATUS(status) == STATUS_UNTESTABLE;

	g_ptr_array_add(finding->signs, g_strconcat(sign, exception, NULL));
	finding->is_about_model = true;
	if (status)
		finding_set(finding, is_untestable ? RESULT_UNTESTABLE : RESULT_FAILS,
			    g_strdup_printf("%s %s%s%.300s", program, sign, *last_line ? ": " : "",
					    last_line));
}

bool program_check_try(struct program_check *check, struct engines *engines,
		       const struct candidate *candidate, struct finding *finding, GError **err)
{
	g_auto(GStrv) arguments = arguments_for(check, check->model, check->inputs);
	g_autoptr(GError) unwritten = NULL;
	int status = 0;

	if (!write_files(check, engines, candidate, &unwritten)) {
		finding_set(finding, RESULT_UNTESTABLE, g_strdup(unwritten->message));
		return keep_going(err);
	}
	int log = open(check->log, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (log < 0)
		return cannot_write(check->log, err);
	bool has_run = run_tethered(arguments, log, &status, err);

	if (has_run) {
		finding->output = read_output(log);
		judge_status(*arguments, status, finding);
	}
	close(log);
	return has_run;
}
