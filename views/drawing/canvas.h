/*
 * A picture as a grid of characters. Data flows downwards. Lines join only at a junction such as
 * ├ or +; where two cross, the vertical one is unbroken and the horizontal one passes behind it.
 */
#pragma once

#include "views/drawing/picture.h"

enum {
	MAX_CANVAS_BOXES = 300, /* the layout runs in this process, and cannot be interrupted */
};

enum detail {
	DETAIL_BARE,   /* a box is one row, and edges have no labels */
	DETAIL_LOW,    /* with sizes on the edges */
	DETAIL_NORMAL, /* outlined boxes with names, and types on the edges */
	DETAIL_FULL,   /* with attributes and weights */
	DETAIL_COUNT
};

struct canvas_look {
	enum detail detail;
	bool unicode; /* otherwise every cell is ASCII */
	int abreast;  /* the most boxes side by side; 0 for any number */
};

/* What a cell shows, for the caller to choose a colour by. */
enum ink {
	INK_BLANK,
	INK_BORDER,   /* of a box; see `family` and `mark` */
	INK_TITLE,    /* an op, a scope or a terminal's name; likewise */
	INK_NAME,     /* ids, names, stubs and other asides */
	INK_DETAIL,   /* attributes */
	INK_CONSTANT, /* a weight that is tucked in */
	INK_WARNING,  /* also a shape that is not fully known */
	INK_MARK,     /* the sign of a mark */
	INK_EDGE,     /* `mark` is MARK_REMOVED if only removed nodes read the value */
	INK_SIZES,    /* an edge that carries only shapes and the like */
	INK_SHAPE,    /* an edge's label */
	INK_CLUSTER,  /* the frame of an open scope or block, and its title */
	INK_COUNT
};

struct cell {
	/* One character in UTF-8 with its combining marks; "" for the right half of a wide one. */
	char text[9];
	uint8_t ink;    /* enum ink */
	uint8_t family; /* enum op_family, in an op's box; otherwise FAMILY_OTHER */
	uint8_t mark;   /* enum mark */
	int16_t box;    /* its index in the picture, or -1 */
	int16_t edge;   /* the first edge that passes or is labelled here, or -1 */
	uint8_t tint;   /* of its box, which then takes the place of the family */
};

struct point {
	int x, y;
};

struct rect {
	int x, y, width, height;
};

typedef struct canvas {
	const struct picture *picture;
	int width, height;
	struct cell *cells; /* row by row */
	struct rect *boxes; /* by index */
	/* For each edge, the struct point of its cells. Edges of one value have some in common. */
	GArray **paths;
	uint32_t n_paths;
} Canvas;

/* False if Graphviz lacks its dot layout; every canvas is then empty. */
bool canvas_can_draw(GError **err);

/*
 * The picture must outlive the canvas. `columns` is NULL, or gives for each box where it stood in
 * an earlier drawing, or -1: boxes in one row then keep their order.
 */
struct canvas *canvas_new(const struct picture *picture, struct canvas_look look,
			  const int *columns);
/*
 * The same, with `look->abreast` lowered until the drawing is no wider than `width`. With 1 the
 * boxes form a list, with lanes down its left, which is as narrow as a drawing gets.
 */
struct canvas *canvas_fitted(const struct picture *picture, struct canvas_look *look,
			     const int *columns, int width);
void canvas_free(struct canvas *canvas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Canvas, canvas_free)

/* A blank cell for a point outside the canvas. */
const struct cell *canvas_cell(const struct canvas *canvas, int x, int y);

/* "bare", "low", "normal" or "full". */
const char *detail_name(enum detail detail);
