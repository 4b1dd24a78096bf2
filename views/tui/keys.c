#include "views/tui/keys.h"

#include "views/tui/input.h"

#include <curses.h>

enum {
	SUMMARY_COLUMN = 23
};

/* A topic has no request. */
static const struct binding_row {
	enum request request;
	const char *keys, *summary;
} bindings[] = {
#define TOPIC(title) { REQUEST_NONE, "", title },
#define REQUEST(name, keys, summary) { REQUEST_##name, keys, summary },
#include "views/tui/keys.def"
#undef REQUEST
#undef TOPIC
};

static const struct {
	const char *name;
	int key;
} named_keys[] = {
	{ "Down", FUNCTION_KEY(KEY_DOWN) },
	{ "Up", FUNCTION_KEY(KEY_UP) },
	{ "Left", FUNCTION_KEY(KEY_LEFT) },
	{ "Right", FUNCTION_KEY(KEY_RIGHT) },
	{ "Shift-Down", FUNCTION_KEY(KEY_SF) },
	{ "Shift-Up", FUNCTION_KEY(KEY_SR) },
	{ "Shift-Left", FUNCTION_KEY(KEY_SLEFT) },
	{ "Shift-Right", FUNCTION_KEY(KEY_SRIGHT) },
	{ "Home", FUNCTION_KEY(KEY_HOME) },
	{ "End", FUNCTION_KEY(KEY_END) },
	{ "PgDn", FUNCTION_KEY(KEY_NPAGE) },
	{ "PgUp", FUNCTION_KEY(KEY_PPAGE) },
	{ "Backspace", FUNCTION_KEY(KEY_BACKSPACE) },
	{ "Backspace", '\b' },
	{ "Shift-Tab", FUNCTION_KEY(KEY_BTAB) },
	{ "F1", FUNCTION_KEY(KEY_F(1)) },
	{ "Tab", '\t' },
	{ "Enter", '\r' },
	{ "Esc", ESCAPE_KEY },
	{ "Space", ' ' },
};

static char *name_of_key(int key)
{
	for (size_t i = 0; i < G_N_ELEMENTS(named_keys); i++)
		if (named_keys[i].key == key)
			return g_strdup(named_keys[i].name);
	if (key < ' ')
		return g_strdup_printf("Ctrl-%c", key + '@');
	return key <= '~' ? g_strdup_printf("%c", key) : NULL;
}

enum request request_of_key(int key)
{
	g_autofree char *name = name_of_key(key);

	for (size_t i = 0; name && i < G_N_ELEMENTS(bindings); i++) {
		g_auto(GStrv) keys = g_strsplit(bindings[i].keys, " ", -1);

		if (g_strv_contains((const char *const *)keys, name))
			return bindings[i].request;
	}
	return REQUEST_NONE;
}

char *request_key(enum request request)
{
	const struct binding_row *row = bindings;

	while (row->request != request)
		row++;
	return g_strndup(row->keys, strcspn(row->keys, " "));
}

int request_rows(enum request request, int page, int total)
{
	switch (request) {
	case REQUEST_DOWN:
		return 1;
	case REQUEST_UP:
		return -1;
	case REQUEST_PAGE_DOWN:
		return MAX(page - 1, 1);
	case REQUEST_PAGE_UP:
		return -MAX(page - 1, 1);
	case REQUEST_LAST:
		return MAX(total, 1);
	case REQUEST_FIRST:
		return -MAX(total, 1);
	default:
		return 0;
	}
}

static void print_heading(struct out *out, const char *title)
{
	if (out->used)
		out_newline(out);
	out_text(out, STYLE_BOLD, title);
	out_newline(out);
}

static void print_entry(struct out *out, const char *keys, const char *summary)
{
	out_printf(out, STYLE_OP, "  %s", keys);
	out_pad(out, SUMMARY_COLUMN);
	out_wrapped(out, STYLE_PLAIN, summary);
	out_newline(out);
}

void view_keys(struct out *out)
{
	for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
		if (bindings[i].request)
			print_entry(out, bindings[i].keys, bindings[i].summary);
		else
			print_heading(out, bindings[i].summary);
	print_entry(out, "Ctrl-C", "interrupt what is running");
	print_entry(out, "Ctrl-Z", "suspend nndb");
	print_heading(out, "The mouse");
	print_entry(out, "click", "go to a box, a row, or the first @id or %id of a line");
	print_entry(out, "click again", "as Enter");
	print_entry(out, "wheel", "scroll; with Shift, sideways");
	print_entry(out, "drag", "pan the graph");
}
