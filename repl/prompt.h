/* The interactive prompt: line editing, history and completion. */
#pragma once

#include "repl/repl.h"

/* Reads and runs commands until `quit` or the end of input. */
void prompt_run(struct repl *repl);
/* Asks until the answer is y or n. Ctrl-C is no, and the end of input yes. */
bool prompt_confirm(const char *question);
