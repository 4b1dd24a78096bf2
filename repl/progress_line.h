/* Shows how far long work has come, in one line of the terminal that is wiped when it ends. */
#pragma once

#include "repl/repl.h"

/* Does nothing unless standard error is a terminal. */
void progress_line_install(struct repl *repl);
