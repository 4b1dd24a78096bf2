/*
 * The values that `let` has named. They outlast the model. Of two with one name, the later counts.
 */
#pragma once

#include "passes/recording.h"
#include "repl/command.h"
#include "views/tracing.h"

/* Data that an op was given or has made. It never changes, and is counted by references. */
struct datum {
	struct leaf leaf; /* its data, and what it is to a recording that has not seen it made */
	struct graph *home;

	struct value *taped; /* what stands for it in the recording with this serial */
	uint64_t taped_in;
	/* While a `let` is worked out: the model's value that it is, and where the data is from. */
	const struct value *source;
	bool is_held;
};

/* Copies the data, but for a weight. NULL if it cannot be read. */
struct datum *datum_new(struct leaf leaf, GError **err);
void datum_unref(struct datum *datum);
/* What stands for it in the recording that is under way, to which it is added if need be. */
struct value *datum_taped(struct repl *repl, struct datum *datum);

struct let {
	struct datum *datum;
	char *text;     /* what it was given as */
	bool is_hidden; /* by a value of a graph that was opened later */
	/* A graph of one value, with the name and the type, for the views. */
	struct graph *graph;
	struct shapes *shapes;
	struct value *value;
};

/* Of struct let, in the order of their making. */
GPtrArray *lets_new(void);
/* NULL if there is none. */
struct let *lets_find(const struct repl *repl, const char *name);
struct let *lets_bind(struct repl *repl, const char *name, struct datum *datum, const char *text);
/* Of struct let_row, for some of them. Free the array. */
GArray *lets_describe(const GPtrArray *lets);
/* The graph has just been opened. Gives the first that it hides, or NULL. */
const struct let *lets_give_way(struct repl *repl);
/* Every name of `old` now stands for `new`. */
void lets_replace(struct repl *repl, struct datum *old, struct datum *new);

typedef struct mixed_selection {
	struct selection *selection; /* NULL if no word is left for the model */
	GPtrArray *lets;
} MixedSelection;

void mixed_selection_clear(struct mixed_selection *mixed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MixedSelection, mixed_selection_clear)

/* As args_select, or args_select_some if `wants_some`, but a word may name a `let` value. */
bool args_select_mixed(struct repl *repl, const struct args *args, guint from, guint to,
		       bool wants_some, struct mixed_selection *mixed, GError **err);
/* Of struct known_value: the model's, and then the others. */
GArray *mixed_values(const struct repl *repl, const struct mixed_selection *mixed);
/* For a word that is no `let` value's name, when no model is loaded. Always false. */
bool lets_refuse(const struct repl *repl, const char *word, GError **err);
