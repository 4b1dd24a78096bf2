#include "views/tui/paint.h"

#include <wchar.h>

enum {
	MAX_PAIRS = 256
};

static bool in_colour;

void paint_start(void)
{
	if (!has_colors() || start_color() == ERR)
		return;
	short ground = use_default_colors() == OK ? -1 : COLOR_BLACK;

	for (int colour = 1; colour < MIN(MIN(COLORS, COLOR_PAIRS), MAX_PAIRS); colour++)
		init_pair((short)colour, (short)colour, ground);
}

void paint_set_colour(bool allowed)
{
	in_colour = allowed && has_colors();
}

const char *glyph(enum glyph which)
{
	static const char *const glyphs[][2] = {
		[GLYPH_ACROSS] = { "-", "─" },     [GLYPH_UPRIGHT] = { "|", "│" },
		[GLYPH_FOCUS] = { "=", "━" },      [GLYPH_OPEN] = { "v", "▾" },
		[GLYPH_CLOSED] = { ">", "▸" },     [GLYPH_CURRENT] = { ">", "►" },
		[GLYPH_BREAKPOINT] = { "o", "●" }, [GLYPH_MORE] = { "~", "…" },
		[GLYPH_THUMB] = { "#", "▐" },
	};

	return glyphs[which][g_get_charset(NULL)];
}

/* A question mark for what the terminal cannot show, or what would steer it. */
static wchar_t decode(const char *text, size_t *size)
{
	*size = 1;
	if (*text >= ' ' && *text <= '~')
		return *text;
	gunichar c = g_utf8_get_char_validated(text, -1);

	if (!g_unichar_validate(c))
		return '?';
	*size = g_utf8_next_char(text) - text;
	if (!g_get_charset(NULL) || g_unichar_type(c) == G_UNICODE_FORMAT || !c)
		return '?';
	return wcwidth((wchar_t)c) < 0 ? '?' : (wchar_t)c;
}

int measure_character(const char *text, size_t *size)
{
	int width = wcwidth(decode(text, size));
	size_t more;

	while (text[*size] & 0x80 && !wcwidth(decode(text + *size, &more)))
		*size += more;
	return MAX(width, 1);
}

int measure_text(const char *text)
{
	int width = 0;

	for (size_t size; *text && width < G_MAXINT / 2; text += size)
		width += measure_character(text, &size);
	return width;
}

static attr_t final_look(const struct pen *pen, attr_t look)
{
	if (pen->ground & A_REVERSE)
		look &= ~(A_COLOR | A_DIM);
	look |= pen->ground;
	return in_colour && PAIR_NUMBER(look) < COLORS ? look : look & ~A_COLOR;
}

void pen_character(struct pen *pen, attr_t look, const char *text, size_t size)
{
	wchar_t characters[CCHARW_MAX + 1] = { 0 };
	int count = 0;
	cchar_t cell;

	if (pen->x >= pen->end)
		return;
	for (size_t at = 0, step; at < size && count < CCHARW_MAX; at += step)
		characters[count++] = decode(text + at, &step);
	int width = wcwidth(*characters);

	if (width < 1 || pen->x + width > pen->end) {
		wcscpy(characters, L" ");
		width = 1;
	}
	look = final_look(pen, look);
	setcchar(&cell, characters, look & ~A_COLOR, (short)PAIR_NUMBER(look), NULL);
	mvadd_wch(pen->y, pen->x, &cell);
	pen->x += width;
}

static void pen_glyph(struct pen *pen, attr_t look, enum glyph which)
{
	pen_character(pen, look, glyph(which), strlen(glyph(which)));
}

void pen_text(struct pen *pen, attr_t look, const char *text)
{
	for (size_t size; *text && pen->x < pen->end; text += size) {
		int width = measure_character(text, &size);

		if (pen->x + width + (text[size] != '\0') <= pen->end) {
			pen_character(pen, look, text, size);
			continue;
		}
		pen_glyph(pen, look, GLYPH_MORE);
		pen_fill(pen, look, " ");
	}
}

void pen_name(struct pen *pen, attr_t look, const char *text)
{
	int excess = measure_text(text) - (pen->end - pen->x);

	if (excess > 0) {
		pen_glyph(pen, look, GLYPH_MORE);
		for (size_t size; *text && excess >= 0; text += size)
			excess -= measure_character(text, &size);
	}
	pen_text(pen, look, text);
}

void pen_printf(struct pen *pen, attr_t look, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	pen_text(pen, look, text);
}

void pen_right(struct pen *pen, attr_t look, const char *text)
{
	struct pen right = *pen;

	right.x = pen->end = MAX(pen->end - measure_text(text), pen->x);
	pen_text(&right, look, text);
}

void pen_fill(struct pen *pen, attr_t look, const char *character)
{
	while (pen->x < pen->end)
		pen_character(pen, look, character, strlen(character));
}
