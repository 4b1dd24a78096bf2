/* Graphviz cannot be interrupted and may crash, so it runs in a child process. */
#include "views/drawing/image.h"

#include "ir/formats/write_file.h"
#include "ir/graph/error.h"
#include "views/drawing/graphviz.h"

#include <errno.h>
#include <fcntl.h>
#include <gvc.h>
#include <math.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	BASE_SECONDS = 20,
	BOXES_PER_SECOND = 20, /* someone who raises the limit is ready to wait */
	POLL_MS = 50,
	BEST_DPI = 144,
	LEAST_DPI = 80,        /* at which the smallest text can still be read */
	MAX_SIDE = 32000,      /* cairo's limit is 32767 */
	EASY_PIXELS = 8000000, /* beyond this, speed counts for more than sharpness */
	PIXELS_PER_BOX = 100000,
	MAX_PIXELS = 200000000,
	PAD_POINTS = 24,
};

/* The first few are also the child's exit status. */
enum outcome {
	DRAWN,
	CRASHED,
	TOO_LARGE = 64,
	NO_PLUGIN,
	TOO_SLOW,
	STOPPED, /* with the error set */
};

const char *image_format(const char *path, GError **err)
{
	static const char *const formats[] = { "svg", "png", "pdf", "dot" };
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < G_N_ELEMENTS(formats); i++)
		if (!g_ascii_strcasecmp(dot + 1, formats[i]))
			return formats[i];
	if (dot && !g_ascii_strcasecmp(dot, ".gv"))
		return "dot";
	error_set(err, "cannot tell the format of %s: end its name with " IMAGE_EXTENSIONS, path);
	return NULL;
}

/* Compressing the pixels takes longer than the layout, so they too follow the box limit. */
static bool choose_dpi(Agraph_t *graph, uint32_t n_boxes)
{
	double pixels = MIN((double)MAX(n_boxes, DEFAULT_BOX_LIMIT) * PIXELS_PER_BOX, MAX_PIXELS);
	double width = (GD_bb(graph).UR.x - GD_bb(graph).LL.x + PAD_POINTS) / 72;
	double height = (GD_bb(graph).UR.y - GD_bb(graph).LL.y + PAD_POINTS) / 72;
	double wish = CLAMP(sqrt(EASY_PIXELS / (width * height)), 96, BEST_DPI);
	double most = MIN(MAX_SIDE / MAX(width, height), sqrt(pixels / (width * height)));

	GD_drawing(graph)->dpi = floor(MIN(wish, most));
	return most >= LEAST_DPI;
}

/* Graphviz drops an edge that it cannot route, and calls the layout a success. */
static bool has_every_edge(Agraph_t *graph)
{
	for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
		for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge))
			if (!ED_spl(edge))
				return false;
	return true;
}

/* Frees nothing, since the process ends with it. */
static enum outcome draw(const struct picture *picture, const char *format, bool with_clusters,
			 FILE *stream)
{
	bool is_dot = !strcmp(format, "dot");
	GVC_t *context = is_dot ? NULL : gvContext();
	Agraph_t *graph = picture_to_graphviz(picture, with_clusters);

	if (is_dot)
		return agwrite(graph, stream) || fflush(stream) ? CRASHED : DRAWN;
	if (gvLayout(context, graph, "dot") || !has_every_edge(graph))
		return CRASHED;
	if (!strcmp(format, "png") && !choose_dpi(graph, picture->boxes->len))
		return TOO_LARGE;
	if (gvRender(context, graph, format, stream))
		return NO_PLUGIN;
	return fflush(stream) ? CRASHED : DRAWN;
}

static unsigned seconds_allowed(const struct picture *picture)
{
	return BASE_SECONDS + picture->boxes->len / BOXES_PER_SECOND;
}

