#include "repl/pager.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct pager {
	GString *held;
	struct winsize screen;
	int rows, column; /* that the held text takes */
	bool in_escape;
	FILE *target; /* NULL while the text fits */
};

static void measure(struct pager *pager, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		bool continues_character = (text[i] & 0xc0) == 0x80;

		if (pager->in_escape || text[i] == '\033') {
			pager->in_escape = text[i] != 'm';
		} else if (text[i] == '\n' ||
			   (!continues_character && ++pager->column > pager->screen.ws_col)) {
			pager->rows++;
			pager->column = text[i] != '\n';
		}
	}
}

/* The options that git gives less: keep colours, and leave the text on the screen. */
static FILE *start_pager(void)
{
	const char *command = g_getenv("NNDB_PAGER") ? g_getenv("NNDB_PAGER") : g_getenv("PAGER");
	g_autofree char *less = command ? NULL : g_find_program_in_path("less");
	FILE *pipe = NULL;

	g_setenv("LESS", "FRX", false);
	fflush(stdout);
	if (command ? *command : less != NULL)
		pipe = popen(command ? command : "less", "we");
	return pipe ? pipe : stdout;
}

static ssize_t pager_write(void *cookie, const char *text, size_t size)
{
	struct pager *pager = cookie;

	if (pager->target)
		return (ssize_t)fwrite(text, 1, size, pager->target);
	g_string_append_len(pager->held, text, (gssize)size);
	measure(pager, text, size);
	if (pager->screen.ws_row && pager->rows >= pager->screen.ws_row) {
		pager->target = start_pager();
		fputs(pager->held->str, pager->target);
	}
	return (ssize_t)size;
}

static int pager_close(void *cookie)
{
	struct pager *pager = cookie;

	if (!pager->target)
		fputs(pager->held->str, stdout);
	else if (pager->target != stdout)
		pclose(pager->target);
	fflush(stdout);
	g_string_free(pager->held, true);
	g_free(pager);
	return 0;
}

FILE *pager_open(void)
{
	struct pager *pager = g_new0(struct pager, 1);

	pager->held = g_string_new(NULL);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &pager->screen);
	return fopencookie(pager, "w",
			   (cookie_io_functions_t){ .write = pager_write, .close = pager_close });
}
