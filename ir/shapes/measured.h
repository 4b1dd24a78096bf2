/*
 * Measured shapes fill in what inference has lost, and never overrule it. A size that the data
 * decides keeps its symbol, since a sample shows only one of the sizes that it can have.
 */
#pragma once

#include "ir/shapes/analysis.h"

/* For an output of the node in hand, or an input of one of its blocks. */
void measured_refine(struct infer *cx, const struct value *value, struct value_state *state);
/* For an input of the model that declares too little. */
const struct fact *measured_input(struct shapes *shapes, const struct value *input,
				  const struct fact *fact);
/* Adds where inference and the runs disagree. Everything must have been inferred. */
void measured_check(struct shapes *shapes, struct problems *problems);
