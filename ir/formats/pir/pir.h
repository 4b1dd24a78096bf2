/* Paddle 3's PIR: a program in JSON, with its weights in a .pdiparams file beside it. */
#pragma once

#include "ir/graph/graph.h"

/* By the first bytes of a file, which end with a NUL. */
bool pir_is_program(const char *head);
bool pir_read(struct graph *graph, const struct data_file *file, const char *weights, GError **err);
