/* How far two results lie apart, and whether that is too far. */
#pragma once

#include "ir/graph/literals.h"

enum keenness {
	KEEN_ACROSS_ENGINES,
	KEEN_ON_ONE_ENGINE, /* where only rewrites can have changed the rounding */
	KEEN_FOR_A_CAUSE,   /* where a difference is expected, or rounding cannot be its cause */
};

/*
 * An element differs when |ours - theirs| > atol + rtol * |ours|. All zeros asks for the defaults:
 * rtol by the coarser of the two types, and an atol of rtol times the tensor's root mean square,
 * since the rounding in a sum follows the size of its terms and not that of its result. Integers
 * and bools take no rtol, and are exact unless an atol is given.
 */
struct tolerance {
	bool has_atol, has_rtol;
	double atol, rtol;
	/* A type that the data has been through, and that decides if it is coarser still. */
	enum dtype precision;
	enum keenness keenness; /* of the defaults */
};

enum mismatch {
	MISMATCH_NONE,     /* within tolerance */
	MISMATCH_ELEMENTS, /* `beyond` of them */
	MISMATCH_SHAPE,    /* of tensors, or the length of a sequence */
	MISMATCH_KIND,     /* a list and a tensor, strings and numbers, or a dict's keys */
};

enum {
	DIFFERENCE_RANK = 8
};

/* Plain data, which may be copied and outlives what was compared. */
struct difference {
	enum mismatch mismatch;
	char member[48];      /* as "[1][boxes]": the part that this is about; "" for the whole */
	char types[2][80];    /* ours and theirs, as "float32[1, 8]" or "list of 3" */
	enum dtype dtypes[2]; /* that they are unlike is no mismatch in itself */

	int64_t count, beyond;
	/* Of those beyond: a NaN or an infinity that the other side does not have there. */
	int64_t nonfinite;
	double max_abs; /* infinite for those, and for unlike shapes, kinds and strings */
	/* These are of the finite elements, but for large equal ones, such as a mask has. */
	double relative; /* the norm of the difference over the larger of the two norms */
	double cosine;
	double scale;      /* the root mean square of ours; 0 if both have the very same bytes */
	double atol, rtol; /* as applied */

	/* The element that is furthest beyond tolerance, if there is one. */
	int rank; /* a tensor of more than DIFFERENCE_RANK axes counts as flat */
	int64_t place[DIFFERENCE_RANK];
	char elements[2][32];
};

static inline bool differs(const struct difference *difference)
{
	return difference->mismatch != MISMATCH_NONE;
}

/* These fail only for data that cannot be read, and at Ctrl-C. NaNs in the same place agree. */
bool difference_of_tensors(const struct tensor *ours, const struct tensor *theirs,
			   struct tolerance tolerance, struct difference *difference, GError **err);
/*
 * A number counts as a tensor, a list of numbers too, and a tuple as a list. Of several members it
 * gives the first that differs, or else the furthest apart. What only an engine can hold agrees.
 */
bool difference_of(const struct literal *ours, const struct literal *theirs,
		   struct tolerance tolerance, struct difference *difference, GError **err);

/* The one with the larger default rtol. Integers have none, so a float wins over them. */
enum dtype dtype_coarser(enum dtype a, enum dtype b);
double default_rtol(enum dtype dtype);
