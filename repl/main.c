#include "repl/command.h"
#include "repl/out_of_memory.h"
#include "repl/progress_line.h"
#include "repl/prompt.h"
#include "repl/run.h"
#include "views/overview.h"

#include <errno.h>
#include <getopt.h>
#include <locale.h>
#include <stdio_ext.h>
#include <sys/resource.h>
#include <unistd.h>

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_INTERRUPTED = 128 + SIGINT,
};

static const char usage[] =
	"usage: nndb [OPTION]... [MODEL]\n"
	"A debugger for neural-network graphs. With no commands given, it opens a prompt.\n"
	"\n"
	"  -c, --command CMD   run CMD, then exit; may repeat\n"
	"  -x, --script FILE   run the commands in FILE, then exit; may repeat\n"
	"  -i, --interactive   open the prompt after -c and -x\n"
	"  -k, --keep-going    go on after a command fails\n"
	"  -D NAME=VALUE       define $NAME for commands\n"
	"      --json          print one line of JSON for each command\n"
	"      --method NAME   open this method of a TorchScript module\n"
	"      --weights FILE  read a Paddle program's weights from this file or folder\n"
	"      --tui           open the full-screen view\n"
	"      --color=WHEN    auto, always or never\n"
	"      --no-init       skip the init file\n"
	"  -h, --help          print this text\n"
	"  -V, --version       print the version\n"
	"\n"
	"`nndb -c help` lists the commands. See also nndb(1) and nndb-commands(7).\n";

struct job {
	bool is_script;
	char *text;
};

struct options {
	GArray *jobs;
	const char *model, *method, *weights;
	bool interactive, tui, no_init, colour_given;
	const char *reply; /* to --help or --version */
};

enum {
	OPTION_JSON = 256,
	OPTION_COLOR,
	OPTION_NO_INIT,
	OPTION_TUI,
	OPTION_METHOD,
	OPTION_WEIGHTS,
};

/* The environment gets it too, so that a shell command can use it without our quoting it. */
static bool define(struct repl *repl, const char *definition, GError **err)
{
	const char *equals = strchr(definition, '=');
	g_autofree char *name = g_strndup(definition, equals ? equals - definition : 0);

	if (!equals || !is_variable_name(name))
		return fail(err, "-D needs NAME=VALUE, where NAME is an identifier, not `%s`",
			    definition);
	g_setenv(name, equals + 1, true);
	g_hash_table_replace(repl->variables, g_steal_pointer(&name), g_strdup(equals + 1));
	return true;
}

/* A shell leaves the ~ in --weights=~/file as it is. The text lasts as long as the process. */
static const char *option_path(char *text)
{
	g_autofree char *path = token_path(&(struct token){ text });

	return g_intern_string(path);
}

static bool take_option(struct repl *repl, struct options *options, int option, GError **err)
{
	struct job job = { option == 'x', option == 'x' ? (char *)option_path(optarg) : optarg };
	int choice;

	switch (option) {
	case 'c':
	case 'x':
		g_array_append_val(options->jobs, job);
		return true;
	case 'i':
		return options->interactive = true;
	case 'k':
		return repl->keep_going = true;
	case 'D':
		return define(repl, optarg, err);
	case 'h':
	case 'V':
		options->reply = option == 'h' ? usage : "nndb " NNDB_VERSION "\n";
		return true;
	case OPTION_JSON:
		return repl->json = true;
	case OPTION_TUI:
		return options->tui = true;
	case OPTION_NO_INIT:
		return options->no_init = true;
	case OPTION_METHOD:
		options->method = optarg;
		return true;
	case OPTION_WEIGHTS:
		options->weights = option_path(optarg);
		return true;
	case OPTION_COLOR:
		choice = parse_choice(optarg, WHEN_CHOICES, err);
		repl->colour = MAX(choice, WHEN_AUTO);
		return options->colour_given = choice >= 0;
	default:
		return false; /* getopt has said why */
	}
}

static bool parse_options(struct repl *repl, struct options *options, int argc, char **argv,
			  GError **err)
{
	static const struct option known[] = {
		{ "command", required_argument, NULL, 'c' },
		{ "script", required_argument, NULL, 'x' },
		{ "interactive", no_argument, NULL, 'i' },
		{ "keep-going", no_argument, NULL, 'k' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "tui", no_argument, NULL, OPTION_TUI },
		{ "color", required_argument, NULL, OPTION_COLOR },
		{ "method", required_argument, NULL, OPTION_METHOD },
		{ "weights", required_argument, NULL, OPTION_WEIGHTS },
		{ "no-init", no_argument, NULL, OPTION_NO_INIT },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "c:x:ikD:hV", known, NULL)) != -1)
		if (!take_option(repl, options, option, err))
			return false;
	options->model = argv[optind];
	if (options->method && !options->model)
		return fail(err, "--method needs a MODEL");
	if (options->weights && !options->model)
		return fail(err, "--weights needs a MODEL");
	if (options->tui && !options->model && !options->jobs->len && !options->reply)
		return fail(err, "--tui needs a MODEL");
	return argc - optind <= 1 || fail(err,
					  "only one model can be open, but `%s` follows `%s`; "
					  "a command goes after -c",
					  argv[optind + 1], argv[optind]);
}

