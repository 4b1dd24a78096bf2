#include "ir/shapes/rules/integer.h"

#include "ir/shapes/rules/rounded.h"

/* A longer condition would make every size that it selects unreadable. */
enum {
	MAX_CONDITION_TEXT = 48
};

dim_t integer_min(struct infer *cx, dim_t a, dim_t b)
{
	if (infer_proves_le(cx, a, b))
		return a;
	if (infer_proves_le(cx, b, a) || rounded_proves_le(cx, b, a))
		return b;
	return rounded_proves_le(cx, a, b) ? a : dim_min(a, b);
}

dim_t integer_max(struct infer *cx, dim_t a, dim_t b)
{
	if (infer_proves_le(cx, b, a))
		return a;
	return infer_proves_le(cx, a, b) ? b : dim_max(a, b);
}

dim_t integer_abs(struct infer *cx, dim_t a)
{
	return infer_proves_le(cx, 0, a) ? a : integer_max(cx, a, dim_sub(0, a));
}

dim_t integer_divide(struct infer *cx, dim_t a, dim_t b)
{
	if (!infer_proves_le(cx, 0, b)) {
		if (!infer_proves_le(cx, b, 0))
			return dim_exact_div(a, b);
		a = dim_sub(0, a);
		b = dim_sub(0, b);
	}
	if (infer_proves_le(cx, 0, a))
		return dim_floordiv(a, b);

	dim_t exact = dim_exact_div(a, b);

	if (exact != DIM_UNKNOWN)
		return exact;
	/*
	 * Exporters count windows as (n-2)/2+1, where no dividend is as low as minus the divisor.
	 */
	if (infer_proves_le(cx, dim_sub(1, b), a))
		return dim_floordiv(integer_max(cx, a, 0), b);
	return dim_sub(dim_floordiv(integer_max(cx, a, 0), b),
		       dim_floordiv(integer_max(cx, dim_sub(0, a), 0), b));
}

static dim_t if_short(struct infer *cx, dim_t condition)
{
	if (!dim_is_known(condition) || strlen(infer_dim_text(cx, condition)) > MAX_CONDITION_TEXT)
		return DIM_UNKNOWN;
	return condition;
}

static bool proves_less(struct infer *cx, dim_t a, dim_t b)
{
	if (dim_is_const(a) && dim_is_const(b))
		return a < b;
	if (dim_is_const(a))
		return infer_proves_le(cx, dim_add(a, 1), b);
	return infer_proves_le(cx, a, dim_sub(b, 1));
}

dim_t integer_less(struct infer *cx, dim_t a, dim_t b)
{
	if (infer_proves_le(cx, b, a))
		return 0;
	if (proves_less(cx, a, b))
		return 1;
	return if_short(cx, integer_min(cx, integer_max(cx, dim_sub(b, a), 0), 1));
}

dim_t integer_equal(struct infer *cx, dim_t a, dim_t b)
{
	if (dim_same(a, b))
		return 1;
	if (proves_less(cx, b, a) || proves_less(cx, a, b) || dim_proves_different(a, b))
		return 0;
	if (infer_proves_le(cx, a, b) && infer_proves_le(cx, b, a))
		return 1;
	return if_short(cx, dim_max(dim_sub(1, integer_abs(cx, dim_sub(a, b))), 0));
}

static int64_t nearest_allowed_size(dim_t dim, void *wanted)
{
	const struct symbol *symbol = dim_as_symbol(dim);

	return CLAMP(*(int64_t *)wanted, symbol->min, symbol->max);
}

bool integer_stays_within(dim_t a, int64_t size, int64_t limit)
{
	int64_t value;

	return dim_evaluate(a, nearest_allowed_size, &size, &value) && value >= -limit &&
	       value <= limit;
}
