/* How the session writes: its colours and width, and its notes and errors. */
#include "repl/repl.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
	USUAL_WIDTH = 80
};

static bool terminal_takes_colour(void)
{
	const char *refusal = g_getenv("NO_COLOR");

	return !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

bool repl_takes_colour(const struct repl *repl, bool is_terminal)
{
	return repl->colour == WHEN_ALWAYS ||
	       (repl->colour == WHEN_AUTO && is_terminal && terminal_takes_colour());
}

bool repl_is_terminal(const struct repl *repl, FILE *stream)
{
	return repl->view_width || isatty(fileno(stream));
}

/* The full-screen view takes the styles in any case, and drops the colours itself. */
struct out repl_out(const struct repl *repl, FILE *stream, bool is_terminal)
{
	struct winsize size = { 0 };

	if (is_terminal && repl->view_width)
		size.ws_col = MIN(repl->view_width, G_MAXUINT16);
	else if (is_terminal)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct out){
		.stream = stream,
		.colour = (is_terminal && repl->view_width) || repl_takes_colour(repl, is_terminal),
		.is_terminal = is_terminal,
		.unicode = g_get_charset(NULL),
		.width = size.ws_col ? size.ws_col : USUAL_WIDTH,
	};
}

static void report(const struct repl *repl, const char *place, enum style style, const char *label,
		   const char *message)
{
	struct out out = repl_out(repl, stderr, repl_is_terminal(repl, stderr));
	bool was_interrupted = interrupted;

	fflush(stdout);
	interrupted = false;
	if (place)
		out_printf(&out, STYLE_BOLD, "%s: ", place);
	out_text(&out, style, label);
	out_text(&out, STYLE_PLAIN, " ");
	(repl->view_width ? out_wrapped : out_text)(&out, STYLE_PLAIN, message);
	out_newline(&out);
	interrupted |= was_interrupted;
}

void repl_note(const struct repl *repl, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	report(repl, NULL, STYLE_WARNING, "note:", message);
}

void repl_note_all(const struct repl *repl, const GPtrArray *remarks)
{
	for (guint i = 0; i < remarks->len; i++)
		report(repl, NULL, STYLE_WARNING, "note:", remarks->pdata[i]);
}

void repl_warn(const struct repl *repl, const char *message)
{
	report(repl, NULL, STYLE_WARNING, "warning:", message);
}

void repl_complain(const struct repl *repl, const char *place, const char *message)
{
	if (repl->complaint)
		g_string_assign(repl->complaint, message);
	report(repl, place, STYLE_ERROR, "error:", message);
}
