/* Seeded random data that a model can digest. */
#include "ir/graph/error.h"
#include "passes/inputs/leaf.h"

#include <math.h>

#define MAX_INVENTED_ELEMENTS ((int64_t)1 << 30)

static int64_t invent_integer(const struct leaf *leaf, const struct tensor *tensor, int64_t index,
			      GRand *random)
{
	int bits = dtype_bits(tensor->dtype) - !dtype_is_unsigned(tensor->dtype);
	int64_t room = tensor->dtype == DTYPE_BOOL ? 2 : (int64_t)1 << MIN(bits, 30);
	int64_t table = leaf->usage.table ? MIN(leaf->usage.table, room) : 0;

	switch (leaf->usage.purpose) {
	case PURPOSE_MASK:
		return 1;
	case PURPOSE_PADDING:
		return 0;
	case PURPOSE_POSITION:
		return tensor->rank
			       ? index % tensor->dims[tensor->rank - 1] % (table ? table : room)
			       : 0;
	case PURPOSE_SEGMENT:
		return table ? g_rand_int_range(random, 0, (gint32)table) : 0;
	case PURPOSE_INDEX:
		return g_rand_int_range(random, 0, table ? (gint32)table : 2);
	default:
		break;
	}
	if (tensor->dtype == DTYPE_BOOL)
		return tensor->count > 1 && g_rand_boolean(random);
	/* Narrow ones are pixels or quantized numbers. A few wide ones are counts or sizes. */
	if (bits <= 8)
		return g_rand_int_range(random, 0, (gint32)room);
	return tensor->rank <= 1 ? 1 : g_rand_int_range(random, 0, 2);
}

/* Above 0 and below 1, where a logarithm, a root and a quotient are all defined. */
static double invent_real(const struct leaf *leaf, const struct tensor *tensor, int64_t index,
			  GRand *random)
{
	if (leaf->usage.purpose == PURPOSE_MASK || leaf->usage.purpose == PURPOSE_PADDING ||
	    leaf->usage.table)
		return (double)invent_integer(leaf, tensor, index, random);
	return ldexp((g_rand_int(random) >> 9) + 0.5, -23);
}

static void invent_element(const struct leaf *leaf, const struct tensor *tensor, void *data,
			   int64_t index, GRand *random)
{
	enum dtype dtype = tensor->dtype;

	if (dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128) {
		for (int part = 0; part < 2; part++)
			dtype_store_real(dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : DTYPE_FLOAT64,
					 data, 2 * index + part, g_rand_double(random));
	} else if (dtype == DTYPE_FLOAT8_E8M0FNU) { /* a bare exponent, biased by 127 */
		dtype_store_int(DTYPE_UINT8, data, index, g_rand_int_range(random, 124, 128));
	} else if (dtype_is_float(dtype)) {
		dtype_store_real(dtype, data, index, invent_real(leaf, tensor, index, random));
	} else {
		dtype_store_int(dtype, data, index, invent_integer(leaf, tensor, index, random));
	}
}

/* Digits, since a string may be cast to a number. */
static void invent_strings(struct tensor *tensor, struct arena *arena, GRand *random)
{
	static const char *const words[] = { "0", "1", "2", "3", "4", "5", "6", "7", "8", "9" };
	struct blob *strings = arena_new(arena, struct blob, tensor->count);

	for (int64_t i = 0; i < tensor->count; i++)
		strings[i] = (struct blob){ words[g_rand_int_range(random, 0, 10)], 1 };
	tensor->storage = STORED_AS_STRINGS;
	tensor->strings = strings;
	tensor->length = tensor->count;
}

const struct tensor *leaf_invent(const struct leaf *leaf, struct feed *feed, GError **err)
{
	struct tensor *tensor = arena_new(&feed->arena, struct tensor, 1);
	enum dtype dtype = leaf->type->dtype ? leaf->type->dtype : usage_dtype(&leaf->usage);
	int64_t extent = MAX(dtype_bits(dtype), dtype == DTYPE_STRING ? 128 : 32) / 32;

	*tensor = (struct tensor){ .dtype = dtype,
				   .source_dtype = dtype,
				   .rank = leaf->shape.count,
				   .dims = leaf->sizes,
				   .count = 1 };
	for (int i = 0; i < tensor->rank; i++) {
		if (__builtin_mul_overflow(extent, MAX(leaf->sizes[i], 1), &extent) ||
		    extent > MAX_INVENTED_ELEMENTS) {
			error_set(err, "input %s is too large to fill with random values",
				  leaf->name);
			return NULL;
		}
		tensor->count *= leaf->sizes[i];
	}
	/* By name, so that an input's values do not depend on the others. */
	guint32 seeds[] = { feed->seed, feed->seed >> 32, g_str_hash(leaf->name) };
	g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));

	if (dtype == DTYPE_STRING) {
		invent_strings(tensor, &feed->arena, random);
		return tensor;
	}
	tensor->length = dtype_bytes(dtype, tensor->count);
	void *data = arena_alloc(&feed->arena, tensor->length + 1);

	for (int64_t i = 0; i < tensor->count && !interrupted; i++)
		invent_element(leaf, tensor, data, i, random);
	tensor->data = data;
	return keep_going(err) ? tensor : NULL;
}
