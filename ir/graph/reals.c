#include "ir/graph/reals.h"

#include <math.h>
#include <string.h>

enum dtype dtype_part(enum dtype dtype)
{
	if (dtype == DTYPE_COMPLEX64)
		return DTYPE_FLOAT32;
	return dtype == DTYPE_COMPLEX128 ? DTYPE_FLOAT64 : dtype;
}

VECTORIZED static void load_singles(const char *data, int count, double *reals)
{
	for (int i = 0; i < count; i++) {
		float single;

		memcpy(&single, data + i * sizeof(single), sizeof(single));
		reals[i] = single;
	}
}

/* In a double's place, the bits of a float16 need only the difference of the biases. */
VECTORIZED static void load_halves(const char *data, int count, double *reals)
{
	for (int i = 0; i < count; i++) {
		uint16_t half;

		memcpy(&half, data + i * sizeof(half), sizeof(half));
		uint64_t exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
		uint64_t bits = (exponent == 0x1f ? 0x7ff : exponent + 1008) << 52 | fraction << 42;
		double size;

		memcpy(&size, &bits, sizeof(size));
		size = exponent ? size : (half & 0x3ff) * 0x1p-24;
		reals[i] = half >> 15 ? -size : size;
	}
}

void reals_load(enum dtype dtype, const void *data, int64_t first, int count, double *reals)
{
	if (dtype == DTYPE_FLOAT32)
		load_singles((const char *)data + first * 4, count, reals);
	else if (dtype == DTYPE_FLOAT16)
		load_halves((const char *)data + first * 2, count, reals);
	else
		for (int i = 0; i < count; i++)
			reals[i] = dtype_load_real(dtype, data, first + i);
}
