#include "ir/graph/dtype.h"

#include <glib.h>
#include <math.h>

enum dtype_class {
	OTHER,
	SIGNED,
	UNSIGNED,
	FLOAT,
};

/* Which bit patterns of a float are not numbers. */
enum specials {
	IEEE,
	ALL_ONES_IS_NAN,
	MINUS_ZERO_IS_NAN,
	NO_SPECIALS,
};

static const struct dtype_traits {
	const char *names[3];
	int bits;
	enum dtype_class class;
	int fraction_bits, bias;
	enum specials specials;
} traits[DTYPE_COUNT] = {
	[DTYPE_UNKNOWN] = { { "?" } },
	[DTYPE_FLOAT32] = { { "float32", "f32", "float" }, 32, FLOAT },
	[DTYPE_UINT8] = { { "uint8", "u8" }, 8, UNSIGNED },
	[DTYPE_INT8] = { { "int8", "i8" }, 8, SIGNED },
	[DTYPE_UINT16] = { { "uint16", "u16" }, 16, UNSIGNED },
	[DTYPE_INT16] = { { "int16", "i16" }, 16, SIGNED },
	[DTYPE_INT32] = { { "int32", "i32" }, 32, SIGNED },
	[DTYPE_INT64] = { { "int64", "i64", "long" }, 64, SIGNED },
	[DTYPE_STRING] = { { "string", "str" } },
	[DTYPE_BOOL] = { { "bool" }, 8 },
	[DTYPE_FLOAT16] = { { "float16", "f16", "half" }, 16, FLOAT, 10, 15, IEEE },
	[DTYPE_FLOAT64] = { { "float64", "f64", "double" }, 64, FLOAT },
	[DTYPE_UINT32] = { { "uint32", "u32" }, 32, UNSIGNED },
	[DTYPE_UINT64] = { { "uint64", "u64" }, 64, UNSIGNED },
	[DTYPE_COMPLEX64] = { { "complex64", "c64" }, 64 },
	[DTYPE_COMPLEX128] = { { "complex128", "c128" }, 128 },
	[DTYPE_BFLOAT16] = { { "bfloat16", "bf16" }, 16, FLOAT, 7, 127, IEEE },
	[DTYPE_FLOAT8_E4M3FN] = { { "float8_e4m3fn" }, 8, FLOAT, 3, 7, ALL_ONES_IS_NAN },
	[DTYPE_FLOAT8_E4M3FNUZ] = { { "float8_e4m3fnuz" }, 8, FLOAT, 3, 8, MINUS_ZERO_IS_NAN },
	[DTYPE_FLOAT8_E5M2] = { { "float8_e5m2" }, 8, FLOAT, 2, 15, IEEE },
	[DTYPE_FLOAT8_E5M2FNUZ] = { { "float8_e5m2fnuz" }, 8, FLOAT, 2, 16, MINUS_ZERO_IS_NAN },
	[DTYPE_UINT4] = { { "uint4", "u4" }, 4, UNSIGNED },
	[DTYPE_INT4] = { { "int4", "i4" }, 4, SIGNED },
	[DTYPE_FLOAT4_E2M1FN] = { { "float4_e2m1fn" }, 4, FLOAT, 1, 1, NO_SPECIALS },
	[DTYPE_FLOAT8_E8M0FNU] = { { "float8_e8m0fnu" }, 8, FLOAT },
	[DTYPE_UINT2] = { { "uint2", "u2" }, 2, UNSIGNED },
	[DTYPE_INT2] = { { "int2", "i2" }, 2, SIGNED },
};

enum dtype dtype_from_onnx(int64_t code)
{
	return code > 0 && code < DTYPE_COUNT ? (enum dtype)code : DTYPE_UNKNOWN;
}

enum dtype dtype_from_name(const char *name)
{
	for (int dtype = 1; dtype < DTYPE_COUNT; dtype++) {
		const char *const *names = traits[dtype].names;

		for (size_t i = 0; i < G_N_ELEMENTS(traits->names) && names[i]; i++)
			if (!g_ascii_strcasecmp(name, names[i]))
				return dtype;
	}
	return DTYPE_UNKNOWN;
}

const char *dtype_name(enum dtype dtype)
{
	return traits[dtype].names[0];
}

int dtype_bits(enum dtype dtype)
{
	return traits[dtype].bits;
}

