/* Runs lines and scripts. Failures are reported here, so callers only learn that there was one. */
#pragma once

#include "repl/parse.h"
#include "repl/repl.h"

/* `place` is the script's file and line, or NULL. */
bool run_line(struct repl *repl, const char *line, const char *place);
bool run_statement(struct repl *repl, const struct statement *statement, const char *place);
/* Lines from the stream. With a `name`, failures say where they are. */
bool run_stream(struct repl *repl, FILE *stream, const char *name);
/* The error is set only if the file cannot be run at all. A path of - is standard input. */
bool run_file(struct repl *repl, const char *path, GError **err);
/* Reports a failure that no command stands behind. */
void run_report(struct repl *repl, const char *place, const GError *error);
/* Whether a script goes on to its next command. */
bool run_goes_on(const struct repl *repl, bool all_well);
