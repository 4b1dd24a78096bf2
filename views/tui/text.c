#include "views/tui/text.h"

enum {
	HANGING = 2,
	SIDE_STEP = 8,
};

struct row {
	uint32_t start, end;
	int indent;
	attr_t look; /* at its start */
};

static attr_t with_colour(attr_t look, long colour)
{
	return (look & ~A_COLOR) | COLOR_PAIR(colour & 0xff);
}

static attr_t apply_code(attr_t look, long code)
{
	static const attr_t looks[] = { [1] = A_BOLD, A_DIM, [4] = A_UNDERLINE, [7] = A_REVERSE };

	if (code > 0 && code < (long)G_N_ELEMENTS(looks))
		return look | looks[code];
	if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97))
		return with_colour(look, code % 10);
	if (code == 39)
		return look & ~A_COLOR;
	return code ? look : A_NORMAL;
}

attr_t look_with_codes(attr_t look, const char *codes)
{
	for (char *at = (char *)codes; at; at = *at == ';' ? at + 1 : NULL) {
		long code = strtol(at, &at, 10);

		if (code == 38 && g_str_has_prefix(at, ";5;"))
			look = with_colour(look, strtol(at + 3, &at, 10));
		else
			look = apply_code(look, code);
	}
	return look;
}

/* The size of the control sequence that the text starts with, or 0. Colours go into the look. */
static size_t read_codes(const char *text, attr_t *look)
{
	if (text[0] != '\033' || text[1] != '[')
		return 0;
	const char *end = text + 2 + strspn(text + 2, "0123456789;:?");

	if (*end == 'm')
		*look = look_with_codes(*look, text + 2);
	return end - text + g_ascii_isalpha(*end);
}

/* Adds the row that starts here, and gives the next. It breaks after a space where it can. */
static struct row add_row(struct text *text, struct row row, uint32_t line_end, int width)
{
	const char *bytes = text->bytes->str;
	struct row next = row, at_space = { 0 };
	int column = row.indent;
	bool is_blank = true;

	while (next.start < line_end) {
		size_t size = read_codes(bytes + next.start, &next.look);

		if (!size) {
			int after = column + measure_character(bytes + next.start, &size);

			if (width && after > width && column > row.indent) {
				next = at_space.start ? at_space : next;
				break;
			}
			column = after;
			is_blank &= bytes[next.start] == ' ';
		}
		next.start += size;
		if (bytes[next.start - 1] == ' ' && !is_blank && column > row.indent + width / 4)
			at_space = next;
	}
	row.end = next.start;
	g_array_append_val(text->rows, row);
	text->widest = MAX(text->widest, column);
	return next;
}

/* The column after a line's label, such as a number, and the spaces around it. */
static int indent_of(const char *line, const char *end)
{
	attr_t ignored = 0;
	int indent = 0;

	for (size_t size; line < end; line += size) {
		if ((size = read_codes(line, &ignored)))
			continue;
		if (*line != ' ' && (indent || !g_ascii_isdigit(*line)))
			break;
		size = 1;
		indent++;
	}
	return indent;
}

struct text *text_new(GString *bytes, int width)
{
	struct text *text = g_new(struct text, 1);
	struct row row = { 0 };

	*text = (struct text){ bytes, g_array_new(false, false, sizeof(struct row)) };
	for (size_t i = 0; i < bytes->len; i++)
		if (bytes->str[i] == '\t' || bytes->str[i] == '\r' || !bytes->str[i])
			bytes->str[i] = ' ';
	while (row.start < bytes->len) {
		const char *line = bytes->str + row.start, *end = strchrnul(line, '\n');
		int indent = MIN(indent_of(line, end) + HANGING, width / 2);

		row.indent = 0;
		do {
			row = add_row(text, row, end - bytes->str, width);
			row.indent = indent;
		} while (bytes->str + row.start < end);
		row.start++;
	}
	return text;
}

void text_free(struct text *text)
{
	g_string_free(text->bytes, true);
	g_array_unref(text->rows);
	g_free(text);
}

void text_paint_row(const struct text *text, int row, struct pen *pen)
{
	struct row rest = g_array_index(text->rows, struct row, row);
	int left = pen->x, column = rest.indent - text->scroll.x;

	for (size_t size; rest.start < rest.end; rest.start += size) {
		const char *at = text->bytes->str + rest.start;

		if ((size = read_codes(at, &rest.look)))
			continue;
		int width = measure_character(at, &size);

		if (left + column + width > pen->end) {
			pen->x = pen->end - 1;
			pen_text(pen, A_DIM, *at == ' ' ? "" : glyph(GLYPH_MORE));
			if (*at != ' ')
				return;
		} else if (column >= 0) {
			pen->x = left + column;
			pen_character(pen, rest.look, at, size);
		}
		column += width;
	}
}

static void paint_scroll_bar(const struct text *text, struct rect area)
{
	gint64 height = text_height(text);
	int size = (int)MAX((gint64)area.height * area.height / height, 1);
	int top = (int)((gint64)text->scroll.y * (area.height - size) / (height - area.height));

	for (int row = top; row < top + size; row++) {
		struct pen pen = pen_on(area, row);

		pen_right(&pen, A_DIM, glyph(GLYPH_THUMB));
	}
}

void text_paint(struct text *text, struct rect area)
{
	bool is_long = text_height(text) > area.height;
	int width = area.width - is_long;

	text->scroll.y = CLAMP(text->scroll.y, 0, MAX(text_height(text) - area.height, 0));
	text->scroll.x = CLAMP(text->scroll.x, 0, MAX(text->widest - width, 0));
	for (int row = 0; row < MIN(area.height, text_height(text)); row++)
		text_paint_row(text, text->scroll.y + row,
			       &(struct pen){ area.y + row, area.x, area.x + width });
	if (is_long)
		paint_scroll_bar(text, area);
}

bool text_scroll(struct text *text, enum request request, struct rect area)
{
	int rows = request_rows(request, area.height, text_height(text));

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
		text->scroll.x += request == REQUEST_LEFT ? -SIDE_STEP : SIDE_STEP;
	text->scroll.y += rows;
	return rows || request == REQUEST_LEFT || request == REQUEST_RIGHT;
}

char *text_plain_row(const struct text *text, int row)
{
	GString *plain = g_string_new(NULL);
	struct row rest = { 0 };

	if (row >= 0 && row < text_height(text))
		rest = g_array_index(text->rows, struct row, row);
	for (size_t size; rest.start < rest.end; rest.start += MAX(size, 1))
		if (!(size = read_codes(text->bytes->str + rest.start, &rest.look)))
			g_string_append_c(plain, text->bytes->str[rest.start]);
	return g_string_free(plain, false);
}

static ssize_t append_bytes(void *string, const char *bytes, size_t size)
{
	g_string_append_len(string, bytes, (gssize)size);
	return (ssize_t)size;
}

struct out out_to_string(GString *bytes, int width)
{
	return (struct out){
		.stream = fopencookie(bytes, "w", (cookie_io_functions_t){ .write = append_bytes }),
		.colour = true,
		.unicode = g_get_charset(NULL),
		.is_terminal = true,
		.width = width,
	};
}
