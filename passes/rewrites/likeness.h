/* Compares stored tensors bit for bit, a piece at a time. */
#pragma once

#include "ir/graph/tensor.h"

/* Whether it is readable, dense and of numbers, and can be read in bounded memory. */
bool tensor_is_comparable(const struct tensor *tensor);
/* Of the type, the shape and the first `bytes` of the data. */
uint64_t tensor_hash(const struct tensor *tensor, uint64_t bytes);
/* False also if either is not comparable or cannot be read. */
bool tensors_equal(const struct tensor *a, const struct tensor *b);

static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

uint64_t hash_add_bytes(uint64_t hash, const void *data, size_t size);
