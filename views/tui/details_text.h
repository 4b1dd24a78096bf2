/* The words of the Details pane. They suit a narrow column, and take no look at the whole graph. */
#pragma once

#include "views/tui/state.h"

/* Answers of commands about the cursor; each is NULL until it has been asked for. */
struct findings_at_cursor {
	GString *links, *why;
	GString *own_data, *input_data;
};

GString *details_text(struct tui *tui, const struct findings_at_cursor *findings, int width);
