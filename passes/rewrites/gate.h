/*
 * Activations of the form x * gate(x). Exporters order and group the factors in many ways, so they
 * are matched by the algebra they come to. Only values with one use are looked into.
 */
#pragma once

#include "passes/rewrites/fusion.h"

struct gated {
	struct value *x;
	const struct value *gate;
	double factor; /* the node in hand gives factor * x * gate */
	enum dtype dtype;
	int rank; /* of x */
};

/* Whether the node in hand is such a product, of floats or halves, that `accepts` takes. */
bool match_gated(struct rewriter *rw, bool (*accepts)(struct rewriter *, const struct gated *),
		 struct gated *gated);

enum {
	MAX_DEGREE = 3
};

struct polynomial {
	double at[MAX_DEGREE + 1]; /* by power */
};

/* Whether the value is this polynomial in `variable`, but for the rounding of its constants. */
bool is_polynomial(struct rewriter *rw, const struct gated *gated, const struct value *value,
		   const struct value *variable, struct polynomial wanted);
/* What remains of a value without the constants that are added to it or multiply it. */
const struct value *strip_constants(struct rewriter *rw, const struct value *value);
