/*
 * A small tree of constants, as Python has them. It holds the arguments of PyTorch's ops, the data
 * that goes into and comes out of a run, and every message between nndb and a worker. Literals
 * never change. The libtorch shim reads this file too, so it includes no GLib.
 */
#pragma once

#include "ir/graph/notes.h"

#include <stdbool.h>

enum literal_kind {
	LITERAL_NONE,
	LITERAL_BOOL,
	LITERAL_INT, /* also a dtype, a layout or a memory format, numbered as in c10 */
	LITERAL_FLOAT,
	LITERAL_COMPLEX,
	LITERAL_STRING, /* any bytes */
	LITERAL_DEVICE, /* `text`: "cpu", "cuda:0" */
	LITERAL_TENSOR,
	LITERAL_LIST,
	LITERAL_TUPLE,
	LITERAL_DICT,  /* `items`: a key, its value, the next key, and so on; `count` counts both */
	LITERAL_INPUT, /* in an attribute: stands for the node's input number `integer` */
	LITERAL_OBJECT, /* `text`: names something that only the engine can hold */
};

struct literal {
	enum literal_kind kind;
	uint32_t count; /* of `items` */
	union {
		int64_t integer; /* 0 or 1 for a bool */
		struct {
			double real, imaginary;
		} number;
		struct blob text;
		const struct tensor *tensor;
		const struct literal *items;
	};
};

static inline bool literal_has_items(const struct literal *literal)
{
	return literal->kind >= LITERAL_LIST && literal->kind <= LITERAL_DICT;
}
