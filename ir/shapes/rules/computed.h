/* What the rules of all formats share for ops that compute elements. An `op` is one of ONNX's. */
#pragma once

#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/operands.h"

/* States output 0 as the vector of these sizes. True. */
bool output_sizes(struct infer *cx, struct dims shape);

/* These give facts in scratch memory. */

struct fact cast_fact(struct infer *cx, const struct fact *in, enum dtype to);
struct fact filled_fact(struct infer *cx, enum dtype dtype, struct dims shape,
			struct element filler);
/* Folds with OP_ADD, OP_MUL, OP_MIN or OP_MAX; with OP_UNKNOWN it gives only the shape. */
struct fact reduced_fact(struct infer *cx, enum op op, const struct fact *in, axis_set axes,
			 bool keep);

struct running {
	enum op op; /* OP_ADD or OP_MUL */
	bool reverse, exclusive;
};

struct fact running_fact(struct infer *cx, struct running running, const struct fact *in, int axis);

/* The length of a range. For floats the division is in doubles and the subtraction in `dtype`. */
dim_t range_steps(struct infer *cx, enum dtype dtype, struct element start, struct element limit,
		  struct element delta);
/* Gives `out`, a range with its length, contents or extremes. */
void range_elements(struct infer *cx, struct element start, struct element limit,
		    struct element delta, struct fact *out);

/* Those of an elementwise result, as far as the operands' tell them. */
struct extremes combined_extremes(struct infer *cx, enum op op, enum dtype dtype,
				  const struct fact *a, const struct fact *b);
/* How many elements are not zero, if that follows from the fact; otherwise unknown. */
dim_t nonzero_count(struct infer *cx, const struct fact *in);
