/* What the files behind expander.h share. */
#pragma once

#include "ir/expansion/expander.h"
#include "ir/expansion/expansion.h"

struct expander {
	struct infer *cx;
	const struct node *source;
	struct arena *arena;
	bool is_for_facts; /* so a clash ends it; otherwise the engine is left to report that */

	struct value **inputs, **outputs; /* by the source's places */
	struct node *last;
	int n_nodes;
	/* The slot that was asked for last, since a list's outputs are given one by one. */
	struct output_run {
		const char *slot;
		uint32_t first;
		int count;
	} recent;

	bool *is_asked_for; /* for each input */
	bool has_failed;
	const char *cause; /* NULL after a clash, which inference has recorded */
	bool is_wrong;     /* as ex_fail has it */
};

/* Rounds toward zero, as Paddle does, and takes what is out of range to the nearest end. */
int64_t whole_part(double real);
