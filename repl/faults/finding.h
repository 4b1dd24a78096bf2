/* What a check says of one graph. */
#pragma once

#include "ir/engines/engines.h"
#include "repl/runner.h"

/* The graph in the state that is to be checked. */
struct candidate {
	struct graph *graph;
	struct shapes *shapes;
	size_t origin; /* the journal's position that `verify` takes for the loaded graph */
	struct run_start start; /* the inputs of its runs */
};

/* The data that its runs start from. */
struct feed *candidate_feed(const struct candidate *candidate, GError **err);

enum result {
	RESULT_PASSES,
	RESULT_FAILS,
	RESULT_UNTESTABLE,
};

/* As for git bisect. */
enum {
	STATUS_UNTESTABLE = 125
};

typedef struct finding {
	enum result result;
	char *message; /* unless it passes */
	char *output;  /* what the check has printed; may be NULL */

	/* Of a failure. */
	GPtrArray *signs;        /* strings: two failures are alike if one's first is the other's */
	bool is_about_model;     /* and not only a command that could not start its work */
	const struct node *node; /* where it arises, or NULL */
	GArray *rounds;          /* int64_t: of the loops there, if a watch has stopped a run */
} Finding;

struct finding *finding_new(void);
void finding_free(struct finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)

/* It takes the message. */
void finding_set(struct finding *finding, enum result result, char *message);
bool finding_is_like(const struct finding *finding, const struct finding *original);

/* These append the word, in quotes if nndb, or a shell, would read it otherwise. */
void append_word(GString *line, const char *word);
void append_shell_word(GString *line, const char *word);
