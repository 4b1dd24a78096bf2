/* A Cast that loses nothing need not come before another. */
#include "passes/pass.h"

/* The binary digits of the largest integer up to which all are exact; 0 for an unusual type. */
static int exact_digits(enum dtype dtype)
{
	switch (dtype) {
	case DTYPE_BOOL:
		return 1;
	case DTYPE_BFLOAT16:
		return 8;
	case DTYPE_FLOAT16:
		return 11;
	case DTYPE_FLOAT32:
		return 24;
	case DTYPE_FLOAT64:
		return 53;
	default:
		if (!dtype_is_integer(dtype) || dtype_bits(dtype) < 8)
			return 0;
		return dtype_bits(dtype) - !dtype_is_unsigned(dtype);
	}
}

static bool holds_all_of(enum dtype wide, enum dtype narrow)
{
	if (!exact_digits(narrow) || exact_digits(wide) < exact_digits(narrow))
		return false;
	if (wide == narrow || narrow == DTYPE_BOOL)
		return true;
	if (dtype_is_float(narrow))
		return dtype_is_float(wide) && dtype_bits(wide) > dtype_bits(narrow);
	return dtype_is_unsigned(narrow) || !dtype_is_unsigned(wide);
}

static const char *merge_casts(struct rewriter *rw, struct node *outer)
{
	const struct node *inner = rw_producer(rw, outer->in[0], OP_CAST);

	if (!inner || node_is_unused(outer))
		return NULL;
	enum dtype from = rw_fact(rw, inner->in[0])->dtype;
	enum dtype middle = rw_fact(rw, inner->out[0])->dtype;
	enum dtype to = rw_fact(rw, outer->out[0])->dtype;

	if (!holds_all_of(middle, from) || !exact_digits(to))
		return NULL;
	if (from == to) {
		rw_replace(rw, outer->out[0], inner->in[0]);
		return "the second Cast undoes the first";
	}
	/* An integer that is too large wraps around, which a float need not do. */
	if (dtype_is_integer(from) && dtype_is_float(middle) && dtype_is_integer(to) &&
	    !holds_all_of(to, from))
		return NULL;
	rw_set_input(rw, outer, 0, inner->in[0]);
	return "the first Cast loses nothing";
}

const struct pass pass_merge_casts = {
	.name = "merge-casts",
	.summary = "merge two Casts if the type between them loses nothing",
	.match = OPS(OP_CAST),
	.rewrite = merge_casts,
};
