#include "views/tui/busy.h"

#include "ir/graph/error.h"
#include "ir/graph/progress.h"
#include "views/tui/paint.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
	TICK_MS = 100,
	PATIENCE_MS = 200,
	MAX_LABEL = 256,
};

struct busy {
	GThread *thread;
	int bell; /* rung when the thread has something new to watch */
	struct progress_watcher outer;

	GMutex lock; /* over the rest */
	bool is_on, is_over;
	enum busy_kind kind;
	gint64 since;
	char label[MAX_LABEL], stage[MAX_LABEL];
	uint64_t done, total;
};

static void paint_progress(const struct busy *busy, gint64 elapsed_ms)
{
	struct pen pen = { LINES - 1, 0, COLS };
	char spinner[] = { ' ', "|/-\\"[elapsed_ms / TICK_MS % 4], ' ', '\0' }, tail[96];
	int length = 0;

	if (*busy->stage && busy->total)
		length = g_snprintf(tail, sizeof(tail), "  %.0f%%",
				    100.0 * (double)busy->done / (double)busy->total);
	g_snprintf(tail + length, sizeof(tail) - length, "  %.1f s  %s ", (double)elapsed_ms / 1000,
		   interrupted ? "stopping" : "Ctrl-C interrupts");
	pen_right(&pen, A_DIM, tail);
	pen_text(&pen, IN_CYAN | A_BOLD, spinner);
	pen_text(&pen, A_BOLD, *busy->label ? busy->label : "working");
	pen_text(&pen, A_NORMAL, *busy->stage ? ": " : "");
	pen_text(&pen, A_NORMAL, busy->stage);
	pen_fill(&pen, A_NORMAL, " ");
	curs_set(0);
	refresh();
}

static gpointer watch(gpointer data)
{
	struct busy *busy = data;

	g_mutex_lock(&busy->lock);
	while (!busy->is_over) {
		bool wants_key = busy->is_on && busy->kind == BUSY_CHORE && !interrupted;
		struct pollfd watched[] = { { busy->bell, POLLIN }, { STDIN_FILENO, POLLIN } };
		int timeout_ms = busy->is_on ? TICK_MS : -1;
		eventfd_t rings;

		g_mutex_unlock(&busy->lock);
		poll(watched, 1 + wants_key, timeout_ms);
		eventfd_read(busy->bell, &rings);
		g_mutex_lock(&busy->lock);
		gint64 elapsed_ms = (g_get_monotonic_time() - busy->since) / 1000;

		if (busy->is_on && busy->kind == BUSY_CHORE && watched[1].revents)
			interrupted = true;
		if (busy->is_on && busy->kind == BUSY_WORK && elapsed_ms >= PATIENCE_MS)
			paint_progress(busy, elapsed_ms);
	}
	g_mutex_unlock(&busy->lock);
	return NULL;
}

static void on_progress(const char *what, uint64_t done, uint64_t total, void *data)
{
	struct busy *busy = data;

	g_mutex_lock(&busy->lock);
	g_strlcpy(busy->stage, what ? what : "", sizeof(busy->stage));
	busy->done = done;
	busy->total = total;
	g_mutex_unlock(&busy->lock);
}

struct busy *busy_new(void)
{
	struct busy *busy = g_new0(struct busy, 1);
	sigset_t all, usual;

	busy->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	busy->outer = progress_watch((struct progress_watcher){ on_progress, busy });
	g_mutex_init(&busy->lock);
	/* Signals are for the main thread, whose waits they are to end. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	busy->thread = g_thread_new("busy", watch, busy);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return busy;
}

void busy_free(struct busy *busy)
{
	progress_watch(busy->outer);
	g_mutex_lock(&busy->lock);
	busy->is_over = true;
	g_mutex_unlock(&busy->lock);
	eventfd_write(busy->bell, 1);
	g_thread_join(busy->thread);
	g_mutex_clear(&busy->lock);
	close(busy->bell);
	g_free(busy);
}

void busy_begin(struct busy *busy, enum busy_kind kind)
{
	g_mutex_lock(&busy->lock);
	busy->is_on = true;
	busy->kind = kind;
	busy->since = g_get_monotonic_time();
	*busy->label = *busy->stage = '\0';
	g_mutex_unlock(&busy->lock);
	eventfd_write(busy->bell, 1);
}

void busy_insist(struct busy *busy)
{
	g_mutex_lock(&busy->lock);
	busy->kind = BUSY_WORK;
	g_mutex_unlock(&busy->lock);
}

void busy_label(struct busy *busy, const char *label)
{
	g_mutex_lock(&busy->lock);
	g_strlcpy(busy->label, label, sizeof(busy->label));
	g_mutex_unlock(&busy->lock);
}

bool busy_end(struct busy *busy)
{
	g_mutex_lock(&busy->lock);
	bool was_undisturbed = !interrupted;

	busy->is_on = false;
	interrupted = false;
	g_mutex_unlock(&busy->lock);
	return was_undisturbed;
}
