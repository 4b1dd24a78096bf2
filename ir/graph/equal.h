/* Whether tensors and attributes are the same, bit for bit. */
#pragma once

#include "ir/graph/graph.h"
#include "ir/graph/hash.h"

enum sameness {
	DIFFERENT,
	SAME,
	CANNOT_TELL, /* the types and shapes agree, but some data cannot be read */
};

bool tensors_have_one_shape(const struct tensor *a, const struct tensor *b);
/* Large data is read in pieces, and only until it differs. */
enum sameness tensors_compare(const struct tensor *a, const struct tensor *b);
/* In any order. Blocks are not looked into: any two give CANNOT_TELL. */
enum sameness node_attrs_compare(const struct node *a, const struct node *b);
/* Equal for attributes that are the same. It reads no data from disk. */
uint64_t node_attrs_hash(const struct node *node);

uint64_t tensor_type_hash(const struct tensor *tensor);
/* Of the type, the shape and at most this many bytes of the data, if that can be read. */
uint64_t tensor_hash(const struct tensor *tensor, uint64_t bytes);
/* Whether it holds real numbers or bools of whole bytes, at least one, and all are `number`. */
bool tensor_is_uniform(const struct tensor *tensor, double *number);
