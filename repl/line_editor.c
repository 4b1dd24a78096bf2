#include "repl/line_editor.h"

#include "repl/prompt.h"

#include <readline/readline.h>

/* What we put in readline's hands, and what the prompt had there. */
struct hooks {
	rl_getc_func_t *getc;
	rl_hook_func_t *input_available;
	rl_voidfunc_t *redisplay, *deprep_terminal;
	rl_vintfunc_t *prep_terminal;
	rl_compdisp_func_t *display_matches;
	FILE *stream;
	int catches_resize;
	bool lists_at_once;
};

/* readline's callbacks take no data. */
static struct {
	struct hooks prompts;
	const char *pending;
	char *finished;
	GStrv offers;
} editor;

static void swap_hooks(struct hooks *hooks)
{
	static const char listing[] = "show-all-if-ambiguous";
	struct hooks before = { rl_getc_function,
				rl_input_available_hook,
				rl_redisplay_function,
				rl_deprep_term_function,
				rl_prep_term_function,
				rl_completion_display_matches_hook,
				rl_outstream,
				rl_catch_sigwinch,
				!strcmp(rl_variable_value(listing), "on") };

	rl_getc_function = hooks->getc;
	rl_input_available_hook = hooks->input_available;
	rl_redisplay_function = hooks->redisplay;
	rl_deprep_term_function = hooks->deprep_terminal;
	rl_prep_term_function = hooks->prep_terminal;
	rl_completion_display_matches_hook = hooks->display_matches;
	rl_outstream = hooks->stream;
	rl_catch_sigwinch = hooks->catches_resize;
	rl_variable_bind(listing, hooks->lists_at_once ? "on" : "off");
	*hooks = before;
}

/* A function that wants more than the key has is aborted. */
static int next_byte(FILE *stream)
{
	return *editor.pending ? (unsigned char)*editor.pending++ : CTRL('G');
}

static int has_byte(void)
{
	return *editor.pending != '\0';
}

static void leave_screen_alone(void)
{
}

static void leave_terminal_alone(int meta)
{
}

/* The first is what they all start with. */
static void keep_offers(char **matches, int count, int longest)
{
	g_strfreev(editor.offers);
	editor.offers = g_strdupv(matches + 1);
}

static void take_line(char *line)
{
	editor.finished = line ? line : strdup("");
	rl_callback_handler_remove();
}

static struct typed_line present_line(void)
{
	if (editor.finished)
		return (struct typed_line){ "", editor.finished, .is_finished = true };
	return (struct typed_line){ rl_display_prompt, rl_line_buffer, rl_point, editor.offers };
}

static ssize_t discard(void *cookie, const char *bytes, size_t size)
{
	return (ssize_t)size;
}

struct typed_line line_editor_start(void *data, const char *text, bool is_selector)
{
	editor.pending = "";
	editor.prompts = (struct hooks){
		next_byte,
		has_byte,
		leave_screen_alone,
		leave_screen_alone,
		leave_terminal_alone,
		keep_offers,
		fopencookie(NULL, "w", (cookie_io_functions_t){ .write = discard }),
		.lists_at_once = true,
	};
	swap_hooks(&editor.prompts);
	prompt_complete_after(is_selector ? "nodes " : "");
	rl_callback_handler_install(is_selector ? "/" : ":", take_line);
	rl_insert_text(text);
	return present_line();
}

struct typed_line line_editor_take(void *data, const char *bytes)
{
	g_clear_pointer(&editor.offers, g_strfreev);
	for (editor.pending = bytes; !editor.finished && (*editor.pending || rl_pending_input);)
		rl_callback_read_char();
	editor.pending = "";
	return present_line();
}

void line_editor_end(void *data)
{
	if (!editor.finished) {
		rl_free_line_state();
		rl_callback_sigcleanup();
		rl_callback_handler_remove();
	}
	g_clear_pointer(&editor.finished, free);
	g_clear_pointer(&editor.offers, g_strfreev);
	prompt_complete_after("");
	swap_hooks(&editor.prompts);
	fclose(editor.prompts.stream);
}
