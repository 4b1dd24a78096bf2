/* What is known of a value. Facts are interned by the analysis, so equal ones compare with ==. */
#pragma once

#include "ir/graph/type.h"
#include "ir/shapes/dim.h"

/*
 * The most elements whose values a fact carries. Floats rarely decide a shape, so they get fewer.
 */
enum {
	MAX_INT_CONTENTS = 128,
	MAX_FLOAT_CONTENTS = 16,
	MAX_SEQUENCE_MEMBERS = 1024,
	MAX_TEXT_CONTENTS = 256,
	/* Members within members, each counted as often as it occurs. */
	MAX_FACT_PARTS = 1 << 14,
};

/*
 * One element of a small tensor. An integer or a bool is `dim` over 1, and `dim` may be unknown.
 * A float that is a plain number is `real`; one that follows the input sizes is `dim` over
 * `divisor`.
 */
struct element {
	union {
		dim_t dim;
		double real;
	};
	int64_t divisor; /* 0 selects `real` */
};

static inline struct element element_of_dim(dim_t dim)
{
	return (struct element){ .dim = dim, .divisor = 1 };
}

static inline struct element element_of_real(double real)
{
	return (struct element){ .real = real, .divisor = 0 };
}

/* Of one that is a plain number. */
static inline double element_to_real(struct element element)
{
	return element.divisor ? (double)element.dim / (double)element.divisor : element.real;
}

static inline bool element_is_const(struct element element)
{
	return !element.divisor || dim_is_const(element.dim);
}

/*
 * The smallest and the largest element of an integer tensor that is not empty. Both are attained.
 */
struct extremes {
	dim_t least, greatest; /* either may be unknown */
};

struct fact {
	enum type_kind kind;
	enum dtype dtype;  /* of a tensor's elements or a map's keys */
	struct dims shape; /* unknown for all but tensors */

	/* Row-major, one for each element; NULL unless the shape is all numbers and small. */
	const struct element *contents;
	int n_contents;
	/* Of what a Paddle variable holds before its first write. A join takes the other fact. */
	bool is_unset;
	const struct extremes *extremes; /* may be NULL */

	/* Of a sequence, an optional or a map: what holds for every member. May be NULL. */
	const struct fact *member;
	/* Of a sequence; 0 or 1 for an optional. May be unknown. */
	dim_t length;
	/* NULL, or a fact for each member of a sequence whose length is a number. */
	const struct fact *const *members;
	/* Of a dict or an object with `members`: a sequence of their keys or names. Or NULL. */
	const struct fact *keys;
	/* Of a string that is known; see fact_text_of. Otherwise NULL. */
	const char *text;
};

/* Nothing is known. */
extern const struct fact fact_unknown;

static inline struct fact fact_tensor(enum dtype dtype, struct dims shape)
{
	return (struct fact){ .kind = TYPE_TENSOR, .dtype = dtype, .shape = shape };
}

/* Interned, so equal texts compare with ==. NULL for one that is long or holds a zero byte. */
const char *fact_text_of(const char *text, size_t size);

/* DIM_UNKNOWN unless it is an integer or a whole float. */
dim_t element_as_int(struct element element);
/* The same of its only element. */
dim_t fact_only_int(const struct fact *fact);

/* Whether the type, the rank and every dimension are known, as numbers or formulas. */
bool fact_is_complete(const struct fact *fact);
/* Whether some dimension is a formula or unknown. */
bool fact_is_dynamic(const struct fact *fact);
/* Whether every element is known to be a plain number. */
bool fact_is_constant(const struct fact *fact);

/* Appends float32[batch, 3], sequence(float32[?, 3]) and the like; "?" when nothing is known. */
void fact_format(GString *text, const struct fact *fact);
/* Appends 3, 0.5, true, seq+1, height/2 or "?". */
void element_format(GString *text, struct element element, enum dtype dtype);
