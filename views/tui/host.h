/* What the full-screen view needs of the program around it. It changes nothing but by commands. */
#pragma once

#include "passes/history.h"
#include "views/drawing/scene.h"

/* How things stand between two commands. */
struct standing {
	struct graph *graph;
	struct shapes *shapes;
	struct history *history;
	const struct profile *profile; /* of the graph as it is; may be NULL */
	uint64_t profile_serial;       /* 0 for none */
	const char *paused_in;         /* the name of a plan, or "run"; NULL if nothing is paused */
	const struct node *run_at;     /* what a paused run computes next */
	struct spot answer;            /* where the last line has put the cursor; may be empty */
	bool has_edits;                /* that are not saved */
	bool has_prompt;               /* to come back to; otherwise the view is left by `quit` */
	bool takes_colour, quitting;
};

enum line_origin {
	LINE_TYPED,    /* it goes into the history of lines */
	LINE_FROM_KEY, /* it does not */
	LINE_QUESTION, /* a pane is asking, and the user has done nothing */
};

struct typed_line {
	const char *prompt, *text;
	int point;     /* in bytes */
	char **offers; /* the completions that the last key has listed, or NULL */
	bool is_finished;
};

struct host {
	void *data;
	struct standing (*standing)(void *data);
	/* The answer goes to standard output and error, in colour and for this width. */
	bool (*run)(void *data, const char *line, enum line_origin origin, int width);
	struct selection *(*select)(void *data, const char *selector, GError **err);

	bool (*breaks_at)(void *data, const struct node *node);
	/* The number of a breakpoint that was set with exactly this word, or 0. */
	unsigned (*breakpoint_named)(void *data, const char *word);
	/* Whether the value's data can be had without a new run. */
	bool (*holds)(void *data, const struct value *value);

	/* The line editor. What it gives is valid until its next call. */
	struct typed_line (*start_line)(void *data, const char *text, bool is_selector);
	struct typed_line (*edit_line)(void *data, const char *bytes);
	void (*end_line)(void *data);
};
