#include "ir/engines/alarms.h"

#include "ir/graph/reals.h"

#include <glib.h>
#include <math.h>

/* Without its sign, an IEEE float sorts as an integer does, with NaNs above infinity. */
#define DEFINE_LARGEST(type, max)                                                                  \
	VECTORIZED static type largest_##type(const type *bits, int64_t count)                     \
	{                                                                                          \
		type largest = 0;                                                                  \
                                                                                                   \
		for (int64_t i = 0; i < count; i++)                                                \
			largest = MAX(largest, (type)(bits[i] & (max)));                           \
		return largest;                                                                    \
	}

DEFINE_LARGEST(int16_t, INT16_MAX)
DEFINE_LARGEST(int32_t, INT32_MAX)
DEFINE_LARGEST(int64_t, INT64_MAX)

/* NaN if there is one, or if the type has no quick way. */
static double largest_magnitude(enum dtype dtype, const void *data, int64_t count)
{
	switch (dtype_bits(dtype)) {
	case 16:
		return dtype_load_real(dtype, &(int16_t){ largest_int16_t(data, count) }, 0);
	case 32:
		return dtype_load_real(dtype, &(int32_t){ largest_int32_t(data, count) }, 0);
	case 64:
		return dtype_load_real(dtype, &(int64_t){ largest_int64_t(data, count) }, 0);
	default:
		return NAN;
	}
}

static unsigned alarms_of(double number, double limit)
{
	return (isnan(number) ? ALARM_NAN : 0) | (isinf(number) ? ALARM_INF : 0) |
	       (fabs(number) > limit ? ALARM_LARGE : 0);
}

bool dtype_can_alarm(enum dtype dtype)
{
	return dtype_is_float(dtype_part(dtype));
}

unsigned tensor_alarms(const struct tensor *tensor, const void *data, double limit)
{
	enum dtype dtype = dtype_part(tensor->dtype);
	int64_t count = tensor->count * (dtype == tensor->dtype ? 1 : 2);
	double largest = largest_magnitude(dtype, data, count);
	unsigned alarms = 0;

	if (!isnan(largest))
		return alarms_of(largest, limit);
	for (int64_t i = 0; i < count; i++)
		alarms |= alarms_of(dtype_load_real(dtype, data, i), limit);
	return alarms;
}
