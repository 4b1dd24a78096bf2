/* The text of boxes and edges at each level of detail, measured in cells. */
#pragma once

#include "views/drawing/canvas.h"

/* Text in which every character has a width that terminals agree on. */
struct phrase {
	int x, y;
	enum ink ink;
	const char *text;
	struct phrase *next;
};

struct face {
	struct phrase *phrases;
	int width, height;
};

/* Whether the box has a border around its text. Otherwise it is one row between brackets. */
bool box_is_outlined(const struct box *box, enum detail detail);
/* The first of its marks, or MARK_NONE. */
enum mark box_mark(const struct box *box);

struct face box_face(struct arena *arena, const struct box *box, struct canvas_look look);
struct face edge_face(struct arena *arena, const struct edge *edge, struct canvas_look look);
struct face text_face(struct arena *arena, const char *text, enum ink ink, bool unicode);
/* A face of one phrase, shortened; or an empty one if too little of it would be left. */
struct face face_within(struct arena *arena, struct face face, int columns, bool unicode);

/* The bytes of a phrase's first character with its combining marks, which all go in one cell. */
size_t glyph_size(const char *text);
int glyph_width(const char *text);
