/*
 * Gives each dynamic dimension of the model's inputs a symbol or a formula, however it is spelled.
 */
#pragma once

#include "ir/shapes/shapes.h"

struct input_symbols *input_symbols_new(const struct graph *graph, bool caches_may_be_empty);
void input_symbols_free(struct input_symbols *symbols);

/* Of struct input_symbol, in the order in which the inputs first use them. */
const GArray *input_symbols_list(const struct input_symbols *symbols);
bool input_symbols_have_name(const struct input_symbols *symbols, const char *name);

/* The sizes that these give have the graph's bindings put in. */

/* The declared shape of each tensor in an input of the model, depth first; NULL if it has none. */
const struct dims *input_symbols_shapes(const struct input_symbols *symbols,
					const struct value *input);
/* What a name means in any other declaration; unknown unless it is made of input symbols. */
dim_t input_symbols_resolve(struct input_symbols *symbols, const char *spelling);
