/* The families of ops that cannot stand in one program. */
#pragma once

#include "ir/graph/graph.h"

#define DIALECT_NAMES "onnx|torch|paddle|paddle-pir"

/* In the order of DIALECT_NAMES. */
enum dialect {
	DIALECT_ONNX,
	DIALECT_TORCH,
	DIALECT_PADDLE,
	DIALECT_PIR,
	DIALECT_COUNT
};

enum dialect dialect_of_graph(const struct graph *graph);
enum dialect dialect_of_op(const struct op_type *type);
const char *dialect_name(enum dialect dialect);
/* "ONNX", "PyTorch" and so on. */
const char *dialect_title(enum dialect dialect);
/* That of a new graph of such ops. */
const char *dialect_format(enum dialect dialect);
