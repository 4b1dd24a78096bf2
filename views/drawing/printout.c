#include "views/drawing/printout.h"

#include "ir/graph/error.h"

const char *group_colour(uint32_t group)
{
	static const char *const colours[GROUP_COLOURS] = { "1;34", "1;32", "1;35", "1;36",
							    "1;33" };

	return colours[(group - 1) % GROUP_COLOURS];
}

const char *cell_colour(const struct cell *cell)
{
	static const char *const families[FAMILY_COUNT] = {
		[FAMILY_LAYER] = "1;34",  [FAMILY_ACTIVATION] = "35", [FAMILY_NORMALIZATION] = "32",
		[FAMILY_POOL] = "36",     [FAMILY_ARITHMETIC] = "33", [FAMILY_QUANTIZATION] = "32",
		[FAMILY_MOVEMENT] = "34", [FAMILY_CONTROL] = "1;35",
	};
	static const char *const marks[MARK_COUNT] = { NULL, "1;32", "1;33", "1;31", "1" };
	static const char *const inks[INK_COUNT] = {
		[INK_NAME] = "2",  [INK_CONSTANT] = "2", [INK_WARNING] = "31",
		[INK_SIZES] = "2", [INK_SHAPE] = "33",   [INK_CLUSTER] = "2",
	};
	static const char *const tints[TINT_COUNT] = {
		[TINT_MILD] = "33", [TINT_WARM] = "31", [TINT_HOT] = "1;31"
	};
	bool is_box = cell->ink == INK_BORDER || cell->ink == INK_TITLE;

	if (cell->mark && (is_box || cell->ink == INK_MARK || cell->ink == INK_EDGE))
		return marks[cell->mark];
	if (is_box && cell->tint)
		return cell->tint < TINT_HOST ? group_colour(cell->tint) : tints[cell->tint];
	return is_box ? families[cell->family] : inks[cell->ink];
}

/* The cells of a row that are printed: no blanks at the end, and no half of a wide character. */
static int row_length(const struct canvas *canvas, int y, int width)
{
	int length = MIN(width, canvas->width);

	length -= !*canvas_cell(canvas, length, y)->text;
	while (length && !strcmp(canvas_cell(canvas, length - 1, y)->text, " "))
		length--;
	return length;
}

static void print_row(struct out *out, const struct canvas *canvas, int y, int width)
{
	g_autoptr(GString) text = g_string_new(NULL);
	int length = row_length(canvas, y, width);

	for (int x = 0; x < length; x++) {
		const char *colour = cell_colour(canvas_cell(canvas, x, y));

		g_string_append(text, canvas_cell(canvas, x, y)->text);
		if (x + 1 < length && colour == cell_colour(canvas_cell(canvas, x + 1, y)))
			continue;
		out_coloured(out, colour, text->str);
		g_string_truncate(text, 0);
	}
	out_newline(out);
}

static void print_json(struct out *out, const struct canvas *canvas, enum detail detail)
{
	const struct picture *picture = canvas->picture;
	g_autoptr(GString) text = g_string_new(NULL);

	for (int y = 0; y < canvas->height; y++) {
		for (int x = 0, length = row_length(canvas, y, canvas->width); x < length; x++)
			g_string_append(text, canvas_cell(canvas, x, y)->text);
		g_string_append_c(text, '\n');
	}
	out_json(out, json_pack("{so ss si sI sI sb}", "text", json_text(text->str), "detail",
				detail_name(detail), "width", canvas->width, "nodes",
				(json_int_t)picture->n_nodes, "boxes",
				(json_int_t)picture->boxes->len, "folded", picture->folded));
}

static void print_note(struct out *out, char *note)
{
	out_wrapped(out, STYLE_FAINT, note);
	out_newline(out);
	g_free(note);
}

static void print_text(struct out *out, const struct canvas *canvas, enum detail detail,
		       const struct printout_request *printout)
{
	const struct picture *picture = canvas->picture;
	guint boxes = picture->boxes->len;

	for (int y = 0; y < canvas->height && !out_stopped(out); y++)
		print_row(out, canvas, y, printout->width);
	if (!boxes)
		print_note(out, g_strdup("nothing to draw"));
	if (picture->folded)
		print_note(out,
			   g_strdup_printf("%u node%s folded into %u box%s; to see more, select "
					   "a part or raise --limit",
					   picture->n_nodes, plural(picture->n_nodes), boxes,
					   boxes == 1 ? "" : "es"));
	if (canvas->width > printout->width)
		print_note(out, g_strdup_printf("cut off at column %d of %d; select less, or use "
						"--width or -o FILE",
						printout->width, canvas->width));
	else if (detail != printout->look.detail)
		print_note(out, g_strdup_printf("drawn with --detail %s to fit %d columns",
						detail_name(detail), printout->width));
}

/* Lowers the detail until the drawing fits. */
static struct canvas *fit(const struct picture *picture, const struct printout_request *printout,
			  struct canvas_look *look)
{
	for (*look = printout->look;; look->detail--) {
		g_autoptr(Canvas) canvas = canvas_fitted(picture, look, NULL, printout->good_width);

		if (canvas->width <= printout->width || !printout->may_lower || !look->detail ||
		    interrupted)
			return g_steal_pointer(&canvas);
	}
}

bool print_picture(struct out *out, const struct picture_request *request,
		   const struct printout_request *printout, GError **err)
{
	struct picture_request attempt = *request;

	attempt.for_canvas = true;
	for (;;) {
		struct canvas_look look;
		g_autoptr(Picture) picture = picture_new(&attempt, err);
		g_autoptr(Canvas) canvas = picture ? fit(picture, printout, &look) : NULL;

		if (!canvas || !keep_going(err))
			return false;
		if (canvas->width > printout->width && printout->may_fold &&
		    picture->boxes->len > MIN_BOX_LIMIT) {
			attempt.limit = MAX(picture->boxes->len / 3 * 2, MIN_BOX_LIMIT);
			continue;
		}
		if (out->json)
			print_json(out, canvas, look.detail);
		else
			print_text(out, canvas, look.detail, printout);
		return true;
	}
}
