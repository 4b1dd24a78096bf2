/* Takes a command's output to the screen, a pager, a file or another program. */
#pragma once

#include "repl/parse.h"
#include "repl/repl.h"

struct sink {
	struct out out;
	const struct statement *statement;
	bool borrowed;
	char *held; /* output for a file waits here until the command has an answer */
	size_t held_size;
};

bool sink_open(struct sink *sink, const struct repl *repl, const struct statement *statement,
	       GError **err);
/* A file is written only if `keep` is set. */
bool sink_close(struct sink *sink, bool keep, GError **err);

/* Runs a !COMMAND. */
bool shell_run(struct repl *repl, const char *command, GError **err);
