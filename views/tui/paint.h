/* Puts characters on the screen. Whatever is not printable here is shown as a question mark. */
#pragma once

#include "views/drawing/canvas.h"

#include <curses.h>

/* The pair of each number is that colour on the terminal's own background. */
#define IN_RED COLOR_PAIR(COLOR_RED)
#define IN_GREEN COLOR_PAIR(COLOR_GREEN)
#define IN_YELLOW COLOR_PAIR(COLOR_YELLOW)
#define IN_MAGENTA COLOR_PAIR(COLOR_MAGENTA)
#define IN_CYAN COLOR_PAIR(COLOR_CYAN)

enum glyph {
	GLYPH_ACROSS,
	GLYPH_UPRIGHT,
	GLYPH_FOCUS, /* the rule over the pane that takes the keys */
	GLYPH_OPEN,
	GLYPH_CLOSED,
	GLYPH_CURRENT,
	GLYPH_BREAKPOINT,
	GLYPH_MORE,
	GLYPH_THUMB,
};

/* After terminal_open. */
void paint_start(void);
void paint_set_colour(bool allowed);
const char *glyph(enum glyph which);

/* Writes along one row, and never at or past `end`. */
struct pen {
	int y, x, end;
	attr_t ground; /* added to every look; with A_REVERSE, colours and faintness are dropped */
};

static inline struct pen pen_on(struct rect area, int row)
{
	return (struct pen){ area.y + row, area.x, area.x + area.width };
}

static inline bool rect_has(struct rect area, struct point point)
{
	return point.x >= area.x && point.x < area.x + area.width && point.y >= area.y &&
	       point.y < area.y + area.height;
}

/* The columns that the first character takes, and its bytes. */
int measure_character(const char *text, size_t *size);
int measure_text(const char *text);
/* One character with its combining marks, or else a space if it does not fit. */
void pen_character(struct pen *pen, attr_t look, const char *text, size_t size);
/* Text that does not fit loses its end. */
void pen_text(struct pen *pen, attr_t look, const char *text);
/* Text that does not fit loses its start, since names differ at their ends. */
void pen_name(struct pen *pen, attr_t look, const char *text);
void pen_printf(struct pen *pen, attr_t look, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Writes at the end of the row, and brings `end` forward to make room. */
void pen_right(struct pen *pen, attr_t look, const char *text);
void pen_fill(struct pen *pen, attr_t look, const char *character);
