#include "repl/prompt.h"

#include "repl/complete.h"
#include "repl/run.h"
#include "repl/stepper.h"

#include <errno.h>
#include <poll.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <unistd.h>

enum {
	HISTORY_LINES = 5000
};

/* readline's callbacks take no data. */
static struct {
	struct repl *repl;
	char *history;
	const char *lead; /* what completion takes to stand before the line */
	char *line;
	bool has_line, abandoned;
	volatile sig_atomic_t resumed;
} editor;

static void take_line(char *line)
{
	editor.line = line;
	editor.has_line = true;
	rl_callback_handler_remove();
}

static void abandon_line(void)
{
	interrupted = false;
	rl_free_line_state();
	rl_callback_sigcleanup();
	rl_point = rl_end;
	rl_redisplay();
	fputs("^C", rl_outstream);
	rl_crlf();
	take_line(strdup(""));
	editor.abandoned = true;
}

static void on_resume(int number)
{
	editor.resumed = true;
}

/* After Ctrl-Z and `fg`, the terminal is as the shell left it. */
static void handle_other_signals(void)
{
	rl_check_signals();
	if (!editor.resumed)
		return;
	editor.resumed = false;
	rl_deprep_terminal();
	rl_prep_terminal(true);
	rl_forced_update_display();
}

/* SIGINT is let in only while we wait, so none is lost between the test and the wait. */
static char *read_line(const char *prompt)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	sigset_t sigint, usual;

	sigemptyset(&sigint);
	sigaddset(&sigint, SIGINT);
	sigprocmask(SIG_BLOCK, &sigint, &usual);
	interrupted = false;
	editor.has_line = editor.abandoned = false;
	editor.resumed = false;
	rl_callback_handler_install(prompt, take_line);
	while (!editor.has_line) {
		int ready = ppoll(&input, 1, NULL, &usual);

		if (interrupted)
			abandon_line();
		else if (ready > 0)
			rl_callback_read_char();
		else if (errno == EINTR)
			handle_other_signals();
		else
			take_line(NULL);
	}
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return editor.line;
}

bool prompt_confirm(const char *question)
{
	for (;;) {
		g_autofree char *line = read_line(question);
		int answer = line ? g_ascii_tolower(*g_strchug(line)) : 'y';

		if (!line)
			rl_crlf();
		if (answer == 'y' || answer == 'n' || editor.abandoned)
			return answer == 'y';
	}
}

/* A character is quoted by a backslash before it. */
static int is_quoted(char *line, int index)
{
	return index > 0 && line[index - 1] == '\\' && !is_quoted(line, index - 1);
}

static char *escape_word(const char *word)
{
	GString *escaped = g_string_new(NULL);

	for (; *word; word++) {
		if (!rl_completion_quote_character && strchr(" \t'\"\\;>|$#", *word))
			g_string_append_c(escaped, '\\');
		g_string_append_c(escaped, *word);
	}
	return g_string_free(escaped, false);
}

/* readline wants what all the matches start with, then the matches, in memory from malloc. */
static char **as_matches(const GPtrArray *words, const char *typed)
{
	char **matches = g_new0(char *, words->len + 2);
	g_autofree char *common = g_strdup(words->pdata[0]);

	for (guint i = 0; i < words->len; i++) {
		const char *word = words->pdata[i];
		size_t same = 0;

		while (common[same] && common[same] == word[same])
			same++;
		common[same] = '\0';
		matches[i + 1] = words->len > 1 ? g_strdup(word) : NULL;
	}
	g_autofree char *escaped = escape_word(common);

	matches[0] = g_strdup(strlen(escaped) < strlen(typed) ? typed : escaped);
	rl_completion_suppress_append = *common && strchr(":=/", common[strlen(common) - 1]);
	rl_completion_suppress_quote = rl_completion_suppress_append;
	return matches;
}

static char **complete_at_cursor(const char *typed, int start, int end)
{
	g_autofree char *line = g_strdup_printf("%s%.*s", editor.lead, end, rl_line_buffer);
	g_autoptr(GPtrArray) words = complete_line(editor.repl, line);

	rl_attempted_completion_over = true;
	return words->len ? as_matches(words, typed) : NULL;
}

/* Each line is appended at once, so that two open prompts do not lose each other's history. */
void prompt_remember(const char *line)
{
	const HIST_ENTRY *last = history_get(history_base + history_length - 1);

	if (!line[strspn(line, " \t")] || (last && !strcmp(last->line, line)))
		return;
	add_history(line);
	if (append_history(1, editor.history))
		write_history(editor.history);
}

static char *open_history(void)
{
	g_autofree char *folder = g_build_filename(g_get_user_state_dir(), "nndb", NULL);
	char *path = g_build_filename(folder, "history", NULL);

	g_mkdir_with_parents(folder, 0700);
	history_truncate_file(path, HISTORY_LINES);
	read_history(path);
	return path;
}

/* A paste can hold several lines. */
static void run_typed(struct repl *repl, const char *text)
{
	g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
	bool all_well = true;

	for (char **line = lines; *line && run_goes_on(repl, all_well); line++) {
		prompt_remember(*line);
		all_well = run_line(repl, *line, NULL);
	}
}

void prompt_complete_after(const char *words)
{
	editor.lead = words;
}

void prompt_follow_size(void)
{
	rl_reset_screen_size();
}

void prompt_prepare(struct repl *repl)
{
	if (editor.repl)
		return;
	editor.repl = repl;
	editor.history = open_history();
	editor.lead = "";
	rl_readline_name = "nndb";
	rl_outstream = isatty(STDOUT_FILENO) ? stdout : stderr;
	rl_catch_signals = false;
	rl_persistent_signal_handlers = true;
	rl_attempted_completion_function = complete_at_cursor;
	rl_completer_word_break_characters = " \t;>|";
	rl_completer_quote_characters = "'\"";
	rl_char_is_quoted_p = is_quoted;
	rl_initialize();
}

void prompt_run(struct repl *repl)
{
	sigaction(SIGCONT, &(struct sigaction){ .sa_handler = on_resume, .sa_flags = SA_RESTART },
		  NULL);
	fflush(stdout);
	prompt_prepare(repl);
	repl->at_prompt = true;
	while (!repl->quitting && !ferror(stdout)) {
		const char *paused = repl->stepper ? stepper_paused_in(repl->stepper) : NULL;
		g_autofree char *prompt =
			g_strdup_printf("(nndb%s%s) ", paused ? " " : "", paused ? paused : "");
		g_autofree char *line = read_line(prompt);

		if (!line) {
			rl_crlf();
			repl->quitting = repl_may_drop_edits(repl, "quit", NULL);
			continue;
		}
		run_typed(repl, line);
		if (interrupted)
			clearerr(stdout);
	}
	interrupted = false;
}
