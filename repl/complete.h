/* What the word at the end of a line may become. */
#pragma once

#include "repl/repl.h"

/* Whole words, without quoting. One that ends in : = or / is not finished. Free the array. */
GPtrArray *complete_line(struct repl *repl, const char *line);
