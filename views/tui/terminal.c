#include "views/tui/terminal.h"

#include "ir/graph/error.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

/* Presses and drags, reported in decimal so that a screen may be of any width. */
#define MOUSE_ON "\033[?1000h\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l\033[?1000l"

enum {
	MAX_OUTPUT = 64 << 20,
	SIGNAL_STACK = 64 << 10,
};

static const int fatal_signals[] = { SIGHUP, SIGQUIT, SIGTERM, SIGABRT, SIGSEGV,
				     SIGBUS, SIGFPE,  SIGILL,  SIGXCPU };
static const int passing_signals[] = { SIGTSTP, SIGCONT, SIGWINCH };

/* Signal handlers take no data, and there is only one terminal. */
static struct {
	SCREEN *screen;
	pid_t owner; /* a forked child leaves the terminal alone */
	int tty, errors, buffer;
	struct termios shell_mode, own_mode;
	char *entering, *leaving;
	struct sigaction before[NSIG];
	volatile sig_atomic_t is_taken, is_behind;
} terminal;

static void write_all(int fd, const char *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return;
		bytes += written;
		size -= written;
	}
}

/* ncurses is not safe in a signal handler, so these two do without it. */
static void leave_screen(void)
{
	write_all(terminal.tty, terminal.leaving, strlen(terminal.leaving));
	tcsetattr(terminal.tty, TCSADRAIN, &terminal.shell_mode);
}

static void enter_screen(void)
{
	tcsetattr(terminal.tty, TCSADRAIN, &terminal.own_mode);
	write_all(terminal.tty, terminal.entering, strlen(terminal.entering));
}

/* Such as the message of a failed assertion. */
static void pass_on_output(void)
{
	off_t end = lseek(terminal.buffer, 0, SEEK_CUR);
	char chunk[1024];
	ssize_t size = pread(terminal.buffer, chunk, MIN(end, (off_t)sizeof(chunk)),
			     MAX(end - (off_t)sizeof(chunk), 0));

	write_all(terminal.errors, chunk, MAX(size, 0));
	lseek(terminal.buffer, 0, SEEK_SET);
}

static void restore_streams(void)
{
	dup2(terminal.tty, STDOUT_FILENO);
	dup2(terminal.errors, STDERR_FILENO);
}

static void give_up(void)
{
	if (!terminal.is_taken || getpid() != terminal.owner)
		return;
	terminal.is_taken = false;
	leave_screen();
	restore_streams();
	pass_on_output();
}

static void on_fatal_signal(int number)
{
	give_up();
	sigaction(number, &terminal.before[number], NULL);
	raise(number);
}

static void stop_process(void)
{
	struct sigaction own;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	sigaction(SIGTSTP, &terminal.before[SIGTSTP], &own);
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &own, NULL);
}

/*
 * While it is stopped the terminal is the shell's, so a signal that then ends it has nothing to do.
 */
static void suspend(void)
{
	bool has_screen = terminal.is_taken && getpid() == terminal.owner;

	terminal.is_taken = false;
	if (has_screen)
		leave_screen();
	stop_process();
	if (has_screen)
		enter_screen();
	terminal.is_taken = has_screen;
}

static void on_passing_signal(int number)
{
	int error = errno;

	if (number == SIGTSTP)
		suspend();
	terminal.is_behind = true;
	errno = error;
}

/* With these in place, ncurses installs none of its own, which would outlast the view. */
static void catch_signals(void)
{
	static char stack[SIGNAL_STACK];
	struct sigaction fatal = { .sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK };
	struct sigaction passing = { .sa_handler = on_passing_signal, .sa_flags = SA_RESTART };
	stack_t present;

	if (!sigaltstack(NULL, &present) && present.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
		struct sigaction *before = &terminal.before[fatal_signals[i]];

		if (!sigaction(fatal_signals[i], NULL, before) && before->sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &fatal, NULL);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(passing_signals); i++)
		sigaction(passing_signals[i], &passing, &terminal.before[passing_signals[i]]);
}

static void release_signals(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++)
		sigaction(fatal_signals[i], &terminal.before[fatal_signals[i]], NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(passing_signals); i++)
		sigaction(passing_signals[i], &terminal.before[passing_signals[i]], NULL);
}

/* Empty if the terminal lacks it. A delay such as $<2> is cut off. */
static void append_capability(GString *text, const char *name)
{
	const char *codes = tigetstr(name);
	const char *delay = codes ? strstr(codes, "$<") : NULL;

	if (codes)
		g_string_append_len(text, codes, delay ? delay - codes : -1);
}

static void learn_sequences(void)
{
	GString *entering = g_string_new(tigetstr("kmous") ? MOUSE_ON : "");
	GString *leaving = g_string_new(tigetstr("kmous") ? MOUSE_OFF : "");

	append_capability(entering, "smcup");
	append_capability(entering, "smkx");
	append_capability(leaving, "sgr0");
	append_capability(leaving, "cnorm");
	append_capability(leaving, "rmkx");
	append_capability(leaving, tigetstr("rmcup") ? "rmcup" : "clear");
	terminal.entering = g_string_free(entering, false);
	terminal.leaving = g_string_free(leaving, false);
}

