/* Colours a canvas, and adds the cursor, the highlight, breakpoints and the like. */
#pragma once

#include "views/tui/state.h"

/* `pan` is the point of the canvas in the area's first corner. `cursor` may be NULL. */
void paint_canvas(struct tui *tui, const struct canvas *canvas, const struct box *cursor,
		  struct rect area, struct point pan);

attr_t family_look(enum op_family family);
/* That of its group if it is in one, and otherwise of its family. */
attr_t node_look(const struct node *node);
/* One column: the node that runs next, a breakpoint, a problem, or else nothing. */
void paint_node_sign(struct tui *tui, const struct node *node, struct pen *pen);
