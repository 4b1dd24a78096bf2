/* Makes a label's lines out of any bytes: escaped, and wrapped or shortened to a modest width. */
#pragma once

#include "views/drawing/picture.h"

enum {
	NAME_COLUMNS = 48,
};

struct lines {
	struct arena *arena;
	struct line **end;
};

/* Escaped, with an ellipsis for its middle if it has more characters than `columns`. */
const char *text_fit(struct arena *arena, const char *text, int columns);

/* One line. Names among the arguments must come from text_fit. */
void lines_add(struct lines *lines, enum line_role role, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Any text, broken after commas into at most `most` lines. */
void lines_wrap(struct lines *lines, enum line_role role, const char *text, int most);
