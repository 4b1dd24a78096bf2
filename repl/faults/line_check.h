/*
 * A check that is a line of nndb's commands. It fails if one of them does, or if a watch stops a
 * run. It runs in a session of its own, and its edits are taken back.
 */
#pragma once

#include "repl/faults/finding.h"

struct line_check;

/* `nan` and `inf` stand for a run with that watch. The session's watches hold in any other line. */
struct line_check *line_check_new(struct repl *repl, const char *line, GError **err);
void line_check_free(struct line_check *check);

/* The file and the seed that a `run` in it names, and otherwise those given. */
struct run_start line_check_start(const struct line_check *check, struct run_start otherwise);
/* Whether it may change the engines' settings. */
bool line_check_sets_engines(const struct line_check *check);

/* Its runs take the candidate's inputs. Fails only at Ctrl-C. */
bool line_check_try(struct line_check *check, struct engines *engines,
		    const struct candidate *candidate, struct finding *finding, GError **err);
/* The commands that do the same in a new session with these inputs. Free them. */
char *line_check_text(const struct line_check *check, struct run_start start);
