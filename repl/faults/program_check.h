/* A check that is another program, which is handed the graph and its inputs as files. */
#pragma once

#include "repl/faults/finding.h"

struct program_check;

/* It takes the words. Among them {} stands for the model's file and {inputs} for the .npz. */
struct program_check *program_check_new(GStrv words, const char *extension, GError **err);
void program_check_free(struct program_check *check);

/* Fails if the program cannot be started, and at Ctrl-C. */
bool program_check_try(struct program_check *check, struct engines *engines,
		       const struct candidate *candidate, struct finding *finding, GError **err);
/* The shell's line for these files; `inputs` may be NULL. Free it. */
char *program_check_line(const struct program_check *check, const char *model, const char *inputs);

/* An .npz with the data, still to be finished. */
struct npz_writer *draft_inputs(const struct feed *feed, const char *path, GError **err);
