/*
 * A pass offers rewrites; the driver walks the graph, records them, and verifies the result. It
 * sweeps the model, nested blocks too but not functions, until a sweep finds nothing to rewrite.
 */
#pragma once

#include "passes/rewriter.h"
#include "passes/value_visitor.h"

enum option_kind {
	OPTION_NUMBER,
	OPTION_BYTES, /* may be typed as 64k or 1.5M */
	OPTION_SELECTOR,
	OPTION_TEXT,
};

struct pass_option {
	const char *name;
	enum option_kind kind;
	int64_t fallback;
	const char *summary;

	/* Of an OPTION_TEXT: how `passes` shows it, and what refuses a wrong one. */
	const char *form;
	bool (*check)(const struct graph *graph, const char *text, GError **err);
};

enum {
	MAX_PASS_OPTIONS = 3
};

#define OPS(...) ((const enum op[]){ __VA_ARGS__, OP_UNKNOWN })

/*
 * Each of the rewrite functions either changes nothing and returns NULL, or makes one rewrite and
 * returns its reason as a literal: "the second Transpose undoes the first". A rewrite leaves a
 * valid model that computes the same outputs, since the user may stop and save after any of them.
 * It may remove the node in hand and those before it, so a pattern is matched at its last node.
 */
struct pass {
	const char *name, *summary;
	struct pass_option options[MAX_PASS_OPTIONS];

	const enum op *match; /* as OPS(OP_ADD, OP_MUL); NULL offers every node */
	bool takes_unsound;   /* see rw_is_sound */
	bool changes_outputs; /* their types may differ afterwards */
	bool enters_modules;  /* it is also offered the nodes within PyTorch's kept modules */
	bool knows_paddle;    /* any other is not run on a Paddle program */
	/* Offered each input of the model before the nodes, and then whichever takes its place. */
	const char *(*rewrite_input)(struct rewriter *rw, struct value *input);
	const char *(*rewrite)(struct rewriter *rw, struct node *node);
	/* Offered each param after the nodes of its block. */
	const char *(*rewrite_param)(struct rewriter *rw, struct value *param);
	/* Offered the whole model at the end of each sweep. */
	const char *(*rewrite_model)(struct rewriter *rw);

	/* Make and free `rw->state` for each sweep. */
	void *(*begin)(struct rewriter *rw);
	void (*end)(void *state);
};

#define for_each_option(each, pass)                                                                \
	for (const struct pass_option *each = (pass)->options;                                     \
	     each < (pass)->options + MAX_PASS_OPTIONS && each->name; each++)

#define PASS(name) extern const struct pass pass_##name;
#include "passes/rewrites/all.def"
#undef PASS

/* Ends with NULL. */
extern const struct pass *const all_passes[];

/* What the user gave for the options of the passes in one command. */
struct option_value {
	char *name;
	int64_t number;
	struct selection *selection; /* for an OPTION_SELECTOR */
	char *text;                  /* for an OPTION_TEXT */
};

/* What runs the graph for a pass. */
struct computer {
	bool (*compute)(void *self, const GPtrArray *values, value_visitor visit, void *context,
			GError **err);
	void *self;
};

struct option_values {
	GArray *given;           /* struct option_value; the last of a name counts */
	const struct pass *pass; /* that is running */
	struct computer computer;
	GPtrArray *remarks; /* of the change */
};

/* Has an engine compute these values of the graph as it is now. */
bool rw_compute(struct rewriter *rw, const GPtrArray *values, value_visitor visit, void *context,
		GError **err);

int64_t rw_option(const struct rewriter *rw, const char *name);
/* As it was before the command; NULL if the option is not given. */
const struct selection *rw_option_selection(const struct rewriter *rw, const char *name);
/* NULL if the option is not given. */
const char *rw_option_text(const struct rewriter *rw, const char *name);

/* Tells the user what the pass has left undone. A command says the same thing only once. */
void rw_remark(struct rewriter *rw, const char *format, ...) G_GNUC_PRINTF(2, 3);
