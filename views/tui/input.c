#include "views/tui/input.h"

#include "ir/graph/error.h"
#include "views/tui/terminal.h"

#include <curses.h>
#include <poll.h>
#include <unistd.h>

enum {
	ESCAPE_MS = 25,
	REST_OF_SEQUENCE_MS = 200,
	MAX_SEQUENCE = 32,

	MOUSE_BUTTON = 3,
	MOUSE_SHIFT = 4,
	MOUSE_MOTION = 32,
	MOUSE_WHEEL = 64,
};

/* Terminals send these whatever their descriptions say, and readline knows the first of each. */
static const struct {
	const char *bytes;
	int code;
} usual_keys[] = {
	{ "\033[A", KEY_UP },       { "\033[B", KEY_DOWN },    { "\033[C", KEY_RIGHT },
	{ "\033[D", KEY_LEFT },     { "\033[H", KEY_HOME },    { "\033[F", KEY_END },
	{ "\033[3~", KEY_DC },      { "\033[1~", KEY_HOME },   { "\033[4~", KEY_END },
	{ "\033[5~", KEY_PPAGE },   { "\033[6~", KEY_NPAGE },  { "\033[Z", KEY_BTAB },
	{ "\033[1;2A", KEY_SR },    { "\033[1;2B", KEY_SF },   { "\033[1;2C", KEY_SRIGHT },
	{ "\033[1;2D", KEY_SLEFT }, { "\177", KEY_BACKSPACE },
};

void input_start(void)
{
	set_escdelay(ESCAPE_MS);
	/* ncurses reports no drags, and on many terminals no column past 223. */
	keyok(KEY_MOUSE, false);
	for (size_t i = 0; i < G_N_ELEMENTS(usual_keys); i++)
		if (!key_defined(usual_keys[i].bytes))
			define_key(usual_keys[i].bytes, usual_keys[i].code);
}

static int read_byte(void)
{
	timeout(REST_OF_SEQUENCE_MS);
	int byte = getch();

	timeout(0);
	return byte;
}

static struct input mouse_input(int code, int x, int y, bool is_release)
{
	struct input input = { .at = { x - 1, y - 1 } };
	int button = code & MOUSE_BUTTON, sign = button % 2 ? 1 : -1;

	if (code & MOUSE_WHEEL) {
		input.kind = INPUT_WHEEL;
		*(button > 1 || code & MOUSE_SHIFT ? &input.turn.x : &input.turn.y) = sign;
	} else if (is_release) {
		input.kind = INPUT_RELEASE;
	} else if (!button) {
		input.kind = code & MOUSE_MOTION ? INPUT_DRAG : INPUT_PRESS;
	}
	return input;
}

/* What follows ESC [. All but a report of the mouse is dropped, lest it be taken for keys. */
static struct input read_sequence(void)
{
	char text[MAX_SEQUENCE] = "";
	int byte = read_byte();

	if (byte == 'M') {
		int code = read_byte() - ' ', x = read_byte() - ' ', y = read_byte() - ' ';

		return mouse_input(code, x, y, (code & MOUSE_BUTTON) == MOUSE_BUTTON);
	}
	for (size_t i = 0; byte >= ' ' && byte < '@' && i + 1 < sizeof(text); byte = read_byte())
		text[i++] = (char)byte;
	g_auto(GStrv) numbers = g_strsplit(text + 1, ";", -1);
	guint64 values[3];

	if (*text != '<' || g_strv_length(numbers) != G_N_ELEMENTS(values))
		return (struct input){ INPUT_NONE };
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		if (!g_ascii_string_to_unsigned(numbers[i], 10, 0, G_MAXINT16, &values[i], NULL))
			return (struct input){ INPUT_NONE };
	return mouse_input((int)values[0], (int)values[1], (int)values[2], byte == 'm');
}

/* Negative if no key is waiting. */
static int read_key(void)
{
	wint_t key;
	int kind = get_wch(&key);

	if (kind == ERR)
		return -1;
	if (kind != KEY_CODE_YES)
		return key == '\n' ? '\r' : (int)key;
	return key == KEY_ENTER ? '\r' : FUNCTION_KEY((int)key);
}

static struct input input_of(int key)
{
	int next = key == ESCAPE_KEY ? read_key() : -1;

	if (next == '[')
		return read_sequence();
	if (next == ESCAPE_KEY)
		ungetch(next);
	if (next >= 0 && next != ESCAPE_KEY)
		return (struct input){ INPUT_KEY, next, .with_meta = true };
	return (struct input){ INPUT_KEY, key };
}

/* Signals are let in only while we wait, so none is lost between the test and the wait. */
static bool wait_for_terminal(int timeout_ms)
{
	struct timespec limit = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };
	struct pollfd keys = { STDIN_FILENO, POLLIN };
	sigset_t all, usual;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	if (!interrupted && !terminal_is_behind())
		ppoll(&keys, 1, timeout_ms < 0 ? NULL : &limit, &usual);
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return !(keys.revents & (POLLHUP | POLLERR | POLLNVAL));
}

struct input input_read(int timeout_ms)
{
	int key = interrupted ? -1 : read_key();

	if (key < 0 && !wait_for_terminal(timeout_ms))
		return (struct input){ INPUT_END };
	if (key < 0 && interrupted) {
		interrupted = false;
		return (struct input){ INPUT_INTERRUPT };
	}
	if (key < 0)
		key = read_key();
	return key < 0 ? (struct input){ INPUT_NONE } : input_of(key);
}

char *input_bytes(struct input input)
{
	GString *bytes = g_string_new(input.with_meta ? "\033" : "");

	if (input.key < FUNCTION_KEY(0))
		return g_string_free(g_string_append_unichar(bytes, input.key), false);
	for (size_t i = 0; i < G_N_ELEMENTS(usual_keys); i++)
		if (input.key == FUNCTION_KEY(usual_keys[i].code))
			return g_string_free(g_string_append(bytes, usual_keys[i].bytes), false);
	g_autofree char *bound = keybound(input.key - FUNCTION_KEY(0), 0);

	return g_string_free(g_string_append(bytes, bound ? bound : ""), false);
}