/* The child keeps its own processor time: a busy machine fails no drawing, and an orphan ends. */
static void prepare_child(unsigned seconds)
{
	int null = open("/dev/null", O_WRONLY);

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	signal(SIGPROF, SIG_DFL);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

/* False after Ctrl-C or an error. */
static bool read_all(int from, GByteArray *bytes, GError **err)
{
	guint8 chunk[1 << 16];

	while (keep_going(err)) {
		if (poll(&(struct pollfd){ from, POLLIN }, 1, POLL_MS) <= 0)
			continue;
		ssize_t size = read(from, chunk, sizeof(chunk));

		if (size > 0)
			g_byte_array_append(bytes, chunk, size);
		else if (!size)
			return true;
		else if (errno != EINTR)
			return fail(err, "cannot read the drawing: %s", g_strerror(errno));
	}
	return false;
}

static enum outcome draw_in_child(const struct picture *picture, const char *format,
				  bool with_clusters, GByteArray *bytes, GError **err)
{
	int ends[2] = { -1, -1 }, status = -1;
	pid_t child;

	/* Graphviz may call exit, which would write what is buffered a second time. */
	fflush(NULL);
	child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (!child) {
		close(ends[0]);
		prepare_child(seconds_allowed(picture));
		_exit(draw(picture, format, with_clusters, fdopen(ends[1], "w")));
	}
	if (child < 0)
		error_set(err, "cannot start the layout: %s", g_strerror(errno));
	close(ends[1]);
	bool has_all = child > 0 && read_all(ends[0], g_byte_array_set_size(bytes, 0), err);

	if (child > 0 && !has_all)
		kill(child, SIGKILL);
	close(ends[0]);
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	if (!has_all || !keep_going(err))
		return STOPPED;
	if (!WIFEXITED(status))
		return WTERMSIG(status) == SIGPROF ? TOO_SLOW : CRASHED;
	status = WEXITSTATUS(status);
	return status == DRAWN || status == TOO_LARGE || status == NO_PLUGIN ? status : CRASHED;
}

/* cairo dates a PDF. Spaces take the date's place, since the file refers to itself by offsets. */
static void blank_date(GByteArray *pdf)
{
	static const char key[] = "/CreationDate (";
	guint8 *start = memmem(pdf->data, pdf->len, key, strlen(key));
	const guint8 *end = start ? memchr(start, ')', pdf->data + pdf->len - start) : NULL;

	if (end)
		memset(start, ' ', end + 1 - start);
}

static bool explain(enum outcome outcome, const struct picture *picture, const char *format,
		    GError **err)
{
	switch (outcome) {
	case DRAWN:
		return true;
	case CRASHED:
		return fail(err,
			    "Graphviz could not lay this out; try fewer nodes, or a .dot file");
	case TOO_LARGE:
		return fail(err, "the picture is too large for a PNG; write an SVG or a PDF");
	case NO_PLUGIN:
		return fail(err, "the Graphviz that is installed cannot write %s", format);
	case TOO_SLOW:
		return fail(err,
			    "the layout of %u boxes took over %u seconds; select fewer nodes, or "
			    "lower --limit",
			    picture->boxes->len, seconds_allowed(picture));
	case STOPPED:
		break;
	}
	return false;
}

struct picture *image_write(const struct picture_request *request, const char *path, GError **err)
{
	const char *format = image_format(path, err);
	struct picture_request attempt = *request;
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	while (format) {
		g_autoptr(Picture) picture = picture_new(&attempt, err);

		if (!picture)
			break;
		enum outcome outcome = draw_in_child(picture, format, true, bytes, err);

		/* What Graphviz fails at is nearly always a tangle of clusters. */
		if (outcome == CRASHED && picture->clusters->len)
			outcome = draw_in_child(picture, format, false, bytes, err);
		if (outcome == TOO_LARGE && attempt.limit > MIN_BOX_LIMIT) {
			attempt.limit = MAX(picture->boxes->len / 3 * 2, MIN_BOX_LIMIT);
			continue;
		}
		if (!explain(outcome, picture, format, err))
			break;
		if (!strcmp(format, "pdf"))
			blank_date(bytes);
		return write_file(path, bytes->data, bytes->len, err) ? g_steal_pointer(&picture)
								      : NULL;
	}
	return NULL;
}
