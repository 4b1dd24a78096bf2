/* A tensor's elements as doubles, a chunk at a time, for loops that must be fast on any type. */
#pragma once

#include "ir/graph/dtype.h"

#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

enum {
	REALS_CHUNK = 1024
};

/* The type of a complex number's parts; any other type itself. */
enum dtype dtype_part(enum dtype dtype);
/* For any type that dtype_load_real takes. */
void reals_load(enum dtype dtype, const void *data, int64_t first, int count, double *reals);
