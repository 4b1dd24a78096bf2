#include "passes/rewrites/recast.h"

#include "ir/graph/error.h"

#include <math.h>

static const float LARGEST_HALF = 65504;

bool dtype_is_recast(int64_t dtype, enum dtype to)
{
	return to == DTYPE_FLOAT16 ? dtype == DTYPE_FLOAT32
				   : dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16;
}

/* Rounds to even like dtype_store_real, but clamps, and is fast enough for gigabytes. */
static void narrow(const char *floats, uint16_t *halves, int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		union {
			float real;
			uint32_t bits;
		} number;

		memcpy(&number, floats + i * sizeof(float), sizeof(float));
		if (!isfinite(number.real)) {
			dtype_store_real(DTYPE_FLOAT16, halves, i, number.real);
			continue;
		}
		uint16_t sign = number.bits >> 16 & 0x8000;

		number.real = MIN(fabsf(number.real), LARGEST_HALF);
		if (number.real < 0x1p-14F) {
			number.real += 0.5F; /* whose last bit is worth the smallest half */
			halves[i] = sign | (number.bits & 0x7ff);
		} else {
			number.bits += 0xfff + (number.bits >> 13 & 1);
			halves[i] = sign | ((number.bits >> 13) - ((127 - 15) << 10));
		}
	}
}

/* A large tensor has more elements than there are 16-bit numbers to decode. */
static void widen(enum dtype dtype, const char *from, float *floats, int64_t count)
{
	g_autofree float *table = count > UINT16_MAX ? g_new(float, UINT16_MAX + 1) : NULL;
	uint16_t bits;

	for (int i = 0; table && i <= UINT16_MAX; i++)
		table[i] = (float)dtype_load_real(dtype, &(uint16_t){ i }, 0);
	for (int64_t i = 0; i < count; i++) {
		memcpy(&bits, from + i * sizeof(bits), sizeof(bits));
		floats[i] = table ? table[bits] : (float)dtype_load_real(dtype, &bits, 0);
	}
}

const struct tensor *recast_tensor(struct rewriter *rw, const struct tensor *old, enum dtype to)
{
	if (!dtype_is_recast(old->dtype, to))
		return old;
	if (old->storage == STORED_SPARSE && tensor_is_readable(old)) {
		struct tensor *sparse = arena_copy(&rw->graph->arena, old, sizeof(*old));

		sparse->source_dtype = sparse->dtype = to;
		sparse->sparse_values = recast_tensor(rw, old->sparse_values, to);
		return sparse->sparse_values ? sparse : NULL;
	}
	g_autoptr(GBytes) bytes = keep_going(&rw->error) ? rw_read(rw, old) : NULL;
	const void *from = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
	void *data;
	const struct tensor *new =
		bytes ? rw_new_tensor(rw, to, old->rank, old->dims, &data) : NULL;

	if (!new)
		return NULL;
	if (to == DTYPE_FLOAT16)
		narrow(from, data, new->count);
	else
		widen(old->dtype, from, data, new->count);
	return new;
}
