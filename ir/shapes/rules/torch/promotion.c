#include "ir/shapes/rules/torch/promotion.h"

#define NO_OPERAND DTYPE_COUNT

enum kind {
	KIND_NONE,
	KIND_BOOL,
	KIND_INTEGER,
	KIND_FLOAT,
	KIND_COMPLEX,
};

enum tier {
	TIER_NUMBER,
	TIER_RANK_0,
	TIER_TENSOR,
	TIER_COUNT
};

static enum kind kind_of(enum dtype dtype)
{
	if (dtype == NO_OPERAND || dtype == DTYPE_UNKNOWN)
		return KIND_NONE;
	if (dtype_is_complex(dtype))
		return KIND_COMPLEX;
	if (dtype_is_float(dtype))
		return KIND_FLOAT;
	return dtype == DTYPE_BOOL ? KIND_BOOL : KIND_INTEGER;
}

static bool is_exact(enum dtype dtype)
{
	return kind_of(dtype) == KIND_BOOL || kind_of(dtype) == KIND_INTEGER;
}

enum dtype promote_number(enum dtype dtype)
{
	if (dtype_is_complex(dtype))
		return complex_type_of(DEFAULT_FLOAT);
	return dtype_is_float(dtype) ? DEFAULT_FLOAT : dtype;
}

enum dtype promote_to_float(enum dtype dtype)
{
	return is_exact(dtype) ? DEFAULT_FLOAT : dtype;
}

enum dtype promote_to_long(enum dtype dtype)
{
	return is_exact(dtype) ? DTYPE_INT64 : dtype;
}

enum dtype real_part_type(enum dtype dtype)
{
	if (!dtype_is_complex(dtype))
		return dtype;
	return dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

enum dtype complex_type_of(enum dtype part)
{
	if (part == DTYPE_FLOAT32)
		return DTYPE_COMPLEX64;
	return part == DTYPE_FLOAT64 ? DTYPE_COMPLEX128 : DTYPE_UNKNOWN;
}

enum dtype promote_types(enum dtype a, enum dtype b)
{
	if (a == b || a == NO_OPERAND || b == NO_OPERAND)
		return a == NO_OPERAND ? b : a;
	if (!a || !b)
		return DTYPE_UNKNOWN;
	if (MAX(kind_of(a), kind_of(b)) == KIND_COMPLEX)
		return complex_type_of(promote_types(real_part_type(a), real_part_type(b)));
	if (kind_of(a) != kind_of(b))
		return kind_of(a) > kind_of(b) ? a : b;
	if (dtype_bits(a) != dtype_bits(b))
		return dtype_bits(a) > dtype_bits(b) ? a : b;
	/* Neither holds the other: uint8 and int8, or float16 and bfloat16. */
	if (kind_of(a) == KIND_INTEGER)
		return dtype_bits(a) == 8 ? DTYPE_INT16 : DTYPE_UNKNOWN;
	return dtype_bits(a) == 16 ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
}

static enum dtype join_tiers(enum dtype higher, enum dtype lower)
{
	if (!higher || !lower)
		return DTYPE_UNKNOWN;
	if (kind_of(lower) <= kind_of(higher))
		return higher;
	return kind_of(higher) == KIND_FLOAT ? complex_type_of(higher) : lower;
}

/* `guess` has a bit for each operand, which says whether one of unknown rank has rank 0. */
static enum dtype promote_with(const struct argument *operands, int count, unsigned guess)
{
	enum dtype tiers[TIER_COUNT] = { NO_OPERAND, NO_OPERAND, NO_OPERAND };

	for (int i = 0; i < count; i++) {
		enum dtype dtype = argument_tensor_dtype(operands[i]);
		int rank = argument_shape(operands[i]).count;
		enum tier tier = (rank < 0 ? guess >> i & 1 : !rank) ? TIER_RANK_0 : TIER_TENSOR;

		if (!operands[i].is_tensor) {
			tier = TIER_NUMBER;
			dtype = promote_number(dtype);
		}
		tiers[tier] = promote_types(tiers[tier], dtype);
	}
	return join_tiers(tiers[TIER_TENSOR], join_tiers(tiers[TIER_RANK_0], tiers[TIER_NUMBER]));
}

enum dtype promote_operands(const struct argument *operands, int count)
{
	enum dtype dtype = promote_with(operands, count, 0);
	unsigned unranked = 0;

	for (int i = 0; i < count; i++)
		unranked |= (unsigned)!dims_known(argument_shape(operands[i])) << i;
	for (unsigned guess = 1; guess <= unranked; guess++)
		if (promote_with(operands, count, guess) != dtype)
			return DTYPE_UNKNOWN;
	return dtype == NO_OPERAND ? DTYPE_UNKNOWN : dtype;
}