uint64_t dtype_bytes(enum dtype dtype, int64_t count)
{
	uint64_t bits = traits[dtype].bits;

	return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

bool dtype_is_float(enum dtype dtype)
{
	return traits[dtype].class == FLOAT;
}

bool dtype_is_integer(enum dtype dtype)
{
	return traits[dtype].class == SIGNED || traits[dtype].class == UNSIGNED;
}

bool dtype_is_unsigned(enum dtype dtype)
{
	return traits[dtype].class == UNSIGNED;
}

static uint64_t load_bits(int bits, const uint8_t *data, size_t index)
{
	uint64_t word = 0;

	if (bits < 8)
		return data[index * bits / 8] >> (index * bits % 8) & ((1u << bits) - 1);
	memcpy(&word, data + index * (bits / 8), bits / 8);
	return GUINT64_FROM_LE(word);
}

int64_t dtype_load_int(enum dtype dtype, const void *data, size_t index)
{
	int bits = traits[dtype].bits;
	uint64_t word = load_bits(bits, data, index);

	if (dtype == DTYPE_BOOL)
		return word != 0;
	if (traits[dtype].class == SIGNED)
		return (int64_t)(word << (64 - bits)) >> (64 - bits);
	return (int64_t)word;
}

static double small_float(const struct dtype_traits *type, unsigned word)
{
	unsigned sign = 1u << (type->bits - 1), magnitude = word & (sign - 1);
	unsigned one = 1u << type->fraction_bits, fraction = magnitude & (one - 1);
	int exponent = (int)(magnitude >> type->fraction_bits);
	double size = ldexp(exponent ? one + fraction : fraction,
			    MAX(exponent, 1) - type->bias - type->fraction_bits);

	if (type->specials == IEEE && (magnitude | (one - 1)) == sign - 1)
		size = fraction ? NAN : INFINITY;
	if ((type->specials == ALL_ONES_IS_NAN && magnitude == sign - 1) ||
	    (type->specials == MINUS_ZERO_IS_NAN && word == sign))
		size = NAN;
	return word & sign ? -size : size;
}

double dtype_load_real(enum dtype dtype, const void *data, size_t index)
{
	union {
		uint64_t bits;
		double real;
	} wide = { load_bits(traits[dtype].bits, data, index) };
	union {
		uint32_t bits;
		float real;
	} narrow = { wide.bits };

	switch (dtype) {
	case DTYPE_FLOAT32:
		return narrow.real;
	case DTYPE_FLOAT64:
		return wide.real;
	case DTYPE_UINT64:
		return (double)wide.bits;
	case DTYPE_FLOAT8_E8M0FNU:
		return wide.bits == 0xff ? NAN : ldexp(1, (int)wide.bits - 127);
	default:
		return dtype_is_float(dtype) ? small_float(&traits[dtype], wide.bits)
					     : (double)dtype_load_int(dtype, data, index);
	}
}

static void store_bits(int bits, uint8_t *data, size_t index, uint64_t word)
{
	if (bits < 8) {
		unsigned shift = index * bits % 8, mask = ((1u << bits) - 1) << shift;
		uint8_t *byte = &data[index * bits / 8];

		*byte = (*byte & ~mask) | (word << shift & mask);
		return;
	}
	word = GUINT64_TO_LE(word);
	memcpy(data + index * (bits / 8), &word, bits / 8);
}

void dtype_store_int(enum dtype dtype, void *data, size_t index, int64_t number)
{
	store_bits(traits[dtype].bits, data, index, dtype == DTYPE_BOOL ? number != 0 : number);
}

static unsigned small_float_bits(const struct dtype_traits *type, double number)
{
	unsigned sign = 1u << (type->bits - 1), one = 1u << type->fraction_bits;
	unsigned minus = signbit(number) ? sign : 0, magnitude = sign;

	if (isfinite(number)) {
		int least = 1 - type->bias, exponent = number ? MAX(ilogb(number), least) : least;
		double steps = rint(ldexp(fabs(number), type->fraction_bits - exponent));

		/* A fraction that rounds up to two carries into the exponent. */
		magnitude = (exponent - least) * one + (unsigned)steps;
	}
	switch (type->specials) {
	case IEEE:
		return minus | (isnan(number) ? sign - one / 2 : MIN(magnitude, sign - one));
	case MINUS_ZERO_IS_NAN:
		return magnitude >= sign ? sign : magnitude ? minus | magnitude : 0;
	default:
		return minus | MIN(magnitude, sign - 1);
	}
}

void dtype_store_real(enum dtype dtype, void *data, size_t index, double number)
{
	uint64_t word;

	if (dtype == DTYPE_FLOAT64) {
		memcpy(&word, &number, sizeof(word));
	} else if (dtype == DTYPE_FLOAT32) {
		float narrow = (float)number;
		uint32_t bits;

		memcpy(&bits, &narrow, sizeof(bits));
		word = bits;
	} else {
		word = small_float_bits(&traits[dtype], number);
	}
	store_bits(traits[dtype].bits, data, index, word);
}

double dtype_round(enum dtype dtype, double number)
{
	uint64_t element = 0;

	dtype_store_real(dtype, &element, 0, number);
	return dtype_load_real(dtype, &element, 0);
}