static void write_mouse_mode(const char *mode)
{
	if (tigetstr("kmous"))
		write_all(terminal.tty, mode, strlen(mode));
}

/* It cannot grow, so a program that writes without end is stopped. */
static int open_buffer(void)
{
	int buffer = memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (buffer < 0 ||
	    (!ftruncate(buffer, MAX_OUTPUT) && !fcntl(buffer, F_ADD_SEALS, F_SEAL_GROW)))
		return buffer;
	close(buffer);
	return -1;
}

static bool open_streams(GError **err)
{
	if (terminal.owner)
		return true;
	if ((terminal.buffer = open_buffer()) < 0 ||
	    (terminal.tty = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
		return fail(err, "cannot set up the screen: %s", g_strerror(errno));
	terminal.errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	terminal.owner = getpid();
	atexit(give_up);
	return true;
}

/* The screen is made once and kept, since readline shares the description of the terminal. */
static bool open_screen(GError **err)
{
	static FILE *stream;
	const char *name = g_getenv("TERM");

	if (!name || !*name)
		return fail(err, "the full-screen view needs TERM to name the terminal");
	if (!terminal.screen) {
		/* readline leaves LINES and COLUMNS in the environment, where they go stale. */
		use_env(false);
		use_tioctl(true);
		stream = stream ? stream : fdopen(terminal.tty, "w");
		if (!(terminal.screen = newterm(name, stream, stdin)))
			return fail(err, "the terminal `%s` is unknown here; try TERM=xterm", name);
		learn_sequences();
	}
	if (tigetstr("cup"))
		return true;
	endwin();
	return fail(err, "the terminal `%s` cannot move its cursor, as the full-screen view needs",
		    name);
}

static bool check_terminal(GError **err)
{
	struct winsize size = { 0 };

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(err, "the full-screen view needs a terminal for its input and output");
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return !size.ws_col || (size.ws_col >= MIN_COLUMNS && size.ws_row >= MIN_ROWS) ||
	       fail(err, "the terminal is too small: it is %dx%d, and the view needs %dx%d",
		    size.ws_col, size.ws_row, MIN_COLUMNS, MIN_ROWS);
}

static void follow_size(void)
{
	struct winsize size = { 0 };

	if (!ioctl(terminal.tty, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
}

static void take(void)
{
	fflush(stdout);
	fflush(stderr);
	dup2(terminal.buffer, STDOUT_FILENO);
	dup2(terminal.buffer, STDERR_FILENO);
	terminal.is_taken = true;
	follow_size();
	erase();
	refresh();
	cbreak();
	noecho();
	nonl();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	typeahead(-1);
	tcgetattr(terminal.tty, &terminal.own_mode);
	terminal_reset();
}

bool terminal_open(GError **err)
{
	if (!check_terminal(err) || !open_streams(err))
		return false;
	tcgetattr(terminal.tty, &terminal.shell_mode);
	catch_signals();
	if (!open_screen(err)) {
		release_signals();
		return false;
	}
	take();
	return true;
}

void terminal_lend(void)
{
	fflush(stdout);
	fflush(stderr);
	write_mouse_mode(MOUSE_OFF);
	endwin();
	tcsetattr(terminal.tty, TCSADRAIN, &terminal.shell_mode);
	terminal.is_taken = false;
	restore_streams();
}

void terminal_reclaim(void)
{
	static const char request[] = "\nPress any key to go back.";
	char key[16];

	tcsetattr(terminal.tty, TCSAFLUSH, &terminal.own_mode);
	write_all(terminal.tty, request, strlen(request));
	if (read(STDIN_FILENO, key, sizeof(key)))
		write_all(terminal.tty, "\r\n", 2);
	take();
}

void terminal_close(void)
{
	terminal_lend();
	pass_on_output();
	release_signals();
}

void terminal_reset(void)
{
	tcsetattr(terminal.tty, TCSADRAIN, &terminal.own_mode);
	write_mouse_mode(MOUSE_ON);
	clearok(curscr, true);
	/* ncurses sends nothing for a state that it takes the cursor to be in. */
	curs_set(1);
}

bool terminal_is_behind(void)
{
	return terminal.is_behind;
}

bool terminal_catch_up(void)
{
	if (!terminal.is_behind)
		return false;
	terminal.is_behind = false;
	follow_size();
	terminal_reset();
	return true;
}

GString *terminal_take_output(void)
{
	fflush(stdout);
	fflush(stderr);
	clearerr(stdout);
	clearerr(stderr);
	off_t size = MAX(lseek(terminal.buffer, 0, SEEK_CUR), 0);
	GString *output = g_string_sized_new(size);
	ssize_t length = pread(terminal.buffer, output->str, size, 0);

	g_string_set_size(output, MAX(length, 0));
	lseek(terminal.buffer, 0, SEEK_SET);
	fallocate(terminal.buffer, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, MAX_OUTPUT);
	if (size > MAX_OUTPUT - (1 << 20))
		g_string_append(output,
				"\nThe rest is cut off; `> FILE` keeps all of an answer.\n");
	return output;
}
