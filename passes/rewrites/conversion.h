/*
 * Moves a model from one float type to another. A pass says which nodes stay as they are; the
 * others change, and a value that is wanted in both types gets one twin.
 */
#pragma once

#include "passes/pass.h"

typedef struct conversion {
	struct rewriter *rw;
	enum dtype to; /* float, from half and bfloat16; or half, from float */
	bool keeps_io;
	bool keeps_containers; /* sequences and optionals, which no Cast can convert */
	struct bitset *kept_nodes;
	struct bitset *kept_values; /* for all their users */
	/* The inputs that keep their type although the node changes. May be NULL. */
	input_set (*fixed_inputs)(const struct node *node);

	GPtrArray *values;
	uint32_t n_ids;
	const struct fact **facts; /* by id, from before the first edit */
} Conversion;

/* Takes the option keep-io. Keeps the nodes that are unsound or have a value of unknown type. */
struct conversion conversion_open(struct rewriter *rw, enum dtype to);
void conversion_clear(struct conversion *cv);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Conversion, conversion_clear)

/* Whether its elements have a type that is converted. Takes NULL. */
bool conversion_affects(const struct conversion *cv, const struct value *value);
/* Makes the edits; false if there were none to make. */
bool conversion_apply(struct conversion *cv);

/* The tensor that a param, a Constant or a ConstantOfShape stores, even if it cannot be read. */
const struct tensor *stored_tensor(struct rewriter *rw, const struct value *value);
