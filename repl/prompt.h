/* The interactive prompt: line editing, history and completion. */
#pragma once

#include "repl/repl.h"

/* Reads and runs commands until `quit` or the end of input. */
void prompt_run(struct repl *repl);
/* Sets up readline, the history and completion, unless that is done. */
void prompt_prepare(struct repl *repl);
void prompt_remember(const char *line);
/* From now on a line is completed as if it followed these words. They are borrowed. */
void prompt_complete_after(const char *words);
/* For when the terminal may have been resized while readline was not looking. */
void prompt_follow_size(void);
/* Asks until the answer is y or n. Ctrl-C is no, and the end of input yes. */
bool prompt_confirm(const char *question);
