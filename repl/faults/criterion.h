/* The check that `bisect` and `reduce` put graphs to. */
#pragma once

#include "repl/command.h"
#include "repl/faults/finding.h"

/* clang-format off */
#define CRITERION_PARAM { "CHECK", ARG_COMMAND, .optional = true, .repeats = true }
#define CRITERION_FLAGS \
	{ "exec", .summary = "CHECK is a program; {} is the model and {inputs} its .npz" }, \
	{ "match", .value = { "REGEX" }, .summary = "count only a failure that prints this" }, \
	{ "inputs", .value = { "FILE.npz", ARG_FILE }, .summary = "in place of the last run's" }
/* clang-format on */

typedef struct criterion Criterion;

/*
 * From the command's words and flags. Without words it is `verify` if `verifies`, and otherwise a
 * run with the session's watches, or one for NaN.
 */
struct criterion *criterion_new(struct repl *repl, const struct args *args, bool verifies,
				GError **err);
void criterion_free(struct criterion *criterion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Criterion, criterion_free)

/* The session's graph as it is now, with the inputs that the user has chosen. */
struct candidate criterion_candidate(const struct criterion *criterion);
struct engines *criterion_engines(const struct criterion *criterion);

/* NULL if the check cannot be started, and at Ctrl-C. */
struct finding *criterion_try(struct criterion *criterion, const struct candidate *candidate,
			      GError **err);
/* How many times it has been tried. */
unsigned criterion_count(const struct criterion *criterion);

/* The shell's line that puts these files to the check; `inputs` may be NULL. Free it. */
char *criterion_line(const struct criterion *criterion, const char *model, const char *inputs);
/* Whether that line fails, as far as can be told without trying a program once more. */
bool criterion_fails_on_files(struct criterion *criterion, const char *model, const char *inputs);

/* That of the files that a graph of this format is saved in. */
const char *saved_extension(const struct graph *graph);
