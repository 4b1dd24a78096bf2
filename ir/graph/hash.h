/* Hashes of our own structures, built a word at a time. */
#pragma once

#include <stdint.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	/* The 1 keeps a run of zeros from leaving a hash of zero as it is. */
	hash = (hash ^ word) * 0x9e3779b97f4a7c15U + 1;
	return hash ^ hash >> 32;
}
