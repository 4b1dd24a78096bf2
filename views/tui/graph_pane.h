/* The pane that shows the scene, and moves the cursor through it. */
#pragma once

#include "views/tui/state.h"

struct scene *graph_pane_scene(const struct tui *tui);
/* The fold that the cursor stands in, if the model is shown folded; otherwise NULL. */
const struct box *graph_pane_fold(const struct tui *tui);
/* After a jump: pans to the cursor, or to the fold that hides it. */
void graph_pane_bring_into_sight(struct tui *tui);
/* The same, but it opens that fold. */
void graph_pane_reveal(struct tui *tui);
/* Switches a large folded graph to the neighbourhood, whose time does not grow with the graph. */
void graph_pane_expect_rewrites(struct tui *tui);
/* Moves the cursor to what gives its node this input. */
void graph_pane_go_to_input(struct tui *tui, uint32_t index);
