/* Counts that may pass 64 bits and the limits of a formula: sums of numbers times formulas. */
#pragma once

#include "ir/shapes/dim.h"

typedef __int128 count_t;

struct product {
	count_t number;
	dim_t formula; /* 1 if there is none; unknown if the product is */
};

#define PRODUCT_UNKNOWN ((struct product){ 1, DIM_UNKNOWN })

static inline bool product_is_known(struct product product)
{
	return product.formula != DIM_UNKNOWN;
}

/* Unknown past 2^90, which leaves room for any sum. */
struct product product_times(struct product product, dim_t factor);
struct product product_of(struct dims factors);

/* One that is all zero is 0 and ready. */
typedef struct amount {
	count_t number;
	GArray *terms;      /* struct product, each with a formula of its own; may be NULL */
	GHashTable *places; /* formula -> 1 + index */
} Amount;

void amount_clear(struct amount *amount);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Amount, amount_clear)

void amount_add(struct amount *amount, struct product product);
/* As one formula; unknown if it is past the limits. */
dim_t amount_dim(const struct amount *amount);
/* In Python's syntax, however long. */
void amount_format(GString *text, const struct amount *amount);

static inline bool amount_is_number(const struct amount *amount)
{
	return !amount->terms;
}

/* Sizes for the symbols, by which formulas can be put in order and drawn. */
struct sample {
	int64_t scale;     /* of all but batch sizes */
	GHashTable *known; /* formula -> double */
	GHashTable *given; /* a symbol's name -> int64_t; may be NULL */
};

void sample_init(struct sample *sample);
void sample_clear(struct sample *sample);
/* Makes the sizes larger, for a model that does not accept them. */
void sample_enlarge(struct sample *sample);
int64_t sample_size(const struct sample *sample, dim_t symbol);
/* 0 if the formula has no value there. */
double sample_dim(struct sample *sample, dim_t dim);
double sample_product(struct sample *sample, struct product product);
double sample_amount(struct sample *sample, const struct amount *amount);
