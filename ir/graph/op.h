/* The op table: what each known op is called, and the traits that analyses ask for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DOMAIN_ONNX ""
#define DOMAIN_ML "ai.onnx.ml"
#define DOMAIN_PREVIEW "ai.onnx.preview"
#define DOMAIN_TRAINING "ai.onnx.preview.training"
#define DOMAIN_MICROSOFT "com.microsoft"
#define DOMAIN_TORCH "torch"

enum op {
	OP_UNKNOWN,
	OP_CALL,     /* of one of the model's functions */
	OP_EXPANDED, /* defined by its expansion into ONNX ops; its op type has the traits */
	OP_RETURN,   /* reads a block's results; not one of the graph's nodes */
#define OP(id, domain, name, rule, ...) OP_##id,
#include "ir/graph/ops/all.def"
#undef OP
	OP_COUNT
};

/* Drawings take their colours from the family. */
enum op_family {
	FAMILY_OTHER,
	FAMILY_LAYER, /* convolution, matrix product, recurrence, attention */
	FAMILY_ACTIVATION,
	FAMILY_NORMALIZATION,
	FAMILY_POOL, /* pooling, reduction, resizing */
	FAMILY_ARITHMETIC,
	FAMILY_MOVEMENT, /* reshaping, slicing, gathering, casting */
	FAMILY_SHAPE,    /* reads a shape, or makes a tensor from one */
	FAMILY_CONSTANT,
	FAMILY_QUANTIZATION,
	FAMILY_CONTROL, /* blocks, calls, sequences, optionals */
	FAMILY_COUNT
};

/* A set of input positions. The last bit stands for all further inputs too. */
typedef uint32_t input_set;
#define INPUT(index) ((input_set)1 << (index))
#define ALL_INPUTS (~(input_set)0)
#define INPUTS_FROM(index) (ALL_INPUTS << (index))

static inline bool input_set_has(input_set set, uint32_t index)
{
	return set >> (index < 31 ? index : 31) & 1;
}

#define MANY UINT32_MAX

struct op_traits {
	const char *domain, *name;
	enum op_family family;
	struct {
		uint32_t min, max;
	} inputs, outputs;    /* over all opsets */
	input_set shape_only; /* inputs whose elements are never read */
	input_set type_only;  /* inputs of which not even the shape is read */
	input_set sizing;     /* inputs whose elements can change an output's shape */
	bool random;          /* ask node_is_random, which knows Dropout's modes */
	bool view;            /* the first output can share the first input's memory */
	/*
	 * For a PyTorch op the sets above hold places in its schema, and this gives the names of
	 * the first places: "self size". Any other name counts as the place after those.
	 */
	const char *arguments;
};

extern const struct op_traits op_table[OP_COUNT];

/* OP_UNKNOWN if the table has no such op. */
enum op op_find(const char *domain, const char *name, const char *overload);
/* As aten::add_, which writes its result into its first argument. */
bool torch_name_is_in_place(const char *name);
