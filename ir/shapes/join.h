/* What is left of facts where paths meet. All are interned; a size that varies is DIM_UNKNOWN. */
#pragma once

#include "ir/shapes/analysis.h"

/* What holds of a value that is either the one or the other. */
const struct fact *fact_join(struct infer *cx, const struct fact *a, const struct fact *b);
/* A sequence of exactly these. `dtype` is for an empty one. */
const struct fact *sequence_of(struct infer *cx, const struct fact *const *members, int count,
			       enum dtype dtype);

/* The fresh symbols of one pass through a body, which stand for other sizes in each iteration. */
struct locals {
	struct shapes *shapes;
	uint32_t from, to; /* as shapes->n_fresh counts them */
};

/* Unknown if it mentions one of them. */
dim_t dim_without_locals(const struct locals *locals, dim_t dim);
const struct fact *fact_without_locals(struct infer *cx, const struct locals *locals,
				       const struct fact *fact);
