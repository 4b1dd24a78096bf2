/* Matrix products. Each function is false after it has failed the node. */
#pragma once

#include "ir/shapes/rules/contents.h"

/* As numpy.matmul. The result is unknown if either rank is. */
bool matmul_shape(struct infer *cx, struct dims a, struct dims b, struct dims *result);
/* As numpy.einsum. */
bool einsum_shape(struct infer *cx, const char *equation, struct facts operands,
		  struct dims *result);
/* The product of three inputs of a node with Gemm's transA and transB; `c` may be left out. */
bool gemm_shape(struct infer *cx, int a, int b, int c, struct dims *result);
