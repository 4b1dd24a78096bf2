/* The state that commands act on. */
#pragma once

#include "ir/engines/engines.h"
#include "ir/graph/error.h"
#include "ir/shapes/shapes.h"
#include "passes/dialect.h"
#include "passes/history.h"
#include "views/out.h"

#define WHEN_CHOICES "auto|always|never"

enum when {
	WHEN_AUTO,
	WHEN_ALWAYS,
	WHEN_NEVER,
};

struct repl {
	struct graph *graph; /* NULL until a model is loaded */
	char *method;        /* of TorchScript, that the user has asked for; or NULL */
	char *weights;       /* of a Paddle program, likewise */
	struct shapes *shapes;
	struct history *history;
	struct history_mark saved; /* the state of the graph that is on disk */
	struct stepper *stepper;
	struct runner *runner;
	struct engines *engines;
	struct profile *profile; /* the last, or NULL; ask repl_profile */
	struct history_mark profiled;
	bool is_trace;               /* the graph is from `trace stop`, and from no file */
	struct aside *aside;         /* what was open before that; may be NULL */
	struct recording *recording; /* NULL unless one is under way */
	uint64_t n_recordings, n_typed_ops;
	GPtrArray *lets;       /* see lets.h */
	int dialect;           /* of `let`; negative to go by the model */
	GHashTable *pipelines; /* name -> struct pipeline */
	struct out *out;       /* of the command that is running */
	struct tui *tui;       /* NULL until the full-screen view has been opened */
	int view_width;        /* that answers may take in that view; 0 unless it is open */
	/* A command may leave one of these here, and the view's cursor goes there. */
	const struct node *answer_node;
	const struct value *answer_value;

	/* A trial is a session within the session, for the commands of a check; see
	 * repl_open_trial. */
	GString *complaint; /* NULL unless this is one; it gets the last error */
	size_t origin;      /* the journal's position that it takes for the graph as loaded */

	bool json, keep_going;
	enum when colour;
	bool use_pager;
	GHashTable *variables;

	bool at_prompt;      /* the command was typed, and is not from a script */
	bool in_init;        /* the init file is running, so standard output is left alone */
	int source_depth;    /* of scripts within scripts */
	bool redirected;     /* the running command, or a `source` around it, has > or | */
	bool ends_with_view; /* leaving the full-screen view is leaving nndb */
	bool warned_stale;
	struct data_file *saved_over; /* what `save` has put in the place of the model's file */
	bool quitting;
	int quit_status; /* negative unless `quit` was given one */
};

void repl_init(struct repl *repl);

/*
 * A session with its own history, breakpoints and runs, which says nothing and cannot load a model.
 * It borrows what it is given. The caller takes its edits back after closing it.
 */
void repl_open_trial(struct repl *trial, const struct repl *outer, struct graph *graph,
		     struct shapes *shapes, struct engines *engines);
void repl_close_trial(struct repl *trial);

/* After a failure, the model that was loaded stays. `method` and `weights` may be NULL. */
bool repl_load(struct repl *repl, const char *path, const char *method, const char *weights,
	       GError **err);
/* Fails unless one is loaded. */
bool repl_check_model(const struct repl *repl, GError **err);
/* Takes over the graph, and sets the open model aside as it is, but for a paused run. */
void repl_open_trace(struct repl *repl, struct graph *graph);
/* Drops the trace, and opens what was set aside for it. */
void repl_close_trace(struct repl *repl);
/* NULL if nothing is. */
const struct graph *repl_set_aside(const struct repl *repl);
bool repl_has_edits_aside(const struct repl *repl);
/* As repl_may_drop_edits, for the trace alone. */
bool repl_may_drop_trace(struct repl *repl, GError **err);
/* That of the ops that are typed. */
enum dialect repl_dialect(const struct repl *repl);

void repl_mark_saved(struct repl *repl);
bool repl_has_edits(const struct repl *repl);
/* At the prompt, asks before edits that are not saved are dropped. `action` is "quit" or "load". */
bool repl_may_drop_edits(struct repl *repl, const char *action, GError **err);
/* Says once that the model's file is no longer the one that was loaded. */
void repl_watch_file(struct repl *repl);

/* Takes it over. It may be NULL. */
void repl_keep_profile(struct repl *repl, struct profile *profile);
/* NULL unless there is one of the graph as it is now. */
const struct profile *repl_profile(const struct repl *repl);

/* Comes before a change to the engines' settings, and refuses it while something is paused. */
bool repl_release_engines(struct repl *repl, GError **err);

/* The rest is in messages.c. */

/* Whether what is written there goes to a terminal, be it through the full-screen view. */
bool repl_is_terminal(const struct repl *repl, FILE *stream);
bool repl_takes_colour(const struct repl *repl, bool is_terminal);
/* An `out` for the stream, coloured as the settings and the stream say. */
struct out repl_out(const struct repl *repl, FILE *stream, bool is_terminal);
/* Lines on standard error. `place` is a script's file and line, or NULL. */
void repl_note(const struct repl *repl, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A note for each string. */
void repl_note_all(const struct repl *repl, const GPtrArray *remarks);
void repl_warn(const struct repl *repl, const char *message);
void repl_complain(const struct repl *repl, const char *place, const char *message);
