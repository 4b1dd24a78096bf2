/* Paddle 3's PIR: a program in JSON, with its weights in a .pdiparams file beside it. */
#pragma once

#include "ir/formats/destination.h"
#include "ir/formats/save.h"

/* By the first bytes of a file, which end with a NUL. */
bool pir_is_program(const char *head);
bool pir_read(struct graph *graph, const struct data_file *file, const char *weights, GError **err);
/* `saved->remarks` must be there. */
bool pir_save(const struct graph *graph, struct shapes *shapes, const struct destination *to,
	      struct save_options options, struct saved *saved, GError **err);
