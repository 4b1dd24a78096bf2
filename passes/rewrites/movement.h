/* Reads and writes the axes, bounds and permutations of ops that move data, at any opset. */
#pragma once

#include "ir/graph/bounds.h"
#include "passes/pass.h"

enum {
	/* The most operands or users that a rewrite looks through, which keeps a sweep linear. */
	MAX_FAN = 256,
};

struct ints {
	int count;
	int64_t at[2 * MAX_RANK];
};

bool all_are(const struct ints *list, int64_t number);
/* A bit for each of the axes; 0 if one is out of range or repeated. */
uint64_t axes_as_bits(const struct ints *axes, int rank);

static inline struct dims rw_shape(struct rewriter *rw, const struct value *value)
{
	return rw_fact(rw, value)->shape;
}

/* The size along an axis that is not negative; unknown if the shape has no such axis. */
dim_t size_along(struct dims shape, int64_t axis);
/* Counts a negative axis from the end. False if it is out of range, or needs an unknown rank. */
bool resolve_axis(int64_t *axis, int rank);

/* The elements of an integer value, if they are few and all plain numbers. Takes NULL. */
bool known_ints(struct rewriter *rw, const struct value *value, struct ints *list);
/* A list that some opsets make an attribute and others an input. False if absent or unknown. */
bool known_list(struct rewriter *rw, const struct node *node, const char *attr, uint32_t input,
		struct ints *list);
/* The same, but one that is absent is empty. */
bool optional_list(struct rewriter *rw, const struct node *node, const char *attr, uint32_t input,
		   struct ints *list);
/* A node that reads `data` and such a list, which is an input from opset 13 on. */
struct new_node node_with_list(struct rewriter *rw, enum op op, struct value *data,
			       const char *name, const int64_t *numbers, uint32_t count);

/*
 * The numbers with which a Reshape takes `source` to `wanted`: 0 copies a size, and the axis
 * `open`, unless that is -1, is left to be inferred. False if several would have to be.
 */
bool reshape_target(struct dims source, struct dims wanted, struct ints *target, int *open);
/* Beside a size of 0, nothing can be inferred. */
bool can_infer_axis(struct dims wanted, int open);

/* False unless it is known and is a permutation. */
bool transpose_perm(struct rewriter *rw, const struct node *transpose, struct ints *perm);
bool perm_is_identity(const struct ints *perm);

struct cut {
	int64_t axis, start, end, step;
};

struct cuts {
	int count;
	struct cut at[MAX_RANK];
};

/* False unless all of a Slice's operands are known. No axis is negative. */
bool slice_cuts(struct rewriter *rw, const struct node *slice, struct cuts *cuts);
/* Makes a cut of step 1 satisfy 0 <= start <= end <= size. False unless the size is a number. */
bool clamp_cut(struct cut *cut, dim_t size);
void replace_with_slice(struct rewriter *rw, struct node *old, struct value *data,
			const struct cuts *cuts);
/* Makes the node a Gather of one position: a scalar index for a `rank` of 0, a vector for 1. */
void replace_with_gather(struct rewriter *rw, struct node *old, struct value *data, int64_t axis,
			 int64_t index, int rank);

/*
 * Whether the Concat surely has this operand's sizes on the other axes. ONNX Runtime lets empty
 * operands differ there, and goes by the first that has elements, or else by the very first.
 */
bool concat_is_shaped_by(struct rewriter *rw, const struct node *concat, int64_t axis,
			 const struct value *operand);

/* Whether broadcasting against `other` leaves the shape of `kept` as it is. */
bool absorbs(struct rewriter *rw, const struct value *kept, const struct value *other);
