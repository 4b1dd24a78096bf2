/* What the labels of ops, edges and the other parts of a picture share. */
#pragma once

#include "views/drawing/lines.h"
#include "views/drawing/outline.h"

enum {
	TIP_COLUMNS = 400
};

struct labeller {
	struct arena *arena;
	struct shapes *shapes;
	const struct outline *outline;
	bool skips_tallies;
};

/* These are escaped and shortened, and live in the arena. */
const char *fit_name(const struct labeller *labeller, const char *name);
const char *fit_op(const struct labeller *labeller, const struct op_type *type);

bool fact_has_unknowns(const struct fact *fact);
/* The prefix, then the value's type and what is known of its contents. Free the result. */
char *short_type_text(const struct labeller *labeller, const char *prefix,
		      const struct value *value);
/* The same, wrapped into lines. */
void add_fact_lines(const struct labeller *labeller, struct lines *lines, const char *prefix,
		    const struct value *value);
