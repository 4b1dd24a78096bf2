/*
 * A dimension is a number or an integer formula over symbols. Formulas are interned for the whole
 * process in a normal form, so equal ones compare with ==. Each function here is exact for every
 * size that the symbols may take, or gives DIM_UNKNOWN: on overflow, on a formula past the size
 * limit, and whenever an operand is unknown.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A number stands for itself, but for a narrow band far below any size, which holds the formulas.
 */
typedef int64_t dim_t;

#define DIM_UNKNOWN (INT64_MIN + ((int64_t)1 << 40))
#define DIM_BAND ((uint64_t)1 << 32)

static inline bool dim_is_const(dim_t dim)
{
	return (uint64_t)dim - (uint64_t)DIM_UNKNOWN >= DIM_BAND;
}

/* For a number from a file, which might lie in the band. */
static inline dim_t dim_const(int64_t number)
{
	return dim_is_const(number) ? number : DIM_UNKNOWN;
}

/* Unlike ==, this does not take two unknowns for equal. */
static inline bool dim_same(dim_t a, dim_t b)
{
	return a == b && a != DIM_UNKNOWN;
}

/* No symbol is larger, which lets min(seq, INT64_MAX) be seq. */
#define MAX_SYMBOL_SIZE ((int64_t)INT32_MAX)

enum symbol_kind {
	SYMBOL_INPUT, /* a dynamic dimension of an input */
	SYMBOL_DATA,  /* a size that depends on the data in a tensor */
	SYMBOL_LOST,  /* a size that we could not work out; shown as unknown */
};

struct symbol {
	const char *name; /* an identifier */
	enum symbol_kind kind;
	int64_t min, max;
	uint32_t node; /* the id of the node that gave rise to it; 0 for an input's */
};

/* Symbols whose fields are all equal are the same symbol. */
dim_t dim_symbol(const struct symbol *symbol);
/* NULL unless the dimension is a bare symbol. */
const struct symbol *dim_as_symbol(dim_t dim);
/* Whether a symbol of this kind occurs in it. */
bool dim_mentions(dim_t dim, enum symbol_kind kind);
/* Appends to an array of dim_t each symbol that occurs in `dim` and is not there yet. */
void dim_list_symbols(dim_t dim, GArray *symbols);

static inline bool dim_is_known(dim_t dim)
{
	return dim_is_const(dim) || (dim != DIM_UNKNOWN && !dim_mentions(dim, SYMBOL_LOST));
}

dim_t dim_add(dim_t a, dim_t b);
dim_t dim_sub(dim_t a, dim_t b);
dim_t dim_mul(dim_t a, dim_t b);
/*
 * As Python's // and %. They hold wherever `b` is not zero, and are unknown if it is the number 0.
 */
dim_t dim_floordiv(dim_t a, dim_t b);
dim_t dim_mod(dim_t a, dim_t b);
dim_t dim_ceildiv(dim_t a, dim_t b);
dim_t dim_min(dim_t a, dim_t b);
dim_t dim_max(dim_t a, dim_t b);
/* The q with a = q*b for all sizes, if the algebra finds one; otherwise unknown. */
dim_t dim_exact_div(dim_t a, dim_t b);

/*
 * Bounds that always hold but need not be tight; INT64_MIN and INT64_MAX mean that there is none.
 */
int64_t dim_lower_bound(dim_t dim);
int64_t dim_upper_bound(dim_t dim);
/* True only if a <= b for all sizes; false proves nothing. */
bool dim_proves_le(dim_t a, dim_t b);
/* True only if a and b differ for all sizes. */
bool dim_proves_different(dim_t a, dim_t b);

/* Rebuilds the formula with each symbol replaced; `replace` may return the symbol it is given. */
dim_t dim_substitute(dim_t dim, dim_t (*replace)(dim_t symbol, void *data), void *data);
/* Whether a min or a max occurs in it. */
bool dim_has_extreme(dim_t dim);
/* Rebuilds the formula without the operands of min and max that `proves_le` shows never to win. */
dim_t dim_decide_extremes(dim_t dim, bool (*proves_le)(dim_t a, dim_t b, void *data), void *data);
/* Plain arithmetic that interns nothing. False on overflow, division by zero or an unknown. */
bool dim_evaluate(dim_t dim, int64_t (*size_of)(dim_t symbol, void *data), void *data,
		  int64_t *result);
/* The same with one size for every symbol. */
bool dim_evaluate_at(dim_t dim, int64_t size, int64_t *result);

struct enclosure {
	double low, high; /* may be infinite */
};

/* Bounds that hold while each symbol stays within its own. */
struct enclosure
dim_enclose(dim_t dim, struct enclosure (*enclose_symbol)(dim_t symbol, void *data), void *data);

/*
 * Appends it in Python's syntax with no spaces, as (height+31)//32; "?" unless dim_is_known.
 * The text does not depend on the order in which formulas were made.
 */
void dim_format(GString *text, dim_t dim);
/*
 * Reads that syntax, with any spaces, and SymPy's Min, Max, Mod, floor(a/b) and ceiling(a/b).
 * Unknown if the text is no formula, or if `lookup` gives unknown for one of its names.
 */
dim_t dim_parse(const char *text, dim_t (*lookup)(const char *name, void *data), void *data);

/* The greatest that two plain numbers have. Neither may be INT64_MIN. */
static inline int64_t common_divisor(int64_t a, int64_t b)
{
	while (b) {
		int64_t rest = a % b;

		a = b;
		b = rest;
	}
	return ABS(a);
}

/* A shape, or any other list of dimensions. */
struct dims {
	int count; /* negative when not even the length is known */
	const dim_t *at;
};

#define DIMS_UNKNOWN ((struct dims){ -1, NULL })
#define DIMS_SCALAR ((struct dims){ 0, NULL })
#define DIMS(...)                                                                                  \
	((struct dims){ sizeof((dim_t[]){ __VA_ARGS__ }) / sizeof(dim_t),                          \
			(dim_t[]){ __VA_ARGS__ } })

static inline struct dims dims_of(const dim_t *at, int count)
{
	return (struct dims){ count, at };
}

static inline bool dims_known(struct dims dims)
{
	return dims.count >= 0;
}

/* The fallback past its end, and for a list of unknown length. */
static inline dim_t dims_at_or(struct dims dims, int index, dim_t fallback)
{
	return index < dims.count ? dims.at[index] : fallback;
}

/* The part from `from` up to but not including `to`. */
static inline struct dims dims_slice(struct dims dims, int from, int to)
{
	return from < to ? dims_of(dims.at + from, to - from) : DIMS_SCALAR;
}

/* False for a list of unknown length. */
bool dims_all_const(struct dims dims);
/* Both lengths are known, and dim_same holds for each pair. */
bool dims_same(struct dims a, struct dims b);
dim_t dims_product(struct dims dims);
/* Appends [batch, 3, 224], or [...] for an unknown length. */
void dims_format(GString *text, struct dims dims);
