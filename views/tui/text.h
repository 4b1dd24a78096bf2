/* Text with the colour codes that commands write, as rows that can be scrolled. */
#pragma once

#include "views/out.h"
#include "views/tui/keys.h"
#include "views/tui/paint.h"

typedef struct text {
	GString *bytes;
	GArray *rows;
	int widest;
	struct point scroll;
} Text;

/* Takes the string. Rows are broken to fit `width`, unless that is 0. */
struct text *text_new(GString *bytes, int width);
void text_free(struct text *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Text, text_free)

static inline int text_height(const struct text *text)
{
	return (int)text->rows->len;
}

void text_paint_row(const struct text *text, int row, struct pen *pen);
/* With a scroll bar in the last column if it is too long. */
void text_paint(struct text *text, struct rect area);
/* False unless the request is one that moves through a text. */
bool text_scroll(struct text *text, enum request request, struct rect area);
/* The row without its codes; empty if there is no such row. Free it. */
char *text_plain_row(const struct text *text, int row);

/* With SGR codes such as "1;34" applied to it. Takes NULL. */
attr_t look_with_codes(attr_t look, const char *codes);
/* An `out` that appends to the string. Close its stream before reading that. */
struct out out_to_string(GString *bytes, int width);