static void on_signal(int number)
{
	if (number == SIGINT)
		interrupted = true;
}

static void prepare_process(void)
{
	/* A handler, unlike SIG_IGN, is not passed on to the programs that we start. */
	struct sigaction action = { .sa_handler = on_signal };
	struct rlimit files;

	out_of_memory_install(STATUS_FAILED);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
	/* If it came to us ignored, no program that we start could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	setlocale(LC_CTYPE, "");
	setvbuf(stderr, NULL, _IOLBF, 0);
	__fsetlocking(stdout, FSETLOCKING_BYCALLER);
	/* A model may have a file for each weight, and all stay open. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* A mistake in it is reported, but stops nothing else. */
static void run_init_file(struct repl *repl, const struct options *options)
{
	g_autofree char *path = g_build_filename(g_get_user_config_dir(), "nndb", "init", NULL);
	g_autoptr(GError) error = NULL;
	enum when colour = repl->colour;

	if (options->no_init || !g_file_test(path, G_FILE_TEST_EXISTS))
		return;
	repl->in_init = true;
	if (!run_file(repl, path, &error) && error)
		run_report(repl, NULL, error);
	repl->in_init = false;
	if (options->colour_given)
		repl->colour = colour;
}

static bool run_job(struct repl *repl, const struct job *job)
{
	g_autoptr(GError) error = NULL;
	FILE *text = job->is_script ? NULL : fmemopen(job->text, strlen(job->text), "r");
	bool done = text ? run_stream(repl, text, NULL) : run_file(repl, job->text, &error);

	if (text)
		fclose(text);
	if (error)
		run_report(repl, NULL, error);
	return done;
}

static bool run_all(struct repl *repl, struct options *options)
{
	bool prompts = options->interactive ||
		       (!options->jobs->len && !options->tui && isatty(STDIN_FILENO));
	struct out out = repl_out(repl, stdout, isatty(STDOUT_FILENO));
	g_autoptr(GError) error = NULL;
	bool all_well = true;

	if (options->model &&
	    !repl_load(repl, options->model, options->method, options->weights, &error)) {
		repl_complain(repl, NULL, error->message);
		return false;
	}
	if (prompts && !repl->json && repl->graph)
		view_banner(&out, repl->graph);
	if (prompts && !repl->json && !repl->graph)
		out_line(&out, "No model is open. Use `load FILE`, or `help`.");
	for (guint i = 0; i < options->jobs->len && run_goes_on(repl, all_well); i++)
		all_well &= run_job(repl, &g_array_index(options->jobs, struct job, i));
	repl->ends_with_view = options->tui && !prompts;
	if (options->tui && run_goes_on(repl, all_well))
		all_well &= run_line(repl, "tui", NULL);
	if (prompts && !repl->quitting) {
		prompt_run(repl);
		return true;
	}
	return options->jobs->len || options->tui ? all_well : run_stream(repl, stdin, "<stdin>");
}

/* A reader that has left, as head does, is no failure; a full disk is. */
static bool output_arrived(const struct repl *repl)
{
	struct stat status;

	if ((!fflush(stdout) && !ferror(stdout)) ||
	    (!fstat(STDOUT_FILENO, &status) &&
	     (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))))
		return true;
	repl_complain(repl, NULL, "cannot write to standard output");
	return false;
}

int main(int argc, char **argv)
{
	/* Static, so that it stays reachable: freeing a large graph would only delay the exit. */
	static struct repl repl;
	g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(struct job));
	g_autoptr(GError) error = NULL;
	struct options options = { jobs };

	prepare_process();
	repl_init(&repl);
	progress_line_install(&repl);
	if (!parse_options(&repl, &options, argc, argv, &error)) {
		if (error)
			repl_complain(&repl, NULL, error->message);
		fputs("Try `nndb --help`.\n", stderr);
		return STATUS_USAGE;
	}
	if (options.reply)
		fputs(options.reply, stdout);
	else
		run_init_file(&repl, &options);
	bool all_well = options.reply || run_all(&repl, &options);

	if (interrupted)
		return STATUS_INTERRUPTED;
	if (!output_arrived(&repl))
		return STATUS_FAILED;
	return repl.quit_status >= 0 ? repl.quit_status : all_well ? STATUS_OK : STATUS_FAILED;
}
